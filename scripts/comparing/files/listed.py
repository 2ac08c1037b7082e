"""The differences that the docs list. Each is known by words of its row there."""

import hashlib
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..generator import ROOT
from .model import Case, Run, Snapshot, Trial
from .trees import FOLDER_NAMES

DESCRIPTION = ("uid", "gid", "owner", "group", "mode", "state", "size")
ACL = "system.posix_acl_"
PAGE = "docs/files-and-commands.md"


@dataclass(frozen=True)
class Finding:
    """One difference in one run."""

    case: Case
    trial: Trial
    run: str
    ansible: Run
    rplay: Run
    aspect: str
    path: str
    wanted: Any
    got: Any

    def of(self, *modules: str) -> bool:
        """Whether the task is one of these modules'."""
        return self.case.module in modules

    def given(self, name: str) -> Any:
        """An argument of the task."""
        return self.case.arguments.get(name)

    @property
    def is_field(self) -> bool:
        """Whether it is about a field of the result."""
        return self.aspect.startswith("result")

    @property
    def is_refused(self) -> bool:
        """Whether rplay failed, and left the tree as it was."""
        return self.rplay.status == "failed" and self.rplay.after == self.rplay.before

    @property
    def is_kept(self) -> bool:
        """Whether it is about a path that rplay left as it was."""
        before = self.rplay.before
        return self.path in before and before[self.path] == self.rplay.after.get(self.path)

    @property
    def copies_folder(self) -> bool:
        """Whether the task is a `copy` of a folder."""
        name = str(self.given("src")).rstrip("/.").rpartition("/")[2]
        links = {
            Path(path).name: it["content"] for path, it in self.rplay.before.items() if it["kind"] == "l"
        }
        names = {name, Path(links.get(name, "")).name}
        return self.of("copy") and not names.isdisjoint(("files", "source", *FOLDER_NAMES))

    @property
    def ansible_diff(self) -> Any:
        """Ansible's diff of the content of a file that is replaced whole, if it gave one."""
        diff = self.ansible.result.get("diff") or {}
        first = diff[0] if isinstance(diff, list) else diff
        return first if {"after_header", "src_binary"} & first.keys() else None

    def refuses(self, complaints: str) -> object:
        """Whether rplay changed nothing, and failed with a message that matches."""
        return self.is_refused and re.search(complaints, self.rplay.message)

    def is_about(self, module: str, *fields: str) -> bool:
        """Whether it is about one of these fields of this module's result."""
        return self.of(module) and self.aspect.removeprefix("result.") in fields


Rule = Callable[[Finding], object]
RULES: dict[str, Rule] = {}


def listed(words: str) -> Callable[[Rule], Rule]:
    """Register a rule, if the page holds these words."""

    def register(rule: Rule) -> Rule:
        if words in (ROOT / PAGE).read_text(encoding="utf-8"):
            RULES[words] = rule
        return rule

    return register


def excuse(finding: Finding) -> str | None:
    """The words under which the docs list a finding."""
    return next((words for words, rule in RULES.items() if rule(finding)), None)


@listed("A failed or skipped task has rplay's own message")
def wording(it: Finding) -> object:
    if it.of("fetch") and it.aspect == "result.msg":
        return it.given("fail_on_missing") is False
    return it.is_field and it.ansible.status in ("failed", "skipped") and it.aspect != "result.rc"


@listed("A task that fails its checks changes nothing")
def nothing_half_done(it: Finding) -> object:
    return it.ansible.status == "failed" and it.is_refused


@listed("A task that fails on its way may have done other parts")
def other_half_done(it: Finding) -> object:
    has_parts = it.of("unarchive") or it.copies_folder or it.given("recurse") or it.aspect == "tree mtime"
    return it.ansible.status == it.rplay.status == "failed" and it.aspect.startswith("tree") and has_parts


@listed("A wrong argument fails the task even where Ansible would not have come to use it")
def early_refusal(it: Finding) -> object:
    return it.refuses(
        "argument '|failed to look up|mode must be|validate must contain|tmp_dest .* is not|dest is required"
        "|the expected checksum|has no checksum|checksum must be|not a valid regular expression|the encoding '"
        "|cannot read the time|is empty|not be empty|need remote_src|^'' is not a URL|mutually exclusive"
        "|unzip: +cannot find or open ,"
    )


@listed("refuse `ciphers`, `unix_socket` and `use_gssapi` by name")
def unsupported(it: Finding) -> object:
    return it.refuses(r"Unsupported parameters for \(get_url\) module: (ciphers|use_gssapi)\b")


@listed("rplay refuses what Ansible would get wrong")
def refusal(it: Finding) -> object:
    return it.refuses(
        "a marker must be one line|a file cannot take its place|content with a dir|neither replaces nor makes"
        "|already exists as a|would be stored outside|cannot create .*File exists|'attributes' is not supported"
        "|cannot inspect .*Too many levels|are one file|but is a file|would take the path|a value needs an option"
        "|meet section_has_values|symbolic link to another file|extra_opts put|cannot set the times"
        "|Ansible would not unpack it"
    )


@listed("`changed` says whether anything changed")
def honest_change(it: Finding) -> object:
    if it.aspect != "status" or it.ansible.after != it.rplay.after:
        return False
    # What Ansible repeats for ever: setting flags, unpacking, and copying what it then leaves out.
    repeats = it.given("attributes") or it.of("unarchive", "ini_file") or it.copies_folder
    is_idle = it.ansible.before == it.ansible.after
    if (it.ansible.status, it.rplay.status) == ("changed", "ok"):
        return repeats and is_idle and it.run != "check"
    return (it.ansible.status, it.rplay.status) == ("ok", "changed") and not is_idle


@listed("A dry run foretells the real one")
def foresight(it: Finding) -> object:
    if it.run != "check" or it.aspect.startswith("tree"):
        return False
    if it.aspect == "status":
        is_attempt = (it.ansible.status, it.rplay.status, it.trial.ansible[1].status) == (
            "ok",
            "changed",
            "failed",
        )
        return it.trial.rplay[1].status == ("failed" if is_attempt else it.rplay.status)
    if it.is_about("file", "state") and it.got == "link":
        return True
    if it.is_about("get_url", "checksum_src") or (it.of("assemble", "copy") and it.aspect[7:] in DESCRIPTION):
        return True
    # Ansible's own dry run and real run disagree on the field.
    name = it.aspect.split(".")[1]
    return name != "diff" and it.ansible.result[name] != it.trial.ansible[1].result.get(name)


@listed("`validate` does not run")
def unvalidated(it: Finding) -> object:
    is_verdict = it.aspect == "status" and "failed to validate" in it.ansible.message
    return it.run == "check" and (is_verdict or it.aspect == "result.validation")


@listed("`get_url` expects a change")
def only_headers(it: Finding) -> object:
    is_empty = it.ansible.result.get("checksum_dest") == hashlib.sha1().hexdigest()
    return it.of("get_url") and it.run == "check" and it.rplay.status == "changed" and is_empty


@listed("Under `--check`, a missing account, folder or program is no failure")
def benefit_of_doubt(it: Finding) -> object:
    is_hopeful = it.run == "check" and it.aspect == "status" and it.rplay.status in ("changed", "skipped")
    lacks = (
        "look up|does not exist|Not a directory|File exists|handler|Too many levels|not a directory|Is a dir"
    )
    return (
        is_hopeful
        and it.trial.rplay[1].status == "failed"
        and re.search(lacks, it.ansible.message + it.trial.rplay[1].message)
    )


@listed("`diff` holds only the attributes that change")
def attribute_diff(it: Finding) -> object:
    about_attributes = r"result\.diff\.(before|after)(\.(mode|owner|group|attributes|mtime|atime))"
    is_whole_side = re.fullmatch(r"result\.diff\.(before|after)", it.aspect) and isinstance(it.wanted, dict)
    is_told = it.aspect == "result.msg" and "perms" in it.wanted and "perms" not in it.got
    return re.fullmatch(about_attributes, it.aspect) or is_whole_side or (is_told and it.given("attributes"))


@listed("`diff` holds text only where content changes")
def content_diff(it: Finding) -> object:
    if not it.aspect.startswith("result.diff"):
        return False
    has_stray_bytes = re.search("[\udc80-\udcff]", str(it.wanted)) or "\ufffd" in str(it.got)
    diff = it.of("assemble", "copy", "template") and it.ansible_diff
    is_same = diff and (
        it.rplay.status == "ok"
        or "path" in it.rplay.result
        or ("after" in diff and diff.get("before") == diff["after"])
    )
    return it.of("unarchive") or is_same or has_stray_bytes or str(it.wanted).startswith("$PLACE")


@listed("`src`, `cmd` and `backup_file` name what rplay used")
def own_means(it: Finding) -> object:
    if it.is_about("copy", "src") and it.copies_folder and it.given("force") in (False, "no"):
        return True
    is_no_backup = it.aspect == "result.backup_file" and not it.wanted
    return it.aspect.startswith("result.extract_results.") or is_no_backup or it.is_about("get_url", "src")


@listed("The result describes the folder")
def folder_result(it: Finding) -> object:
    is_of_last_step = "state" in it.ansible.result or not it.ansible.result.get("dest", "").endswith("/")
    # Its status is the last step's too, so a dry run hides the file that its real run goes on to write.
    real = it.trial.ansible[1]
    hides_work = (it.run, it.aspect, it.ansible.status, it.rplay.status) == (
        "check",
        "status",
        "ok",
        "changed",
    )
    hides_work = hides_work and (real.before != real.after or "failed to validate" in real.message)
    return (it.is_field or hides_work) and it.copies_folder and not it.given("remote_src") and is_of_last_step


@listed("A task that reports no change leaves nothing behind")
def no_litter(it: Finding) -> object:
    is_left = it.aspect.startswith("tree") and it.rplay.status == "ok" and it.rplay.before == it.rplay.after
    is_folder = it.of("blockinfile", "lineinfile", "ini_file") and it.aspect == "tree presence"
    has_staged_link = any(re.search(r"/\.[\d.]+\.tmp$", path) for path in it.ansible.after)
    is_its_trace = it.aspect not in ("tree mode", "tree owner", "tree content", "tree xattrs")
    describes_it = it.is_about("ini_file", *DESCRIPTION) and it.ansible.result.get("state") == "directory"
    return (
        (is_left and is_folder)
        or (describes_it and it.rplay.status == "ok")
        or (has_staged_link and is_its_trace)
    )


@listed("A default ACL lets nobody in")
def default_acl(it: Finding) -> object:
    if it.aspect != "tree xattrs" or it.got is None or not it.got.items() <= it.wanted.items():
        return False
    lacks_only_acls = all(name.startswith(ACL) for name in it.wanted.keys() - it.got.keys())
    is_twin = it.copies_folder and it.given("remote_src") and it.path not in it.rplay.before
    return lacks_only_acls and (it.path.endswith("*") or it.given("tmp_dest") or is_twin)


@listed("also when a setgid folder would have given it that group")
def lost_privilege(it: Finding) -> object:
    if it.aspect not in ("tree mode", "result.mode") or not (it.given("remote_src") and it.given("group")):
        return False
    return it.got != "(missing)" and int(it.wanted, 8) - int(it.got, 8) in (0o2000, 0o4000, 0o6000)


@listed("`backup` and `validate` count for each file")
def careful_twins(it: Finding) -> object:
    is_backup = it.aspect == "tree presence" and it.path.endswith("*") and it.wanted is None
    is_backup = is_backup or (it.aspect == "result.size" and it.given("backup"))
    return it.copies_folder and it.given("remote_src") and (is_backup or "to validate" in it.rplay.message)


@listed("A last line without a newline gets one")
def not_glued(it: Finding) -> object:
    if not (it.of("lineinfile") and it.given("insertafter") and it.ansible.message.startswith("line added")):
        return False
    old = {path: entry.get("content") for path, entry in it.ansible.before.items()}
    added = f"{it.given('line')}\n".encode()
    is_glued = any(
        isinstance(text, bytes)
        and text[-1:] not in b"\r\n"
        and it.ansible.after[path]["content"] == text + added
        for path, text in old.items()
    )
    is_shown = it.aspect == "result.diff.after" and it.got.replace("\n", "") == it.wanted.replace("\n", "")
    return is_glued or is_shown


@listed("With `allow_no_value`, an option that has its value")
def no_bare_option(it: Finding) -> object:
    def bare_lines(run: Run) -> int:
        texts = [entry["content"] for entry in run.after.values() if entry["kind"] == "-"]
        return sum(text.splitlines().count(str(it.given("option")).encode()) for text in texts)

    if not (it.given("allow_no_value") and (it.given("value") is not None or it.given("values"))):
        return False
    # A dry run writes nothing, so the real one tells.
    ansible, rplay = (it.trial.ansible[1], it.trial.rplay[1]) if it.run == "check" else (it.ansible, it.rplay)
    return bare_lines(ansible) > bare_lines(rplay)


@listed("Files come in order of name, and `limit` holds for all `paths` together")
def ordered(it: Finding) -> object:
    is_cut_off = it.given("limit") and it.ansible.result.get("matched", 0) >= int(it.given("limit"))
    return it.of("find") and it.is_field and is_cut_off


@listed("The order decides what is found before a file in another encoding ends the search")
def found_before_the_end(it: Finding) -> object:
    def cut_short(run: Run) -> list[str]:
        reasons = run.result.get("skipped_paths", {})
        return [path for path, reason in reasons.items() if re.search("encoding error|cannot read", reason)]

    is_about_finds = it.of("find") and re.match(r"result\.(files|matched|examined)", it.aspect)
    return is_about_finds and cut_short(it.ansible) and cut_short(it.ansible) == cut_short(it.rplay)


@listed("A file that `mode` rules out is not read")
def unread(it: Finding) -> object:
    reasons = it.ansible.result.get("skipped_paths", {})
    is_cut_short = any(
        "encoding" in reason and path not in it.rplay.result.get("skipped_paths", {})
        for path, reason in reasons.items()
    )
    return it.of("find") and it.is_field and it.given("mode") and it.given("contains") and is_cut_short


@listed("`md5sum` is there only if the file is written")
def no_md5(it: Finding) -> object:
    return it.of("copy", "template") and it.aspect == "result.md5sum" and "path" in it.rplay.result


@listed("Without `section` and `option`, `absent` removes only the lines before the first section")
def only_the_top(it: Finding) -> object:
    is_unnamed = it.of("ini_file") and not it.given("section") and not it.given("option")
    return is_unnamed and it.ansible.message == "section removed"


@listed("`keep_newer` also keeps a file with a backslash or bracket in its name")
def kept_whatever_its_name(it: Finding) -> object:
    notes = " ".join(node.note for node in it.case.tree.values() if node.note.startswith("zip of"))
    is_overlooked = any(
        it.path.endswith(f"/{name}") and re.search("[ST]", stat.filemode(int(mode, 8)))
        for name, mode in re.findall(r"(?:\(|; )([^;:]+): file (\d{4})", notes)
    )
    is_missed = is_overlooked or re.search(r"[\\\[]", it.path)
    return it.of("unarchive") and it.given("keep_newer") and is_missed and it.is_kept


@listed("`path` is absolute")
def absolute(it: Finding) -> object:
    return it.is_about("tempfile", "path") and (not it.wanted.startswith("/") or "/../" in it.got)


@listed("Where Ansible breaks down")
def breakdown(it: Finding) -> object:
    def work(tree: Snapshot) -> Snapshot:
        """A backup's ACL is judged by itself."""
        return {
            path: {**entry, "xattrs": {}} if path.endswith("*") else entry for path, entry in tree.items()
        }

    faults = "Module crashed|Refusing to deserialize|Not a directory|Too many levels|file or module does not"
    faults += "|Error while updating modification|Error creating .* File exists"
    faults += "|checksum mismatch" * ("$" in str(it.given("src")))
    does_no_more = it.rplay.after == it.rplay.before or work(it.rplay.after) == work(it.ansible.after)
    is_broken = it.ansible.status == "failed" != it.rplay.status and re.search(faults, it.ansible.message)
    return is_broken and does_no_more and (it.aspect == "status" or it.rplay.after == it.rplay.before)


@listed("The source keeps its owner and mode")
def source_untouched(it: Finding) -> object:
    if not (it.of("copy") and it.given("remote_src") and it.given("validate") and it.path in it.rplay.before):
        return False
    src, old = str(it.given("src")).replace("$PLACE", "host"), it.rplay.before[it.path]
    sources = [entry["same file as"] for path, entry in it.rplay.before.items() if src.endswith(path)]
    return old["same file as"] in sources and old == it.rplay.after.get(it.path)


@listed("A zip file whose files are all there is not unpacked again")
def not_unpacked_again(it: Finding) -> object:
    def contents(tree: Snapshot) -> dict[str, object]:
        return {path: entry.get("content") for path, entry in tree.items()}

    is_zip = it.ansible.result.get("handler") == "ZipArchive"
    is_idle = it.rplay.status == "ok" and it.rplay.before == it.rplay.after
    follows = is_idle or it.is_kept or it.aspect == "result.extract_results"
    is_needless = it.ansible.status == "changed" and contents(it.ansible.before) == contents(it.ansible.after)
    return is_zip and follows and is_needless and "extract_results" in it.ansible.result


@listed("a backup of a link to another of its files")
def backup_in_order(it: Finding) -> object:
    was_link = it.ansible.before.get(it.path.rstrip("*"), {}).get("kind") == "l"
    return it.copies_folder and it.path.endswith("*") and was_link and it.aspect != "tree presence"


@listed("whether a link to another of its folders is still broken in its turn")
def mended_in_time(it: Finding) -> object:
    links = {path: entry["content"] for path, entry in it.rplay.before.items() if entry["kind"] == "l"}
    ends = {os.path.normpath(Path(path).parent / os.fsdecode(to)) for path, to in links.items()}
    is_mended = any(end in it.rplay.after and end not in it.rplay.before for end in ends)
    return it.copies_folder and "File exists" in it.ansible.message and is_mended


@listed("A broken link through which nothing is written keeps its owner")
def link_left_alone(it: Finding) -> object:
    before, after = it.ansible.before, it.ansible.after
    kinds = {entry["kind"] for path, entry in after.items() if entry != before.get(path)}
    is_idle = it.rplay.status == "ok" and it.rplay.before == it.rplay.after
    is_unwritten = it.given("create") and it.given("backrefs") and it.rplay.result.get("state") is None
    return it.of("lineinfile") and is_unwritten and is_idle and kinds == {"l"}


@listed("Without `force`, whatever is in a link's place stays as it is")
def spared(it: Finding) -> object:
    real, ours = it.trial.ansible[1], it.trial.rplay[1]
    links = [path for path, entry in real.after.items() if entry["kind"] == "l" and path in real.before]
    is_spared = any(real.after[path] != real.before[path] == ours.after.get(path) for path in links)
    is_untouched = not it.path or it.rplay.before.get(it.path) == it.rplay.after.get(it.path)
    return it.copies_folder and it.given("force") in (False, "no") and is_spared and is_untouched


@listed("Attributes do not go through a link that a final slash breaks")
def not_through_a_slash(it: Finding) -> object:
    is_its_end = it.is_kept and it.rplay.before[it.path]["kind"] == "-"
    return it.of("file") and str(it.given("src")).endswith(f"{Path(it.path).name}/") and is_its_end


@listed("With a variable in `src`, the result describes the file that was written")
def describes_the_fetched(it: Finding) -> object:
    is_repeat = it.of("fetch") and it.aspect == "status" and it.run == "second" and it.rplay.status == "ok"
    is_about_it = is_repeat or it.is_about("fetch", "dest", "checksum", "md5sum")
    return is_about_it and "$" in it.ansible.result.get("dest", "")
