"""Skills that are named in prose, in trigger clauses or as `/name`."""

import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Document, Passage
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording, is_made_up
from doctruth.facts.paths import only_file_named
from doctruth.facts.skills import (
    declared_skill_names,
    former_skill,
    former_skill_names,
    skill_names,
)
from doctruth.facts.source import mention
from doctruth.similar import closest, misspelling_of, squash, variant_of

_WORD = re.compile(
    r"(?<![\w./:@$<{#-])([/$]?)([a-z][a-z\d]*(?:[-_][a-z\d]+)*)(?![\w/>}*-]|[.:]\w|\*[^*])|(?<=\*\*)()([a-z][a-z\d-]*)(?=\*\*)"
)
_SKILL_AFTER = re.compile(
    r"[`*\"']*(?:\]\([^)]*\))?((,| and| or|, and|, or) (the )?[`*]+[\w-]+[`*]+)* (sub-?)?skills?\b(?![-/.]\w| (file|folder|director|name|author|set)\w*)"
)
_SKILL_BEFORE = re.compile(
    r"(\b[Ss]kills?:? \(?(named |called )?([`*]+[\w-]+[`*]+(,| and| or|, and) )*[`*\"']+|Skill\((skill[=:] ?)?[\"']?|SKILL:\*\* Use )$"
)
_POINTER = re.compile(
    r"\b(use|see|load|invoke|read|consult|follow|run|prefer|try|covered by|defer to|hand off to)( the)?:? [`*]*$|(→|->) ?[`*]*$",
    re.I,
)
_ELSEWHERE = re.compile(
    r"\b(plugins?|marketplace|install(ed)?|built-?in|bundled|external|upstream|global|personal|available)\b|https?://|~/",
    re.I,
)
_BUILT_IN = re.compile(
    r"(add-dir|code-review|security-review|release-notes|pr[-_]comments|output-style|terminal-setup|skill-(creator|installer)"
    r"|install-\w+-app|privacy-settings|reload-plugins|claude-api|remote-\w+|ok-to-test|extra-usage)"
)


def _known(context: Context) -> set[str]:
    skills = (d.skill_folder.rpartition("/")[2] for d in context.documents if d.skill_folder)
    names = {*context.home.ask(skill_names).items, *context.home.ask(declared_skill_names).items}
    return names | set(skills) | set(context.settings.external_skills)


def _run_together(name: str, known: set[str]) -> str | None:
    """The skill in whose name this word's letters span a hyphen: `testsystem` in `ci-test-system`."""
    for skill in sorted(known):
        parts = skill.split("-")
        runs = (
            "".join(parts[a:b]) for a in range(len(parts)) for b in range(a + 2, len(parts) + 1)
        )
        if "-" not in name and squash(name) in runs:
            return skill
    return None


def _is_ordinary(name: str, strength: int, wording: Wording, context: Context) -> bool:
    """Whether a former skill's name is here just a word: "testing", "distributed-training jobs"."""
    is_adjective = re.match(
        r" (?!(and|or|for|to|is|has|in|if|when|which|instead|first|skill)\b)(?!(covers|explains|handles|describes|owns|does|shows)\b)[a-z]",
        wording.after,
    )
    if not strength and ("-" not in name or is_adjective or wording.before.endswith("/")):
        return True
    return (
        context.home.ask(mention, name).state == "present"
        or context.home.ask(only_file_named, f"{name}.md").state == "one"
    )


def _judge(
    name: str, strength: int, wording: Wording, known: set[str], context: Context
) -> Verdict | None:
    """`strength` is 2 where the doc calls the word a skill, 1 where it points to it, else 0."""
    message = f"there is no skill `{name}`"
    former = context.home.ask(former_skill, name)
    joined = _run_together(name, known)
    if former.state == "gone":
        if strength < 2 and not joined and _is_ordinary(name, strength, wording, context):
            return None
        return refuted(message, former.evidence, former.nearest or joined or closest(name, known))
    is_called_skill = strength == 2 or (name.count("-") > 1 and _SKILL_AFTER.match(wording.after))
    near = joined or (variant_of if is_called_skill else misspelling_of)(name, known)
    near = near or next(
        (k for k in sorted(known) if strength == 2 and k.endswith(f"-{name}")), None
    )
    if not strength or (strength == 1 and not near):
        return None
    if context.target is not context.home and name in context.target.ask(skill_names).items:
        return VERIFIED
    is_code_word = context.home.ask(mention, name).state == "present"
    if strength == 1 and is_code_word and not joined:
        return None
    evidence = f"none of the {len(known)} skills and commands in this repository has that name"
    if near and not _ELSEWHERE.search(wording.sentence):
        return refuted(message, evidence, near)
    if (
        "-" not in name
        or is_code_word
        or not known
        or _ELSEWHERE.search(wording.sentence)
        or wording.illustrates
    ):
        return unverifiable(message, "it may be installed from elsewhere")
    return refuted(message, evidence, closest(name, known))


def _strength(match: re.Match[str], wording: Wording, passage: Passage | None) -> int:
    sigil, name = match[1] or "", match[2] or match[4]
    is_marked = wording.before.endswith(("`", "*", '"', "'")) and wording.after.startswith(
        ("`", "*", '"', "'")
    )
    has_hyphen = "-" in name
    if sigil:
        is_route = re.search(
            r"\b(GET|POST|PUT|DELETE|curl|endpoints?|routes?|URL|API|comment|mount\w*|director\w+|folder|path)\b",
            wording.sentence,
        )
        is_opening = not wording.before or wording.before[-1] in " `(*\"'"
        return (
            0
            if is_route or not is_opening
            else 2
            if has_hyphen and (is_marked or _POINTER.search(wording.before)) and passage
            else 1
        )
    if is_marked and (_SKILL_AFTER.match(wording.after) or _SKILL_BEFORE.search(wording.before)):
        return 2
    if (
        passage
        and is_marked
        and re.fullmatch(r"\W*(related |sibling )?skills?\W*", passage.column_title, re.I)
        and wording.sentence.strip("`* ") == ""
    ):
        return 2
    in_trigger = passage and (
        re.search(r"NOT TRIGGER", passage.source.text[: match.start()])
        or "not" in passage.field_name.lower()
    )
    if (
        _POINTER.search(wording.before)
        and re.match(r"[`*]*( instead|\))", wording.after)
        and in_trigger
        and has_hyphen
    ):
        return 2
    if (
        has_hyphen
        and re.search(r"\b(use|see|load|invoke|read|follow) the $", wording.before, re.I)
        and re.match(r" skill\b", wording.after)
    ):
        return 2
    return int(
        bool(
            _SKILL_AFTER.match(wording.after)
            or (_POINTER.search(wording.before) and (is_marked or in_trigger or has_hyphen))
            or (is_marked and has_hyphen)
        )
    )


def _words(document: Document) -> Iterator[tuple[Snippet, re.Match[str], Passage | None]]:
    for passage in document.passages:
        for match in _WORD.finditer(passage.source.text):
            if not any(start <= match.start() < end for start, end in passage.hidden_spans):
                yield passage.source, match, passage
    for fence in document.fences:
        for line in fence.source.lines():
            for match in _WORD.finditer(line.text):
                yield line, match, None


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    known = _known(context)
    former = set(context.home.ask(former_skill_names).items)
    joined = {
        squash(a + b)
        for name in known
        for a, b in zip(name.split("-"), name.split("-")[1:], strict=False)
    }
    for source, match, passage in _words(document):
        name = match[2] or match[4]
        edge = source.text[max(match.start() - 1, 0) : match.start()]
        if not (
            "-" in name
            or match[1]
            or edge in ("`", "*", '"', "'")
            or name in former
            or name in joined
        ):
            continue
        wording = (
            passage.wording(*match.span())
            if passage
            else Wording(source.text[: match.start()], source.text[match.end() :])
        )
        strength = _strength(match, wording, passage)
        if passage is None and match[1] == "/" and wording.before.endswith("`") and "-" in name:
            strength = 2
        if match[1] == "$" and "-" not in name:
            continue
        token = source.cut(*match.span())
        if name in known:
            if strength:
                yield Claim(token, lambda: VERIFIED)
        elif (
            (strength or name in former) and not is_made_up(name) and not _BUILT_IN.fullmatch(name)
        ):
            yield Claim(
                token, partial(_judge, name, strength, wording, known, context), wording.denies
            )


RULE = Rule(
    "skill-name",
    "a doc names a skill that does not exist",
    """A word counts when the doc calls it a skill, gives it in a trigger clause, or writes it as
    `/name`. A name that git history shows renamed is found wherever it stands. List skills that
    come from elsewhere under `external-skills` in the settings.""",
    Example(
        bad="For CI failures, use the `testsystem` skill.\n",
        good="For CI failures, use the `ci-test-system` skill.\n",
        files={
            "skills/ci-test-system/SKILL.md": "---\nname: ci-test-system\ndescription: CI.\n---\n"
        },
    ),
    _claims,
)
