# mypy: disable-error-code="import-untyped"
"""Watches Ansible for the ways that rplay does not follow, which docs/compatibility.md lists. It changes nothing."""

import functools
from collections.abc import Callable
from typing import Any

from ansible.executor.play_iterator import FailedStates, IteratingStates, PlayIterator
from ansible.executor.task_queue_manager import AnsibleEndPlay, TaskQueueManager
from ansible.playbook.handler import Handler
from ansible.playbook.role_include import IncludeRole
from ansible.plugins.loader import strategy_loader
from ansible.plugins.strategy import StrategyBase
from ansible.template import Templar

from .transcript import DEPARTURE, LATE_ITEMS, LOOPED_INCLUDE


def note(departure: str) -> None:
    print(f"\n{DEPARTURE}{departure}", flush=True)


def states(state: Any) -> list[Any]:
    """A host's state in each block around it, outermost first."""
    inner = state.tasks_child_state or state.rescue_child_state or state.always_child_state
    return [state, *(states(inner) if inner else [])]


def section(state: Any) -> Any:
    return state.pre_flushing_run_state if state.run_state == IteratingStates.HANDLERS else state.run_state


def is_guarded(state: Any) -> bool:
    return section(state) == IteratingStates.TASKS and bool(state.get_current_block().rescue)


def is_doomed(outermost: Any) -> bool:
    for state in states(outermost):
        if is_guarded(state):
            return False
        if state.fail_state != FailedStates.NONE and section(state) != IteratingStates.RESCUE:
            return True
    return False


def check_handler(task: Any) -> None:
    """The statements above a handler should lead back to the play, or to a role that is no import or include."""
    outermost, parent = None, task._parent if isinstance(task, Handler) else None
    while parent:
        outermost, parent = parent if isinstance(parent, IncludeRole) else outermost, parent._parent
    role = outermost and outermost._parent_role
    if role and any(it.from_include for it in [role, *role.get_dep_chain()]):
        note("a nested import's handlers inherit nothing from the outer import")


def check_role(host: Any, task: Any) -> None:
    """Ansible tells a role's uses apart by their tags, which it templates and reorders along the way."""

    def identity(role: Any) -> dict[str, Any]:
        return {**role._get_hash_dict(), "tags": set(role.tags)}

    if (role := task._role) and not role._metadata.allow_duplicates and not isinstance(task, Handler):
        uses = role._play.role_cache[role.get_role_path()]
        if any(host.name in use._completed and identity(use) == identity(role) for use in uses):
            note("a role runs again for the way that its tags are written")


def is_flush(task: Any) -> bool:
    return bool(task and task.implicit and task._get_meta() == "flush_handlers")


class Watcher:
    """Each method stands around Ansible's method of the same name, which it gets as `proceed`."""

    def __init__(self) -> None:
        self.must_stop = False
        self.task: Any = None
        self.just_failed: set[str] = set()
        # The hosts that had nothing to flush when others did, and have not had a turn since.
        self.passed_over: set[str] = set()

    def install(self) -> None:
        watched = {
            TaskQueueManager: ["run"],
            StrategyBase: ["_queue_task", "_execute_meta", "_convert_wire_task_result_to_raw"],
            strategy_loader.get("linear", class_only=True): ["_get_next_task_lockstep"],
            PlayIterator: ["mark_host_failed", "add_tasks", "end_host", "is_any_block_rescuing"],
        }
        for owner, names in watched.items():
            for name in names:
                around = functools.partial(getattr(self, name), getattr(owner, name))
                setattr(owner, name, functools.partialmethod(lambda *a, by, **k: by(*a, **k), by=around))

    def run(self, proceed: Callable[..., int], manager: Any, play: Any) -> int:
        def lost() -> int:
            return len(manager._failed_hosts) + len(manager._unreachable_hosts)

        if self.must_stop:
            note("a run goes on after a batch that should stop it")
        before, size, self.task = lost(), len(manager._inventory.get_hosts(play.hosts)), None
        try:
            result = proceed(manager, play)
        except AnsibleEndPlay as ending:
            if ending.result & manager.RUN_FAILED_BREAK_PLAY:
                note("a run goes on after a batch that should stop it")
            raise
        self.must_stop = bool(result & manager.RUN_FAILED_BREAK_PLAY) or lost() - before > size
        return result

    def _queue_task(
        self, proceed: Callable[..., None], strategy: Any, host: Any, task: Any, *rest: Any
    ) -> None:
        check_handler(task)
        check_role(host, task)
        self.task = task
        self.just_failed.discard(host.name)
        if task.action in ("add_host", "group_by") and task.loop is not None:
            print(f"\n{LATE_ITEMS}", flush=True)
        if task.action in ("include_tasks", "include_role") and task.loop is not None:
            print(f"\n{LOOPED_INCLUDE}", flush=True)
        if task.action == "gather_facts":
            note("--start-at-task gathers facts against gather_facts")
        proceed(strategy, host, task, *rest)

    def _convert_wire_task_result_to_raw(self, proceed: Callable[..., Any], strategy: Any, wire: Any) -> Any:
        result = proceed(strategy, wire)
        if result.is_failed() and isinstance(written := result.task.ignore_errors, str):
            variables = strategy._queued_task_cache[result.host.name, result.task._uuid]["task_vars"]
            if not Templar(variables=variables).template(written):
                note("an error is ignored though ignore_errors yields false")
        return result

    def _get_next_task_lockstep(
        self, proceed: Callable[..., list[Any]], strategy: Any, hosts: list[Any], iterator: Any
    ) -> list[Any]:
        def coming(host: Any) -> Any:
            return iterator.get_next_task_for_host(host, peek=True)[1]

        turns = proceed(strategy, hosts, iterator)
        task = turns[0][1] if turns else None
        waiting = [host for host in hosts if host not in dict(turns)]
        self.passed_over &= {host.name for host in waiting}
        if is_flush(task):
            self.passed_over |= {host.name for host in waiting if coming(host) and not is_flush(coming(host))}
        elif not isinstance(task, Handler) and any(
            host.name in self.passed_over and is_flush(coming(host)) for host in waiting
        ):
            note("a handler that stays due holds up the hosts that had nothing to flush")
        return turns

    def _execute_meta(
        self,
        proceed: Callable[..., Any],
        strategy: Any,
        task: Any,
        context: Any,
        iterator: Any,
        target_host: Any,
    ) -> Any:
        check_handler(task)
        if not task.implicit:
            check_role(target_host, task)
        results = proceed(strategy, task, context, iterator, target_host)
        state = iterator.get_state_for_host(target_host.name)
        if task._get_meta() == "flush_handlers" and state.cur_handlers_task:
            note("a flush skips the handlers before one that failed")
        if task._get_meta() == "refresh_inventory" and any(
            handler.notified_hosts and handler is not task
            for host in iterator.host_states.values()
            for handler in [*iterator.handlers, *host.handlers]
        ):
            note("refresh_inventory forgets the handlers that are due")
        if task._get_meta() == "end_role" and not results[0].is_skipped():
            _, following = iterator.get_next_task_for_host(target_host, peek=True)
            if following._role is not task._role:
                note("end_role stops at the end of an imported role")
        return results

    def mark_host_failed(self, proceed: Callable[..., None], iterator: Any, host: Any) -> None:
        self.just_failed.add(host.name)
        self.passed_over.discard(host.name)
        if self.task and self.task.ignore_errors and self.task.any_errors_fatal:
            note("ignore_errors turns any_errors_fatal off without ignoring the error")
        proceed(iterator, host)

    def add_tasks(self, proceed: Callable[..., None], iterator: Any, host: Any, tasks: list[Any]) -> None:
        state = iterator.get_active_state(iterator.get_state_for_host(host.name))
        if tasks and host.name in self.just_failed and state.run_state != IteratingStates.COMPLETE:
            note("a failed include's other items run in the rescue")
        proceed(iterator, host, tasks)

    def end_host(self, proceed: Callable[..., None], iterator: Any, name: str) -> None:
        was_doomed = is_doomed(iterator.get_state_for_host(name))
        proceed(iterator, name)
        if was_doomed and name not in iterator.get_failed_hosts():
            note("ending a play forgets a failure")

    def is_any_block_rescuing(self, proceed: Callable[..., bool], iterator: Any, state: Any) -> bool:
        answer = proceed(iterator, state)
        if answer and not any(map(is_guarded, states(state))):
            note("a handler's failure counts as rescued")
        return answer
