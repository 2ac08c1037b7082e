#!/usr/bin/python3 -S
"""Simulates pvecm, pvesh, pvesm, ha-manager and ceph on a lab host, by the name that it is called with."""

import json
import os
import sys
import time

from ceph import ceph
from cluster import pve_lab, pvecm
from ha import ha_manager
from routes import route
from storage import pvesm
from world import LAB, Exit, Hang, Node, Refusal, Task, parse_options, read, visit

METHODS = {"get": "GET", "create": "POST", "set": "PUT", "delete": "DELETE"}


def pvesh(node: Node, verb: str, path: str, *options: str) -> None:
    form = parse_options(options)
    as_json = form.pop("output-format", "") == "json"
    try:
        answer = route(node, METHODS[verb], path.split("/")[1:], form)
    except Refusal as refusal:
        raise Exit(255, refusal.reason) from None
    if isinstance(answer, Task):
        # As in the real one, a task's failure does not reach the exit code.
        result = answer.run(node)
        raise Exit(0, "" if result == "OK" else result)
    print(json.dumps(answer, separators=(",", ":")) if as_json else "a table")


def main() -> None:
    programs = {program.__name__: program for program in (ceph, ha_manager, pve_lab, pvecm, pvesh, pvesm)}
    program = programs[os.path.basename(sys.argv[0]).replace("-", "_")]
    try:
        with visit(f"{LAB}/state.json", read("/etc/hostname").strip(), signs=True) as node:
            program(node, *sys.argv[1:])
    except Exit as failure:
        print(failure.message, file=sys.stderr)
        sys.exit(failure.code)
    except Hang:
        time.sleep(3600)


main()
