"""What a doc says that pytest's `addopts` holds, quoted or in prose."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Document, Fence, Passage
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording
from doctruth.facts.pytest_settings import SETTINGS_FILES, addopts
from doctruth.places import project_folder
from doctruth.shell.commands import Word
from doctruth.shell.launches import split_options
from doctruth.shell.options import PYTEST

Option = tuple[str, str | None]
_SYNONYMS: dict[Option, Option] = {
    ("-x", None): ("--maxfail", "1"), ("--exitfirst", None): ("--maxfail", "1"), ("-s", None): ("--capture", "no"),
    ("--verbose", None): ("-v", None), ("--quiet", None): ("-q", None), ("--showlocals", None): ("-l", None),
}  # fmt: skip
_FILE = r"(?:[\w./-]*/)?(?:\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg)"
_SUBJECT = re.compile(
    r"(?<![\w-])addopts\b|pytest(?:'s)? (?:default )?(?:config(?:uration)?|settings|defaults|ini)\b"
    r"|default pytest (?:options|flags|arguments|args)|pytest is (?:configured|set up)"
    r"|by default,? pytest|pytest\.(?:ini|toml)\b|\[tool[.:]pytest[\w.]*\]"
    rf"|{_FILE}(?=.*\bpytest\b)|(?<=pytest ).*{_FILE}|pytest(?= .*\bby default)",
    re.I,
)
_HOLDS = (
    r"includ(?:es?|ing)|contains?|ha(?:s|ve)|sets?|adds?|pass(?:es)?|enables?|uses?|holds?|carr(?:y|ies)|lists?"
    r"|specif(?:y|ies)|turns? on|(?:runs?|comes?|configured|set up) with|appl(?:y|ies)|forces?|is|are|with|omits?|lacks?"
)
_IS_HELD = r"(?:is|are)(?:n't)?(?: \w+){0,3} (?:in|by|of|via|through|from)|comes? from"
_NEGATION = re.compile(
    r"\b(not|no|never|neither|nor|without|omits?|lacks?|absent|missing)\b|n't", re.I
)
_ADVICE = re.compile(
    r"[;—–]| - |\b(so|which|because|unless|if|when|override|overriding|overridden|then|use|add|pass|append|try|run|instead"
    r"|(?<!set )to|while|whereas|means|meaning|you)\b",
    re.I,
)
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*(=[^\s`,;)]*[^\s`,;).])?")


def _options(words: list[str]) -> list[Option]:
    table = PYTEST | {"-n": True, "--dist": True, "--timeout": True}
    found = split_options([Word(word, Snippet(word)) for word in words], table)[0]
    options = [(flag.value, value.value.strip("\"'") if value else None) for flag, value in found]
    return [_SYNONYMS.get(option, option) for option in options]


def _holds(actual: list[Option], option: Option) -> bool:
    return any(name == option[0] and option[1] in (None, value) for name, value in actual)


def _judge(document: Document, context: Context, file: str, text: str, stance: str) -> Verdict:
    """`stance` is `has`, `lacks`, or `is` for the whole value."""
    place = (
        file
        if "/" in file
        else posixpath.join(
            project_folder(context, document, "", Wording(), *SETTINGS_FILES) or "", file
        )
    )
    fact = context.target.ask(addopts, place)
    if fact.state != "read":
        return unverifiable("pytest's addopts cannot be read", fact.evidence)
    actual, claimed = _options(" ".join(fact.items).split()), _options(text.split())
    real = " ".join(fact.items) or None
    if stance == "lacks":
        is_wrong = any(_holds(actual, option) for option in claimed)
        return refuted(f"addopts does include `{text}`", fact.evidence) if is_wrong else VERIFIED
    if not all(_holds(actual, option) for option in claimed):
        return refuted(
            f"addopts {'is not' if stance == 'is' else 'does not include'} `{text}`",
            fact.evidence,
            real,
        )
    if (
        stance == "is"
        and not re.search(r"\.\.\.|…", text)
        and not all(_holds(claimed, option) for option in actual)
    ):
        return refuted(f"addopts holds more than `{text}`", fact.evidence, real)
    return VERIFIED


def _quoted(source: Snippet) -> Iterator[tuple[Snippet, str]]:
    for match in re.finditer(
        r"(?m)^\s*addopts\s*=\s*(\[[^\]]*\]|(\"\"\"|''')[\s\S]*?\2|.*(\n[ \t]+-.*)*)", source.text
    ):
        value = re.sub(r"(?m)\s#.*$", "", match[1])
        yield (
            source.cut(*match.span()).strip(),
            " ".join(re.sub(r"[\"'\[\]]|,(?=\s|\"|$)", " ", value).split()),
        )


def _groups(passage: Passage, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Spans of options: a code span that starts with one, or a bare one."""
    text = passage.source.text
    spans = [(a, b) for a, b in passage.code_spans if _OPTION.match(text, a)]
    spans += [
        m.span() for m in _OPTION.finditer(passage.prose) if m[0].startswith("--") or len(m[0]) <= 4
    ]
    return iter(sorted(span for span in spans if start <= span[0] < end))


def _statements(passage: Passage) -> Iterator[tuple[int, int, str]]:
    """The options that a sentence says are in addopts, or are not."""
    text = passage.source.text.replace("\n", " ")
    plain = text.replace("`", " ")
    for first, last in passage.sentences():
        subject = _SUBJECT.search(
            re.sub(r"`(pytest)` ", r"  \1 ", text).replace("`", " "), first, last
        )
        if subject is None or re.search(r"addopts\s*=|PYTEST_ADDOPTS", text[first:last]):
            continue
        # An instruction or a condition states nothing about today's settings.
        if re.search(
            r"^\W*(add|put|set|remove|do not|don't|never|avoid|consider)\b|\b(if|should|could|can|would|must)\b",
            passage.prose[first : subject.start()],
            re.I,
        ):
            continue
        groups = list(_groups(passage, first, last))
        for start, end in groups:
            if start >= subject.end():
                between = passage.prose[subject.end() : start]
                opening = passage.prose[
                    subject.end() : next(a for a, _ in groups if a >= subject.end())
                ]
                verb = re.search(rf"\b({_HOLDS})\b|[:(]", opening, re.I)
                if (
                    verb
                    and not _ADVICE.search(between[: verb.start()] + between[verb.end() :])
                    and not re.search(r"\b(should|could|can|would|must)\b", between)
                ):
                    clause = re.split(r"\bbut\b|\band (?=does|has|is|includes|sets)", between)[-1]
                    yield start, end, "lacks" if _NEGATION.search(clause) else "has"
            elif link := re.fullmatch(
                rf"(?:[\s`\0,]|and|or|flag|option|\([^)]*\))*({_IS_HELD})[\s`\0]*((the|our|default|project's|repo's|repository's)[\s`]+)*",
                passage.prose[end : subject.start()],
                re.I,
            ):
                yield (
                    start,
                    end,
                    "lacks" if _NEGATION.search(link[1] + plain[first:start][-10:]) else "has",
                )


def _is_advice(fence: Fence) -> bool:
    return bool(
        re.search(r"\b(add|your|create|put|example|e\.g\.|change|could|can)\b", fence.lead, re.I)
    )


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    def claim(token: Snippet, text: str, stance: str, around: str, hedged: bool) -> Claim:
        file = re.search(_FILE, around)
        return Claim(
            token, partial(_judge, document, context, file[0] if file else "", text, stance), hedged
        )

    for code in document.codes:
        for token, text in _quoted(code.token.rewritten(code.text)):
            is_advice = (
                code.wording.denies
                or code.wording.creates
                or re.search(r"(-o|--override-ini)\W*$", code.wording.before)
            )
            yield claim(
                token, text, "is" if text else "has", code.wording.sentence, bool(is_advice)
            )
    for fence in (f for f in document.fences if f.language in ("toml", "ini", "cfg", "")):
        for token, text in _quoted(fence.source):
            yield claim(
                token,
                text,
                "is",
                fence.lead,
                _is_advice(fence) or fence.wording(token.line).is_elsewhen,
            )
    for passage in document.passages:
        for start, end, stance in _statements(passage):
            token, wording = passage.source.cut(start, end), passage.wording(start, end)
            # "No longer includes" is a claim about today.
            today = (
                Wording(wording.before.replace("no longer", "not"), "", wording.labels)
                if stance == "lacks"
                else Wording(wording.before, re.split(r"[,;(]", wording.after)[0], wording.labels)
            )
            yield claim(
                token, " ".join(token.text.split()), stance, wording.sentence, today.is_elsewhen
            )


RULE = Rule(
    "pytest-addopts",
    "a statement about pytest's default options is false",
    """Both `addopts = ...` and sentences such as "the pytest config does not include `-x`" are
    compared with the file that pytest would read: pytest.toml, pytest.ini, pyproject.toml, tox.ini
    or setup.cfg. Equal spellings (`-x`, `--maxfail=1`) count as one.""",
    Example(
        bad="The default pytest config includes `-x`.\n",
        good="The default pytest config does not include `-x`.\n",
        files={"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-s -rA"\n'},
    ),
    _claims,
    needs_project=True,
)
