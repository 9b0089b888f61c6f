"""Reads the entries of the block that torchrun prints as it exits."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .messages import clip
from .signs import Kind, Sign
from .tracebacks import MOST_OPEN, START
from .writers import Line, Writer

QUOTE = "  traceback : "
SUMMARY = re.compile(
    r"^ +host +: (?P<host>\S+)|\brank +: (?P<rank>\d{1,6}) \(local_rank: (?P<local>\d{1,4})\)|"
    r"\bexitcode +: (?P<code>-?\d{1,4}) \(pid: (?P<pid>\d{1,12})\)"
)


@dataclass
class Summary:
    """That of one label. Launchers with no label share one, and may cut into an entry."""

    host: str | None = None
    begun: list[Writer] = field(default_factory=list)  # entries that await their exit code
    entry: Writer | None = None
    quoting: bool = False


class Summaries:
    def __init__(self) -> None:
        self._of: dict[str | None, Summary] = {}

    def read(self, line: Line) -> list[Sign] | None:
        """None for a line that is no field of an entry."""
        found = SUMMARY.search(line.body) if " : " in line.body else None
        if not found:
            return None
        node = line.writer.node
        if len(self._of) > MOST_OPEN:
            self._of.clear()
        summary = self._of.setdefault(node, Summary())
        if found["host"]:
            summary.host = clip(found["host"])
        elif found["rank"]:
            writer = Writer(node, int(found["local"]), int(found["rank"]))
            summary.begun = [*summary.begun[-7:], writer]
        elif summary.begun:
            writer = summary.entry = summary.begun.pop()
            text = f"rank {writer.rank} (local_rank: {writer.local}) {' '.join(line.body.split())}"
            code, pid = int(found["code"]), int(found["pid"])
            return [Sign(Kind.EXIT, writer, clip(text), code, pid, summary.host)]
        return []

    def unquoted(self, line: Line) -> Line:
        """Under @record an entry quotes its rank's traceback. Give that back to the rank."""
        summary, body = self._of.get(line.writer.node), line.body
        if summary is None or summary.entry is None or line.writer[1:] != (None, None):
            return line
        if body.startswith(QUOTE + START):
            summary.quoting = True
            return Line(summary.entry, START, True)
        if summary.quoting and body.startswith("  "):
            return Line(summary.entry, body[2:], True)
        if body.startswith(("[", "---", "===")):
            summary.quoting = False
        return line
