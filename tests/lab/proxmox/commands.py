#!/usr/bin/python3 -S
"""Simulates pvecm, pvesh, ha-manager and ceph on a lab host, by the name that it is called with.

All hosts share one state, which tests read and alter. What takes time on a real cluster takes a few
status queries here, so a caller that does not wait is caught without any clock. Such mistakes are
recorded as events that start with "HARM".
"""

import fcntl
import json
import os
import re
import sys
import time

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


class Node:
    """The lab's state, as this host sees it."""

    def __init__(self, state: dict) -> None:
        self.state = state
        self.name = read("/etc/hostname").strip()
        self.nodes = state["nodes"]
        self.me = self.nodes.setdefault(self.name, {})

    def log(self, event: str) -> None:
        self.state["events"].append(f"{self.name} {event}")

    def has_fault(self, fault: str) -> bool:
        return fault in self.me.get("faults", [])

    def members(self, name: str = "") -> list[str]:
        """Nodes that share an /etc/pve are one cluster."""
        home = self.nodes[name or self.name]["home"]
        return sorted(name for name, node in self.nodes.items() if node["home"] == home)

    def votes(self, name: str = "") -> int:
        return sum(self.nodes[member]["online"] for member in self.members(name))

    def is_quorate(self, name: str = "") -> bool:
        return self.votes(name) > len(self.members(name)) // 2

    def guests(self) -> list[dict]:
        return [guest for guest in self.state["guests"] if guest["node"] in self.members()]

    def is_due(self, holder: dict, counter: str) -> bool:
        """Counts one query, and tells whether the awaited thing has happened."""
        holder[counter] = max(holder.get(counter, 0) - 1, 0)
        return holder[counter] == 0

    # Power

    def install(self, number: str) -> None:
        host_key = read("/etc/ssh/ssh_host_ed25519_key.pub").split()[1]
        fingerprint = ":".join([f"{int(number):02X}"] * 32)
        self.me.update(ip=f"127.0.1.{number}", home=self.name, cluster=None, online=True, links=0)
        self.me.update(host_key=host_key, fingerprint=fingerprint, maintenance=False)
        self.load_kernel()

    def load_kernel(self) -> None:
        kernels = [name[8:] for name in os.listdir("/boot") if name.startswith("vmlinuz-")]
        newest = max(kernels, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
        pin = read("/etc/kernel/next-boot-pin") or read("/etc/kernel/proxmox-boot-pin")
        with open("/var/lib/running-kernel", "w") as file:
            print(pin.strip() or newest, file=file)
        if os.path.exists("/etc/kernel/next-boot-pin"):
            os.remove("/etc/kernel/next-boot-pin")

    def boot(self) -> None:
        if not self.has_fault("stays_down"):
            self.load_kernel()
            if not self.me["online"]:
                self.me["rejoining"] = QUERIES_TO_SETTLE

    def halt(self) -> None:
        self.log("reboot")
        ceph = self.state.get("ceph")
        if not all(self.nodes[member]["online"] for member in self.members()):
            self.log("HARM: another node is down")
        if ceph:
            if ceph.get("recovering") or "noout" not in ceph["flags"]:
                self.log("HARM: Ceph is not ready")
            ceph["recovering"] = QUERIES_TO_SETTLE
        for guest in self.guests():
            if guest.get("starting") or (guest.get("ha") and guest["node"] == self.name):
                self.log(f"HARM: guest {guest['vmid']} is not ready")
            if guest["node"] == self.name and guest["status"] == "running":
                guest.update(status="stopped", starting=QUERIES_TO_SETTLE * guest.get("onboot", 0))
        self.me["online"] = False
        if self.has_fault("stays_down"):
            open("/etc/ssh/sshd_not_to_be_run", "w").close()

    def pve_lab(self, action: str, *arguments: str) -> None:
        {"install": self.install, "boot": self.boot, "halt": self.halt}[action](*arguments)

    # pvecm

    def pvecm(self, action: str, *arguments: str) -> None:
        if action == "status":
            return self.print_votes()
        options = dict(zip(arguments[1::2], arguments[2::2], strict=True))
        for option in options:
            if not re.fullmatch(r"--(link[0-7]|fingerprint|use_ssh)", option):
                raise Exit(255, f"Unknown option: {option}")
        self.log(f"pvecm {action}")
        links = sum(option.startswith("--link") for option in options) or 1
        if action == "add":
            return self.join(arguments[0], options, links)
        if self.me["cluster"]:
            raise Exit(255, "cluster config '/etc/pve/corosync.conf' already exists")
        if self.has_fault("create_fails"):
            raise Exit(0, "corosync-keygen failed")
        self.me.update(cluster=arguments[0], links=links)

    def join(self, address: str, options: dict[str, str], links: int) -> None:
        """As in the real one, failures here exit with 0."""
        if self.me["cluster"] or self.guests():
            raise Exit(
                0, "* this host already contains virtual guests\nCheck if node may join a cluster failed!"
            )
        name = next((name for name, node in self.nodes.items() if node["ip"] == address), None)
        if name is None or self.has_fault("join_fails"):
            raise Exit(0, f"500 Can't connect to {address}:8006")
        peer = self.nodes[name]
        if "--use_ssh" in options:
            if f"{address} ssh-ed25519 {peer['host_key']}" not in read("/root/.ssh/known_hosts"):
                raise Hang
            identity = read("/root/.ssh/id_rsa.pub").split()[1]
            if identity not in read(f"{LAB}/pmxcfs/{peer['home']}/priv/authorized_keys"):
                raise Exit(0, "unable to copy ssh ID: exit code 1")
        else:
            password = sys.stdin.readline().rstrip("\n")
            self.look_for_leak(password)
            if options.get("--fingerprint") != peer["fingerprint"]:
                raise Exit(0, "fingerprint not verified, abort!")
            if not password or password != read(f"{LAB}/password"):
                raise Exit(0, "401 authentication failure" if password else "EOF while reading password")
        if not peer["cluster"] or not self.is_quorate(name):
            raise Exit(0, "cluster not ready - no quorum?")
        if links != peer["links"]:
            raise Exit(0, "corosync: the number of links differs from the cluster's")
        if self.has_fault("join_hangs"):
            print("waiting for quorum...", flush=True)
            raise Hang
        self.me.update(home=peer["home"], cluster=peer["cluster"], links=links)
        os.remove("/etc/pve")
        os.symlink(f"{LAB}/pmxcfs/{peer['home']}", "/etc/pve")
        print(f"successfully added node '{self.name}' to cluster.")

    def look_for_leak(self, password: str) -> None:
        for process in filter(str.isdigit, os.listdir("/proc")):
            if password and password in read(f"/proc/{process}/cmdline"):
                self.log("HARM: the password is in a process's arguments")

    def print_votes(self) -> None:
        if not self.me["cluster"]:
            raise Exit(2, "Error: Corosync config '/etc/pve/corosync.conf' does not exist")
        members = self.members()
        print(
            f"Name:             {self.me['cluster']}\nQuorate:          {'Yes' if self.is_quorate() else 'No'}"
        )
        print(f"Expected votes:   {len(members)}\nTotal votes:      {self.votes()}")
        print(f"Quorum:           {len(members) // 2 + 1}  {'' if self.is_quorate() else 'Activity blocked'}")
        print("\n    Nodeid      Votes Name")
        for number, name in enumerate(members, 1):
            if self.nodes[name]["online"]:
                print(f"0x{number:08x}          1 {self.nodes[name]['ip']}{' (local)' * (name == self.name)}")
        if not self.is_quorate():
            raise Exit(2, "")

    # pvesh

    def pvesh(self, method: str, path: str, *options: str) -> None:
        if match := re.fullmatch(r"/nodes/([^/]+)/(qemu|lxc)/(\d+)/(config|status/start)", path):
            answer = self.guest_call(method, *match.groups())
        elif (method, path) == ("get", "/cluster/status"):
            answer = self.cluster_status()
        elif (method, path, options[:2]) == ("get", "/cluster/resources", ("--type", "vm")):
            answer = self.resources()
        elif (method, path) == ("get", "/cluster/ha/status/current"):
            answer = self.ha_status()
        elif (method, path) == ("get", "/cluster/config/join") and self.me["cluster"]:
            nodes = [{"name": name, "pve_fp": self.nodes[name]["fingerprint"]} for name in self.members()]
            answer = {"nodelist": nodes[::-1]}
        else:
            raise Exit(255, f"No '{method}' handler defined for '{path}'")
        print(json.dumps(answer, separators=(",", ":")) if "json" in options else "a table")

    def cluster_status(self) -> list[dict]:
        if self.me.get("rejoining") and self.is_due(self.me, "rejoining"):
            self.me["online"] = True
        status = [
            {
                "type": "node",
                "name": name,
                "ip": self.nodes[name]["ip"],
                "online": int(self.nodes[name]["online"] or name == self.name),
                "local": int(name == self.name),
            }
            for name in self.members()
        ]
        if self.me["cluster"]:
            quorate = int(self.me["online"] and self.is_quorate())
            status.append({"type": "cluster", "name": self.me["cluster"], "quorate": quorate})
        return status

    def resources(self) -> list[dict]:
        for guest in self.guests():
            if guest.get("starting") and not guest.get("broken") and self.is_due(guest, "starting"):
                guest["status"] = "running"
        return [
            {key: guest[key] for key in ("vmid", "node", "status")}
            | {"type": guest.get("type", "qemu")}
            | ({"hastate": "started"} if guest.get("ha") else {})
            for guest in self.guests()
        ]

    def guest_call(self, method: str, node: str, kind: str, vmid: str, call: str) -> object:
        for guest in self.guests():
            if (guest["node"], guest.get("type", "qemu"), guest["vmid"]) != (node, kind, int(vmid)):
                continue
            if (method, call) == ("get", "config"):
                return {"onboot": 1} if guest.get("onboot") else {}
            if (method, call) == ("create", "status/start") and guest["status"] == "stopped":
                self.log(f"start {vmid}")
                guest["starting"] = QUERIES_TO_SETTLE
                return "UPID"
        raise Exit(255, f"cannot {method} {call} of guest {vmid}")

    # High availability

    def ha_status(self) -> list[dict]:
        status = [{"type": "quorum", "node": self.name, "status": "OK"}]
        services = [guest for guest in self.guests() if guest.get("ha")]
        for name in self.members() if services else []:
            mode = "maintenance mode" if self.nodes[name]["maintenance"] else "active"
            status.append({"type": "lrm", "node": name, "status": f"{name} ({mode}, today)"})
        for guest in services:
            if self.nodes[guest["node"]]["maintenance"] and self.is_due(guest, "migrating"):
                guest["node"] = next(name for name in self.members() if not self.nodes[name]["maintenance"])
            state = "migrate" if guest.get("migrating") else "started"
            status.append(
                {"type": "service", "sid": f"vm:{guest['vmid']}", "node": guest["node"], "state": state}
            )
        return status

    def ha_manager(self, *arguments: str) -> None:
        command, kind, action, name = arguments
        if (command, kind) != ("crm-command", "node-maintenance") or not self.is_quorate():
            raise Exit(255, "no quorum, or an unknown command")
        self.log(f"maintenance {action} {name}")
        self.nodes[name]["maintenance"] = {"enable": True, "disable": False}[action]
        for guest in self.guests():
            if guest.get("ha") and guest["node"] == name and action == "enable":
                guest["migrating"] = QUERIES_TO_SETTLE

    # Ceph

    def ceph(self, *arguments: str) -> None:
        ceph = self.state.get("ceph")
        if not ceph:
            raise Exit(1, "Error initializing cluster client")
        match arguments:
            case ("status", "--format", "json"):
                is_clean = self.is_due(ceph, "recovering") and not ceph.get("degraded")
                names = [
                    "active+clean",
                    "active+clean+scrubbing" if is_clean else "active+undersized+degraded",
                ]
                print(json.dumps({"pgmap": {"pgs_by_state": [{"state_name": name} for name in names]}}))
            case ("osd", "dump", "--format", "json"):
                print(json.dumps({"flags": ",".join(["sortbitwise", *ceph["flags"]])}))
            case ("osd", "set" | "unset" as action, flag):
                self.log(f"{action} {flag}")
                ceph["flags"] = [other for other in ceph["flags"] if other != flag] + [flag] * (
                    action == "set"
                )
            case _:
                raise Exit(22, "invalid command")


def main() -> None:
    program = os.path.basename(sys.argv[0]).replace("-", "_")
    try:
        with open(f"{LAB}/state.json", "r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = json.load(file)
            try:
                getattr(Node(state), program)(*sys.argv[1:])
            finally:
                file.seek(0)
                file.write(json.dumps(state))
                file.truncate()
    except Exit as failure:
        print(failure.message, file=sys.stderr)
        sys.exit(failure.code)
    except Hang:
        time.sleep(3600)


main()
