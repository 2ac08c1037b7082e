"""The state that all the simulators share, and that tests read and alter.

- `nodes`, by name. Those with the same `home` share an /etc/pve, and so are one cluster.
- `homes`: each one's `storage`, backup `jobs`, `users`, `roles` and `acl`.
- `guests`, by id: `node`, `status`, `config`, and perhaps `type`, `pending` and `ha` (the requested state).
- `ceph`, `isos` as "NODE VOLUME", `dhcp` by VM name, `failing` (the error of each kind of task) and `events`.

What takes time on a real cluster takes a few queries here, so a caller that does not wait is caught without any
clock. Such mistakes are recorded as events that start with "HARM".
"""

import contextlib
import fcntl
import json

LAB = "/srv/lab"
QUERIES_TO_SETTLE = 2


def read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read()
    except FileNotFoundError:
        return ""


class Exit(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.code, self.message = code, message


class Hang(Exception):
    pass


class Refusal(Exception):
    def __init__(self, status: int, reason: str, errors: dict[str, str] | None = None) -> None:
        self.status, self.reason, self.errors = status, reason, errors


class Task:
    """Slow work. It takes the `Node` of that later moment, and returns its error, if any."""

    def __init__(self, node: str, kind: str, work) -> None:
        self.node, self.kind, self.work = node, kind, work

    def run(self, node: "Node") -> str:
        return node.state["failing"].get(self.kind) or self.work(node) or "OK"


def parse_options(words) -> dict[str, str]:
    """Both `--name=value` and `--name value`."""
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return {name[2:]: value for name, value in zip(words[::2], words[1::2], strict=True)}


def is_due(holder: dict, counter: str) -> bool:
    """Counts one query, and tells whether the awaited thing has happened."""
    holder[counter] = max(holder.get(counter, 0) - 1, 0)
    return holder[counter] == 0


class Node:
    """The lab's state, as one host sees it."""

    def __init__(self, state: dict, name: str, signs: bool) -> None:
        self.state, self.name, self.signs = state, name, signs
        self.nodes = state["nodes"]
        self.me = self.nodes.setdefault(name, {})

    def log(self, event: str) -> None:
        self.state["events"].append(f"{self.name} {event}" if self.signs else event)

    def has_fault(self, fault: str) -> bool:
        return fault in self.me.get("faults", [])

    def members(self, name: str = "") -> list[str]:
        home = self.nodes[name or self.name]["home"]
        return sorted(name for name, node in self.nodes.items() if node["home"] == home)

    def votes(self, name: str = "") -> int:
        return sum(self.nodes[member]["online"] for member in self.members(name))

    def is_quorate(self, name: str = "") -> bool:
        return self.votes(name) > len(self.members(name)) // 2

    def guests(self) -> dict[str, dict]:
        return {
            vmid: guest for vmid, guest in self.state["guests"].items() if guest["node"] in self.members()
        }

    def shared(self, section: str, default):
        """A file of this cluster's /etc/pve."""
        return self.state["homes"].setdefault(self.me["home"], {}).setdefault(section, default)


@contextlib.contextmanager
def visit(path: str, name: str, signs: bool):
    with open(path, "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        state = json.load(file)
        try:
            yield Node(state, name, signs)
        finally:
            # One write, and padding in place of truncation, so that a kill cannot tear it.
            text = json.dumps(state).ljust(file.tell())
            file.seek(0)
            file.write(text)
