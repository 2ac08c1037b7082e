# mypy: disable-error-code="import-untyped"
"""Evaluates templates with Ansible's templar, in this process, and with rplay, many in one run."""

import datetime
import gc
import io
import json
import math
import os
import signal
import subprocess
import warnings
from contextlib import redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RUN_SECONDS = 1800
# Of processor time, for one template under Ansible.
TEMPLATE_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    """A template's value in a list, which `omit` leaves empty, or else the error."""

    value: list[Any] | None = None
    error: str = ""

    def agrees_with(self, other: "Outcome") -> bool:
        # Unlike `==`, this tells 1 from 1.0 and True, and minds the order of keys.
        return repr(self.value) == repr(other.value)

    def __str__(self) -> str:
        if self.value is None:
            return f"fails: {self.error}"
        return repr(self.value[0]) if self.value else "(omitted)"


def plain(value: Any) -> Any:
    """Without Ansible's tags. Bytes become the text that a module would get for them."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, datetime.date | datetime.time):
        return (type(value).__name__.removeprefix("_AnsibleTagged").lower(), value.isoformat())
    return str.__str__(value) if isinstance(value, str) else value


ENDLESS = Outcome(error="it never ends")


class Endless(BaseException):
    """Ansible would catch an `Exception`, and go on."""


def give_up(*_: object) -> None:
    raise Endless


def message_of(error: Exception) -> str:
    """Spelling a message may template a value that it quotes, and that can fail too."""
    try:
        return str(error)[:400]
    except Exception:  # noqa: BLE001
        return type(error).__name__


class Ansible:
    def __init__(self, folder: Path) -> None:
        # Ansible reads its settings, and the current folder, when it is imported.
        os.chdir(folder)
        os.environ["ANSIBLE_JINJA2_EXTENSIONS"] = "jinja2.ext.do,jinja2.ext.loopcontrols"
        os.environ["ANSIBLE_DEPRECATION_WARNINGS"] = "false"
        warnings.simplefilter("ignore")
        from ansible.parsing.dataloader import DataLoader
        from ansible.plugins.loader import init_plugin_loader
        from ansible.template import Templar

        init_plugin_loader()
        loader = DataLoader()
        loader.set_basedir(str(folder))
        variables = loader.load_from_file("variables.yml", trusted_as_template=True)
        self.templar = Templar(loader, variables | {"ansible_search_path": [str(folder)], "vars": variables})
        self.file_templar = self.templar.copy_with_new_env(searchpath=[str(folder / "templates")])
        # Looking for garbage among Ansible's modules would take a good part of the time.
        gc.freeze()
        signal.signal(signal.SIGVTALRM, give_up)

    def evaluate(self, template: str, is_file: bool) -> Outcome:
        from ansible.errors import AnsibleError, AnsibleValueOmittedError
        from ansible.template import trust_as_template

        templar = self.file_templar if is_file else self.templar
        signal.setitimer(signal.ITIMER_VIRTUAL, TEMPLATE_SECONDS)
        try:
            with redirect_stderr(io.StringIO()):
                value = templar.template(trust_as_template(template), escape_backslashes=not is_file)
            return Outcome([plain(value)])
        except AnsibleValueOmittedError:
            return Outcome([])
        except AnsibleError as error:
            return Outcome(error=message_of(error))
        except Endless:
            return ENDLESS
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Rplay:
    """Spells each value as Python does, which shows its type. They go to a file, where nothing is masked."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program
        self.folder = folder

    def evaluate(self, templates: list[str]) -> list[Outcome]:
        """One task evaluates them all. That is quick, but gives no messages."""
        return self.run(templates, [], "{{ lookup('template', 'spell-all.j2') }}")

    def explain(self, templates: list[str]) -> list[Outcome]:
        """Each is an item of a loop, which gives its value or its error."""
        loop = {"debug": {"msg": ["{{ cases[item] }}"]}, "loop": "{{ range(cases | length) | list }}"}
        content = "{{ all.results | map(attribute='msg') | map('pprint') | to_json }}"
        return self.run(templates, [loop | {"register": "all", "ignore_errors": True}], content)

    def run(self, templates: list[str], tasks: list[Any], content: str) -> list[Outcome]:
        if not templates:
            return []
        play = {
            "hosts": "localhost",
            "gather_facts": False,
            "vars_files": ["variables.yml"],
            "vars": {"cases": templates},
            "tasks": [*tasks, {"copy": {"content": content, "dest": "spelt.json"}}],
        }
        (self.folder / "play.json").write_text(json.dumps([play], ensure_ascii=False))
        command = [str(self.program), "play.json", "--no-bridge"]
        ran = subprocess.run(command, cwd=self.folder, capture_output=True, timeout=RUN_SECONDS, check=False)
        if ran.returncode == 0:
            return [read(spelt) for spelt in json.loads((self.folder / "spelt.json").read_text())]
        if len(templates) == 1:
            return [Outcome([f"rplay itself failed: {(ran.stdout + ran.stderr)[-500:]!r}"])]
        half = len(templates) // 2
        return self.run(templates[:half], tasks, content) + self.run(templates[half:], tasks, content)


def read(spelt: str) -> Outcome:
    """Reads the `repr` of a list, or of an error's message."""
    try:
        value = eval(spelt, {"__builtins__": {}, "datetime": datetime, "inf": math.inf, "nan": math.nan})
    except (SyntaxError, TypeError, ValueError):
        return Outcome([f"not a value of Python: {spelt}"])
    return Outcome(error=value) if isinstance(value, str) else Outcome(plain(value))
