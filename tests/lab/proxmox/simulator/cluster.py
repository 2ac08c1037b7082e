"""Power, pvecm and the cluster's status."""

import os
import re
import subprocess
import sys

import ceph
import guests
import ha
from world import LAB, QUERIES_TO_SETTLE, Exit, Hang, Node, is_due, read


def install(node: Node, number: str) -> None:
    host_key = read("/etc/ssh/ssh_host_ed25519_key.pub").split()[1]
    fingerprint = ":".join([f"{int(number):02X}"] * 32)
    node.me.update(ip=f"127.0.1.{number}", home=node.name, cluster=None, online=True, links=0)
    node.me.update(host_key=host_key, fingerprint=fingerprint)
    load_kernel(node)


def load_kernel(node: Node) -> None:
    kernels = [name[8:] for name in os.listdir("/boot") if name.startswith("vmlinuz-")]
    newest = max(kernels, key=lambda name: [int(part) for part in re.findall(r"\d+", name)])
    pin = read("/etc/kernel/next-boot-pin") or read("/etc/kernel/proxmox-boot-pin")
    with open("/var/lib/running-kernel", "w") as file:
        print(pin.strip() or newest, file=file)
    if os.path.exists("/etc/kernel/next-boot-pin"):
        os.remove("/etc/kernel/next-boot-pin")


def boot(node: Node) -> None:
    if not node.has_fault("stays_down"):
        load_kernel(node)
        if not node.me["online"]:
            node.me.update(rejoining=QUERIES_TO_SETTLE, refusals=int(node.has_fault("refuses_early")))


def judge_power_off(node: Node) -> None:
    """Every host is to go, so nothing that needs another may be left."""
    node.log("poweroff")
    storage = node.state.get("ceph")
    if storage and "noout" not in storage["flags"]:
        node.log("HARM: Ceph will move data")
    for vmid, guest in node.guests().items():
        if guest.get("ha") == "started" or (storage and guest["status"] == "running"):
            node.log(f"HARM: guest {vmid} needs the other hosts")
    node.me["online"] = False


def judge_reboot(node: Node) -> None:
    node.log("reboot")
    if not all(node.nodes[member]["online"] for member in node.members()):
        node.log("HARM: another node is down")
    if node.me.get("backup"):
        node.log("HARM: a backup was cut off")
    node.me["online"] = False
    ceph.lose(node)
    for vmid, guest in node.guests().items():
        if guest.get("starting") or ha.is_unsettled(node, guest):
            node.log(f"HARM: guest {vmid} is not ready")


def halt(node: Node) -> None:
    jobs = subprocess.run(["systemctl", "list-jobs"], capture_output=True, text=True, check=False).stdout
    (judge_power_off if "poweroff.target" in jobs else judge_reboot)(node)
    for guest in node.guests().values():
        if guest["node"] == node.name:
            if guest["status"] == "running":
                guests.power_off(guest)
            if guest["config"].get("onboot") and not ha.manages(guest):
                guest["starting"] = QUERIES_TO_SETTLE
    if node.has_fault("stays_down"):
        open("/etc/ssh/sshd_not_to_be_run", "w").close()


def pve_lab(node: Node, action: str, *arguments: str) -> None:
    {"install": install, "boot": boot, "halt": halt}[action](node, *arguments)


def pvecm(node: Node, action: str, *arguments: str) -> None:
    if action == "status":
        return print_votes(node)
    options = dict(zip(arguments[1::2], arguments[2::2], strict=True))
    for option in options:
        if not re.fullmatch(r"--(link[0-7]|fingerprint|use_ssh)", option):
            raise Exit(255, f"Unknown option: {option}")
    node.log(f"pvecm {action}")
    links = sum(option.startswith("--link") for option in options) or 1
    if action == "add":
        return join(node, arguments[0], options, links)
    if node.me["cluster"]:
        raise Exit(255, "cluster config '/etc/pve/corosync.conf' already exists")
    if node.has_fault("create_fails"):
        raise Exit(0, "corosync-keygen failed")
    node.me.update(cluster=arguments[0], links=links)


def join(node: Node, address: str, options: dict[str, str], links: int) -> None:
    """As in the real one, failures here exit with 0."""
    if node.me["cluster"] or node.guests():
        raise Exit(0, "* this host already contains virtual guests\nCheck if node may join a cluster failed!")
    name = next((name for name, other in node.nodes.items() if other["ip"] == address), None)
    if name is None or node.has_fault("join_fails"):
        raise Exit(0, f"500 Can't connect to {address}:8006")
    peer = node.nodes[name]
    if "--use_ssh" in options:
        if f"{address} ssh-ed25519 {peer['host_key']}" not in read("/root/.ssh/known_hosts"):
            raise Hang
        identity = read("/root/.ssh/id_rsa.pub").split()[1]
        if identity not in read(f"{LAB}/pmxcfs/{peer['home']}/priv/authorized_keys"):
            raise Exit(0, "unable to copy ssh ID: exit code 1")
    else:
        password = sys.stdin.readline().rstrip("\n")
        look_for_leak(node, password)
        if options.get("--fingerprint") != peer["fingerprint"]:
            raise Exit(0, "fingerprint not verified, abort!")
        if not password or password != read(f"{LAB}/password"):
            raise Exit(0, "401 authentication failure" if password else "EOF while reading password")
    if not peer["cluster"] or not node.is_quorate(name):
        raise Exit(0, "cluster not ready - no quorum?")
    if links != peer["links"]:
        raise Exit(0, "corosync: the number of links differs from the cluster's")
    if node.has_fault("join_hangs"):
        print("waiting for quorum...", flush=True)
        raise Hang
    node.me.update(home=peer["home"], cluster=peer["cluster"], links=links)
    os.remove("/etc/pve")
    os.symlink(f"{LAB}/pmxcfs/{peer['home']}", "/etc/pve")
    print(f"successfully added node '{node.name}' to cluster.")


def look_for_leak(node: Node, password: str) -> None:
    for process in filter(str.isdigit, os.listdir("/proc")):
        if password and password in read(f"/proc/{process}/cmdline"):
            node.log("HARM: the password is in a process's arguments")


def print_votes(node: Node) -> None:
    if not node.me["cluster"]:
        raise Exit(2, "Error: Corosync config '/etc/pve/corosync.conf' does not exist")
    members = node.members()
    print(f"Name:             {node.me['cluster']}\nQuorate:          {'Yes' if node.is_quorate() else 'No'}")
    print(f"Expected votes:   {len(members)}\nTotal votes:      {node.votes()}")
    print(f"Quorum:           {len(members) // 2 + 1}  {'' if node.is_quorate() else 'Activity blocked'}")
    print("\n    Nodeid      Votes Name")
    for number, name in enumerate(members, 1):
        if node.nodes[name]["online"]:
            print(f"0x{number:08x}          1 {node.nodes[name]['ip']}{' (local)' * (name == node.name)}")
    if not node.is_quorate():
        raise Exit(2, "")


def cluster_status(node: Node) -> list[dict]:
    if node.me.get("rejoining") and is_due(node.me, "rejoining"):
        node.me["online"] = True
    status = [
        {
            "type": "node",
            "name": node.nodes[name].get("called", name),
            "ip": node.nodes[name]["ip"],
            "online": int(node.nodes[name]["online"] or name == node.name),
            "local": int(name == node.name),
        }
        for name in node.members()
    ]
    if node.me["cluster"]:
        quorate = int(node.me["online"] and node.is_quorate())
        status.append({"type": "cluster", "name": node.me["cluster"], "quorate": quorate})
    return status
