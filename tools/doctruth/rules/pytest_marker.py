"""Markers in `-m` expressions, in decorators and in prose."""

import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Document
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import is_made_up
from doctruth.facts.pytest_settings import marker
from doctruth.places import rooted
from doctruth.shell.launches import split_options
from doctruth.shell.options import PYTEST
from doctruth.shell.placeholders import has_blank
from doctruth.shell.scripts import launches_in

# Markers that plugins bring, which a repository need not register.
_PLUGIN_MARKERS = {"asyncio", "anyio", "trio", "timeout", "django_db", "flaky", "order", "benchmark",
                   "repeat", "xdist_group", "vcr", "forked", "dependency", "freeze_time"}  # fmt: skip


def _judge(
    context: Context,
    name: str,
    is_certain: bool,
    document: Document | None = None,
    folder: str = "",
) -> Verdict | None:
    if document and rooted(context, document, folder) is None:
        return None
    fact = context.target.ask(marker, name)
    if fact.state == "exists":
        return VERIFIED
    message = f"there is no marker `{name}`"
    if (
        fact.state == "unknown"
        or is_made_up(name)
        or name in _PLUGIN_MARKERS
        or (fact.state == "missing" and not is_certain)
    ):
        return unverifiable(message, fact.evidence)
    return refuted(message, fact.evidence, fact.nearest)


def _names(expression: str, token: Snippet) -> Iterator[Snippet]:
    bare = re.sub(r"(?<=\w)\([^)]*=[^)]*\)", "", expression)
    for name in re.findall(r"[A-Za-z_]\w*", bare) if not has_blank(expression) else ():
        if name not in ("and", "or", "not") and (
            match := re.search(rf"\b{name}\b|(?<=-m){name}", token.text)
        ):
            yield token.cut(*match.span())


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    for script, launch in launches_in(document, "pytest"):
        for flag, value in split_options(launch.args, PYTEST)[0]:
            for name in _names(value.value, value.token) if value and flag.value == "-m" else ():
                yield Claim(
                    name,
                    partial(_judge, context, name.text, True, document, launch.folder),
                    script.wording(name.line).denies,
                )
    for code in document.codes:
        wording = code.wording
        if quoted := re.fullmatch(
            r"-m [\"']((?:not )?\w+(?: (?:and|or) (?:not )?\w+)*)[\"']", code.text
        ):
            if re.search(r"\b(not|and|or) ", quoted[1]) or re.search(
                "pytest|marker", wording.sentence
            ):
                for name in _names(quoted[1], code.token):
                    yield Claim(name, partial(_judge, context, name.text, True), wording.denies)
        elif decorator := re.fullmatch(r"@?pytest\.mark\.(\w+)(\(.*\))?", code.text):
            yield Claim(
                code.token,
                partial(_judge, context, decorator[1], not wording.illustrates),
                wording.denies,
            )
        elif code.text.isidentifier() and (
            re.match(r"` (pytest )?marker\b", wording.after)
            or re.search(r"\bmarker `$", wording.before)
        ):
            if re.search(r"pytest|\btests?\b", wording.sentence, re.I):
                yield Claim(
                    code.token,
                    partial(_judge, context, code.text, "pytest" in wording.sentence),
                    wording.denies,
                )
    for fence in (f for f in document.fences if f.language in ("python", "py")):
        for match in re.finditer(r"pytest\.mark\.(\w+)", fence.source.text):
            token = fence.source.cut(*match.span())
            yield Claim(
                token, partial(_judge, context, match[1], False), fence.wording(token.line).denies
            )


RULE = Rule(
    "pytest-marker",
    "a marker is neither registered nor used",
    """`pytest -m` with such a marker selects nothing, or with `not` leaves nothing out, and pytest
    does not complain. Markers are read from the settings, from conftest.py and from the tests.""",
    Example(
        bad='Run `pytest -m "not flakey"`.\n',
        good='Run `pytest -m "not flaky"`.\n',
        files={"pytest.ini": "[pytest]\nmarkers =\n    flaky: fails now and then\n"},
    ),
    _claims,
    needs_project=True,
)
