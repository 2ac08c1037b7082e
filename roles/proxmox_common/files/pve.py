"""What the steps that run on a Proxmox host share: its tools, and waiting.

A step is a function that is safe to repeat. It raises NotYet until the host is as it should be, and is then
called again, until a deadline. tasks/step.yml runs one.
"""

import json
import subprocess
import sys
import time
from typing import Any

Json = dict[str, Any]

settings: Json = {}
changes: list[str] = []


class Refusal(Exception):
    """Waiting would not help."""


class NotYet(Exception):
    pass


def attempt(*argv: object, stdin: str = "", timeout: int | None = None) -> subprocess.CompletedProcess[str]:
    words, limit = [str(word) for word in argv], timeout or int(settings["query_timeout"])
    try:
        return subprocess.run(
            words, input=stdin, capture_output=True, text=True, errors="replace", timeout=limit, check=False
        )
    except subprocess.TimeoutExpired:
        raise NotYet(f"`{' '.join(words)}` did not end within {limit} s") from None
    except FileNotFoundError:
        raise Refusal(f"there is no {words[0]}. Does this host run Proxmox VE?") from None


def last_words(done: subprocess.CompletedProcess[str]) -> str:
    return " ".join(line.strip() for line in (done.stderr.strip() or done.stdout.strip()).splitlines()[-4:])


def run(*argv: object) -> str:
    """For a command whose failure may pass, as many do just after a boot."""
    done = attempt(*argv)
    if done.returncode:
        raise NotYet(f"`{' '.join(done.args)}` failed: {last_words(done)}")
    return done.stdout


def demand(*argv: object, stdin: str = "", timeout: int | None = None) -> str:
    """For a command whose failure is final."""
    done = attempt(*argv, stdin=stdin, timeout=timeout)
    if done.returncode:
        raise Refusal(f"`{' '.join(done.args[:4])}` failed: {last_words(done)}")
    return done.stdout


def options(values: Json) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items()]


def get(path: str, **values: object) -> Any:
    return json.loads(run("pvesh", "get", path, *options(values), "--output-format=json"))


def cluster_nodes() -> tuple[str, list[Json]]:
    """This node's name, and every node, once there is quorum."""
    status = get("/cluster/status")
    if any(not entry["quorate"] for entry in status if entry["type"] == "cluster"):
        offline = ", ".join(entry["name"] for entry in status if entry.get("online") == 0)
        raise NotYet(f"the cluster has no quorum, and these nodes are offline: {offline or 'none'}")
    nodes = [entry for entry in status if entry["type"] == "node"]
    return next(node["name"] for node in nodes if node["local"]), nodes


def main(job: Json) -> None:
    settings.update(job["settings"])
    script, name = job["step"].split(".")
    step = getattr(sys.modules[f"pve_{script}"], name)
    answer: Json = {}
    patience = 0 if settings["dry_run"] else int(settings["timeout"])
    began, progress = time.monotonic(), 0
    try:
        while True:
            try:
                answer = step() or {}
                return
            except NotYet as obstacle:
                if len(changes) > progress:
                    began, progress = time.monotonic(), len(changes)
                if time.monotonic() - began >= patience:
                    raise Refusal(f"{obstacle} (after {patience} s)") from None
                time.sleep(max(float(settings["poll_interval"]), 0.05))
    except Refusal as refusal:
        sys.exit(f"{settings['host']}: {refusal}")
    finally:
        print(json.dumps({"changes": changes, **answer}))
