"""What a run printed, without the wording that is each program's own."""

import re
from dataclasses import dataclass, field

BANNER = re.compile(r"(PLAY RECAP|(?:PLAY|TASK|RUNNING HANDLER)(?: \[.*\])?) \*{3,}\s*")
RESULT = re.compile(r"(ok|changed|skipping|failed|fatal): \[(\S+?)( -> [^\]]*)?\](: UNREACHABLE)?(.*)")
ITEM = re.compile(r"\(item=.*?\)")
FAILED_DELEGATE = re.compile(r"^(fatal|failed) -> [^\s:]+")
INCLUDED = re.compile(r"included: (\S+) for (.*?)( => .*)?")
MESSAGE = re.compile(r'    "msg": "(at=.*)"')
RECAP = re.compile(r"(\S+)\s+: (ok=.*)")
# Starts the line that departures.py prints when Ansible takes a way that rplay does not follow.
DEPARTURE = "departure: "
# The line that it prints under a loop whose items Ansible reports only if none fails, and after the skipped ones.
LATE_ITEMS = "late items"
# And that under a looped include, where Ansible has no line for a host that fails as its file cannot be read.
LOOPED_INCLUDE = "looped include"
UNSHOWN = {LATE_ITEMS: ITEM, LOOPED_INCLUDE: re.compile("^fatal$")}


@dataclass
class Transcript:
    """Each banner with what each host did under it, and then the exit code."""

    sections: list[tuple[str, list[tuple[str, str]]]] = field(default_factory=list)
    # The first departure, and how many sections were complete before it.
    departure: tuple[str, int] | None = None
    # What Ansible may leave out, by section.
    unshown: dict[int, re.Pattern[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, output: str, code: int) -> "Transcript":
        transcript = cls()
        events: list[tuple[str, str]] = []
        for line in output.splitlines():
            if banner := BANNER.fullmatch(line):
                events = []
                transcript.sections.append((banner[1], events))
            elif result := RESULT.fullmatch(line):
                status, host, delegate, lost, rest = result.groups(default="")
                events.append((host, " ".join([status + delegate + lost, *ITEM.findall(rest)[:1]])))
            elif included := INCLUDED.fullmatch(line):
                what = f"included {included[1]}{included[3] or ''}"
                events.extend((host, what) for host in included[2].split(", "))
            elif message := MESSAGE.fullmatch(line):
                events.extend([(events[-1][0], f"sees {sight}") for sight in message[1].split("; ")])
            elif recap := RECAP.fullmatch(line):
                events.append((recap[1], " ".join(recap[2].split())))
            elif line in UNSHOWN:
                transcript.unshown[len(transcript.sections) - 1] = UNSHOWN[line]
            elif line.startswith(DEPARTURE) and not transcript.departure:
                transcript.departure = (line.removeprefix(DEPARTURE), len(transcript.sections) - 1)
        transcript.sections.append((f"exit {code}", []))
        return transcript

    def without_listed_output(self, unshown: dict[int, re.Pattern[str]]) -> "Transcript":
        """Leave out what the programs are known to show differently, though they do the same."""
        sections = [
            (
                banner,
                [
                    (host, FAILED_DELEGATE.sub(r"\1", what))
                    for host, what in events
                    if not (number in unshown and unshown[number].search(what))
                ],
            )
            for number, (banner, events) in enumerate(self.sections)
        ]
        if len(sections) > 1 and sections[-2][0] != "PLAY RECAP":
            # An error has stopped the run, perhaps before the results of its last task were shown.
            sections[-2] = (sections[-2][0], [])
        return Transcript(sections, self.departure)

    def in_step(self) -> list[tuple[int, str]]:
        """The lines to compare, each with the number of its section. Hosts finish a task in no certain order."""
        return [
            (number, line)
            for number, (banner, events) in enumerate(self.sections)
            for line in [banner, *(f"{banner} {host}: {what}" for host, what in sorted(events, key=host_of))]
        ]

    def by_host(self) -> list[tuple[int, str]]:
        """The same for hosts that run at their own pace. Ansible may name an include under any banner."""
        events = [
            (host, number, f"{'TASK []' if what.startswith('included') else banner} {host}: {what}")
            for number, (banner, events) in enumerate(self.sections)
            for host, what in events
        ]
        ending = (len(self.sections) - 1, self.sections[-1][0])
        return [*((number, line) for _, number, line in sorted(events, key=lambda event: event[:2])), ending]


def host_of(event: tuple[str, str]) -> str:
    return event[0]
