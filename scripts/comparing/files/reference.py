# mypy: disable-error-code="import-untyped"
"""Ansible's own action plugins and modules, run in this process.

Only the carriage is replaced: a module is called instead of being packed and sent, and the temporary folder
is made without a shell.
"""

import contextlib
import filecmp
import importlib
import io
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

from ansible.errors import AnsibleActionSkip
from ansible.module_utils import basic
from ansible.module_utils.common.json import Direction, get_module_encoder
from ansible.parsing.dataloader import DataLoader
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader as plugins
from ansible.plugins.action import ActionBase
from ansible.template import Templar

from .model import HERE, Case

PROFILE = "legacy"
PROCESS_IDS = itertools.count(1000)


def execute_module(
    action: Any,
    module_name: str | None = None,
    module_args: dict[str, Any] | None = None,
    task_vars: dict[str, Any] | None = None,
    ignore_unknown_opts: bool = False,
    **_: Any,
) -> Any:
    """Stand in for ActionBase._execute_module."""
    name = (module_name or action._task.action).rpartition(".")[2]
    arguments = dict(action._task.args if module_args is None else module_args)
    if name == "stat" and module_name:
        # Each costs a process, and no action plugin reads them.
        arguments.update(get_mime=False, get_attributes=False)
    if action._connection._shell.tmpdir is None:
        make_tmp_path(action)
    action._update_module_args(name, arguments, task_vars or {}, ignore_unknown_opts=ignore_unknown_opts)
    arguments["_ansible_no_log"] = True
    encoder = get_module_encoder(PROFILE, Direction.CONTROLLER_TO_MODULE)
    basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, cls=encoder).encode()
    basic._ANSIBLE_PROFILE = PROFILE
    package = "ansible_collections.community.general.plugins" if name == "ini_file" else "ansible"
    module = importlib.import_module(f"{package}.modules.{name}")
    # A module starts in a new process, which remembers no comparison of files.
    filecmp.clear_cache()
    printed = io.StringIO()
    try:
        # Backups are told apart by the process that made them.
        with contextlib.redirect_stdout(printed), mock.patch.object(os, "getpid", next(PROCESS_IDS).__int__):
            module.main()
    except SystemExit:
        pass
    except Exception as error:  # noqa: BLE001
        return {"failed": True, "msg": f"Module crashed: {error!r}"}
    return action._parse_returned_data({"stdout": printed.getvalue()}, PROFILE)


def make_tmp_path(action: Any) -> str:
    """Stand in for ActionBase._make_tmp_path."""
    action._connection._shell.tmpdir = folder = tempfile.mkdtemp(prefix="ansible-tmp-") + "/"
    return folder


def remove_tmp_path(action: Any, *_: Any, **__: Any) -> None:
    """Stand in for ActionBase._remove_tmp_path."""
    if folder := action._connection._shell.tmpdir:
        shutil.rmtree(folder)
    action._connection._shell.tmpdir = None


def fix_permissions(_: Any, paths: list[str]) -> None:
    """Stand in for ActionBase._fixup_perms2."""
    for path in paths:
        os.chmod(path, os.stat(path).st_mode | 0o700)


plugins.init_plugin_loader()
ActionBase._execute_module = execute_module
ActionBase._make_tmp_path = make_tmp_path
ActionBase._remove_tmp_path = remove_tmp_path
ActionBase._fixup_perms2 = fix_permissions
CONTEXT = PlayContext()
CONNECTION = plugins.connection_loader.get("local", CONTEXT)


def run(case: Case, root: Path, *, check: bool) -> dict[str, Any]:
    """What the case's task registers."""
    os.chdir(root)
    CONNECTION.cwd = bytes(root)
    loader = DataLoader()
    loader.set_basedir(str(root))
    text = json.dumps(case.arguments).replace(HERE, str(root))
    task = Task()
    task.action, task.args = case.module, json.loads(text.replace("{{ playbook_dir | basename }}", root.name))
    task.check_mode, task.diff, task.async_val = check, case.diff, 0
    variables = {"inventory_hostname": "localhost", "ansible_search_path": [str(root)]}
    has_plugin = case.module in ("copy", "template", "assemble", "fetch", "unarchive")
    action = plugins.action_loader.get(
        case.module if has_plugin else "normal",
        task=task,
        connection=CONNECTION,
        play_context=CONTEXT,
        loader=loader,
        templar=Templar(loader, variables),
        shared_loader_obj=plugins,
    )
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            result = action.run(task_vars=variables)
    except AnsibleActionSkip as reason:
        result = {"skipped": True, "msg": str(reason)}
    except Exception as error:  # noqa: BLE001
        result = {"failed": True, "msg": f"Action failed: {error!r}"}
    remove_tmp_path(action)
    plain: dict[str, Any] = json.loads(json.dumps(result, default=str))
    return plain
