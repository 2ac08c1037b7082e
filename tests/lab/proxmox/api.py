"""Simulates the part of the Proxmox VE API that creates VMs. Prints its port, and serves until its input closes.

state.json holds `guests` by id, `isos` as "NODE VOLUME", `dhcp` (the address of each VM's name), `failing`
(the error of each kind of task) and `events`. A task does its work at the second look at its status, a new
VM is listed without a name at first, and a guest agent answers usefully at the third attempt.
"""

import fcntl
import json
import re
import ssl
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

NODES = ("pve1", "pve2", "pve3")
SETTING = r"name|tags|cores|memory|cpu|machine|bios|ostype|scsihw|balloon|agent|boot|onboot|efidisk0|(net|ide|scsi)\d+"
ISO_CHECKSUM = "ab" * 32
TICKET, CSRF_TOKEN = "PVE:root@pam:0::a+b/c==", "0:csrf"
tasks: dict[str, dict] = {}


class Refusal(Exception):
    def __init__(self, status: int, reason: str, errors: dict[str, str] | None = None) -> None:
        self.status, self.reason, self.errors = status, reason, errors


def require_known(form: dict[str, str], pattern: str) -> None:
    errors = {key: "property is not defined in schema" for key in form if not re.fullmatch(pattern, key)}
    if not re.fullmatch(r"[A-Za-z0-9.-]+", form.get("name", "-")):
        errors["name"] = "invalid format - value does not look like a valid DNS name"
    if errors:
        raise Refusal(400, "Parameter verification failed.", errors)


def start_task(node: str, kind: str, work: Callable[[dict], str | None]) -> str:
    upid = f"UPID:{node}:{len(tasks):08X}:00000001:00000001:{kind}::root@pam!rplay:"
    tasks[upid] = {"node": node, "kind": kind, "work": work, "looks": 0}
    return upid


def task_status(state: dict, node: str, upid: str) -> dict:
    task = tasks.get(upid)
    if not task or task["node"] != node:
        raise Refusal(500, "no such task")
    task["looks"] += 1
    if task["looks"] == 2:
        task["exit"] = state["failing"].get(task["kind"]) or task["work"](state) or "OK"
    return {"status": "stopped", "exitstatus": task["exit"]} if "exit" in task else {"status": "running"}


def configure(state: dict, vmid: str, form: dict[str, str]) -> None:
    config = state["guests"][vmid]["config"]
    for key, value in form.items():
        if disk := re.fullmatch(r"([\w-]+):(\d+)(,.*)?", value):
            if key in config:
                state["events"].append(f"HARM: {key} of {vmid} was replaced")
            value = f"{disk[1]}:vm-{vmid}-disk-{len(config)}{disk[3] or ''},size={disk[2]}G"
        elif key.startswith("net"):
            value = value.replace("virtio,", f"virtio=BC:24:11:00:00:{int(vmid) % 256:02X},")
        config[key] = int(value) if key in ("cores", "onboot", "balloon") else value


def create(state: dict, node: str, form: dict[str, str]) -> str:
    vmid = form.pop("vmid")
    require_known(form, SETTING)
    if vmid in state["guests"]:
        raise Refusal(500, f"unable to create VM {vmid} - VM {vmid} already exists")

    def work(state: dict) -> str | None:
        volume = form["ide2"].split(",")[0]
        if f"{node} {volume}" not in state["isos"]:
            return f"unable to create VM {vmid} - volume '{volume}' does not exist"
        state["guests"][vmid] = {"node": node, "status": "stopped", "config": {}, "unlisted": True}
        configure(state, vmid, form)
        state["events"].append(f"create {vmid}")
        return "WARNINGS: 1"

    return start_task(node, "qmcreate", work)


def download(node: str, storage: str, form: dict[str, str]) -> str:
    require_known(form, "url|content|filename|checksum|checksum-algorithm")

    def work(state: dict) -> str | None:
        iso = f"{node} {storage}:iso/{form['filename']}"
        if iso in state["isos"]:
            return "refusing to override existing file"
        if form.get("checksum", ISO_CHECKSUM) != ISO_CHECKSUM:
            return f"checksum mismatch: got '{ISO_CHECKSUM}'"
        state["isos"].append(iso)
        state["events"].append(f"download {node} {form['url']}")
        return None

    return start_task(node, "download", work)


def interfaces(state: dict, guest: dict) -> dict:
    guest["asked"] = guest.get("asked", 0) + 1
    lease = state["dhcp"].get(guest["config"]["name"])
    if guest["status"] != "running" or guest["asked"] == 1 or not lease:
        raise Refusal(500, "QEMU guest agent is not running")
    addresses = ["fe80::1", lease] if guest["asked"] > 2 else ["fe80::1"]
    card = {
        "name": "ens18",
        "hardware-address": guest["config"]["net0"][7:24].lower(),
        "ip-addresses": [{"ip-address": address, "prefix": 24} for address in addresses],
    }
    loopback = {
        "name": "lo",
        "hardware-address": "00:00:00:00:00:00",
        "ip-addresses": [{"ip-address": "127.0.0.1"}],
    }
    return {"result": [loopback, {"name": "sit0"}, card]}


def guest_call(state: dict, node: str, vmid: str, call: str, form: dict[str, str]) -> object:
    guest = state["guests"].get(vmid)
    if not guest or guest["node"] != node:
        raise Refusal(500, f"Configuration file 'nodes/{node}/qemu-server/{vmid}.conf' does not exist")

    def start(state: dict) -> str | None:
        if state["guests"][vmid]["status"] == "running":
            return f"VM {vmid} already running"
        state["guests"][vmid]["status"] = "running"
        state["events"].append(f"start {vmid}")
        return None

    def alter(state: dict) -> None:
        configure(state, vmid, form)
        state["events"].append(f"set {vmid} {' '.join(form)}")

    def resize(state: dict) -> None:
        config = state["guests"][vmid]["config"]
        config[form["disk"]] = re.sub(r"size=\w+", f"size={form['size']}", config[form["disk"]])
        state["events"].append(f"resize {vmid} {form['disk']} {form['size']}")

    match call:
        case "GET config":
            return guest["config"]
        case "GET status/current":
            return {"status": guest["status"]}
        case "GET agent/network-get-interfaces":
            return interfaces(state, guest)
        case "POST config":
            require_known(form, SETTING)
            return start_task(node, "qmconfig", alter)
        case "PUT resize":
            return start_task(node, "resize", resize)
        case "POST status/start":
            return start_task(node, "qmstart", start)
    raise Refusal(501, f"Method '{call}' not implemented")


def route(state: dict, method: str, path: list[str], form: dict[str, str]) -> object:
    match method, *path:
        case "GET", "cluster", "nextid":
            return next(str(vmid) for vmid in range(100, 1000) if str(vmid) not in state["guests"])
        case "GET", "cluster", "resources":
            return [
                {"vmid": int(vmid), "node": guest["node"], "type": "qemu"}
                | ({} if guest.pop("unlisted", False) else {"name": guest["config"]["name"]})
                for vmid, guest in state["guests"].items()
            ]
        case _, "nodes", node, *_ if node not in NODES:
            raise Refusal(500, f"hostname lookup '{node}' failed")
        case "GET", "nodes", node, "tasks", upid, "status":
            return task_status(state, node, upid)
        case "GET", "nodes", node, "storage", _, "content":
            return [{"volid": iso.split()[1]} for iso in state["isos"] if iso.split()[0] == node]
        case "POST", "nodes", node, "storage", storage, "download-url":
            return download(node, storage, form)
        case "POST", "nodes", node, "qemu":
            return create(state, node, form)
        case _, "nodes", node, "qemu", vmid, *rest:
            return guest_call(state, node, vmid, f"{method} {'/'.join(rest)}", form)
    raise Refusal(501, "Method not implemented")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, state: dict) -> object:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if "Transfer-Encoding" in self.headers or (body and self.command == "GET"):
            raise Refusal(501, "unexpected content")
        form = dict(parse_qsl(body))
        path = [unquote(part) for part in urlsplit(self.path).path.removeprefix("/api2/json/").split("/")]
        if path == ["access", "ticket"] and form == {"username": "root@pam", "password": state["password"]}:
            return {"ticket": TICKET, "CSRFPreventionToken": CSRF_TOKEN}
        has_ticket = self.headers["Cookie"] == f"PVEAuthCookie={TICKET}" and (
            self.command == "GET" or self.headers["CSRFPreventionToken"] == CSRF_TOKEN
        )
        if not has_ticket and self.headers["Authorization"] != f"PVEAPIToken={state['token']}":
            raise Refusal(401, "authentication failure")
        return route(state, self.command, path, form)

    def serve(self) -> None:
        with open("state.json", "r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = json.load(file)
            try:
                status, reason, reply = 200, "OK", {"data": self.answer(state)}
            except Refusal as refusal:
                status, reason, reply = (
                    refusal.status,
                    refusal.reason,
                    {"data": None, "errors": refusal.errors},
                )
            file.seek(0)
            file.write(json.dumps(state))
            file.truncate()
        body = json.dumps(reply).encode()
        self.send_response_only(status, reason)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = serve


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


main()
