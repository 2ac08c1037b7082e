# mypy: disable-error-code="import-untyped"
"""One run of one module or action. Loops, conditions, retries and templating have been rplay's work."""

from __future__ import annotations

import sys
from typing import Any

from ansible import errors
from ansible.playbook.block import Block
from ansible.playbook.play import Play
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader as plugins
from ansible.template import Templar
from ansible.vars.clean import clean_facts, strip_internal_keys

from . import variables
from .channel import Channel
from .connection import Connection

PLAIN_ACTION = "ansible.legacy.normal"
DISCOVERED = "discovered_interpreter_python"


def run(channel: Channel, request: dict[str, Any]) -> Any:
    task, host = make_task(request), request["host"]
    channel.loader.set_basedir(request["search_path"][-1])
    action_name = find_action(task)
    task_vars = task_variables(channel, request, action_name == PLAIN_ACTION)
    play_context = make_play_context(request)
    action = plugins.action_loader.get(
        action_name,
        task=task,
        connection=Connection(channel, play_context, host),
        play_context=play_context,
        loader=channel.loader,
        templar=Templar(channel.loader, task_vars),
        shared_loader_obj=plugins,
        collection_list=task.collections,
    )
    if getattr(action, "BYPASS_HOST_LOOP", False) and request["has_other_hosts"]:
        raise errors.AnsibleError("this action must run once for all hosts; add 'run_once: true' to its task")
    try:
        result = action.run(task_vars=task_vars)
    except (errors.AnsibleActionFail, errors.AnsibleActionSkip) as verdict:
        result = dict(getattr(verdict, "result_contribution", None) or verdict.result)
        result.setdefault("msg", str(verdict))
        result["skipped" if isinstance(verdict, errors.AnsibleActionSkip) else "failed"] = True
    finally:
        action.cleanup()
    if not isinstance(result, dict):
        raise errors.AnsibleError(f"the action returned {type(result).__name__}, not a result")
    return {"result": tidy(result), "python": action._discovered_interpreter or None}


def make_task(request: dict[str, Any]) -> Any:
    task = Task(block=Block(play=Play()))
    task.action, task.args = request["action"], request["arguments"]
    task.collections = request["collections"] and [*request["collections"], "ansible.legacy"]
    task.check_mode, task.diff, task.no_log = request["check_mode"], request["diff_mode"], request["no_log"]
    task.delegate_to = request["delegate"]
    task.environment = [request["environment"]]
    task.become = request["host"]["become_user"] is not None
    task.get_search_path = lambda: list(request["search_path"])
    return task


def make_play_context(request: dict[str, Any]) -> Any:
    host, play_context = request["host"], PlayContext()
    play_context.connection, play_context.remote_addr = host["transport"], host["address"]
    play_context.port, play_context.remote_user = host["port"], host["user"]
    play_context.private_key_file = host["key_file"]
    play_context.become = host["become_user"] is not None
    play_context.become_method, play_context.become_user = host["become_method"], host["become_user"]
    play_context.check_mode, play_context.diff = request["check_mode"], request["diff_mode"]
    play_context.no_log = request["no_log"]
    return play_context


def find_action(task: Any) -> Any:
    """A collection may name a module's action; else it is the one of the same name, if there is one."""
    module = plugins.module_loader.find_plugin_with_context(task.action, collection_list=task.collections)
    task._resolved_action = module.resolved_fqcn or task.action
    if module.resolved and module.action_plugin:
        return module.action_plugin
    has_own = plugins.action_loader.has_plugin(task.action, collection_list=task.collections)
    return task.action if has_own else PLAIN_ACTION


def task_variables(channel: Channel, request: dict[str, Any], for_module: bool) -> dict[str, Any]:
    task_vars = on_target = variables.of_task(channel, for_module)
    task_vars["ansible_playbook_python"] = sys.executable
    if request["delegate"]:
        on_target = variables.of_scope(channel, variables.DELEGATE, for_module)
        task_vars["ansible_delegated_vars"] = {request["delegate"]: on_target}
    for scope in (task_vars, on_target):
        scope.setdefault("ansible_facts", {})
    on_target["ansible_python_interpreter"] = request["host"]["python"] or "auto_silent"
    return task_vars


def tidy(result: dict[str, Any]) -> dict[str, Any]:
    result = {name: value for name, value in result.items() if name not in ("exception", "deprecations")}
    for value in result.values():
        if isinstance(value, dict):
            strip_internal_keys(value)
    result["warnings"] = [
        warning.event.msg if hasattr(warning, "event") else str(warning)
        for warning in result.get("warnings") or []
    ]
    if isinstance(facts := result.get("ansible_facts"), dict):
        # A host must not choose how it is connected to.
        result["ansible_facts"] = clean_facts({key: facts[key] for key in facts if key != DISCOVERED})
        if list(facts) == [DISCOVERED]:
            del result["ansible_facts"]
    return result
