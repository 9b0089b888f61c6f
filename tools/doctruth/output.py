"""A report as text, JSON or GitHub annotations. No text from a doc can act on what shows it."""

import json
import os
import re
import unicodedata
from pathlib import Path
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
_MOST_STALE_SHOWN = 10
_FEW_ERRORS = 20
# A CI runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it.
_COMMAND = re.compile(r"^(\s*:):")
_OLD_COMMAND = re.compile(r"(##(?:vso)?)\[")


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(
        " "
        if c in "\t\n"
        else "\ufffd"
        if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        else c
        for c in text
    )


def printable(text: str) -> str:
    """One line, of the same length, on which nothing can act on a terminal or a CI runner."""
    return _OLD_COMMAND.sub("\\1\u27e6", _COMMAND.sub("\\1\u2236", _visible(text)))


def json_text(data: object) -> str:
    """JSON that is safe in a CI log, and that parses to the same value."""
    return _OLD_COMMAND.sub(r"\1\\u005b", json.dumps(data, indent=2)) + "\n"


def checkout_of(root: str) -> Path:
    """The top of git's work tree. It is above `root` where a subfolder has its own settings."""
    folders = (Path(root), *Path(root).parents)
    return next((folder for folder in folders if os.path.exists(folder / ".git")), folders[0])


def checkout_path(root: str, path: str) -> str:
    """A path as git and GitHub name it."""
    return Path(os.path.relpath(Path(root, path), checkout_of(root))).as_posix()


def details(finding: Finding) -> list[str]:
    """The message, and a line for each thing that goes with it."""
    lines = [finding.message]
    if finding.evidence:
        lines.append(f"evidence: {finding.evidence}")
    if finding.fix is not None:
        lines.append(f"--fix writes: {finding.fix}")
    elif finding.suggestion:
        lines.append(f"likely: {finding.suggestion}")
    return lines


def _excerpt(finding: Finding) -> list[str]:
    """The line, cut to the part around the token, with the token underlined."""
    if not finding.source_line.strip():
        return []
    line, index = _visible(finding.source_line), finding.column - 1
    start = max(0, min(index - 30, len(line) - _WIDTH))
    shown = ("..." if start else "") + line[start : start + _WIDTH]
    shown += "..." if start + _WIDTH < len(line) else ""
    lead = shown[: index - start + (3 if start else 0)]
    indent = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in lead)
    length = max(1, min(finding.width, len(shown) - len(lead)))
    return [f"  | {shown}", f"  | {' ' * indent}{'^' * length}"]


def _entry(finding: Finding, label: str) -> str:
    message, *notes = details(finding)
    head = f"{finding.path}:{finding.line}:{finding.column}: {label}[{finding.rule}]: {message}"
    return _lines([head, *_excerpt(finding), *(f"  {note}" for note in notes), ""])


def _lines(lines: list[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _stale(report: Report) -> list[str]:
    if not report.stale:
        return []
    lines = [f"  {row['path']}: [{row['rule']}] {row['token']}" for row in report.stale]
    if len(lines) > _MOST_STALE_SHOWN:
        lines[_MOST_STALE_SHOWN:] = [f"  and {len(lines) - _MOST_STALE_SHOWN} more"]
    return [
        "Stale in the baseline, as they are no longer found (--write-baseline drops them):",
        *lines,
    ]


def _wrong_target(report: Report) -> list[str]:
    """Skills that are installed in a home folder are checked against that folder."""
    is_loose = not any(os.path.exists(checkout_of(root) / ".git") for root in report.checked)
    if is_loose and not report.targets and report.count("error") > _FEW_ERRORS:
        return ["These docs are in no git repository. If they describe one, name it with --target."]
    return []


def _summary(report: Report, list_unverifiable: bool) -> str:
    counts = [plural(report.count("error"), "error"), plural(report.count("warning"), "warning")]
    counts += [f"{report.silenced} silenced"] if report.silenced else []
    counts += [f"{report.baselined} hidden by the baseline"] if report.baselined else []
    fixable = sum(finding.fix is not None for finding in report.findings)
    hint = " (--unverifiable lists them)" if report.unverifiable and not list_unverifiable else ""
    return _lines(
        [
            *_stale(report),
            *report.targets,
            *_wrong_target(report),
            f"{', '.join(counts)} in {plural(report.documents, 'document')}."
            + (f" --fix mends {fixable}." if fixable else ""),
            f"Claims: {report.verified} verified, {report.refuted} refuted, "
            f"{len(report.unverifiable)} unverifiable{hint}.",
        ]
    )


def as_text(report: Report, list_unverifiable: bool) -> str:
    entries = [_entry(f, "unverifiable") for f in report.unverifiable if list_unverifiable]
    entries += [_entry(finding, finding.severity) for finding in report.findings]
    return "".join(entries) + _summary(report, list_unverifiable)


def _escaped(text: str, special: str = "%") -> str:
    return "".join(f"%{ord(c):02X}" if c in special else c for c in printable(text))


def _annotation(finding: Finding, level: str) -> str:
    path = checkout_path(finding.root, finding.path)
    properties = {
        "file": path,
        "line": finding.line,
        "col": finding.column,
        "endLine": finding.line,
        "endColumn": finding.column + max(finding.width, 1) - 1,
        "title": f"doctruth {finding.rule}",
    }
    head = ",".join(f"{key}={_escaped(str(value), '%:,')}" for key, value in properties.items())
    # The log shows only the message, and GitHub annotates only the first few findings.
    message, *notes = details(finding)
    lines = [f"{path}:{finding.line}: {message}", *notes]
    return f"::{level} {head}::{'%0A'.join(map(_escaped, lines))}\n"


def as_annotations(report: Report, list_unverifiable: bool) -> str:
    entries = [_annotation(finding, finding.severity) for finding in report.findings]
    entries += [_annotation(f, "notice") for f in report.unverifiable if list_unverifiable]
    return "".join(entries) + _summary(report, list_unverifiable)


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
    if report.baselined or report.stale:
        data["baseline"] = {"hidden": report.baselined, "stale": report.stale}
    return json_text(data)
