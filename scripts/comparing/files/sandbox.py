"""The confined process in which both programs run."""

import ctypes
import fcntl
import functools
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from . import disk
from .model import RUNS, Case, Run, Trial

NEW_MOUNTS_AND_NETWORK = 0x00020000 | 0x40000000
PRIVATE_THROUGHOUT = 0x40000 | 0x4000
NO_ATIME, BIND = 0x400, 0x1000
MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE, READ_ONLY = 442, -100, 0x8000, 1
SET_INTERFACE_FLAGS, UP = 0x8914, 1
SECONDS_FOR_A_BATCH = 300


class QuietHandler(SimpleHTTPRequestHandler):
    """Serves the cases' folders."""

    def log_message(self, format: str, *args: Any) -> None:
        """Print nothing."""


def enter(scratch: Path) -> None:
    """Leave this process only loopback, and nothing writable but a fresh filesystem on `scratch`."""
    libc = ctypes.CDLL(None, use_errno=True)
    attributes = struct.pack("4Q", READ_ONLY, 0, 0, 0)
    if (
        libc.unshare(NEW_MOUNTS_AND_NETWORK)
        or libc.mount(None, b"/", None, PRIVATE_THROUGHOUT, None)
        or libc.syscall(MOUNT_SETATTR, AT_FDCWD, b"/", AT_RECURSIVE, attributes, ctypes.c_size_t(32))
        or libc.mount(b"scratch", bytes(scratch), b"tmpfs", NO_ATIME, b"mode=755,size=512m")
    ):
        sys.exit(
            f"cannot confine the cases, which takes root and Linux 6.6: {os.strerror(ctypes.get_errno())}"
        )
    # Some of Ansible's `~` come from the user database, which must agree with HOME.
    accounts = scratch / "passwd"
    accounts.write_text(f"root:x:0:0::{scratch}/cases:/bin/sh\ndaemon:x:1:1::/:/bin/sh\n", encoding="utf-8")
    if libc.mount(bytes(accounts), b"/etc/passwd", None, BIND, None):
        sys.exit(f"cannot give the cases their own accounts: {os.strerror(ctypes.get_errno())}")
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    os.umask(0o022)
    os.chdir(scratch)
    spare = scratch / "tmp"
    spare.mkdir()
    os.environ.clear()
    os.environ.update(PATH="/usr/bin:/bin", LC_ALL="C.UTF-8", HOME=str(scratch / "cases"), PLACE="host")
    for name in ("TMPDIR", "ANSIBLE_HOME", "ANSIBLE_REMOTE_TMP", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        os.environ[name] = str(spare)
    tempfile.tempdir = None
    handler = functools.partial(QuietHandler, directory=str(scratch / "cases"))
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", 8000), handler).serve_forever, daemon=True
    ).start()


def lay_out(cases: list[Case], scratch: Path) -> list[Path]:
    """Give each case a fresh folder with its tree and its playbook."""
    os.chdir(scratch)
    shutil.rmtree(scratch / "cases", ignore_errors=True)
    (scratch / "cases").mkdir()
    roots = [scratch / "cases" / f"{number:03}" for number in range(len(cases))]
    for case, root in zip(cases, roots, strict=True):
        disk.build(case, root)
        steps = [{**case.task(), "register": "r", "ignore_errors": True}, {"debug": {"var": "r"}}]
        play = {"hosts": "localhost", "gather_facts": False, "tasks": steps}
        (root / "play.yml").write_text(json.dumps([play], ensure_ascii=False), encoding="utf-8")
        os.utime(root / "play.yml", (0, 0))
    return roots


def run_rplay(rplay: Path, roots: list[Path], *, check: bool) -> list[dict[str, Any]]:
    """Run every case's playbook in one process, and return what each registered."""
    command = [
        str(rplay),
        "--output",
        "json",
        *(["--check"] * check),
        *(f"{root}/play.yml" for root in roots),
    ]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS_FOR_A_BATCH, check=False
    )
    events = map(json.loads, done.stdout.splitlines())
    results = [event["result"]["r"] for event in events if "r" in event.get("result", {})]
    if len(results) != len(roots):
        raise RuntimeError(f"rplay stopped early: {done.stdout[-2000:]!r} {done.stderr[-2000:]!r}")
    return results


def run(cases: list[Case], rplay: Path, scratch: Path) -> list[Trial]:
    """Run the cases under both programs, in the same folders."""
    # Ansible reads its settings, and makes its temporary folder, as it is imported.
    from . import reference

    def run_ansible(roots: list[Path], *, check: bool) -> list[dict[str, Any]]:
        return [reference.run(case, root, check=check) for case, root in zip(cases, roots, strict=True)]

    trials = [Trial([], []) for _ in cases]
    for program, records in (
        (run_ansible, [trial.ansible for trial in trials]),
        (functools.partial(run_rplay, rplay), [trial.rplay for trial in trials]),
    ):
        roots = lay_out(cases, scratch)
        trees = list(map(disk.snapshot, cases, roots))
        for name in RUNS:
            results = program(roots, check=name == "check")
            before, trees = trees, list(map(disk.snapshot, cases, roots))
            for record, result, old, new in zip(records, results, before, trees, strict=True):
                record.append(Run(result, old, new))
    return trials
