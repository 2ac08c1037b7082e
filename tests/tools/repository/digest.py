"""Prints what is the same in each run, of a junit report, a JSON document or ansible-runner's events."""

import json
import os
import pathlib
import sys
import xml.etree.ElementTree as ET

RESULT = ["msg", "changed", "censored", "item", "attempts", "retries", "colour", "skip_reason", "unreachable"]


def name_of(path):
    return path and path.rsplit("/", 1)[-1]


def result(fields):
    kept = {key: fields[key] for key in RESULT if key in fields}
    return kept | ({"results": [result(item) for item in fields["results"]]} if "results" in fields else {})


def junit(path):
    for element in ET.parse(path).iter():
        shown = {key: value for key, value in element.attrib.items() if key not in ("time", "message")}
        print(element.tag, shown, element.text if element.tag == "skipped" else "")


def document(path):
    whole = json.loads(pathlib.Path(path).read_text())
    for play in whole.pop("plays"):
        print(
            sorted(play["play"]),
            play["play"]["name"],
            name_of(play["play"]["path"]),
            sorted(play["play"]["duration"]),
        )
        for task in play["tasks"]:
            print(" ", task["task"]["name"], name_of(task["task"]["path"]))
            for host, fields in task["hosts"].items():
                print(
                    "   ", host, fields["action"], fields.get("failed"), fields.get("skipped"), result(fields)
                )
    print(whole)


def events(folder):
    """A host may start a task before or after another has finished it, so each task is sorted by host."""
    records = [json.loads(path.read_text()) for path in pathlib.Path(folder).glob("job_events/*.json")]
    records = sorted((it for it in records if it["event"] != "verbose"), key=lambda it: it["counter"])
    numbers = {it["uuid"]: it["event_data"].get("name", it["event"]) for it in records}
    assert len(numbers) == len(records)
    lines, place = [], 0
    for record in records:
        data = record["event_data"]
        place += record["event"].startswith("playbook") and record["event"] != "playbook_on_notify"
        for key in ("uuid", "playbook_uuid", "play_uuid", "task_uuid"):
            data[key] = numbers.get(data[key], "unnamed") if key in data else None
        for key in ("start", "end", "duration"):
            data[key] = key in data
        data |= {key: name_of(data[key]) for key in ("task_path", "included_file") if key in data}
        data |= {"res": result(data["res"])} if "res" in data else {}
        shown = {key: value for key, value in sorted(data.items()) if value not in (None, False, "")}
        # Errors have rplay's own wording.
        is_error = record["event"].endswith(("failed", "unreachable"))
        last_line = [] if is_error else record["stdout"].replace(os.getcwd(), ".").strip().splitlines()[-1:]
        words = [
            record["event"],
            numbers.get(record.get("parent_uuid")),
            record.get("job_id"),
            shown,
            last_line,
        ]
        lines.append(((place, data.get("host", "")), " ".join(map(str, words))))
    print(*(line for _, line in sorted(lines, key=lambda it: it[0])), sep="\n")


globals()[sys.argv[1]](sys.argv[2])
