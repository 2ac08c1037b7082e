"""Random trees, texts and archives."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import time
import zipfile
from dataclasses import replace
from random import Random

from .model import HERE, PAST, Node

NAMES = ["a", "b.conf", "c.log", ".hidden", "with space", "é", "-dash", "[x]*", "it's", "a\\b"]
FOLDER_NAMES = ["d", "sub", ".dot", "é dir"]
LINES = ["a=1", "b = 2", "# a=3", "né x", "", "  indented", "port 22", "Port 80", "[s]", "end.", "a=1 ", "x"]
MARKERS = ["# BEGIN ANSIBLE MANAGED BLOCK", "# END ANSIBLE MANAGED BLOCK"]
INI_LINES = ["[s]", "[s]", "[ t ]", "a=1", "a = 2", "; a = 1", "#b", "b", "b =", "", " a\t=\t1", "ab=é"]


def text(random: Random, lines: list[str] = LINES) -> bytes:
    """A few lines, now and then with other line ends, none at the end, or bytes that are no UTF-8."""
    endings = random.choices([["\n"], ["\r\n"], ["\n", "\r\n", "\r"]], [16, 2, 1])[0]
    content = "".join(
        random.choice(lines) + random.choice(endings) for _ in range(random.randrange(7))
    ).encode()
    awkward = [content.rstrip(b"\r\n"), content + b"caf\xe9\n", b"\xef\xbb\xbf" + content, content + b"\0"]
    return random.choices([content, *awkward], [40, 8, 1, 1, 1])[0]


def attributed(random: Random, node: Node) -> Node:
    """Give a file or folder its mode, owner, time and extended attributes."""
    is_folder = node.kind == "folder"
    modes = (
        [0o700, 0o750, 0o2775, 0o1777] if is_folder else [0o600, 0o640, 0o755, 0o444, 0o4755, 0o2755, 0o6644]
    )
    extras = ["acl", "xattr", "default_acl" if is_folder else "capability"]
    return replace(
        node,
        mode=random.choice(modes) if random.random() < 0.4 else 0o755 if is_folder else 0o644,
        owner=random.choice([0, 0, 0, 1, 4242]),
        group=random.choice([0, 0, 0, 2, 4242]),
        extras=tuple(extra for extra in extras if random.random() < 0.05),
        mtime=random.choice([PAST, PAST, PAST, PAST + 1000, 2_000_000_000]),
    )


def grow(
    random: Random, top: str, lines: list[str] = LINES, *, links: float = 0.2, depth: int = 2
) -> dict[str, Node]:
    """A folder with what it holds, parents first."""
    tree = {top: attributed(random, Node("folder"))}
    names = random.sample(NAMES[:3] if random.random() < 0.5 else NAMES, random.randint(depth // 2, 3))
    folders = random.sample(FOLDER_NAMES, random.choice([0, 1, 1, 2])) if depth else []
    for name in folders[:depth]:
        tree |= grow(random, f"{top}/{name}", lines, links=links, depth=depth - 1)
    for name in names:
        files = [path for path, node in tree.items() if node.kind == "file"]
        luck = random.random()
        if luck < links:
            inside = [path.removeprefix(f"{top}/") for path in tree if path != top]
            targets = [*inside * 3, *(f"{HERE}/{path}" for path in files), "nowhere", name]
            tree[f"{top}/{name}"] = Node(
                "link", random.choice(targets).encode(), owner=random.choice([0, 0, 1])
            )
        elif luck < links * 1.3 and files:
            tree[f"{top}/{name}"] = Node("hard", random.choice(files).encode())
        else:
            tree[f"{top}/{name}"] = attributed(random, Node("file", text(random, lines)))
    return tree


def echo(random: Random, tree: dict[str, Node], source: str, copy: str) -> dict[str, Node]:
    """An earlier copy of the folder `source`, parts of which have since gone or changed."""
    echoed: dict[str, Node] = {}
    for path, node in tree.items():
        name = copy + path.removeprefix(source)
        is_wanted = path == source or (name.rpartition("/")[0] in echoed and random.random() < 0.85)
        if f"{path}/".startswith(f"{source}/") and is_wanted and node.kind != "hard":
            changes = [node, node, node, attributed(random, node) if node.kind != "link" else node]
            if node.kind == "file":
                changes += [replace(node, content=b"other\n"), Node("link", f"{HERE}/host/a".encode())]
            echoed[name] = random.choice(changes)
    return echoed


def archive(random: Random, members: dict[str, Node], form: str) -> Node:
    """Pack `members` as a zip or tar file, which may have no entries for its folders."""
    has_folders, prefix = random.random() < 0.75, "./" if form != "zip" and random.random() < 0.15 else ""
    kinds = ("file", "link", "folder") if has_folders else ("file", "link")
    members = {prefix + name: node for name, node in members.items() if node.kind in kinds}
    members = {name: node for name, node in members.items() if HERE.encode() not in node.content}
    packed = io.BytesIO()
    (write_zip if form == "zip" else write_tar)(packed, members)
    content = packed.getvalue()
    if form == "tgz":
        content = gzip.compress(content, mtime=0)
    elif form == "tar.bz2":
        content = bz2.compress(content, 1)
    elif form == "tar.xz":
        content = lzma.compress(content, preset=0)
    listing = "; ".join(f"{name}: {node.describe()}" for name, node in members.items())
    return Node("file", content, note=f"{form} of ({listing})")


def write_zip(out: io.BytesIO, members: dict[str, Node]) -> None:
    """As a zip program on Unix does."""
    types = {"file": stat.S_IFREG, "link": stat.S_IFLNK, "folder": stat.S_IFDIR}
    with zipfile.ZipFile(out, "w") as packer:
        for name, node in members.items():
            info = zipfile.ZipInfo(name + "/" * (node.kind == "folder"), time.localtime(node.mtime)[:6])
            info.external_attr = (types[node.kind] | node.mode) << 16
            packer.writestr(info, node.content)


def write_tar(out: io.BytesIO, members: dict[str, Node]) -> None:
    """As GNU tar does."""
    types = {"file": tarfile.REGTYPE, "link": tarfile.SYMTYPE, "folder": tarfile.DIRTYPE}
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as packer:
        for name, node in members.items():
            info = tarfile.TarInfo(name)
            info.type, info.mode, info.mtime = types[node.kind], node.mode, node.mtime
            info.uid, info.gid = node.owner, node.group
            if node.kind == "link":
                info.linkname = node.content.decode()
            else:
                info.size = len(node.content)
            packer.addfile(info, io.BytesIO(node.content))
