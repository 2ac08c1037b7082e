# mypy: disable-error-code="import-untyped"
"""Ansible's view of the connection that rplay already has."""

from __future__ import annotations

import os
from typing import Any

from ansible.plugins.connection import ConnectionBase

from .channel import Channel


class Connection(ConnectionBase):  # type: ignore[misc]
    """rplay runs every command as the task's user and in its environment, so Ansible sees to neither."""

    # Actions such as `synchronize` look at this name.
    transport = "ssh"
    has_pipelining = True
    has_tty = False

    def __init__(self, channel: Channel, play_context: Any, host: dict[str, Any]) -> None:
        super().__init__(play_context, None)
        self.transport = self._load_name = host["transport"]
        self._channel = channel
        self._settings = {
            "host": host["address"],
            "port": host["port"],
            "remote_user": host["become_user"] or host["user"],
            "private_key_file": host["key_file"],
            "ssh_args": "",
            "ssh_common_args": host["ssh_arguments"],
            "ssh_extra_args": "",
            "pipelining": True,
        }
        # Another user's home may be missing or read-only.
        is_guest = host["become_user"] not in (None, "root")
        remote_tmp = "/var/tmp" if is_guest else host["remote_tmp"]
        self._shell.set_options(direct={"remote_tmp": remote_tmp} if remote_tmp else {})
        # Values must stay out of command lines.
        self._shell.env_prefix = lambda **_: ""

    def get_option(self, option: str, hostvars: Any = None) -> Any:
        return self._settings[option]

    def set_option(self, option: str, value: Any) -> None:
        self._settings[option] = value

    def is_pipelining_enabled(self, wrap_async: bool = False) -> bool:
        return not wrap_async

    def _connect(self) -> Connection:
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        answer, output = self._channel.exchange("run", in_data or b"", command=cmd)
        return answer["rc"], output[: answer["stdout_length"]], output[answer["stdout_length"] :]

    def put_file(self, in_path: str, out_path: str) -> None:
        self._channel.ask("put", here=os.path.abspath(in_path), there=out_path)

    def fetch_file(self, in_path: str, out_path: str) -> None:
        self._channel.ask("fetch", there=in_path, here=os.path.abspath(out_path))

    def reset(self) -> None:
        self._channel.ask("reset")

    def close(self) -> None:
        """The connection is rplay's to close."""
