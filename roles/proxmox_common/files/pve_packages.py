"""What a dist-upgrade would change."""

import glob
import os
import re
import shutil
import tempfile

from pve import Json, Refusal, attempt, demand, last_words, settings

APT_TIMEOUT = 600


def private_index(folder: str) -> list[str]:
    """apt's options for a copy of its index, and of its sources as the dry run has planned them."""
    os.chmod(folder, 0o755)
    shutil.copytree("/var/lib/apt/lists", f"{folder}/lists", ignore=shutil.ignore_patterns("lock"))
    os.mkdir(f"{folder}/sources.list.d")
    planned = settings["planned_sources"]
    for path in {*glob.glob("/etc/apt/sources.list"), *glob.glob("/etc/apt/sources.list.d/*.*"), *planned}:
        copy = path.replace("/etc/apt", folder, 1)
        if path in planned:
            with open(copy, "w") as file:
                file.write(planned[path])
        elif os.path.isfile(path):
            shutil.copyfile(path, copy)
    with open(f"{folder}/apt.conf", "w") as file:
        for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success"):
            print(f"#clear APT::Update::{hook};", file=file)
        print(f'Dir::State::lists "{folder}/lists"; Dir::Cache "{folder}";', file=file)
        print(f'Dir::Etc::sourcelist "{folder}/sources.list";', file=file)
        print(f'Dir::Etc::sourceparts "{folder}/sources.list.d";', file=file)
    return ["-c", f"{folder}/apt.conf"]


def list_the_pending_packages() -> Json:
    doubt = None
    with tempfile.TemporaryDirectory() as folder:
        index = []
        if settings["dry_run"] and settings["apt_update"]:
            index = private_index(folder)
            update = attempt("apt-get", *index, "--error-on=any", "update", timeout=APT_TIMEOUT)
            doubt = last_words(update) if update.returncode else None
        plan = demand("apt-get", *index, "--simulate", "dist-upgrade", timeout=APT_TIMEOUT)
    for name, old, new in re.findall(r"(?m)^Inst (ceph\S*) \[(?:\d+:)?(\d+)\S*\] \((?:\d+:)?(\d+)", plan):
        if old != new and not name.startswith("ceph-iscsi"):
            raise Refusal(
                f"apt would take {name} from release {old} to {new}. Follow Proxmox's guide for a major "
                "upgrade of Ceph, or correct the Ceph source in /etc/apt/sources.list.d."
            )
    # A package that is only to be configured is from an upgrade that broke off.
    return {
        "packages": list(dict.fromkeys(re.findall(r"(?m)^(?:Inst|Remv|Conf) (\S+)", plan))),
        "doubt": doubt,
    }
