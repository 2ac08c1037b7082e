"""Builds a case's tree, and reads it back."""

import contextlib
import fcntl
import os
import re
import stat
import struct
import time
from pathlib import Path
from typing import Any

from .model import HERE, PAST, Case, Snapshot

GET_FLAGS = 0x80086601
NOBODY = 0xFFFFFFFF
# user::rw- user:2:rw- group::--- mask::rw- other::---
ACL = struct.pack("<I" + "HHI" * 5, 2, 1, 6, NOBODY, 2, 6, 2, 4, 0, NOBODY, 16, 6, NOBODY, 32, 0, NOBODY)
EXTRAS = {
    "acl": ("system.posix_acl_access", ACL),
    "default_acl": ("system.posix_acl_default", ACL),
    "xattr": ("user.note", b"kept"),
    "capability": ("security.capability", struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)),
}
BACKUP_NAME = re.compile(r"\.\d+\.\d{4}-\d\d-\d\d@[\d:]{8}~")
TEMPFILE_NAME = re.compile(r"(?:[0-9a-f]{16}|[a-z0-9_]{8})(?=(?:\.x| é)?$)")


def random_part(case: Case) -> re.Pattern[str]:
    """What is drawn afresh in the names of the files that the task makes."""
    return TEMPFILE_NAME if case.module == "tempfile" else BACKUP_NAME


def build(case: Case, root: Path) -> None:
    """Make the tree in `root`, which must not exist."""
    root.mkdir()
    for name, node in case.tree.items():
        path, target = root / name, os.fsdecode(node.content) if node.kind in ("link", "hard") else ""
        if node.kind == "folder":
            path.mkdir()
        elif node.kind == "link":
            path.symlink_to(target.replace(HERE, str(root)))
        elif node.kind == "hard" and (root / target).is_file():
            os.link(root / target, path, follow_symlinks=False)
        else:
            path.write_bytes(node.content)
    # Children come first, so that they take nothing from a folder's default ACL.
    for name, node in reversed(case.tree.items()):
        path = root / name
        if node.kind != "hard":
            os.lchown(path, node.owner, node.group)
        if node.kind in ("file", "folder"):
            for extra in node.extras:
                os.setxattr(path, *EXTRAS[extra])
            path.chmod(node.mode)
        os.utime(path, (PAST, node.mtime), follow_symlinks=False)


def moment(seconds: float) -> float | str:
    """A time, unless it is the present."""
    return "now" if abs(seconds - time.time()) < 86_400 else seconds


def flags(path: str) -> int:
    """What `lsattr` shows."""
    with contextlib.ExitStack() as stack:
        descriptor = os.open(path, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        return int.from_bytes(fcntl.ioctl(descriptor, GET_FLAGS, bytes(8))[:4], "little")


def snapshot(case: Case, root: Path) -> Snapshot:
    """Describe everything in `root`, apart from the playbook."""
    found: Snapshot = {}
    names: dict[int, str] = {}
    drawn = random_part(case)
    paths = [f"{folder}/{name}" for folder, folders, files in os.walk(root) for name in folders + files]
    for path in sorted(paths, key=lambda path: (drawn.sub("", path), os.lstat(path).st_ctime_ns)):
        name, status = drawn.sub("*", path[len(str(root)) + 1 :]), os.lstat(path)
        if name == "play.yml":
            continue
        while name in found:
            name += "*"
        entry: dict[str, Any] = {
            "kind": stat.filemode(status.st_mode)[0],
            "mode": f"{stat.S_IMODE(status.st_mode):04o}",
            "owner": (status.st_uid, status.st_gid),
            "same file as": names.setdefault(status.st_ino, name),
        }
        if stat.S_ISLNK(status.st_mode):
            entry["content"] = os.readlink(path)
        else:
            entry["xattrs"] = {key: os.getxattr(path, key).hex() for key in os.listxattr(path)}
            entry["flags"] = flags(path)
        if stat.S_ISREG(status.st_mode):
            entry["content"] = Path(path).read_bytes()
        # A folder's time moves with each hidden file that is staged in it, so it counts only where tasks set it.
        if stat.S_ISREG(status.st_mode) or case.module == "file":
            entry["mtime"] = moment(status.st_mtime)
        if case.module == "file":
            entry["atime"] = moment(status.st_atime)
        found[name] = entry
    return found
