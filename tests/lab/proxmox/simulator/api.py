"""Serves pve1's REST API from the state file that its argument names. Prints its port, and ends with its input.

A task does its work at the second request after it was started, whoever makes that.
"""

import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import access
from routes import route
from world import QUERIES_TO_SETTLE, Node, Refusal, Task, is_due, visit

TICKET, CSRF_TOKEN = "PVE:root@pam:0::a+b/c==", "0:csrf"
tasks: dict[str, dict] = {}


def dispatch(node: Node, method: str, path: list[str], form: dict[str, str]) -> object:
    for entry in tasks.values():
        if "exit" not in entry and is_due(entry, "queries"):
            entry["exit"] = entry["task"].run(node)
    match path:
        case "nodes", name, "tasks", upid, "status":
            if upid not in tasks or tasks[upid]["task"].node != name:
                raise Refusal(500, "no such task")
            entry = tasks[upid]
            return (
                {"status": "stopped", "exitstatus": entry["exit"]}
                if "exit" in entry
                else {"status": "running"}
            )
    answer = route(node, method, path, form)
    if not isinstance(answer, Task):
        return answer
    upid = f"UPID:{answer.node}:{len(tasks):08X}:00000001:00000001:{answer.kind}::root@pam!rplay:"
    tasks[upid] = {"task": answer, "queries": QUERIES_TO_SETTLE}
    return upid


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, node: Node, body: str) -> object:
        if "Transfer-Encoding" in self.headers or (body and self.command in ("GET", "DELETE")):
            raise Refusal(501, "unexpected content")
        url = urlsplit(self.path)
        form = dict(parse_qsl(body or url.query))
        path = [unquote(part) for part in url.path.removeprefix("/api2/json/").split("/")]
        if path == ["access", "ticket"] and form == {
            "username": "root@pam",
            "password": node.state["password"],
        }:
            return {"ticket": TICKET, "CSRFPreventionToken": CSRF_TOKEN}
        has_ticket = self.headers["Cookie"] == f"PVEAuthCookie={TICKET}" and (
            self.command == "GET" or self.headers["CSRFPreventionToken"] == CSRF_TOKEN
        )
        token = self.headers.get("Authorization", "")
        if not has_ticket and token != f"PVEAPIToken={node.state['token']}":
            access.authorise(node, token, self.command, path, form)
        return dispatch(node, self.command, path, form)

    def serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        with visit(sys.argv[1], "pve1", signs=False) as node:
            try:
                status, reason, reply = 200, "OK", {"data": self.answer(node, body)}
            except Refusal as refusal:
                status, reason, reply = (
                    refusal.status,
                    refusal.reason,
                    {"data": None, "errors": refusal.errors},
                )
            text = json.dumps(reply).encode()
        self.send_response_only(status, reason)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_DELETE = do_GET = do_POST = do_PUT = serve


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate.pem", "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.handle_error = lambda *_: isinstance(sys.exc_info()[1], OSError) or sys.excepthook(*sys.exc_info())
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


main()
