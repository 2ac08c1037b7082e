"""Random tasks. Each argument that a module declares is left out, empty, null or set."""

import hashlib
from collections.abc import Callable
from random import Random
from typing import Any

from . import trees
from .model import HERE, HOME, SERVER, Case, Node

FLAG = [True, True, False, "yes"]
MODES = [
    "0644",
    "0600",
    "755",
    0o640,
    "4755",
    "2750",
    "u+x",
    "go-rwx",
    "u=rwX,g=rX,o=",
    "g=u",
    "+w",
    "u+s",
    "x",
]
PATTERNS = [
    "^a=",
    "^#? ?a",
    r"^n\w+ x",
    "^n. x$",
    "(?i)^port",
    r"\d$",
    "^$",
    r"^(\w+) (\d+)",
    "é",
    "no",
    r"n\b",
]
VALIDATORS = ["true %s", "true %s", "grep -q a= %s", "false %s", "true"]
ENCODINGS = ["utf-8", "latin-1", "cp1252", "ascii", "utf-16"]
ALGORITHMS = ["md5", "sha1", "sha256", "sha512"]
TIMES = ["now", "preserve", "202001020304.05"]


class Draft:
    """A case while it is drawn."""

    def __init__(self, random: Random, lines: list[str]) -> None:
        self.random = random
        self.arguments: dict[str, Any] = {}
        self.tree = trees.grow(random, "host", lines)

    def give(self, name: str, values: list[Any], chance: float = 0.25) -> None:
        """Perhaps give the argument one of `values`, and once in a while an empty value."""
        luck = self.random.random()
        if luck < 0.006:
            self.arguments[name] = self.random.choice(["", "", None])
        elif self.random.random() < chance:
            may_be_empty = luck < 0.04 and values is not FLAG
            self.arguments[name] = "" if may_be_empty else self.random.choice(values)

    def flags(self, *names: str, chance: float = 0.25) -> None:
        """Perhaps give each of these booleans."""
        for name in names:
            self.give(name, FLAG, chance)

    def pick(self, *kinds: str, top: str = "host") -> str:
        """A path below `top`: mostly one of these kinds, where `new` is one that does not exist."""
        present = [path for path in self.tree if f"{path}/".startswith(f"{top}/")]
        folder = self.random.choice([path for path in present if self.tree[path].kind == "folder"])
        kind = self.random.choice(kinds)
        fitting = [path for path in present if self.tree[path].kind == kind]
        if self.random.random() < 0.15:
            return self.random.choice([*present, f"{folder}/new/er", f"{self.random.choice(present)}/new"])
        if kind == "new" or not present[1:]:
            return f"{folder}/{self.random.choice(['new', 'new.conf', 'né w'])}"
        return self.random.choice(fitting or present[1:])

    def spell(self, path: str, slash: float = 0.02) -> str:
        """One of the ways to write a path on the host."""
        forms = [f"{HERE}/{path}", path, f"./{path}", f"{HOME}/{path}", f"{HERE}/host/..//{path}"]
        forms.append(path.replace("host", "$PLACE", 1))
        return self.random.choices(forms, [20, 6, 2, 1, 1, 1])[0] + "/" * (self.random.random() < slash)

    def place(self, name: str, *kinds: str, slash: float = 0.02) -> None:
        """Give a required path."""
        self.give(name, [self.spell(self.pick(*kinds), slash)], 0.995)

    def attributes(self, *modes: str) -> None:
        """The arguments of every module that makes a file."""
        self.give("mode", [*MODES[:-1] * 2, MODES[-1], *modes * 4], 0.35)
        self.give("owner", [*["daemon", "root", "4242", 1] * 3, "no-such-user"], 0.2)
        self.give("group", [*["bin", "root", "4242"] * 4, "no-such-group"], 0.2)
        self.give("attributes", ["+d", "-d", "A"], 0.03)
        self.flags("unsafe_writes", chance=0.03)
        self.give(self.random.choice(["seuser", "serole", "setype", "selevel"]), ["_default"], 0.02)

    def writes(self, *modes: str) -> None:
        """The arguments of every module that checks and backs up what it writes."""
        self.attributes(*modes)
        self.flags("backup", chance=0.2)
        self.give("validate", VALIDATORS, 0.1)

    def anchors(self, *more: str) -> None:
        """Where a line or a block goes."""
        first, second = self.random.sample(["insertafter", "insertbefore"], 2)
        self.give(first, [*PATTERNS, "BOF", "EOF", *more], 0.6)
        self.give(second, PATTERNS, 0.01)

    def destination(self) -> None:
        """The arguments of `copy` and `template` about where a file goes."""
        self.flags("follow")
        self.give("force", [True, False, "no"], 0.2)
        self.give("directory_mode", ["0750", "g+w", 0o700], 0.2)
        self.writes("preserve")


def file(draft: Draft) -> None:
    states = ["absent", "directory", "directory", "file", "hard", "link", "link", "touch"]
    draft.give("state", states, 0.85)
    state = draft.arguments.get("state")
    draft.place("path", *(["folder"] * 2 if state == "directory" else ["file"]), "link", "new", "folder")
    source = draft.pick("file", "file", "folder", "link")
    sources = [f"{HERE}/{source}", draft.spell(source), source.rpartition("/")[2]]
    draft.give("src", sources, 0.93 if state in ("link", "hard") else 0.02)
    draft.flags("recurse", chance=0.5 if state == "directory" else 0.04)
    draft.flags("force", chance=0.5)
    draft.give("follow", [True, False], 0.4)
    for time in ("modification_time", "access_time"):
        has_format = draft.random.random() < 0.04
        draft.give(time, ["2021-03-04"] if has_format else TIMES, 1 if has_format else 0.12)
        draft.give(f"{time}_format", ["%Y-%m-%d"], has_format)
    draft.attributes()


def copy(draft: Draft) -> None:
    random = draft.random
    way = random.choice(["content", "file", "folder", "folder", "host file", "host folder"])
    top = "host/source" if "host" in way else "files"
    # Drawn before the source exists, because Ansible copies a folder into itself until the path is too long.
    kinds = ["folder", "new"] if "folder" in way else ["file", "file", "new", "link", "folder"]
    draft.place("dest", *kinds, slash=0.02 if way == "content" else 0.2)
    draft.tree |= trees.grow(random, top, links=0.1)
    source = draft.pick("folder" if "folder" in way else "file", top=top)
    if "folder" in way and random.random() < 0.5:
        draft.tree["host/old"] = Node("folder", mode=0o755)
        copied = random.choice(["host/old", f"host/old/{source.rpartition('/')[2]}"])
        draft.tree |= trees.echo(random, draft.tree, source, copied) if source in draft.tree else {}
        draft.tree["host/old"] = trees.attributed(random, Node("folder"))
        draft.give("dest", [draft.spell("host/old", 0.4)], 1)
    spellings = (
        [draft.spell(source, 0)] if "host" in way else [source.removeprefix("files/"), f"{HERE}/{source}"]
    )
    ending = random.choice(["", "", "/", "/", "/."]) if "folder" in way else ""
    draft.give("src", [spelling + ending for spelling in spellings], 0.01 if way == "content" else 1)
    contents = ["a=1\n", "", "né x", "a\r\nb", 5, True, {"k": [1, "é"]}, ["x"]]
    draft.give("content", contents, 1 if way == "content" else 0.01)
    draft.give("remote_src", ["host" in way], 1 if "host" in way else 0.1)
    draft.give("local_follow", [True, False], 0.3)
    draft.flags("decrypt", chance=0.05)
    digest = hashlib.sha1(draft.tree.get(source, Node("file")).content).hexdigest()
    draft.give("checksum", [digest, digest, "0" * 40], 0.04)
    draft.destination()


def template(draft: Draft) -> None:
    random = draft.random
    lines = [
        "a=1",
        "né x",
        "",
        "{{ 1 + 1 }}",
        "  {% if true %}\nyes\n  {% endif %}",
        "{# note #}",
        "[[ 'v' ]]",
    ]
    lines += ["<% if false %>no<% endif %>", "<# note #>", "{{ inventory_hostname }}"]
    draft.tree["templates"] = Node("folder", mode=0o755)
    draft.tree["templates/t.j2"] = trees.attributed(random, Node("file", trees.text(random, lines)))
    draft.give("src", [*["t.j2", f"{HERE}/templates/t.j2"] * 10, "missing"], 0.995)
    draft.place("dest", "file", "file", "new", "link", "folder", slash=0.1)
    draft.give("trim_blocks", [True, False])
    draft.flags("lstrip_blocks")
    draft.give("newline_sequence", ["\n", "\r\n", "\r", "\\r\\n"])
    draft.give("output_encoding", ENCODINGS, 0.15)
    for kind, start, end in (("variable", "[[", "]]"), ("block", "<%", "%>"), ("comment", "<#", "#>")):
        is_given = random.random() < 0.15
        draft.give(f"{kind}_start_string", [start], is_given)
        draft.give(f"{kind}_end_string", [end], is_given)
    draft.destination()


def assemble(draft: Draft) -> None:
    is_remote = draft.random.random() < 0.6
    top = "host/parts" if is_remote else "files"
    draft.place("dest", "file", "new", "new", "link")
    draft.tree |= trees.grow(draft.random, top)
    source = draft.pick("folder", top=top)
    draft.give("src", [draft.spell(source, 0.2) if is_remote else f"{HERE}/{source}"], 0.995)
    draft.give("remote_src", [is_remote], 0.3 if is_remote else 1)
    draft.give("regexp", ["conf$", "^[a-c]", "é", "."])
    draft.give("delimiter", ["--", "--\n", r"#\t-", r"\n", "é"], 0.4)
    draft.flags("ignore_hidden")
    draft.flags("decrypt", "follow", chance=0.04)
    draft.give("force", [False], 0.04)
    draft.give("directory_mode", ["0750"], 0.02)
    draft.writes()


def edited(draft: Draft) -> None:
    """The file of a module that edits one."""
    draft.place("path", "file", "file", "file", "file", "link", "new")


def lineinfile(draft: Draft) -> None:
    edited(draft)
    draft.give("state", ["present", "absent", "absent"], 0.35)
    draft.give("line", [*trees.LINES, "new", "new\n", "one\ntwo", r"\1 9", r"[\g<0>]", 5], 0.95)
    draft.give("regexp", PATTERNS, 0.5)
    has_regexp = "regexp" in draft.arguments
    draft.give("search_string", ["a=", "é", ".", "[s"], 0.01 if has_regexp else 0.3)
    draft.flags("backrefs", chance=0.3 if has_regexp else 0.02)
    draft.flags("firstmatch", "create", chance=0.35)
    draft.anchors()
    draft.writes()


def blockinfile(draft: Draft) -> None:
    edited(draft)
    draft.give("state", ["present", "absent"], 0.35)
    draft.give("block", ["one", "one\ntwo\n", "né\r\n", "\n", "a=1"], 0.9)
    draft.give("marker", ["; {mark}", "<!-- {mark} é {mark} -->", "# same", "# {mark}\n"], 0.15)
    draft.give("marker_begin", ["GO", "END", r"a\\b"], 0.1)
    draft.give("marker_end", ["STOP"], 0.1)
    draft.flags("prepend_newline", "append_newline", "create", chance=0.3)
    draft.anchors(r"(?m)^a=1\n", r"(?m)x$", r"(?ms)^n.*?\d")
    draft.writes()


def replace(draft: Draft) -> None:
    edited(draft)
    draft.give("regexp", [*PATTERNS, r"\s+$", "$", r"(a)|b", r"\n\n", "x*", "."], 0.995)
    draft.give("replace", ["new", "é", r"<\g<0>>", r"\1", r"\n", "a=1"], 0.8)
    draft.give("after", ["a=1", r"\[s\]", "^a", "é"], 0.2)
    draft.give("before", ["x", r"end\.", "1$", r"\d"], 0.2)
    draft.give("encoding", ENCODINGS, 0.1)
    draft.writes()


def ini_file(draft: Draft) -> None:
    edited(draft)
    draft.give("state", ["present", "absent", "absent"], 0.35)
    draft.give("section", ["s", "s", "t", "new", " s"], 0.8)
    draft.give("option", ["a", "a", "b", "new"], 0.9)
    draft.give("value", ["1", "2", "é", 3, ""], 0.65)
    draft.give(
        "values", [["1", "2"], ["3", "3", "1"], [], "1,4"], 0.01 if "value" in draft.arguments else 0.7
    )
    conditions = [{"option": "a", "value": "1"}, {"option": "b"}, {"option": "a", "values": ["2", "5"]}]
    draft.give("section_has_values", [[condition] for condition in conditions], 0.12)
    for name in ("exclusive", "modify_inactive_option", "create"):
        draft.give(name, [True, False, False])
    draft.flags("no_extra_spaces", "ignore_spaces", "allow_no_value", "follow", "backup")
    draft.attributes()


def find(draft: Draft) -> None:
    roots = [draft.spell(draft.pick("folder"), 0.2) for _ in range(2)]
    draft.give("paths", [draft.spell("host", 0.2), roots[0], roots, ",".join(roots)], 0.995)
    draft.flags("use_regex")
    globs = ["*.conf", "*.log,a", ["?", ".*"], "[a-c]*", "[[]x]*", "[!a]*", [], [""], "é*"]
    patterns = (
        [r".*\.conf$", ["a", r"\w$"], "[b-d]", "conf", [], [""]]
        if draft.arguments.get("use_regex")
        else globs
    )
    draft.give("patterns", patterns, 0.4)
    draft.give("excludes", patterns, 0.2)
    draft.give("file_type", ["any", "any", "directory", "file", "link"], 0.5)
    draft.flags("recurse", "hidden", chance=0.6)
    draft.flags("follow", "read_whole_file", "get_checksum")
    draft.give("depth", [1, 2, 0, "1", -1], 0.2)
    draft.give("contains", [*PATTERNS, r"1\nb"], 0.2)
    draft.give("encoding", ENCODINGS[:3], 0.1)
    draft.give("age", ["1d", "-1d", "0", 5, "9999W"], 0.15)
    draft.give("age_stamp", ["atime", "mtime"], 0.1)
    draft.give("size", ["10", "-10", "1k", "-1K", 0], 0.15)
    draft.give("mode", ["0644", "0755", "u+s", "o=r", "=rw", 0o644], 0.15)
    draft.give("exact_mode", [True, False], 0.3)
    draft.give("limit", [1, 2, 100, 0], 0.06)
    draft.give("checksum_algorithm", ALGORITHMS, 0.1)


def stat(draft: Draft) -> None:
    draft.place("path", "file", "folder", "link", "new", slash=0.1)
    draft.flags("follow", chance=0.4)
    for name in ("get_checksum", "get_mime", "get_attributes"):
        draft.give(name, [True, False, False], 0.7)
    draft.give("checksum_algorithm", ALGORITHMS)


def slurp(draft: Draft) -> None:
    draft.place("src", "file", "file", "link")


def fetch(draft: Draft) -> None:
    draft.place("src", "file", "file", "link")
    draft.tree |= trees.grow(draft.random, "back", depth=1)
    dest = draft.pick("folder", "file", "new", "link", top="back")
    draft.give("dest", [dest, f"{dest}/", f"{HERE}/{dest}", f"{HERE}/{dest}/"], 0.995)
    draft.flags("flat", chance=0.6)
    draft.give("fail_on_missing", [True, False])
    draft.give("validate_checksum", [True, False])


def tempfile(draft: Draft) -> None:
    draft.give("path", [draft.spell(draft.pick("folder"), 0.2)], 0.9)
    draft.give("state", ["file", "directory"], 0.5)
    draft.give("prefix", ["pre-", "é pre-", "../pre-"])
    draft.give("suffix", [".x", " é", "/x"])


def unarchive(draft: Draft) -> None:
    random = draft.random
    members = trees.grow(random, "pkg", links=0.1)
    form = random.choice(["zip", "zip", "zip", "tgz", "tgz", "tar", "tar.bz2", "tar.xz"])
    draft.tree["host/out"] = trees.attributed(random, Node("folder"))
    if random.random() < 0.5:
        draft.tree |= trees.echo(random, members, "pkg", "host/out/pkg")
    name = random.choice([f"p.{form}"] * 5 + ["packed"])
    draft.tree |= {"files": Node("folder", mode=0o755), f"files/{name}": trees.archive(random, members, form)}
    is_remote = random.random() < 0.5
    sources = [f"{HERE}/files/{name}", f"files/{name}", f"{SERVER}/files/{name}" if is_remote else name]
    draft.give("src", [*sources * 6, draft.pick("file")], 0.995)
    draft.give(
        "dest", [draft.spell("host/out", 0.2)] * 6 + [draft.spell(draft.pick("folder", "link"))], 0.995
    )
    switch = random.choice(["remote_src"] * 5 + ["copy"])
    draft.give(switch, [is_remote == (switch == "remote_src")], 1 if is_remote else 0.2)
    draft.give("creates", [draft.spell(path) for path in ("host/out/pkg", draft.pick("file", "new"))], 0.1)
    first, second = random.sample(["include", "exclude"], 2)
    draft.give(first, [[random.choice(list(members))], random.choice(list(members)), ["*.conf"], []], 0.25)
    draft.give(second, [["pkg/a"], []], 0.01)
    options = [["-j"], ["-q"]] if form == "zip" else [["--strip-components=1"], "--no-same-owner"]
    draft.give("extra_opts", options, 0.25)
    draft.flags("list_files", "keep_newer")
    draft.flags("validate_certs", "decrypt", chance=0.04)
    draft.give("io_buffer_size", [512], 0.04)
    draft.attributes()


def get_url(draft: Draft) -> None:
    random = draft.random
    draft.place("dest", "file", "new", "new", "link", "folder", slash=0.05)
    served = Node("file", trees.text(random), mtime=random.choice([1_500_000_000, 1_700_000_000]))
    digest = hashlib.sha256(served.content).hexdigest()
    sums = random.choice(
        [digest, f"00  other\n{digest}  f\n", f"SHA256 (f) = {digest}\n", f"{digest} *./f\n"]
    )
    draft.tree |= {
        "www": Node("folder", mode=0o755),
        "www/f": served,
        "www/sums": Node("file", sums.encode()),
    }
    base = random.choice([SERVER, SERVER, f"file://{HERE}"])
    draft.give("url", [*[f"{base}/www/f"] * 12, f"{base}/www/missing"], 0.995)
    checksums = [digest, digest.upper(), f"{base}/www/sums", "0" * 64]
    draft.give("checksum", [*(f"sha256:{checksum}" for checksum in checksums * 2), digest], 0.35)
    draft.give("tmp_dest", [draft.spell(draft.pick("folder"))], 0.08)
    draft.flags("force", "backup")
    draft.flags("use_proxy", "validate_certs", "force_basic_auth", "decompress", "use_netrc", chance=0.04)
    draft.give("use_gssapi", [False], 0.02)
    draft.give("timeout", [5, "20"], 0.05)
    draft.give("headers", [{"X-Note": "1"}], 0.05)
    draft.give("unredirected_headers", [["X-Note"]], 0.03)
    for name in ("http_agent", "url_username", "url_password"):
        draft.give(name, ["zqzqzq"], 0.03)
    for name in ("client_cert", "client_key", "ciphers"):
        draft.give(name, [None], 0.01)
    draft.attributes()


WEIGHTS: dict[Callable[[Draft], None], int] = {
    file: 14, copy: 18, template: 6, assemble: 5, lineinfile: 11, blockinfile: 7, replace: 5, ini_file: 8,
    find: 8, stat: 2, slurp: 1, fetch: 3, tempfile: 1, unarchive: 7, get_url: 4,
}  # fmt: skip


def draw(random: Random) -> Case:
    """One case."""
    [module] = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    lines = {"ini_file": trees.INI_LINES, "blockinfile": trees.LINES + trees.MARKERS * 4}
    draft = Draft(random, lines.get(module.__name__, trees.LINES))
    module(draft)
    return Case(module.__name__, draft.arguments, random.random() < 0.3, draft.tree)
