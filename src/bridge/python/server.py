# mypy: disable-error-code="import-untyped"
"""Loads Ansible once, and forks a worker for each connection from rplay."""

from __future__ import annotations

import gc
import json
import os
import select
import shutil
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from ansible import context, errors
from ansible.parsing.vault import VaultSecret
from ansible.plugins import loader as plugins
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display

from . import caches, callbacks, inventories, manuals, packing, tasks, templating, variables, vars_plugins
from .channel import Channel

HANDLERS: dict[str, Callable[[Channel, dict[str, Any]], Any]] = {
    "task": tasks.run,
    "apply": templating.apply,
    "lookup": templating.look_up,
    "locate": templating.locate,
    "documents": manuals.documents,
    "inventory": inventories.parse,
    "vars": vars_plugins.run,
    "cache": caches.use,
    "load_callbacks": callbacks.load,
    "callback": callbacks.send,
}


def serve(folder: str) -> NoReturn:
    """Standard output is the listening socket, and the end of standard input is the signal to stop."""
    listener, lifeline = socket.socket(fileno=os.dup(1)), os.dup(0)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    plugins.init_plugin_loader()
    plugins.lookup_loader.add_directory(os.path.join(os.path.dirname(__file__), "lookups"))
    # What every worker needs is loaded before the first one is forked.
    plugins.action_loader.get(tasks.PLAIN_ACTION, class_only=True)
    plugins.shell_loader.get("sh")
    packing.remember_steps()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while lifeline not in select.select([listener.fileno(), lifeline], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    os.setsid()
                    os.dup2(nothing, 2)
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    work(Channel(connection))
                finally:
                    os._exit(1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def work(channel: Channel) -> NoReturn:
    warnings, new_secrets = collect_warnings(), track_secrets()
    environment, folder = dict(os.environ), os.getcwd()
    while True:
        request, _ = channel.receive()
        try:
            if "setup" in request:
                set_up(channel, request["setup"])
            value = HANDLERS[request["do"]](channel, request)
            notes = {"warnings": warnings, "secrets": new_secrets()}
            # Only an inventory's variables are the user's own templates.
            channel.send({"value": value, **notes}, keep_trust=request["do"] in ("inventory", "vars"))
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a plugin may raise anything
            notes = {"warnings": warnings, "secrets": new_secrets()}
            channel.send({"error": explain(error), "kind": kind_of(error), **notes})
        # Plugins count on a process of their own, and so may leave these changed.
        warnings.clear()
        channel.loader.cleanup_all_tmp_files()
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)


def set_up(channel: Channel, setup: dict[str, Any]) -> None:
    variables.LookupModule.channel = channel
    Display().verbosity = setup["verbosity"]
    extra_vars = json.dumps(setup["extra_vars"], default=str)
    context.CLIARGS = CLIArgs({"extra_vars": [extra_vars]})
    channel.loader.set_vault_secrets(
        [(name, VaultSecret(bytes.fromhex(secret))) for name, secret in setup["vault_passwords"]]
    )
    if hasattr(vault := sys.modules["ansible.parsing.vault"], "VaultSecretsContext"):
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext(channel.loader._vault.secrets))
    AnsibleCollectionConfig.playbook_paths = setup["playbook_folders"]
    for home in setup["homes"]:
        plugins.add_all_plugin_dirs(home)
    for folder in setup["library"]:
        plugins.module_loader.add_directory(folder)


def collect_warnings() -> list[str]:
    """Only rplay prints, because only rplay knows what to mask."""
    warnings: list[str] = []

    def warning(msg: Any, *_: Any, **__: Any) -> None:
        warnings.append(str(msg))

    def error_as_warning(msg: Any, exception: BaseException, **_: Any) -> None:
        warnings.append(f"{msg or ''} {explain(exception)}".strip())

    display = Display()
    display.warning, display.error_as_warning = warning, error_as_warning
    return warnings


def track_secrets() -> Callable[[], Any]:
    """From 2.22 on, Ansible leaves secrets in results, and expects whoever prints to mask them."""
    secrets = sys.modules.get("ansible.module_utils._internal._secrets")
    return secrets._secret_masker.track_new_secrets().flush if secrets else list


def causes(error: BaseException | None) -> list[BaseException]:
    return [error, *causes(error.__cause__)] if error else []


def explain(error: BaseException) -> str:
    text = ""
    for cause in causes(error):
        part = str(cause) or type(cause).__name__
        text = text if part in text else f"{text.rstrip('.')}: {part}" if text else part
    return text.encode(errors="replace").decode()


def kind_of(error: BaseException) -> str | None:
    if isinstance(error, errors.AnsibleConnectionFailure):
        return "unreachable"
    return "undefined" if isinstance(error, errors.AnsibleUndefinedVariable) else None
