# mypy: disable-error-code="import-untyped"
"""Hands rplay's masked events to callback plugins, as the objects that they expect."""

from __future__ import annotations

import contextlib
import copy
import io
import os
from collections.abc import Iterator
from typing import Any

from ansible import constants, context
from ansible.executor.stats import AggregateStats
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.playbook import Playbook
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.play import Play
from ansible.playbook.role import Role
from ansible.playbook.task import Task
from ansible.plugins.loader import callback_loader
from ansible.utils import color
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display
from ansible.vars.manager import VariableManager

from .channel import Channel


class Result:
    """Ansible's own class for this differs in each version, so this has the names that all of them offer."""

    exception = None
    warnings = deprecations = ()

    def __init__(self, host: Any, task: Any, event: dict[str, Any]) -> None:
        self.host = self._host = host
        self.task = self._task = task
        self.result = self._result = copy.deepcopy(event["result"])
        self.task_name = task.get_name()
        self.task_fields = self._task_fields = {
            "name": task.name,
            "action": task.action,
            "args": task.args,
            "ignore_errors": task.ignore_errors,
            "delegate_to": task.delegate_to,
            "no_log": self.result.get("_ansible_no_log"),
        }
        self._hook: str = event["hook"]

    def is_changed(self) -> bool:
        return bool(self.result.get("changed"))

    def is_failed(self) -> bool:
        return self._hook.endswith("failed")

    def is_skipped(self) -> bool:
        return self._hook.endswith("skipped")

    def is_unreachable(self) -> bool:
        return self._hook.endswith("unreachable")


class Run:
    """The objects that a plugin may compare from one event to the next."""

    def __init__(self) -> None:
        self.plugins: list[Any] = []
        self.play: Any = None
        self.tasks: dict[int, Any] = {}
        self.hosts: dict[str, Any] = {}

    def host(self, name: str) -> Any:
        if name not in self.hosts:
            self.hosts[name] = Host(name)
        return self.hosts[name]

    def task(self, about: dict[str, Any]) -> Any:
        if about["id"] not in self.tasks:
            self.tasks[about["id"]] = (Handler if about["is_handler"] else Task)(block=Block(play=self.play))
        task = self.tasks[about["id"]]
        task.name, task.action, task.args, task.tags = (
            about[key] for key in ("name", "action", "args", "tags")
        )
        task._resolved_action, task.loop_with = about["resolved_action"], about["lookup"]
        task.get_path = lambda: about["path"]
        if about["role"]:
            task._role = Role(play=self.play)
            task._role._role_name = about["role"]
        return task

    def start_play(self, channel: Channel, event: dict[str, Any]) -> Any:
        self.play, self.tasks = Play(), {}
        self.play.name, self.play.hosts = event["name"], event["pattern"].split(",")
        self.play.get_path = lambda: event["path"]
        self.play._loader = channel.loader
        self.play._variable_manager = VariableManager(
            channel.loader, InventoryManager(channel.loader, parse=False)
        )
        return self.play

    def arguments(self, channel: Channel, event: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        hook = event["hook"]
        if hook == "playbook_on_start":
            playbook = Playbook(channel.loader)
            playbook._file_name = event["path"]
            playbook._basedir = os.path.dirname(os.path.abspath(event["path"]))
            return [playbook], {}
        if hook == "playbook_on_play_start":
            return [self.start_play(channel, event)], {}
        if hook == "playbook_on_stats":
            stats = AggregateStats()
            vars(stats).update(event["stats"])
            return [stats], {}
        if "task" not in event:
            return [], {}
        task = self.task(event["task"])
        if hook == "playbook_on_include":
            included = IncludedFile(event["file"], {}, event["variables"], task)
            included._hosts = [self.host(name) for name in event["hosts"]]
            return [included], {}
        if "host" not in event:
            return [task], {} if event["task"]["is_handler"] else {"is_conditional": False}
        host = self.host(event["host"])
        if "result" not in event:
            return [task, host] if hook == "playbook_on_notify" else [host, task], {}
        task.ignore_errors, task.delegate_to = event["ignored"], event["delegate"]
        task.loop = event["is_loop"] or None
        named = {"ignore_errors": event["ignored"]} if hook == "runner_on_failed" else {}
        return [Result(host, task, event)], named


RUN = Run()


@contextlib.contextmanager
def captured() -> Iterator[dict[str, str]]:
    """rplay prints what plugins display, so that it stays in order and reaches the log."""
    printed: dict[str, str] = {}
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        yield printed
    printed.update(out=out.getvalue(), err=err.getvalue())


def load(channel: Channel, request: dict[str, Any]) -> Any:
    """The answer's `has_screen` says whether the plugin for standard output could be loaded."""
    context.CLIARGS = CLIArgs(request["flags"])
    # Plays get an empty inventory, in which no pattern matches.
    constants.HOST_PATTERN_MISMATCH = "ignore"
    color.ANSIBLE_COLOR = request["is_coloured"]
    screen, enabled = request["screen"], request["enabled"]
    has_screen, seen = False, set()
    with captured() as printed:
        for name in filter(None, [screen, *enabled, *request["own"]]):
            try:
                kind = callback_loader.get(name, class_only=True)
                if kind is None:
                    raise LookupError("Ansible has no such plugin")
                if kind in seen or not is_wanted(kind, name == screen, name in enabled):
                    continue
                seen.add(kind)
                plugin = callback_loader.get(name)
                getattr(plugin, "_init_callback_methods", list)()
                plugin.set_options()
                RUN.plugins.append(plugin)
                has_screen |= name == screen
            except Exception as error:  # noqa: BLE001 - a plugin may raise anything
                Display().warning(f"the callback '{name}' does not run: {error}")
    return {"has_screen": has_screen, **printed}


def is_wanted(kind: Any, is_screen: bool, is_enabled: bool) -> bool:
    if is_screen or getattr(kind, "CALLBACK_TYPE", "") == "stdout":
        return is_screen
    needs_enabling = getattr(kind, "CALLBACK_NEEDS_ENABLED", getattr(kind, "CALLBACK_NEEDS_WHITELIST", False))
    return is_enabled or not needs_enabling


def send(channel: Channel, event: dict[str, Any]) -> Any:
    with captured() as printed:
        shared, named = RUN.arguments(channel, event)
        for plugin in (plugin for plugin in RUN.plugins if not plugin.disabled):
            implemented = getattr(plugin, "_implemented_callback_methods", None)
            for method in (f"v2_{event['hook']}", "v2_on_any"):
                # Plugins change the results that they get.
                given = [Result(it.host, it.task, event) if isinstance(it, Result) else it for it in shared]
                plugin._current_task_result = next((it for it in given if isinstance(it, Result)), None)
                try:
                    if implemented is None or method in implemented:
                        getattr(plugin, method)(*given, **named)
                except Exception as error:  # noqa: BLE001 - a plugin may raise anything
                    Display().warning(f"the callback '{plugin._load_name}' failed in {method}: {error!r}")
    return printed
