"""A verdict as JSON, and as text of at most 30 lines for any count of ranks."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TypedDict

from .advice import ADVICE
from .job import Job, ranks_of
from .signs import Kind, Sign
from .verdict import Verdict

MOST_EVIDENCE, MOST_NOTES, MOST_RANGES = 6, 3, 12
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
VARYING = re.compile(r"0x[0-9a-f]+|\d+")


class Evidence(TypedDict):
    path: str
    line: int
    text: str
    frame: str | None
    ranks: list[int]
    count: int


class Report(TypedDict):
    cause: str
    ranks: list[int]
    suspects: list[int]
    victims: list[int]
    hosts: list[str]
    world_size: int | None
    summary: str
    evidence: list[Evidence]
    next_step: str
    notes: list[str]


def build(job: Job, verdict: Verdict, notes: list[str]) -> Report:
    what, next_step = ADVICE[verdict.situation]
    evidence = _folded(verdict.evidence)
    notes = list(notes)
    if len(evidence) > MOST_EVIDENCE:
        notes.append(f"{len(evidence) - MOST_EVIDENCE} more kinds of line are not shown.")
    if any(log.restarted for log in job.logs.values()):
        notes.append("The log holds several attempts. This is about the last one.")
    if any(log.overflowed for log in job.logs.values()):
        notes.append("There were too many signs to keep, so the lists of ranks may be wrong.")
    exits = [sign for sign in job.of(Kind.EXIT) if sign.writer.rank in verdict.ranks]
    return Report(
        cause=verdict.cause,
        ranks=sorted(verdict.ranks),
        suspects=sorted(verdict.suspects),
        victims=sorted(verdict.victims),
        hosts=sorted({_safe(sign.host) for sign in (*exits, *verdict.evidence[:1]) if sign.host}),
        world_size=job.size or None,
        summary=_safe(f"{what} {verdict.detail}".strip()),
        evidence=evidence[:MOST_EVIDENCE],
        next_step=next_step,
        notes=[_safe(note) for note in notes],
    )


def _folded(signs: list[Sign]) -> list[Evidence]:
    """Lines are equal if only their numbers differ, and they were raised in the same place."""
    groups: dict[tuple[str, str], list[Sign]] = {}
    framed = {VARYING.sub("", sign.text): sign.frame for sign in signs if sign.frame}
    for sign in signs:
        words = VARYING.sub("", sign.text)
        groups.setdefault((words[:160], sign.frame or framed.get(words, "")), []).append(sign)
    return [
        Evidence(
            path=_safe(group[0].path),
            line=group[0].line,
            text=_safe(group[0].text),
            frame=_safe(frame) or None,
            ranks=sorted(ranks_of(group)),
            count=len(ranks_of(group)) or len(group),
        )
        for (_, frame), group in groups.items()
    ]


def _safe(text: str) -> str:
    """A log must not get to move the reader's cursor or add lines."""
    return CONTROL.sub("", text.replace("\t", " "))


def as_text(report: Report) -> str:
    at_fault = spans(report["ranks"]) or "none named"
    if report["ranks"] and report["world_size"]:
        at_fault += f" (of {report['world_size']})"
    if report["ranks"] and 0 < len(report["hosts"]) <= 4:
        at_fault += f" on {', '.join(report['hosts'])}"
    lines = [f"cause: {report['cause']}. {report['summary']}"]
    if report["cause"] != "none":
        lines.append(f"ranks at fault: {at_fault}")
    if report["suspects"]:
        lines.append(f"suspects: {spans(report['suspects'])}")
    if report["victims"]:
        lines.append(f"victims: {spans(report['victims'])}")
    for item in report["evidence"]:
        who = f"rank{'s' * (item['count'] > 1)} {spans(item['ranks'])}" if item["ranks"] else ""
        who = who or (f"{item['count']} times" if item["count"] > 1 else "")
        lines += [f"{item['path']}:{item['line']}: {who}".rstrip(), f"    {item['text']}"]
        if item["frame"]:
            lines.append(f"    at {item['frame']}")
    lines += [f"note: {note}" for note in report["notes"][:MOST_NOTES]]
    return "\n".join([*lines, f"next: {report['next_step']}"])


def spans(ranks: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for rank in ranks:
        if runs and runs[-1][1] == rank - 1:
            runs[-1][1] = rank
        else:
            runs.append([rank, rank])
    shown = ", ".join(f"{a}" if a == b else f"{a}-{b}" for a, b in runs[:MOST_RANGES])
    more = sum(b - a + 1 for a, b in runs[MOST_RANGES:])
    return f"{shown} and {more} more" if more else shown
