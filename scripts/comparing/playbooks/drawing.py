"""Draws a playbook. Each has only some of the features, so that those meet often."""

import copy
import itertools
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from .case import Case

Task = dict[str, Any]
# With these, what one host does depends on how far the others have come.
SHARED_FEATURES = ("roles", "once", "fatal", "serial", "steering", "inventory", "delegation", "start")
OWN_FEATURES = (
    *("blocks", "failures", "includes", "search", "handlers", "loops"),
    *("variables", "tags", "conditions", "unreachable", "plays"),
)
CORES = (
    *("blocks failures", "blocks failures fatal", "blocks failures once", "blocks failures steering"),
    *("blocks failures handlers", "roles variables", "roles handlers", "roles tags", "includes", "search"),
)
TAGS = ("red", "blue", "red", "blue", "always", "never")
ROLES = ("r1", "r2", "r3")
SIGHTS = {
    "variables": ("x", "y", "environment | combine"),
    "loops": ("item", "each", "place"),
    "roles": (
        *("role_name", "ansible_parent_role_names", "ansible_play_role_names"),
        *("ansible_role_names | sort", "ansible_dependent_role_names | sort"),
    ),
    "failures": ("ansible_failed_task.name", "ansible_play_hosts", "ansible_play_batch"),
    "serial": ("ansible_play_hosts", "ansible_play_batch", "ansible_play_hosts_all"),
    "steering": ("ansible_play_hosts",),
    "inventory": ("group_names", "groups.fresh", "ansible_play_hosts_all"),
    "delegation": ("y",),
    "search": ("ansible_search_path",),
    "conditions": ("result.changed", "result.skipped", "result.failed"),
}


@dataclass(frozen=True)
class Place:
    """Where a task stands."""

    playbook: str
    # The folders of the files that led here, innermost first.
    folders: tuple[str, ...]
    role: str | None = None
    depth: int = 0
    is_handler: bool = False


class Drawing:
    """One case in the making."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.is_free = random.random() < 0.06
        offered = OWN_FEATURES if self.is_free else OWN_FEATURES + SHARED_FEATURES
        core = random.choice(CORES).split()
        self.features = {*core, *random.sample(offered, random.randint(2, 6))} & {*offered}
        self.hosts = ["a", "b", "c"][: random.choice((1, 2, 2, 3) if self.is_about_hosts() else (1, 1, 2))]
        self.files: dict[str, Any] = {}
        self.numbers = itertools.count(1)
        self.names: list[str] = []
        # Each task costs Ansible a process on each host.
        self.budget = 18 - 3 * len(self.hosts)

    def is_about_hosts(self) -> bool:
        return self.is_free or bool(self.features & {"once", "fatal", "serial", "steering", "unreachable"})

    def has(self, feature: str, chance: float) -> bool:
        return feature in self.features and self.random.random() < chance

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def case(self) -> Case:
        self.inventory()
        plays = [self.play(Place(".", (".",)))]
        while len(plays) < 3 and self.has("plays", 0.7 / len(plays)):
            self.budget = max(self.budget, 3)
            plays.append(self.one_of(self.play, self.imported_play)(Place(".", (".",))))
        if self.features & {"fatal", "once", "steering"} and self.random.random() < 0.5:
            last = {"name": "last", "debug": {"msg": "hosts={{ ansible_play_hosts }}"}}
            plays.append({"hosts": "all", "gather_facts": False, "tasks": [last]})
        self.files["play.yml"] = plays
        return Case(self.files, self.options(), self.is_free)

    def options(self) -> list[list[str]]:
        chances = [
            (self.has("tags", 0.6), "--tags", self.one_of("red", "red,blue", "never", "tagged", "untagged")),
            (self.has("tags", 0.4), "--skip-tags", self.one_of("red", "blue", "blue", "always", "untagged")),
            (self.has("variables", 0.1), "-e", "y=extra"),
            (self.has("serial", 0.15), "--limit", "a,c"),
            (self.has("start", 0.6), "--start-at-task", self.one_of("none", *self.names)),
            (self.has("handlers", 0.1), "--force-handlers"),
            (self.has("conditions", 0.1), "--check"),
        ]
        return [list(map(str, words)) for is_given, *words in chances if is_given]

    def inventory(self) -> None:
        hosts = {host: self.variables(f"host-{host}", 0.2) for host in self.hosts}
        odd = {"hosts": dict.fromkeys(self.hosts[::2]), "vars": self.variables("group", 0.2)}
        self.files["inventory"] = {
            "all": {"hosts": hosts, "vars": {"ansible_connection": "local"}, "children": {"odd": odd}}
        }
        for name in (
            "group_vars/all.yml",
            "group_vars/odd.yml",
            "host_vars/a.yml",
            "book/group_vars/all.yml",
        ):
            if variables := self.variables(name, 0.1):
                self.files[name] = variables

    def variables(self, origin: str, chance: float) -> dict[str, str]:
        return {name: f"{origin}-{next(self.numbers)}" for name in "xy" if self.has("variables", chance)}

    def imported_play(self, _: Place) -> Task:
        folder = "." if "roles" in self.features else "book"
        name = posixpath.normpath(f"{folder}/part{next(self.numbers):03}.yml")
        self.files[name] = [self.play(Place(folder, (folder,)))]
        return {"import_playbook": name, **self.selection("imported-play")}

    def play(self, place: Place) -> Task:
        play: Task = {"hosts": "odd" if self.has("plays", 0.25) else "all", "gather_facts": False}
        keywords = [
            (self.is_free, "strategy", self.one_of("free", "free", "host_pinned")),
            ("start" in self.features, "gather_subset", ["!all", "!min"]),
            (self.has("serial", 0.8), "serial", self.one_of(1, 1, 2, "50%", [1, 2], [2, "100%"])),
            (self.has("serial", 0.3), "order", self.one_of("reverse_inventory", "sorted", "reverse_sorted")),
            (
                self.has("fatal", 0.4),
                "any_errors_fatal",
                self.one_of(True, True, "{{ true }}", "{{ false }}"),
            ),
            (self.has("fatal", 0.35), "max_fail_percentage", self.one_of(0, 34, 50)),
            (self.has("handlers", 0.2), "force_handlers", True),
            (self.has("failures", 0.05), "ignore_errors", self.one_of(True, False)),
            (self.has("tags", 0.15), "tags", self.one_of(*TAGS)),
            (bool(variables := self.variables("play", 0.3)), "vars", variables),
        ]
        play |= {keyword: value for is_given, keyword, value in keywords if is_given}
        if variables := self.variables("vars-file", 0.15):
            play["vars_files"] = [self.add_file([place.playbook], variables)]
        if self.has("roles", 0.65):
            play["roles"] = [self.role_entry(None) for _ in range(self.random.randint(1, 3))]
        play["tasks"] = self.tasks(place, 2, 4)
        for section in ("pre_tasks", "post_tasks"):
            if self.random.random() < 0.2:
                play[section] = self.tasks(place, 1, 2)
        if "handlers" in self.features:
            play["handlers"] = self.handlers(place, ["h1", "h2", "h3"])
        return play

    def add_file(self, folders: list[str], content: Any) -> str:
        name = f"part{next(self.numbers):03}.yml"
        for folder in folders:
            self.files[posixpath.normpath(f"{folder}/{name}")] = copy.deepcopy(content)
        return name

    def handlers(self, place: Place, names: list[str]) -> list[Task]:
        place = replace(place, is_handler=True)
        handlers = []
        for name in self.random.sample(names, len(names)) + self.one_of([], [], ["h1"]):
            kinds = [self.sight] * 5
            kinds += [self.failure] if "failures" in self.features else []
            kinds += [self.include] if "includes" in self.features else []
            kinds += [self.meta] if "steering" in self.features else []
            handler = self.one_of(*kinds)(place) | {"name": self.one_of(name, name, f"{{{{ '{name}' }}}}")}
            if name == "h2" or self.random.random() < 0.3:
                handler["listen"] = self.one_of("topic", ["topic", "h1"])
            is_wrapped = self.has("blocks", 0.15)
            handlers.append({"block": [handler], **self.selection("block")} if is_wrapped else handler)
        return handlers

    def role(self, within: str | None) -> str | None:
        """Name a role that does not lead back to `within`, and make it if it is new."""
        later = [name for name in ROLES if name > (within or "")]
        if not later:
            return None
        name = self.random.choice(later)
        home = f"roles/{name}"
        if f"{home}/tasks/main.yml" in self.files:
            self.budget -= 1
            return name
        place = Place(".", (f"{home}/tasks",), name, depth=1)
        self.files[f"{home}/tasks/main.yml"] = self.tasks(place, 1, 3)
        self.files[f"{home}/tasks/other.yml"] = [self.sight(place)]
        for file in ("defaults/main", "defaults/other", "vars/main", "vars/other"):
            self.files[f"{home}/{file}.yml"] = self.variables(f"{name}-{file}", 0.35)
        if "handlers" in self.features:
            within_handlers = replace(place, folders=(f"{home}/handlers",))
            self.files[f"{home}/handlers/main.yml"] = self.handlers(within_handlers, ["h2"])
        meta: Task = {"allow_duplicates": True} if self.random.random() < 0.15 else {}
        if name != ROLES[-1] and self.random.random() < 0.5:
            meta["dependencies"] = [self.role_entry(name) for _ in range(self.random.randint(1, 2))]
        if self.has("variables", 0.15):
            option = self.one_of({"required": True}, {"type": "str"}, {"type": "str"}, {"type": "int"})
            meta["argument_specs"] = {self.one_of("main", "other"): {"options": {"x": option}}}
        self.files[f"{home}/meta/main.yml"] = meta
        return name

    def spelled(self, role: str | None) -> str | None:
        """A role's name, or now and then its path."""
        return self.random.choice([*[role] * 20, f"roles/{role}", f"{{{{ playbook_dir }}}}/roles/{role}"])

    def role_entry(self, within: str | None) -> str | Task | None:
        name = self.spelled(self.role(within))
        keywords = self.variables("parameter", 0.2) | self.inherited("entry")
        return {"role": name, **keywords} if keywords else name

    def tasks(self, place: Place, least: int, most: int) -> list[Task]:
        count = self.random.randint(least, most)
        return [self.task(place) for index in range(count) if index == 0 or self.budget > 0]

    def task(self, place: Place) -> Task:
        self.budget -= 1
        nests = place.depth < 4 and self.budget > 0
        kinds: list[tuple[Callable[[Place], Task], str, float]] = [
            (self.failure, "failures", 3),
            (self.failure, "fatal", 2),
            (self.lost_host, "unreachable", 1.2),
            (self.assignment, "variables", 1),
            (self.assignment, "delegation", 1),
            (self.addition, "inventory", 2),
            (self.meta, "steering", 2.5),
            (self.flush, "handlers", 1 * (not place.is_handler)),
            (self.block, "blocks", 4 * nests * (not place.is_handler)),
            (self.include, "includes", 2.5 * nests),
            (self.imported_tasks, "includes", 1.5 * nests),
            (self.include, "search", 3 * nests),
            (self.imported_tasks, "search", 2 * nests),
            (self.named_role, "roles", 3 * nests * (not place.is_handler)),
        ]
        makers = [self.sight, *(maker for maker, _, _ in kinds)]
        weights = [4, *(weight * (feature in self.features) for _, feature, weight in kinds)]
        return self.random.choices(makers, weights)[0](place)

    def named(self, action: Task) -> Task:
        self.names.append(f"t{next(self.numbers)}")
        return {"name": self.names[-1], **action}

    def condition(self) -> str | bool:
        host = self.random.choice(self.hosts)
        of_host: list[str | bool] = [f"inventory_hostname == '{host}'", f"inventory_hostname != '{host}'"]
        others: list[str | bool] = ["x is defined", "x is not defined", False, True]
        return self.random.choice(of_host * 2 + others)

    def selection(self, origin: str) -> Task:
        """The keywords that every statement may have."""
        keywords = [
            (self.has("conditions", 0.25), "when", self.condition()),
            (self.has("tags", 0.4), "tags", self.one_of(*TAGS, ["red", "blue"], "{{ 'red' }}")),
            (bool(variables := self.variables(origin, 0.2)), "vars", variables),
        ]
        return {keyword: value for is_given, keyword, value in keywords if is_given}

    def inherited(self, origin: str) -> Task:
        keywords = [
            (
                self.has("failures", 0.12),
                "ignore_errors",
                self.one_of(True, True, False, "{{ x is defined }}"),
            ),
            (self.has("unreachable", 0.15), "ignore_unreachable", self.one_of(True, True, False)),
            (self.has("fatal", 0.12), "any_errors_fatal", self.one_of(True, True, False, "{{ false }}")),
            (self.has("once", 0.25), "run_once", self.one_of(True, True, True, False)),
            (self.has("delegation", 0.2), "delegate_to", self.one_of("localhost", *self.hosts)),
            (self.has("handlers", 0.1), "notify", self.one_of("h1", "topic")),
            (self.has("variables", 0.05), "environment", {"FROM": origin}),
        ]
        return self.selection(origin) | {keyword: value for is_given, keyword, value in keywords if is_given}

    def loop(self) -> Task:
        if not self.has("loops", 0.3):
            return {}
        by_host = "{{ [1, 2] if inventory_hostname == 'a' else [2, 3, 1] }}"
        loop = {self.one_of("loop", "loop", "with_items"): self.one_of([1, 2], [1, 2], [1, 1], [], by_host)}
        if self.random.random() < 0.3:
            loop["loop_control"] = {"loop_var": "each", "index_var": "place"}
        elif self.random.random() < 0.3:
            loop["when"] = self.one_of("item != 2", "item != 2", "item == 1 or missing")
        return loop

    def module(self, action: Task, place: Place) -> Task:
        task = self.named(action) | self.inherited("task") | self.loop()
        if self.has("handlers", 0.2 if place.is_handler else 0.55):
            own = [f"{place.role} : h2", f"{place.role} : topic"] if place.role else []
            task["changed_when"] = True
            if self.random.random() < 0.85:
                task["notify"] = self.one_of("h1", "h2", "topic", ["h3", "h1"], *own)
        return task

    def sight(self, place: Place) -> Task:
        """A task that prints what it sees. It cannot fail, as hosts would race to see each other's failure."""
        sights = sorted({sight for feature in self.features for sight in SIGHTS.get(feature, ())})
        sights = [sight for sight in sights if not (self.is_free and sight.startswith("ansible_play_"))]
        shown = [f"{sight.split()[0]}={{{{ ({sight}) | default('-') }}}}" for sight in sights]
        task = self.module({"debug": {"msg": "; ".join([f"at={next(self.numbers)}", *shown])}}, place)
        if "missing" in str(task.get("when")):
            del task["when"]
        return task

    def failure(self, place: Place) -> Task:
        action = self.one_of(
            {"fail": {}, "when": self.condition()},
            {"assert": {"that": self.condition(), "quiet": True}},
            {"debug": {"msg": "verdict"}, "failed_when": self.condition()},
            {"debug": {"msg": "{{ missing }}"}, "when": self.condition()},
        )
        return self.module(action, place) | ({"register": "result"} if self.has("conditions", 0.4) else {})

    def lost_host(self, _: Place) -> Task:
        connection = (
            f"{{{{ 'ssh' if inventory_hostname == '{self.random.choice(self.hosts)}' else 'local' }}}}"
        )
        keywords = self.inherited("task") | {"vars": {"ansible_connection": connection}}
        keywords.pop("delegate_to", None)
        return self.named({"raw": "true", **keywords})

    def assignment(self, place: Place) -> Task:
        value = f"fact-{next(self.numbers)}-{{{{ inventory_hostname }}}}"
        if self.has("delegation", 0.5):
            delegation = {"delegate_to": self.random.choice(self.hosts), "delegate_facts": True}
            return self.module({"set_fact": {"y": value}}, place) | delegation
        if self.random.random() < 0.3:
            name = self.add_file([place.playbook], {self.one_of("x", "y"): f"included-{next(self.numbers)}"})
            return self.module({"include_vars": name}, place)
        return self.module({"set_fact": {self.one_of("x", "y"): value}}, place)

    def addition(self, place: Place) -> Task:
        host = {"name": self.one_of("a", "new", "new{{ item | default('') }}"), "ansible_connection": "local"}
        action = self.one_of(
            {"add_host": host | self.one_of({}, {"groups": "fresh"}, {"groups": "odd", "y": "added"})},
            {"group_by": {"key": self.one_of("fresh", "odd", "of_{{ inventory_hostname }}")}},
            {"group_by": {"key": "own_{{ inventory_hostname }}", "parents": self.one_of("fresh", ["odd"])}},
        )
        return self.module(action, place)

    def meta(self, place: Place) -> Task:
        actions = ["end_host", "end_host", "end_play", "end_batch", "clear_host_errors", "clear_host_errors"]
        actions += ["noop", "refresh_inventory", "clear_facts"]
        actions += ["end_role"] * 4 if place.role and not place.is_handler else []
        condition = {"when": self.condition()} if self.random.random() < 0.5 else {}
        return self.named({"meta": self.random.choice(actions), **self.inherited("task"), **condition})

    def flush(self, _: Place) -> Task:
        return self.named({"meta": "flush_handlers", **self.inherited("task")})

    def block(self, place: Place) -> Task:
        place = replace(place, depth=place.depth + 1)
        block = {"block": self.tasks(place, 1, 3)}
        for section, chance in (("rescue", 0.55), ("always", 0.4)):
            if self.random.random() < chance:
                block[section] = self.tasks(place, 1, 2)
        return block | self.inherited("block")

    def task_file(self, place: Place) -> str:
        """Put a file of tasks in some of the places that might be searched, and return its name."""
        subfolder = self.one_of("", "sub/", "sub/", "tasks/") if "search" in self.features else ""
        homes = [place.folders[0]]
        if "search" in self.features:
            role = [f"roles/{place.role}/{it}" for it in ("tasks", "handlers", ".")] if place.role else []
            others = sorted({*place.folders, *role, place.playbook, f"{place.playbook}/tasks", "."})
            homes = homes[: self.one_of(0, 1, 1, 1)] + self.random.sample(others, self.random.randint(1, 2))
        folders = [posixpath.normpath(f"{home}/{subfolder}") for home in homes]
        tasks = self.tasks(replace(place, folders=(folders[0], *place.folders), depth=place.depth + 1), 1, 3)
        name = self.add_file(folders, tasks)
        for folder in set(folders) if len(folders) > 1 else ():
            self.files[posixpath.normpath(f"{folder}/{name}")][0]["name"] = f"in {folder}"
        return subfolder + name

    def dynamic(self, statement: str, arguments: Task) -> Task:
        if self.random.random() < 0.25 and (applied := self.inherited("applied")):
            arguments["apply"] = applied
        keywords = self.inherited("include")
        for refused in ("ignore_unreachable", "any_errors_fatal", "delegate_to", "notify", "environment"):
            keywords.pop(refused, None)
        return self.named({statement: arguments}) | keywords | self.loop()

    def include(self, place: Place) -> Task:
        name = "absent.yml" if self.has("failures", 0.06) else self.task_file(place)
        if self.has("conditions", 0.2):
            name = f"{{{{ '{name}' if inventory_hostname == 'a' else '{self.task_file(place)}' }}}}"
        return self.dynamic("include_tasks", {"file": name})

    def imported_tasks(self, place: Place) -> Task:
        return {"import_tasks": self.task_file(place), **self.inherited("import")}

    def named_role(self, place: Place) -> Task:
        if not (name := self.role(place.role)):
            return self.sight(place)
        choices = [
            (0.2, "tasks_from", self.one_of("other", "other.yml")),
            (0.1, self.one_of("vars_from", "defaults_from"), "other"),
            (0.25, "public", self.one_of(True, True, False)),
            (0.25, "allow_duplicates", False),
        ]
        arguments = {"name": self.spelled(name)} | {
            key: value for odds, key, value in choices if self.random.random() < odds
        }
        if self.random.random() < 0.5:
            return {"import_role": arguments, **self.inherited("import")}
        return self.dynamic(
            "include_role", arguments | ({"name": "absent"} if self.has("failures", 0.05) else {})
        )
