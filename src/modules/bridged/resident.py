"""Keeps the code that all of Ansible's modules share loaded on a host, and forks for each run of one.

The agent's class `Resident` describes the socket. An order is the digest of an archive of a module's code, and
the first time also the archive. The fork's input is Ansible's own script, with a name in place of that archive.
"""

from __future__ import annotations

import array
import base64
import contextlib
import gc
import importlib.machinery
import importlib.util
import io
import json
import os
import site
import socket
import sys
import zipfile
from types import CodeType
from typing import Any

SHARED = "ansible.module_utils._internal._ansiballz._loader"
# What a process reads once, as it starts. Python's own folders are added.
READ_ONCE = ("/etc/ld.so.cache", "/etc/localtime", "/etc/nsswitch.conf", "/usr/lib/locale")
NO_ARCHIVE = "/dev/null/payload.zip"

archives: dict[str, tuple[str, dict[str, bytes]]] = {}
compiled: dict[tuple[str, bytes], CodeType] = {}
# The files of the module that is about to run.
files: dict[str, bytes] = {}


class Loader(importlib.machinery.SourceFileLoader):
    """Stands in for Python's importer of archives, which would compile each file again."""

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        stem, archive = name.replace(".", "/"), sys.path[0] if sys.path[0].endswith(".zip") else NO_ARCHIVE
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if (file, files.get(file)) in compiled:
                path = f"{archive}/{file}"
                return importlib.util.spec_from_file_location(name, path, loader=cls(name, path))
        return None

    def get_data(self, path: str) -> bytes:
        try:
            return files[path.rpartition(".zip/")[2]]
        except KeyError:
            raise FileNotFoundError(path) from None

    def get_code(self, fullname: str) -> CodeType:
        return compiled[self.path.rpartition(".zip/")[2], self.get_data(self.path)]


def stamp(paths: list[str]) -> list[Any]:
    found: list[Any] = []
    for path in paths:
        with contextlib.suppress(OSError):
            found += [(path, one.st_ino, one.st_mtime_ns) for one in (os.lstat(path), os.stat(path))]
    return found


def unpack(archive: str) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive))) as opened:
        sources = {name: opened.read(name) for name in opened.namelist()}
    for name, source in sources.items():
        if (name, source) not in compiled:
            # One that cannot be compiled is left to fail when it is imported.
            with contextlib.suppress(SyntaxError, ValueError):
                compiled[name, source] = compile(source, f"{NO_ARCHIVE}/{name}", "exec", dont_inherit=True)
    return sources


def load_shared() -> dict[str, bytes]:
    """Returns the files that are now loaded."""
    importlib.import_module(SHARED)
    loaders = (getattr(module, "__loader__", None) for module in list(sys.modules.values()))
    names = (loader.path.rpartition(".zip/")[2] for loader in loaders if isinstance(loader, Loader))
    return {name: files[name] for name in names}


def serve() -> str:
    """Returns only in a fork, with its archive. This process ends as soon as a new one would differ from it."""
    line = socket.socket(fileno=os.dup(0))
    watched = [*READ_ONCE, sys.executable, *sys.path, *site.getsitepackages(), site.getusersitepackages()]
    first_stamp, loaded = stamp(watched), None
    sys.meta_path.insert(0, Loader)
    os.chdir("/")
    while True:
        _, rights, _, _ = line.recvmsg(1, socket.CMSG_SPACE(12))
        if not rights or stamp(watched) != first_stamp:
            sys.exit(0)
        with line.makefile("rb") as orders:
            folder, order = json.loads(orders.readline())
        streams, (digest, _, archive) = array.array("i", rights[0][2]), order.partition(" ")
        if archive:
            archives[digest] = archive, unpack(archive)
        fork = 0
        if digest in archives:
            archive, sources = archives[digest]
            files.clear()
            files.update(sources)
            loaded = loaded or load_shared()
            if any(files.get(name) != source for name, source in loaded.items()):
                sys.exit(0)
            # Otherwise each fork would copy all of this memory in order to look through it.
            gc.freeze()
            fork = os.fork()
            if not fork:
                line.close()
                enter(folder, streams)
                return archive
        for stream in streams:
            os.close(stream)
        line.sendall(fork.to_bytes(8, "big"))
        if fork:
            status = os.waitpid(fork, 0)[1]
            code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
            line.sendall(code.to_bytes(8, "big"))


def enter(folder: str, streams: array.array[int]) -> None:
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    sys.argv[:] = [""]


names = {"__name__": "__main__", "rplay_archive": serve()}
exec(compile(sys.stdin.buffer.read(), "<stdin>", "exec", dont_inherit=True), names)  # noqa: S102
