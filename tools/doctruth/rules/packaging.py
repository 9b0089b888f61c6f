"""Extras and dependency groups, in uv and pip commands and in prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from doctruth.claims import (
    VERIFIED,
    Claim,
    Context,
    Example,
    Rule,
    Verdict,
    refuted,
    unverifiable,
    warned,
)
from doctruth.documents.document import Code, Document
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording, is_made_up
from doctruth.facts.packaging import dependency_set, distribution
from doctruth.places import has_left, project_folder
from doctruth.shell.commands import Word, change_folder
from doctruth.shell.launches import Launch, split_options
from doctruth.shell.options import UV
from doctruth.shell.scripts import launches_in

_KINDS = {
    "--extra": "extra",
    "--no-extra": "extra",
    "--group": "group",
    "--only-group": "group",
    "--no-group": "group",
}
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_REQUIREMENT = re.compile(r"([\w./-]+)\[([\w, .-]+)\]([<>=~!].*| @ .*)?")
_MORE = r"(?:(?:,| and| or|, and|, or) `[\w-]+`)*"


@dataclass(frozen=True)
class _Use:
    """A use is `certain` where nothing but an extra or group of the project can be meant."""

    token: Snippet
    name: str
    kind: str
    folder: str = ""
    package: str = ""
    is_certain: bool = True
    installs: bool = True


def _judge(document: Document, context: Context, use: _Use, wording: Wording) -> Verdict | None:
    if use.package:
        owner = context.target.ask(distribution, use.package)
        folder = (owner.nearest or "") if owner.state == "own" else None
    else:
        folder = project_folder(
            context, document, use.folder, wording, "pyproject.toml", "setup.py"
        )
    if folder is None:
        return None
    fact = context.target.ask(dependency_set, folder, use.kind, use.name)
    if (
        fact.state in ("doubtful", "dead")
        and use.installs
        and not re.search("deprecated|empt", wording.sentence, re.I)
    ):
        return (refuted if fact.state == "dead" else warned)(
            f"the extra `{use.name}` is not one to install", fact.evidence
        )
    if fact.state in ("exists", "doubtful", "dead"):
        return VERIFIED
    if fact.state == "other-kind":
        other, article = ("group", "a") if use.kind == "extra" else ("extra", "an")
        message = (
            f"`{use.name}` is {article} {other}, not {'an' if article == 'a' else 'a'} {use.kind}"
        )
        verdict = refuted(message, fact.evidence, f"--{other} {use.name}")
    elif (
        fact.state == "unknown"
        or is_made_up(use.name)
        or (fact.state == "missing" and not use.is_certain)
    ):
        return unverifiable(f"the {use.kind} `{use.name}` was not found", fact.evidence)
    else:
        verdict = refuted(f"there is no {use.kind} `{use.name}`", fact.evidence, fact.nearest)
    is_elsewhere = not use.folder and not use.package and has_left(context, document)
    return verdict.doubted("the reader may be in another repository") if is_elsewhere else verdict


def _requirement(word: Word, folder: str) -> Iterator[_Use]:
    if match := _REQUIREMENT.fullmatch(word.value):
        is_path = match[1].startswith(".") or "/" in match[1]
        for name in _NAME.findall(match[2]):
            token = word.token.find(name, word.token.text.find("["))
            yield _Use(
                token,
                name,
                "extra",
                change_folder(folder, match[1]) if is_path else "",
                "" if is_path else match[1],
            )


def _flags(args: list[Word], folder: str, *, is_certain: bool = True) -> Iterator[_Use]:
    options = split_options(args, UV)[0]
    given = {flag.value: value.value for flag, value in options if value}
    if moved := given.get("--directory") or given.get("--project"):
        folder = change_folder(folder, moved)
    for flag, value in options:
        for name in value.value.split(",") if value and flag.value in _KINDS else ():
            if value and _NAME.fullmatch(name):
                is_inline = value.token.line == flag.token.line and "," not in value.value
                gap = " " * max(value.token.column - flag.token.column - len(flag.token.text), 0)
                joiner = "=" if any(w.value == f"{flag.value}={name}" for w in args) else gap
                token = (
                    flag.token.rewritten(flag.token.text + joiner + value.token.text)
                    if is_inline
                    else value.token.find(name)
                )
                yield _Use(
                    token,
                    name,
                    _KINDS[flag.value],
                    folder,
                    given.get("--package", ""),
                    is_certain,
                    "--no-" not in flag.value,
                )


def _in_launch(launch: Launch) -> Iterator[_Use]:
    verbs = {word.value for word in launch.args[:3]}
    if launch.name in ("uv run", "pip") or not verbs & {"add", "remove", "init", "version"}:
        yield from _flags(list(launch.args), launch.folder)
    for word in launch.args:
        yield from _requirement(word, launch.folder)


def _in_prose(code: Code) -> Iterator[_Use]:
    before, after, passage = code.wording.before, code.wording.after, code.passage
    words = [Word(m[0], code.token.cut(*m.span())) for m in re.finditer(r"\S+", code.text)]
    if code.text.startswith(tuple(_KINDS)):
        yield from _flags(
            words, "", is_certain="--extra" in code.text or "uv" in code.wording.sentence
        )
    elif len(words) == 1 and re.fullmatch(
        r"(\.|[\w]+[-_]?[\w-]*)\[[\w, -]+\]", code.text.strip("\"'")
    ):
        if code.text.lstrip("\"'").startswith(".") or re.search(
            r"install|extra", code.wording.sentence
        ):
            yield from _requirement(Word(code.text.strip("\"'"), code.token), "")
    elif _NAME.fullmatch(code.text):
        noun = re.match(
            rf"`{_MORE} ((?:uv|dependency)[ -])?(group|extra)s?\b(?! (?:arg|field|key|param|flag|step|option)\w*)",
            after,
            re.I,
        )
        noun = noun or re.search(r"\b((?:uv|dependency)[ -])?(group|extra)s? `$", before, re.I)
        if (
            not noun
            and not passage.first_cell
            and not before.strip("` *")
            and re.fullmatch(r"(?i)\W*(\w+ )?(group|extra)s?\W*", passage.column_title)
        ):
            noun = re.search(
                r"\b((?:uv|dependency)[ -])(group)|(\b)(extra)s\b",
                f"{passage.column_title} {passage.heading}",
                re.I,
            )
            noun = (
                noun
                if noun and noun[0].lower().rstrip("s")[-5:] in passage.column_title.lower()
                else None
            )
        if noun:
            qualifier, kind = (
                [part for part in noun.groups() if part is not None][-2:]
                if noun[1] or len(noun.groups()) > 2
                else ("", noun[2])
            )
            if (
                qualifier
                or re.search(
                    r"\b(uv|pip|pyproject|install\w*|dependenc\w+)\b", code.wording.sentence, re.I
                )
                or (kind.lower() == "extra" and after.startswith("` extra"))
            ):
                yield _Use(
                    code.token, code.text, kind.lower(), is_certain=bool(qualifier), installs=False
                )


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    uses = [
        (u, s.wording(u.token.line))
        for s, launch in launches_in(document, "uv", "uv run", "pip")
        for u in _in_launch(launch)
    ]
    uses += [(use, code.wording) for code in document.codes for use in _in_prose(code)]
    for use, wording in uses:
        yield Claim(
            use.token,
            partial(_judge, document, context, use, wording),
            wording.denies or (not use.installs and wording.creates),
        )


RULE = Rule(
    "packaging",
    "an extra or a dependency group is missing, of the other kind, or dead",
    """`--extra`, `--group` and `.[name]` in uv and pip commands, and extras and groups named in
    prose, are compared with pyproject.toml or setup.cfg. Installing an extra that is empty, or that
    a comment calls deprecated, is a warning; if it is both, an error.""",
    Example(
        bad="Install with `uv sync --group dev`.\n",
        good="Install with `uv sync --extra dev`.\n",
        files={
            "pyproject.toml": '[project]\nname = "demo"\n\n[project.optional-dependencies]\ndev = ["tqdm"]\n'
        },
    ),
    _claims,
    needs_project=True,
)
