"""Writes the inputs from which a fuzz target starts. Usage: seed.py TARGET FOLDER"""

import base64
import hmac
import json
import sys
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
CONFORMANCE = HERE.parent / "conformance"


def files(folder: Path, pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.glob(pattern)) if path.is_file()]


def ini() -> list[bytes]:
    inventory = b"[a]\nh[01:03]:22 x='1 2' y=\"[1, {'k': 0x1f}]\"\n[b:children]\na\n[b:vars]\nz = (1.5, r'q')"
    settings = files(CONFORMANCE, "cases/*/ansible.cfg") + files(HERE.parent.parent, "ansible.cfg")
    return [inventory, *settings, *files(CONFORMANCE, "cases/*/inventory")]


def key_value() -> list[bytes]:
    return [b"src=a dest=\"b c\" x='\\x41\\u00e9\\n'", b"make {{ a == b }} {% if c %} \\\n chdir=/d {# e #}"]


def patterns() -> list[bytes]:
    return [
        b"web:&prod:!web[0]",
        b"~(web|db).*,db-[!a],*.lab",
        b"prod[1:3] all[-1] localhost",
        b"2001:db8::1",
    ]


def templates() -> list[bytes]:
    answers = [json.loads(text) for text in files(CONFORMANCE, "*.json")]
    cases = [case for answer in answers for kind in ("inline", "files") for case in answer.get(kind, [])]
    return [case["template"].encode() for case in cases] + files(CONFORMANCE, "cases/**/*.j2")


def known_hosts() -> list[bytes]:
    salt = bytes(range(20))
    hashed = b"|1|" + base64.b64encode(salt) + b"|" + base64.b64encode(hmac.digest(salt, b"web.lab", "sha1"))
    names = [b"web.lab,10.0.0.1", b"[web.lab]:2222", b"@cert-authority *.la?,!db.*", b"@revoked *", hashed]
    keys = [base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + byte * 32) for byte in (b"\1", b"\2")]
    return [name + b" ssh-ed25519 " + key + b" a comment\n" for name in names for key in keys]


def vault() -> list[bytes]:
    whole = (HERE / "vault/seed.txt").read_bytes()
    return [whole, bytes.fromhex(whole.decode().split("\n", 1)[1]), b"round trip"]


def sops() -> list[bytes]:
    return files(HERE / "sops", "seed*")


def wire() -> list[bytes]:
    def frame(kind: bytes, payload: bytes) -> bytes:
        return kind + len(payload).to_bytes(4, "big") + payload

    def fields(*texts: bytes) -> bytes:
        return b"".join(b"\x1emarkf" + text for text in texts) + b"\x1emarkz"

    time = b"|2024-01-02 03:04:05.678 +0000"
    stat = (b"a1ff 0 0 5 9 1 8 1 1 8 4096 7 7 7" + time * 3 + b"|root|UNKNOWN\n", b"target\n", b"rwx")
    shell = [
        fields(b"0\n", b"0\n", b"0022\n", b"/root", b"Linux box 6.1 x86_64\n", b"#1\n", b"A=b\0"),
        fields(*stat),
        b"\x1emarkxcat: /file: No such file or directory\x1emarkz",
        fields(b"00ff  -\n"),
        fields(b"name", *stat, b"gone", b"", b"", b""),
        fields(b"/a", b"/b"),
        fields(b"/a", b"content", b"read"),
        fields(b"4096 4096 9 8 7 6\n"),
        fields(b"root:x:0:0:root:/root:/bin/sh"),
        fields(b"root:x:0:"),
        fields(b"/file"),
        fields(),
        b"\x1emarkgout\x1emarkeZXJy\n\x1emarkb" + fields(b"1") + fields(b"timed_out"),
    ]
    replies = [
        b'"done"',
        b'{"exited": -9}',
        b'{"files": [["/a", "b"]]}',
        b'{"user": {"name": "root", "uid": 0, "gid": 0, "home": "/root"}}',
    ]
    python = [frame(b"o", b"out") + frame(b"e", b"err") + frame(b"r", reply) for reply in replies]
    python.append(frame(b"x", b"No space left on device"))
    return [bytes([index]) + text for index, text in enumerate(shell)] + [b"\x80" + text for text in python]


SEEDS: list[Callable[[], list[bytes]]] = [ini, key_value, patterns, templates, known_hosts, vault, sops, wire]

if __name__ == "__main__":
    target, folder = sys.argv[1:]
    make = next(make for make in SEEDS if make.__name__ == target.replace("-", "_"))
    for number, seed in enumerate(make()):
        Path(folder, f"seed-{number}").write_bytes(seed)
