"""Imports, dotted names and attributes."""

import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Document
from doctruth.documents.path_mentions import has_extension
from doctruth.documents.python_uses import Use, defined_names, python_uses
from doctruth.documents.wording import is_made_up
from doctruth.facts.python import (
    identifier,
    python_module,
    python_name,
    top_level_modules,
    vanished_name,
)
from doctruth.facts.source import mention
from doctruth.portable import portable_skills
from doctruth.similar import words

_NOT_PYTHON = re.compile(
    r"\.(com|org|io|ai|dev|net|log|pt|so|git|env|out|err|bin|whl|zip|egg|local|example)$"
)


def is_ours(use: Use, document: Document, context: Context) -> bool:
    """Whether a name starts at one of the target's modules, or is telling enough to look for."""
    first = use.name.partition(".")[0]
    if has_extension(use.name) or _NOT_PYTHON.search(use.name):
        return False
    if use.scope == "bare" and document.skill_folder in context.once(portable_skills):
        return first in context.target.ask(top_level_modules).items and use.name.count(".") > 1
    is_telling = len(words(first)) > 1 or (
        first[0].isupper() and not first.isupper() and "." in use.name
    )
    return (use.scope == "bare" and is_telling) or first in context.target.ask(
        top_level_modules
    ).items


def _is_identifier(name: str) -> bool:
    return (
        len(words(name)) >= (4 if name.isupper() else 2)
        and len(name) >= 8
        and name.isascii()
        and not is_made_up(name)
    )


def _unseen_names(context: Context) -> tuple[str, ...]:
    uses = (use for document in context.documents for use in python_uses(document))
    names = filter(
        _is_identifier, {use.name.partition(".")[0] for use in uses if use.scope == "bare"}
    )
    return tuple(
        sorted(
            n for n in names if context.target.ask(identifier, n).state in ("unseen", "misnamed")
        )
    )


def _judge_identifier(context: Context, name: str) -> Verdict | None:
    if not _is_identifier(name):
        return None
    fact = context.target.ask(identifier, name)
    if fact.state in ("unseen", "misnamed") and context.target is context.home:
        past = context.target.ask(vanished_name, name, context.once(_unseen_names))
        fact = past if past.state == "gone" else fact
    if fact.state in ("gone", "misnamed"):
        return refuted(f"the code has no `{name}`", fact.evidence, fact.nearest)
    return VERIFIED if fact.state == "exists" else None


def _judge(document: Document, context: Context, use: Use) -> Verdict | None:
    if not is_ours(use, document, context):
        return None
    first, dot, _ = use.name.partition(".")
    if use.scope == "bare" and not dot:
        return _judge_identifier(context, first)
    target = context.target
    fact = (
        target.ask(python_module, use.name)
        if use.scope == "module"
        else target.ask(python_name, use.scope, use.name)
    )
    if fact.state == "foreign":
        return (
            _judge_identifier(context, first)
            if use.scope == "bare" and first[0].isupper()
            else None
        )
    if fact.state == "exists":
        return VERIFIED
    shown, part = use.name.replace(".()", "()"), "".join(fact.items)
    if part and not re.search(rf"\b{part}\b", use.token.text):
        # The fault is in the import that brought the name in, and is reported there.
        return None
    if fact.state == "unknown":
        return unverifiable(f"`{shown}` could not be followed", fact.evidence)
    near = fact.nearest
    verdict = refuted(f"`{shown}` does not exist", fact.evidence, near)
    if is_made_up(use.name) or part in defined_names(document):
        return verdict.doubted("it reads as an example")
    if not use.in_code and use.name.count(".") == 1 and len(part) <= 3:
        return verdict.doubted("it may be a file's name")
    is_imported = use.in_code and use.scope != "bare"
    if not is_imported and target.ask(mention, use.token.text.strip("\"'")).state == "present":
        return verdict.doubted("the code holds the same text, perhaps as a key or a variable")
    # `model_config.size` may be a variable that shares its name with a module.
    is_loose = use.scope == "bare" and first.islower() and use.name.count(".") == 1
    if (
        is_loose
        and (fact.state == "missing" or use.in_code)
        and target.ask(mention, part).state == "present"
    ):
        return verdict.doubted("it may be an object of that name")
    return verdict


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    for use in python_uses(document):
        yield Claim(
            use.token,
            partial(_judge, document, context, use),
            use.wording.denies or use.wording.creates,
        )


RULE = Rule(
    "python-name",
    "an import, a dotted name or an attribute does not exist",
    """Names in prose, Python fences and YAML values are followed through namespace packages, `src/`
    layouts, re-exports and base classes. A bare name is an error if git history shows that the
    code defined it and no longer holds it, or if it nearly matches a definition.""",
    Example(
        bad="Call `Offloader.mark_not_offloadable()` on the weights.\n",
        good="Call `Offloader.mark_not_offload()` on the weights.\n",
        files={"src/app/offload.py": "class Offloader:\n    def mark_not_offload(self): ...\n"},
    ),
    _claims,
)
