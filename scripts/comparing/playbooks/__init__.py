"""Whole playbooks: compares the order of tasks, the values that they see, the recap and the exit code."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import weakref
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from ..generator import ROOT, Difference, Generator
from .case import Case
from .drawing import Drawing
from .transcript import Transcript

TIMEOUT_SECONDS = 240
PAGE = "compatibility.md"


class Playbooks(Generator[Case]):
    """Runs each case in one folder, first under Ansible and then under rplay."""

    full_count = 1000
    batch_size = 1

    def __init__(self, rplay: Path, scratch: Path) -> None:
        super().__init__(rplay, scratch)
        self.folder = scratch / "case"
        self.tried: set[str] = set()
        # Stands in for ssh, so that a host is unreachable without any traffic.
        self.ssh = scratch / "refusing-ssh"
        self.ssh.write_text("#!/bin/sh\necho 'ssh: connect to host: Connection refused' >&2\nexit 255\n")
        self.ssh.chmod(0o755)
        self.environment = {
            "PATH": os.defpath,
            "HOME": str(scratch),
            "LC_ALL": "C.UTF-8",
            "ANSIBLE_REMOTE_TMP": str(scratch / "remote"),
        }
        self.ansible = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", f"{__name__}.warm"],
            cwd=scratch,
            env={**self.environment, "PYTHONPATH": str(ROOT / "scripts")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        weakref.finalize(self, self.ansible.communicate, timeout=TIMEOUT_SECONDS)

    def make(self, random: Random) -> Case:
        self.tried.clear()
        return Drawing(random).case()

    def compare(self, cases: list[Case]) -> list[Difference | None]:
        return [difference(case, *self.run_both(case)) for case in cases]

    def smaller(self, case: Case) -> Iterator[Case]:
        # A step that has lost the difference once will mostly do so again, so it comes last.
        for step, simpler in sorted(case.simpler(), key=lambda pair: pair[0] in self.tried):
            self.tried.add(step)
            yield simpler

    def describe(self, case: Case) -> str:
        return "".join(f"==> {name} <==\n{text}" for name, text in case.texts().items())

    def run_both(self, case: Case) -> tuple[Transcript, Transcript]:
        shutil.rmtree(self.folder, ignore_errors=True)
        case.write(self.folder)
        arguments = [
            "-i",
            "inventory",
            "-e",
            f"ansible_ssh_executable={self.ssh}",
            *case.arguments(),
            "play.yml",
        ]
        return Transcript.of(*self.run_ansible(arguments)), Transcript.of(*self.run_rplay(arguments))

    def run_ansible(self, arguments: list[str]) -> tuple[str, int]:
        output = self.scratch / "output"
        assert self.ansible.stdin and self.ansible.stdout
        print(json.dumps([str(self.folder), str(output), arguments]), file=self.ansible.stdin, flush=True)
        code = int(self.ansible.stdout.readline() or sys.exit("the process that runs Ansible has ended"))
        return output.read_text(encoding="utf-8"), code

    def run_rplay(self, arguments: list[str]) -> tuple[str, int]:
        try:
            result = subprocess.run(
                [self.rplay, *arguments],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return "", -1
        return result.stdout, result.returncode


def difference(case: Case, ansible: Transcript, rplay: Transcript) -> Difference | None:
    """A difference in how a result is shown excuses nothing else."""
    if not (found := first_difference(case, ansible, rplay)):
        return None
    plain = (it.without_listed_output(ansible.unshown) for it in (ansible, rplay))
    return first_difference(case, *plain) or replace(found, kind="how a result is shown", listed_in=PAGE)


def first_difference(case: Case, ansible: Transcript, rplay: Transcript) -> Difference | None:
    """The first line that differs. A departure excuses only what follows it."""
    lines = Transcript.by_host if case.is_free else Transcript.in_step
    nothing = (len(ansible.sections), "nothing")
    for (section, wanted), (_, got) in itertools.zip_longest(lines(ansible), lines(rplay), fillvalue=nothing):
        if wanted == got:
            continue
        if ansible.departure and section >= ansible.departure[1]:
            return Difference(ansible.departure[0], wanted, got, listed_in=PAGE)
        return Difference(f"{subject(wanted)} against {subject(got)}", wanted, got)
    return None


def subject(line: str) -> str:
    """What a line is about, without the names and numbers of the case."""
    event = re.search(r"\] \S+: (sees \S+?(?==)|\w+)", line)
    return event[1] if event else re.split(r" \[| \S+:", line)[0]


GENERATOR = Playbooks
