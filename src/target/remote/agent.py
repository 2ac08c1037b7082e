"""Carries out rplay's primitives on a host, one at a time, until standard input closes.

A request is a line of JSON, followed by as many bytes as its "size" says. An answer is a series of
frames, each a letter, a 32-bit length and that many bytes: "o" and "e" carry output, and the last
is "r" with a JSON reply or "x" with the reason for a failure. An empty "s" says that a new login
would differ from this one.
"""

from __future__ import annotations

import contextlib
import errno
import grp
import io
import json
import os
import pwd
import select
import signal
import stat
import sys
import time

# The larger modules are imported after the greeting, while that is on its way.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, ClassVar

CHUNK = 1 << 17
# A daemon that a command leaves behind may keep its output open. Stop after this much silence.
LINGER = 1.0
ABSENT = (FileNotFoundError, NotADirectoryError)
REFUSALS = (errno.EPERM, errno.EACCES, errno.ENOSYS, errno.EOPNOTSUPP)
ACL = "system.posix_acl_access"
LOGIN_FILES = """/etc/environment /etc/default/locale /etc/locale.conf /etc/security/pam_env.conf
/etc/security/limits.conf /etc/security/limits.d /etc/sudoers /etc/sudoers.d /etc/profile /etc/profile.d
/etc/bash.bashrc /etc/bashrc ~/.bashrc ~/.bash_profile ~/.profile ~/.zshenv"""
READS = {
    "login",
    "stat",
    "realpath",
    "read",
    "hash",
    "list",
    "glob",
    "find_program",
    "user",
    "group",
    "bounded",
}
MOST_RESIDENTS = 4
MOST_RUNNING = 8
# The commands that run beside later requests, each with the answers that come before its own, and its deadline.
RUNNING: list[tuple[bytes, subprocess.Popen[bytes], float | None]] = []
UNSENT = bytearray()
# The names of a user and a group, for as long as reads follow each other.
NAMES: dict[tuple[int, int], list[str | None]] = {}
STAMPS: dict[str, tuple[Any, Any]] = {}
ENVIRONMENT = dict(os.environ)
START = os.getcwd()
UMASK = os.umask(0o077)
os.umask(UMASK)


def send(kind: bytes, payload: bytes) -> None:
    UNSENT.extend(kind + len(payload).to_bytes(4, "big") + payload)
    if len(UNSENT) > 1 << 15:
        flush()


def flush() -> None:
    if RUNNING:
        collect()
    try:
        while UNSENT:
            del UNSENT[: os.write(1, UNSENT)]
    except OSError:
        sys.exit(1)


class Requests(io.FileIO):
    """The answers to reads that came together leave together."""

    def readinto(self, buffer: Any) -> int | None:
        flush()
        NAMES.clear()
        return super().readinto(buffer)


class Input:
    """The bytes that follow the current request."""

    left = 0

    @classmethod
    def chunks(cls) -> Iterator[bytes]:
        while cls.left:
            chunk = REQUESTS.read(min(cls.left, CHUNK))
            if not chunk:
                sys.exit(1)
            cls.left -= len(chunk)
            yield chunk


class Guardian:
    """A shell that tidies up if this process is killed. Each line to it redefines its last act."""

    pipe = pid = -1
    duties: ClassVar[list[str]] = []

    @classmethod
    def start(cls) -> None:
        if cls.pipe >= 0:
            return
        commands, pipe = os.pipe()
        child = os.fork()
        try:
            # Both sides do this, so that it is out of reach of a signal to our group from here on.
            with contextlib.suppress(OSError):
                os.setpgid(child, child)
            if not child:
                nothing = os.open(os.devnull, os.O_WRONLY)
                for old, new in ((commands, 0), (nothing, 1), (nothing, 2)):
                    os.dup2(old, new)
                os.execv("/bin/sh", ["/bin/sh", "-s"])
        finally:
            if not child:
                os._exit(1)
        os.close(commands)
        cls.pipe, cls.pid = pipe, child
        os.write(pipe, b"trap '' HUP INT TERM; trap tidy EXIT\n")

    @classmethod
    def instruct(cls, duties: list[str]) -> None:
        cls.start()
        cls.duties = duties
        with contextlib.suppress(BrokenPipeError):
            os.write(cls.pipe, os.fsencode("tidy() { " + "; ".join([*duties, ":"]) + "; }\n"))

    @classmethod
    @contextlib.contextmanager
    def duty(cls, command: str) -> Iterator[None]:
        earlier = cls.duties
        cls.instruct([command, *earlier])
        try:
            yield
        finally:
            cls.instruct(earlier)


def quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def removal(path: str) -> str:
    return "rm -rf -- " + quote(path)


def killing(group: int) -> str:
    return f"kill -0 {group} && kill -KILL -{group}"


def file_chunks(path: str) -> Iterator[bytes]:
    # Opening a FIFO would otherwise block for ever.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        yield from iter(lambda: os.read(descriptor, CHUNK), b"")
    finally:
        os.close(descriptor)


def account(by_name: Callable[[str], Any], by_id: Callable[[int], Any], key: str) -> Any:
    try:
        return by_id(int(key)) if key.isdigit() else by_name(key)
    except (KeyError, OverflowError):
        return None


def ids(owner: str | None, group: str | None) -> tuple[int, int]:
    def resolve(noun: str, name: str | None, lookup: Callable[[str], Any]) -> int:
        try:
            return -1 if name is None else int(name if name.isdigit() else lookup(name)[2])
        except KeyError:
            raise ValueError(f"failed to look up {noun} {name}") from None

    return resolve("user", owner, pwd.getpwnam), resolve("group", group, grp.getgrnam)


def describe(path: str, found: os.stat_result) -> dict[str, Any]:
    uid, gid = numbers = found.st_uid, found.st_gid
    if numbers not in NAMES:
        entries = account(pwd.getpwnam, pwd.getpwuid, str(uid)), account(grp.getgrnam, grp.getgrgid, str(gid))
        NAMES[numbers] = [entry and entry[0] for entry in entries]
    owner, group = NAMES[numbers]
    return {
        "uid": uid,
        "gid": gid,
        "size": found.st_size,
        "rdev": found.st_rdev,
        "nlink": found.st_nlink,
        "blocks": found.st_blocks,
        "atime": found.st_atime,
        "mtime": found.st_mtime,
        "ctime": found.st_ctime,
        "raw_mode": found.st_mode,
        "owner": owner,
        "group": group,
        "inode": found.st_ino,
        "device": found.st_dev,
        "block_size": found.st_blksize,
        "link_target": os.readlink(path) if stat.S_ISLNK(found.st_mode) else None,
        "readable": os.access(path, os.R_OK),
        "writable": os.access(path, os.W_OK),
        "executable": os.access(path, os.X_OK),
    }


def matches(pattern: str) -> list[str]:
    if not any(character in pattern for character in "*?["):
        return [pattern] if os.path.lexists(pattern) else []
    return glob.glob(pattern)


def op_login() -> Any:
    identity = {"uid": os.geteuid(), "gid": os.getegid(), "umask": UMASK, "cwd": os.getcwd()}
    system, node, release, version, machine = os.uname()
    uname = {"system": system, "node": node, "release": release, "version": version, "machine": machine}
    return {"login": {**identity, "environment": ENVIRONMENT, "uname": uname}}


def op_quit() -> None:
    for key in list(Resident.started):
        Resident.retire(key)
    if Guardian.pipe >= 0:
        os.close(Guardian.pipe)
        os.waitpid(Guardian.pid, 0)
    sys.exit(0)


def op_stat(path: str, links: str) -> Any:
    try:
        return {"stat": describe(path, os.stat(path, follow_symlinks=links == "follow"))}
    except ABSENT:
        return "missing"


def op_realpath(path: str) -> Any:
    return {"text": os.path.realpath(path)}


def op_read(path: str) -> Any:
    try:
        for chunk in file_chunks(path):
            send(b"o", chunk)
    except ABSENT:
        return "missing"
    return "done"


def op_hash(path: str, algorithm: str) -> Any:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return "missing"
    digest = getattr(hashlib, algorithm)()
    for chunk in file_chunks(path):
        digest.update(chunk)
    return {"text": digest.hexdigest()}


def op_bounded(request: dict[str, Any], bytes: int) -> Any:
    with contextlib.suppress(OSError):
        found = os.stat(request["path"])
        if not stat.S_ISDIR(found.st_mode) and (not stat.S_ISREG(found.st_mode) or found.st_size > bytes):
            return "declined"
    return perform(request)


def op_list(path: str, depth: int, links: str) -> Any:
    try:
        top = os.stat(os.path.join(path, ""))
    except ABSENT:
        return "missing"
    entries = []
    # Each folder comes with the identities of those above it, so that a link cannot lead in a circle.
    folders = [("", [(top.st_dev, top.st_ino)])]
    while folders:
        folder, above = folders.pop()
        try:
            names = os.listdir(os.path.join(path, folder))
        except OSError:
            if folder:
                continue
            raise
        for name in names:
            child = os.path.join(path, folder + name)
            try:
                found = os.lstat(child)
                entries.append({"path": folder + name, "stat": describe(child, found)})
                found = os.stat(child) if links == "follow" else found
            except OSError:
                continue
            identity = (found.st_dev, found.st_ino)
            if stat.S_ISDIR(found.st_mode) and len(above) < depth and identity not in above:
                folders.append((folder + name + "/", [*above, identity]))
    return {"entries": entries}


def op_glob(pattern: str) -> Any:
    return {"texts": matches(pattern)}


def op_read_glob(pattern: str) -> Any:
    files = []
    for path in filter(os.path.isfile, matches(pattern)):
        try:
            files.append((path, os.fsdecode(b"".join(file_chunks(path)))))
        except OSError:
            continue
    return {"files": files}


def op_filesystem(path: str) -> Any:
    found = os.statvfs(path)
    sizes = {"block_size": found.f_bsize, "fragment_size": found.f_frsize}
    blocks = {"blocks": found.f_blocks, "blocks_available": found.f_bavail}
    return {"filesystem": {**sizes, **blocks, "inodes": found.f_files, "inodes_available": found.f_favail}}


def op_find_program(candidates: list[str]) -> Any:
    programs = (path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK))
    return next(({"text": path} for path in programs), "missing")


def op_user(name: str) -> Any:
    user = account(pwd.getpwnam, pwd.getpwuid, name)
    return {"user": {"name": user[0], "uid": user[2], "gid": user[3], "home": user[5]}} if user else "missing"


def op_group(name: str) -> Any:
    group = account(grp.getgrnam, grp.getgrgid, name)
    return {"id": group[2]} if group else "missing"


def allowing_refusal(change: Callable[..., None], *arguments: Any) -> None:
    try:
        change(*arguments)
    except OSError as error:
        if error.errno not in REFUSALS:
            raise


def set_given(descriptor: int, options: dict[str, Any]) -> None:
    """Asks only for what differs, because filesystems such as /etc/pve refuse every such request."""
    uid, gid = ids(options["owner"], options["group"])
    now = os.fstat(descriptor)
    if uid not in (-1, now.st_uid) or gid not in (-1, now.st_gid):
        os.fchown(descriptor, uid, gid)
    if options["mode"] not in (None, stat.S_IMODE(os.fstat(descriptor).st_mode)):
        os.fchmod(descriptor, options["mode"])


def extended_names(file: str | int) -> list[str]:
    try:
        return os.listxattr(file) if hasattr(os, "listxattr") else []
    except OSError as error:
        if error.errno not in REFUSALS:
            raise
        return []


def set_extended(descriptor: int, folder: str, model: str | None, takes_default_acl: bool) -> None:
    """Extended attributes also hold the ACL, capabilities and the SELinux label."""
    if not takes_default_acl and ACL in extended_names(descriptor):
        # Ansible makes a file in the home and moves it, so a default ACL applies only across filesystems.
        home = os.path.expanduser("~")
        if model or (os.path.exists(home) and os.stat(home).st_dev == os.stat(folder).st_dev):
            os.removexattr(descriptor, ACL)
    if model is None:
        return
    # The ACL may take away the right to set the others. Without it the group would gain the mask's rights.
    for name in sorted(extended_names(model), key=ACL.__eq__):
        try:
            os.setxattr(descriptor, name, os.getxattr(model, name))
        except OSError as error:
            if name == ACL or error.errno not in (*REFUSALS, errno.ENODATA, errno.EINVAL):
                raise ValueError(f"its attribute {name} would be lost: {error.strerror}") from None


def set_attributes(descriptor: int, folder: str, model: str | None, options: dict[str, Any]) -> None:
    """Takes what was not given from the model, as far as the filesystem and the user's rights allow."""
    old = os.stat(model) if model and os.path.exists(model) else None
    before = os.fstat(descriptor)
    if old and options["inherit"] == "old":
        before = old
        allowing_refusal(os.fchown, descriptor, old.st_uid if options["owner"] is None else -1, -1)
        allowing_refusal(os.fchown, descriptor, -1, old.st_gid if options["group"] is None else -1)
    set_given(descriptor, {**options, "mode": None})
    is_file = old and stat.S_ISREG(old.st_mode)
    set_extended(descriptor, folder, model if is_file else None, options["takes_default_acl"])
    if options["mode"] is None:
        allowing_refusal(os.fchmod, descriptor, stat.S_IMODE(old.st_mode) if old else 0o666 & ~UMASK)
    now = os.fstat(descriptor)
    if old and (options["drops_capabilities"] or (before.st_uid, before.st_gid) != (now.st_uid, now.st_gid)):
        # This has the system take away setuid and capabilities, which were granted under another owner.
        allowing_refusal(os.fchown, descriptor, now.st_uid, -1)
    if old and options["inherit"] == "source":
        times = (old.st_atime_ns, old.st_mtime_ns)
        allowing_refusal(lambda: os.utime(descriptor, ns=times))
    set_given(descriptor, options)


@contextlib.contextmanager
def discarding(path: str) -> Iterator[None]:
    with Guardian.duty(removal(path)):
        try:
            yield
        finally:
            if os.path.lexists(path):
                os.unlink(path)


def overwrite(path: str, staged: str, options: dict[str, Any]) -> None:
    with open(path, "wb") as file:
        set_given(file.fileno(), options)
        file.writelines(file_chunks(staged))


def op_write(
    path: str, staging: str, source: str | None, options: dict[str, Any], validate: dict[str, Any] | None
) -> Any:
    path = os.path.realpath(path) if options["links"] == "follow" else os.path.join(os.getcwd(), path)
    folder = os.path.dirname(path)
    if options["unsafe_writes"] and not os.access(folder, os.W_OK):
        folder = "/tmp" if os.access("/tmp", os.W_OK) else "/var/tmp"
    model = {"old": path, "source": source}.get(options["inherit"])
    has_old_label = model == path and os.path.exists(path)
    staged = os.path.join(folder, staging)
    with discarding(staged):
        with open(os.open(staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(Input.chunks() if source is None else file_chunks(source))
            file.flush()
            set_attributes(file.fileno(), folder, model, options)
            os.fsync(file.fileno())
        reply: Any = "done"
        if validate:
            reply = run({**validate, "argv": [word.replace("%s", staged) for word in validate["argv"]]}, b"")
            if reply != {"exited": 0}:
                return reply
        if options["in_place"]:
            overwrite(path, staged, options)
            return reply
        try:
            os.rename(staged, path)
        except OSError:
            if not options["unsafe_writes"]:
                raise
            overwrite(path, staged, options)
        if not has_old_label and os.path.exists("/sys/fs/selinux/enforce"):
            # Some filesystems have one label for all files, so this may fail.
            os.system(
                "PATH=/usr/sbin:/sbin:/usr/bin restorecon -F " + quote(path) + " </dev/null >/dev/null 2>&1"
            )
        return reply


def op_rename(path: str, to: str) -> None:
    os.rename(path, to)


def op_mkdir(path: str, parents: bool) -> None:
    if parents:
        os.makedirs(path, exist_ok=True)
    else:
        os.mkdir(path)


def op_link(path: str, staging: str, to: str, hard: bool) -> None:
    staged = os.path.join(os.path.dirname(path), staging)
    with discarding(staged):
        if hard:
            os.link(to, staged)
        else:
            os.symlink(to, staged)
        os.rename(staged, path)


def op_chmod(path: str, mode: int) -> None:
    os.chmod(path, mode)


def op_chown(path: str, owner: str | None, group: str | None, links: str) -> None:
    os.chown(path, *ids(owner, group), follow_symlinks=links == "follow")


def op_set_times(path: str, atime: float, mtime: float) -> None:
    os.utime(path, (atime, mtime))


def op_remove(path: str) -> None:
    try:
        found = os.lstat(path)
    except ABSENT:
        return
    if stat.S_ISDIR(found.st_mode):
        shutil.rmtree(path)
        if removal(path) in Guardian.duties:
            Guardian.instruct([duty for duty in Guardian.duties if duty != removal(path)])
    else:
        os.unlink(path)


def op_temp(folder: str, name: str, kind: str) -> Any:
    path = os.path.join(os.getcwd(), folder, name)
    if kind == "scratch":
        Guardian.instruct([removal(path), *Guardian.duties])
    if kind != "file":
        os.mkdir(path, 0o700)
    else:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    return {"text": path}


def op_run(command: dict[str, Any], guard: dict[str, str | None]) -> Any:
    folder = command["cwd"] or "."
    os.stat(folder)
    literal = "".join(f"[{character}]" if character in "*?[" else character for character in folder)
    if guard["creates"] is not None and matches(os.path.join(literal, guard["creates"])):
        return "already_created"
    if guard["removes"] is not None and not matches(os.path.join(literal, guard["removes"])):
        return "already_removed"
    return run(command, b"".join(Input.chunks()))


def spawn(
    command: dict[str, Any], stdin: int, stdout: int, stderr: int | None = None
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        command["argv"],
        cwd=command["cwd"],
        env={**ENVIRONMENT, **dict(command["env"])} if command["env"] else None,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr or subprocess.PIPE,
        start_new_session=True,
    )


def run(command: dict[str, Any], stdin: bytes) -> Any:
    reader, writer = os.pipe()
    # The command may be under way before we learn its id, so until then it is known by the pipe that it prints to.
    leaders = f"find /proc/[0-9]*/fd/1 -lname 'pipe:?{os.fstat(writer).st_ino}?' | cut -d/ -f3"
    with open(reader, "rb") as stdout, Guardian.duty(f"for id in $({leaders}); do kill -KILL -$id; done"):
        with open(writer, "wb"):
            child = spawn(command, subprocess.PIPE if stdin else subprocess.DEVNULL, writer)
        child.stdout = stdout
        Guardian.instruct([killing(child.pid), *Guardian.duties[1:]])
        return finish(child, stdin, command["deadline"])


def finish(child: subprocess.Popen[bytes], stdin: bytes, deadline: float | None) -> Any:
    with child:
        try:
            return attend(child, CHILD_ENDED, memoryview(stdin), deadline)
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def start_beside(command: dict[str, Any]) -> None:
    if len(RUNNING) >= MOST_RUNNING:
        collect()
    child = spawn(command, subprocess.DEVNULL, subprocess.PIPE)
    Guardian.instruct([killing(child.pid), *Guardian.duties])
    RUNNING.append((bytes(UNSENT), child, command["deadline"]))
    UNSENT.clear()


def collect() -> None:
    """Puts the answers of the running commands in their places."""
    running, later = RUNNING[:], bytes(UNSENT)
    RUNNING.clear()
    UNSENT.clear()
    for earlier, child, deadline in running:
        UNSENT.extend(earlier)
        send(b"r", ENCODER.encode(finish(child, b"", deadline)).encode())
        Guardian.instruct([duty for duty in Guardian.duties if duty != killing(child.pid)])
    UNSENT.extend(later)


class Resident:
    """A program that lasts, and forks for each run. Its standard input is a socket.

    It is sent a byte with the run's three streams, and a line of JSON with the folder and the order. It answers
    in numbers of eight bytes: the fork's id, or 0 to decline, and then its exit code. The fork starts a session,
    and does nothing before its input has ended. This stands in for it, as a `Popen` would.
    """

    started: ClassVar[dict[str, Resident]] = {}

    def __init__(self, command: dict[str, Any]) -> None:
        self.line, theirs = _socket.socketpair()
        self.line.settimeout(60)
        with contextlib.closing(theirs):
            self.process = spawn(command, theirs.fileno(), subprocess.DEVNULL, subprocess.DEVNULL)
        self.returncode: int | None = None
        self.has_ended = False

    @classmethod
    def retire(cls, key: str) -> None:
        resident = cls.started.pop(key, None)
        if resident:
            resident.line.close()
            resident.process.kill()
            resident.process.wait()

    def fork(self, order: str, stack: contextlib.ExitStack) -> int:
        self.returncode = None
        with contextlib.ExitStack() as theirs:
            ends = []
            for name, mode in (("stdin", "wb"), ("stdout", "rb"), ("stderr", "rb")):
                ours, other = os.pipe()[:: 1 if mode == "rb" else -1]
                theirs.callback(os.close, other)
                setattr(self, name, stack.enter_context(io.FileIO(ours, mode)))
                ends.append(other.to_bytes(4, sys.byteorder))
            self.line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, b"".join(ends))])
        self.line.sendall(json.dumps([os.getcwd(), order]).encode() + b"\n")
        return self.number()

    def number(self) -> int:
        answer = self.line.recv(8)
        self.has_ended = not answer
        return int.from_bytes(answer, "big", signed=True)

    def poll(self) -> int | None:
        if self.returncode is None and select.select([self.line], [], [], 0)[0]:
            self.returncode = self.number() or (-signal.SIGKILL if self.has_ended else 0)
        return self.returncode


def op_fork(command: dict[str, Any], order: str) -> Any:
    key, stdin, started = json.dumps(command), b"".join(Input.chunks()), Resident.started
    for oldest in list(started)[: 1 - MOST_RESIDENTS] if key not in started else ():
        Resident.retire(oldest)
    with contextlib.ExitStack() as stack:
        try:
            resident = started[key] = started.pop(key) if key in started else Resident(command)
            pid = resident.fork(order, stack)
        except OSError:
            Resident.retire(key)
            return "declined"
        try:
            if not pid:
                return "declined"
            with Guardian.duty(killing(pid)):
                return attend(resident, resident.line.fileno(), memoryview(stdin), command["deadline"])
        finally:
            if resident.has_ended or (pid and resident.returncode is None):
                with contextlib.suppress(OSError):
                    if pid:
                        os.killpg(pid, signal.SIGKILL)
                Resident.retire(key)


def attend(child: Any, ended: int, stdin: memoryview, deadline: float | None) -> Any:
    """`ended` can be read when the child may have ended."""
    end = time.monotonic() + (float("inf") if deadline is None else deadline)
    outputs = {pipe.fileno(): kind for pipe, kind in ((child.stdout, b"o"), (child.stderr, b"e")) if pipe}
    watch = select.poll()
    # With no events asked for, these report only that the controller has gone.
    watch.register(0, getattr(select, "POLLRDHUP", 0))
    watch.register(1, 0)
    for descriptor in (*outputs, ended):
        watch.register(descriptor, select.POLLIN)
    if child.stdin:
        os.set_blocking(child.stdin.fileno(), False)
        watch.register(child.stdin, select.POLLOUT)
    while child.poll() is None or outputs:
        left = end - time.monotonic()
        if left <= 0:
            return "timed_out"
        if child.returncode is not None and ended >= 0:
            watch.unregister(ended)
            ended = -1
        events = watch.poll(1000 * min(left, LINGER))
        if not events and child.returncode is not None:
            break
        for descriptor, _ in events:
            if descriptor in (0, 1):
                sys.exit(1)
            elif descriptor == CHILD_ENDED:
                os.read(descriptor, CHUNK)
            elif descriptor in outputs:
                chunk = os.read(descriptor, CHUNK)
                if chunk:
                    send(outputs[descriptor], chunk)
                    flush()
                else:
                    watch.unregister(descriptor)
                    del outputs[descriptor]
            elif descriptor != ended:
                try:
                    stdin = stdin[os.write(descriptor, stdin[:CHUNK]) :]
                except BrokenPipeError:
                    stdin = stdin[:0]
                if not stdin:
                    watch.unregister(descriptor)
                    child.stdin.close()
    return {"exited": child.returncode}


def file_stamp(path: str) -> Any:
    """By its content if possible, since some modules replace a file that they have not changed."""
    found = os.stat(path)
    identity = found.st_ino, found.st_ctime_ns
    if STAMPS.get(path, (None,))[0] != identity:
        content: Any = identity
        if stat.S_ISREG(found.st_mode):
            with contextlib.suppress(OSError):
                content = path, found.st_mode, found.st_uid, found.st_gid, b"".join(file_chunks(path))
        STAMPS[path] = identity, content
    return STAMPS[path][1]


def login_stamp() -> list[Any]:
    """Changes with the account and the files from which a login gets its environment, groups and limits."""
    stamp: list[Any] = []
    for path in LOGIN_PATHS:
        with contextlib.suppress(OSError):
            files = [f"{path}/{name}" for name in os.listdir(path)] if path.endswith(".d") else [path]
            stamp += map(file_stamp, files)
    user = os.fsencode(os.environ.get("USER", "root"))
    for path in ("/etc/passwd", "/etc/group"):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            stamp += [line for line in file if user in line]
    return stamp


def return_to_start() -> None:
    """A task may have removed the working folder, or made it anew."""
    for folder in (START, os.environ.get("HOME", "/"), "/"):
        try:
            return os.chdir(folder)
        except OSError:
            continue


def perform(request: dict[str, Any]) -> Any:
    return globals()["op_" + request.pop("op")](**request)


def answer(request: dict[str, Any]) -> None:
    Input.left = request.pop("size", 0)
    is_beside = request["op"] == "run" and request["command"]["is_beside"]
    changes_files = request["op"] in ("run", "fork", "write", "rename", "link", "remove") and not is_beside
    if request["op"] not in READS and not is_beside:
        flush()
        NAMES.clear()
    return_to_start()
    try:
        if is_beside:
            return start_beside(request["command"])
        kind, text = b"r", ENCODER.encode(perform(request) or "done")
    except (OSError, ValueError, OverflowError, RecursionError) as error:
        kind, text = b"x", getattr(error, "strerror", None) or str(error)
    for _ in Input.chunks() if Input.left else ():
        pass
    if changes_files and login_stamp() != FIRST_STAMP:
        send(b"s", b"")
    send(kind, os.fsencode(text))


# A signal writes a byte to this pipe, which lets one poll wait for output and for a child's end.
CHILD_ENDED, WAKER = os.pipe()
os.set_blocking(WAKER, False)
signal.set_wakeup_fd(WAKER, warn_on_full_buffer=False)
signal.signal(signal.SIGCHLD, lambda *_: None)
# Leaving by an exception removes a staged file and kills a running command.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: sys.exit(1))
# Some builds lack poll. Failing before the greeting makes rplay use sh instead.
select.poll()
ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
REQUESTS = io.BufferedReader(Requests(0, closefd=False), CHUNK)
UNSENT.extend(b"rplay python\n")
answer({"op": "login"})
flush()
# A task may replace this Python, so nothing can be left to import later.
import _socket
import glob
import hashlib
import shutil
import subprocess

HOMES = {os.path.expanduser("~"), os.path.expanduser("~" + os.environ.get("SUDO_USER", ""))}
LOGIN_PATHS = {path.replace("~", home) for path in LOGIN_FILES.split() for home in HOMES}
FIRST_STAMP = login_stamp()
decode = json.JSONDecoder().raw_decode
for line in REQUESTS:
    answer(decode(line.decode())[0])
