# mypy: disable-error-code="import-untyped"
"""A worker's connection to rplay. `wire.rs` describes the format."""

from __future__ import annotations

import datetime
import json
import math
import os
import queue
import signal
import socket
import struct
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import ansible.template
from ansible import errors
from ansible.parsing.dataloader import DataLoader
from ansible.utils import unsafe_proxy

LENGTHS = struct.Struct(">QQ")
TAG = "$"
# Since 2.19 Ansible templates only the text that is marked trusted. Before, it templated all but the unsafe.
MARKS_TRUST = hasattr(ansible.template, "trust_as_template")


def trusted(text: str) -> Any:
    return ansible.template.trust_as_template(text) if MARKS_TRUST else text


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._received: queue.SimpleQueue[tuple[bytes, bytes]] = queue.SimpleQueue()
        self.loader = DataLoader()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        """Notices at once when rplay hangs up, whatever a plugin is busy with, and ends the worker's group."""
        try:
            stream = self._connection.makefile("rb")
            while len(header := stream.read(LENGTHS.size)) == LENGTHS.size:
                text_length, data_length = LENGTHS.unpack(header)
                self._received.put((stream.read(text_length), stream.read(data_length)))
        finally:
            os.killpg(0, signal.SIGKILL)

    def receive(self) -> tuple[dict[str, Any], bytes]:
        text, data = self._received.get()
        return self._decode(json.loads(text)), data

    def send(self, fields: Mapping[str, Any], data: bytes = b"", keep_trust: bool = False) -> None:
        text = json.dumps(encode(fields, keep_trust), ensure_ascii=False).encode()
        self._connection.sendall(LENGTHS.pack(len(text), len(data)) + text + data)

    def exchange(self, question: str, data: bytes = b"", **fields: Any) -> tuple[Any, bytes]:
        self.send({"ask": question, **fields}, data)
        answer, data = self.receive()
        if "error" in answer:
            kinds = {
                "unreachable": errors.AnsibleConnectionFailure,
                "undefined": errors.AnsibleUndefinedVariable,
            }
            raise kinds.get(answer["kind"], errors.AnsibleError)(str(answer["error"]))
        return answer["value"], data

    def ask(self, question: str, **fields: Any) -> Any:
        return self.exchange(question, b"", **fields)[0]

    def _decode(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if MARKS_TRUST or "{" not in value else unsafe_proxy.wrap_var(value)
        if isinstance(value, list):
            return [self._decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        if TAG not in value:
            return {key: self._decode(item) for key, item in value.items()}
        kind, content = value[TAG], value["value"]
        if kind == "pairs":
            flat = self._decode(content)
            return dict(zip(flat[::2], flat[1::2], strict=True))
        if kind == "vault":
            return self.loader.load("!vault " + json.dumps(content))
        if kind == "date":
            return (datetime.datetime if "T" in content else datetime.date).fromisoformat(content)
        readers: dict[str, Any] = {"trusted": trusted, "int": int, "float": float}
        return readers[kind](content)


def encode(value: Any, keep_trust: bool) -> Any:
    """Without `keep_trust` all text becomes data, so that nothing from a host is ever templated."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        is_trusted = keep_trust and MARKS_TRUST and ansible.template.is_trusted_as_template(value)
        return {TAG: "trusted", "value": value} if is_trusted else value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, int):
        return value if abs(value) < 2**63 else {TAG: "int", "value": str(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) else {TAG: "float", "value": str(value)}
    if isinstance(value, datetime.date):
        return {TAG: "date", "value": value.isoformat()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key != TAG for key in value):
            return {key: encode(item, keep_trust) for key, item in value.items()}
        return {TAG: "pairs", "value": [encode(part, keep_trust) for pair in value.items() for part in pair]}
    # An encrypted string is no `str`, but has its methods.
    if isinstance(value, Iterable) and not hasattr(value, "startswith"):
        return [encode(item, keep_trust) for item in value]
    return str(value)
