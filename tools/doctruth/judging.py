"""From a document to the verdicts on its claims."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from doctruth.claims import VERIFIED, Claim, Context, Rule, Verdict, refuted
from doctruth.documents.document import Document
from doctruth.documents.snippet import Snippet
from doctruth.portable import portable_skills
from doctruth.rules.stated_evidence import quoted_spans
from doctruth.targets.lock import LOCK_FILE
from doctruth.targets.target import NotLockedError


@dataclass(frozen=True)
class Judged:
    rule: str
    path: str
    token: Snippet
    verdict: Verdict

    @property
    def place(self) -> tuple[int, int]:
        return self.token.line, self.token.column


def _verdict(rule: Rule, claim: Claim, document: Document, context: Context) -> Verdict | None:
    verdict = claim.judge()
    if verdict is None or verdict.status != "refuted":
        return verdict
    if claim.hedged or (document.is_changelog and rule.name != "forbidden-string"):
        return verdict.doubted("the wording allows for that")
    if rule.needs_project and document.skill_folder in context.once(portable_skills):
        return verdict.doubted("the skill is meant for other projects")
    return verdict


def _by_rule(
    rule: Rule, document: Document, context: Context, lock_command: str
) -> Iterator[Judged]:
    for claim in rule.claims(document, context) if rule.claims else ():
        try:
            if verdict := _verdict(rule, claim, document, context):
                yield Judged(rule.name, document.path, claim.token, verdict)
        except NotLockedError:
            message = f"{LOCK_FILE} has no answer for this claim; refresh it with `{lock_command}`"
            verdict = refuted(message, "the claim is new or changed")
            yield Judged("lock", document.path, claim.token, verdict)


def _settled(found: Iterable[Judged], document: Document, context: Context) -> Iterator[Judged]:
    """A token is unverifiable only if no rule decides it and no entry of claims.yaml quotes it."""
    results = {(j.rule, j.place, j.verdict.message): j for j in found}.values()
    decided = {judged.place for judged in results if judged.verdict.status != "unverifiable"}
    is_open = any(judged.place not in decided for judged in results)
    quoted = quoted_spans(document, context) if is_open else []
    for judged in results:
        if judged.verdict.status != "unverifiable":
            yield judged
        elif judged.place not in decided:
            decided.add(judged.place)
            is_proved = any(start <= judged.place < end for start, end in quoted)
            yield replace(judged, verdict=VERIFIED) if is_proved else judged


def judge(context: Context, rules: Collection[Rule], lock_command: str) -> Iterator[Judged]:
    """The verdicts on the context's documents, in their order."""
    for rule in rules:
        if rule.read_ahead:
            rule.read_ahead(context)
    found = {
        (rule.name, document): list(_by_rule(rule, document, context, lock_command))
        for rule in sorted(rules, key=lambda rule: rule.read_ahead is not None)
        for document in context.documents
    }
    for document in context.documents:
        verdicts = (judged for rule in rules for judged in found[rule.name, document])
        yield from _settled(verdicts, document, context)
