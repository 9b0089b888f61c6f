"""A report as text or JSON, and a rule's explanation."""

import json
import unicodedata
from typing import Any

from doctruth.report import Finding, Report

_FIELDS = (
    "rule",
    "severity",
    "path",
    "line",
    "column",
    "token",
    "message",
    "evidence",
    "suggestion",
)
_WIDTH = 110


def printable(text: str) -> str:
    """One line on which no character from a doc can act on the terminal."""
    return "".join(
        " "
        if c in "\t\n"
        else "\ufffd"
        if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        else c
        for c in text
    )


def _excerpt(finding: Finding) -> list[str]:
    """The line, cut to the part around the token, with the token underlined."""
    if not finding.source_line.strip():
        return []
    line, index = printable(finding.source_line), finding.column - 1
    start = max(0, min(index - 30, len(line) - _WIDTH))
    shown = ("..." if start else "") + line[start : start + _WIDTH]
    shown += "..." if start + _WIDTH < len(line) else ""
    lead = shown[: index - start + (3 if start else 0)]
    indent = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in lead)
    length = max(1, min(len(finding.token.partition("\n")[0]), len(shown) - len(lead)))
    return [f"  | {shown}", f"  | {' ' * indent}{'^' * length}"]


def _entry(finding: Finding, label: str) -> str:
    place = f"{finding.path}:{finding.line}:{finding.column}"
    lines = [printable(f"{place}: {label}[{finding.rule}]: {finding.message}"), *_excerpt(finding)]
    if finding.evidence:
        lines.append(f"  evidence: {printable(finding.evidence)}")
    if finding.suggestion:
        lines.append(f"  likely: {printable(finding.suggestion)}")
    return "\n".join(lines) + "\n\n"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def as_text(report: Report, list_unverifiable: bool) -> str:
    entries = [_entry(f, "unverifiable") for f in report.unverifiable if list_unverifiable]
    entries += [_entry(finding, finding.severity) for finding in report.findings]
    silenced = f", {report.silenced} silenced" if report.silenced else ""
    hint = " (--unverifiable lists them)" if report.unverifiable and not list_unverifiable else ""
    closing = [
        *map(printable, report.targets),
        f"{plural(report.count('error'), 'error')}, {plural(report.count('warning'), 'warning')}"
        f"{silenced} in {plural(report.documents, 'document')}.",
        f"Claims: {report.verified} verified, {report.refuted} refuted, "
        f"{len(report.unverifiable)} unverifiable{hint}.",
    ]
    return "".join(entries) + "\n".join(closing) + "\n"


def as_json(report: Report, list_unverifiable: bool) -> str:
    counts = {
        "verified": report.verified,
        "refuted": report.refuted,
        "unverifiable": len(report.unverifiable),
    }
    data: dict[str, Any] = {
        "version": 1,
        "findings": [{name: getattr(f, name) for name in _FIELDS} for f in report.findings],
        "summary": counts,
    }
    if list_unverifiable:
        names = [name for name in _FIELDS if name != "severity"]
        data["unverifiable"] = [
            {name: getattr(f, name) for name in names} for f in report.unverifiable
        ]
    return json.dumps(data, indent=2) + "\n"
