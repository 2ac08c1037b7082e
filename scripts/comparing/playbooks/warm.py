# mypy: disable-error-code="import-untyped"
"""Loads Ansible once, and forks a whole ansible-playbook for each line of input.

A line is a JSON list: the folder to run in, the file for the output, and the arguments. The answer is the exit code.
"""

import gc
import json
import os
import signal
import sys
from typing import NoReturn

from ansible.cli.playbook import PlaybookCLI
from ansible.plugins import loader
from ansible.template import Templar, trust_as_template

from .departures import Watcher

TIMEOUT_SECONDS = 240
ACTIONS = "add_host assert debug fail group_by include_vars raw set_fact validate_argument_spec"
STATEMENTS = "import_role import_tasks include_role include_tasks meta"


def load_plugins() -> None:
    """Otherwise each run, and each task's worker, would load these anew."""
    loader.init_plugin_loader([])
    for kind in (loader.connection_loader, loader.shell_loader, loader.become_loader, loader.callback_loader):
        list(kind.all(class_only=True))
    for kind, names in (
        (loader.action_loader, ACTIONS),
        (loader.strategy_loader, "linear free host_pinned"),
        (loader.inventory_loader, "host_list script auto yaml ini toml"),
        (loader.lookup_loader, "items"),
        (loader.cache_loader, "memory"),
    ):
        for name in names.split():
            kind.get(name, class_only=True)
    loader.vars_loader.get("host_group_vars")
    for name in f"{ACTIONS} {STATEMENTS}".split():
        loader.module_loader.find_plugin_with_context(name)
    Templar().template(trust_as_template("{{ [x is defined, x | default(1)] | sort }}"))


def run(folder: str, output: str, arguments: list[str]) -> NoReturn:
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    signal.alarm(TIMEOUT_SECONDS)
    code = 255
    try:
        PlaybookCLI.cli_executor(["ansible-playbook", *arguments])
    except SystemExit as ending:
        code = int(ending.code or 0)
    finally:
        sys.stdout.flush()
        os._exit(code)


def main() -> None:
    load_plugins()
    Watcher().install()
    # A collection would touch, and so copy, every page in every fork.
    gc.disable()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            run(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
