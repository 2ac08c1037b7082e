"""Makes one HTTP request on a host. `fetcher.rs` gives the order, and reads the response's head from the output.

The exit codes are those of curl.
"""

from __future__ import annotations

import contextlib
import gzip
import http.client
import json
import shutil
import socket
import ssl
import sys
import zlib
from collections.abc import Iterator
from typing import Any

CONNECTING, BROKEN_OFF, STORING, SILENCE, HANDSHAKE, ASKING, CERTIFICATE, NOT_GZIP = (
    7,
    18,
    23,
    28,
    35,
    52,
    60,
    61,
)
UNFOLD = str.maketrans("", "", "\r\n")


@contextlib.contextmanager
def failing_as(code: int) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, http.client.HTTPException, zlib.error) as error:
        print(getattr(error, "strerror", None) or error, file=sys.stderr)
        if isinstance(error, ssl.SSLCertVerificationError):
            code = CERTIFICATE
        sys.exit(SILENCE if isinstance(error, socket.timeout) and code != CONNECTING else code)


def secured(line: socket.socket, tls: dict[str, Any]) -> socket.socket:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if tls["trusted"]:
        context.load_verify_locations(tls["trusted"])
        # A server's own certificate may be the trusted one.
        context.verify_flags |= getattr(ssl, "VERIFY_X509_PARTIAL_CHAIN", 0x80000)
    else:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if tls["certificate"]:
        context.load_cert_chain(tls["certificate"], tls["key"], password="")
    return context.wrap_socket(line, server_hostname=tls["name"])


def ask(order: dict[str, Any]) -> http.client.HTTPResponse:
    name, port = order["endpoint"]
    connection = http.client.HTTPConnection(name, port, timeout=order["patience"])
    if order["tunnel"]:
        connection.set_tunnel(*order["tunnel"])
    with failing_as(CONNECTING):
        connection.connect()
    if order["tls"]:
        with failing_as(HANDSHAKE):
            connection.sock = secured(connection.sock, order["tls"])
    with failing_as(ASKING), open(order["payload"] or "/dev/null", "rb") as payload:
        connection.putrequest(order["method"], order["target"], skip_host=True, skip_accept_encoding=True)
        for header, value in order["headers"]:
            connection.putheader(header, value)
        connection.endheaders(payload)
        return connection.getresponse()


def store(response: http.client.HTTPResponse, path: str) -> None:
    with failing_as(STORING), open(path, "wb") as file:
        while True:
            with failing_as(BROKEN_OFF):
                piece = response.read(1 << 20)
                if not piece and response.length:
                    raise EOFError(f"{response.length} bytes are missing")
            if not piece:
                return
            file.write(piece)


def main() -> None:
    order = json.load(sys.stdin)
    response, path = ask(order), order["path"]
    is_packed = order["decompress"] and response.getheader("Content-Encoding") == "gzip"
    store(response, path + ".gz" if is_packed else path)
    if is_packed:
        with failing_as(NOT_GZIP), gzip.open(path + ".gz") as packed, open(path, "wb") as file:
            shutil.copyfileobj(packed, file)
    lines = [f"{name}: {value.translate(UNFOLD)}" for name, value in response.getheaders()]
    head = "\r\n".join([f"HTTP/1.1 {response.status} {response.reason}", *lines, "", ""])
    sys.stdout.buffer.write(head.encode("latin-1"))


main()
