"""Claims, verdicts, and the rules that lead from a document to both."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from doctruth.documents.document import Document
from doctruth.documents.snippet import Snippet
from doctruth.report import Severity
from doctruth.settings import Settings
from doctruth.targets.target import Target

T = TypeVar("T")
Status = Literal["verified", "refuted", "unverifiable"]


@dataclass(frozen=True)
class Verdict:
    """A `suggestion` may be a guess. A `fix` is text that is certain to be right for the token."""

    status: Status
    message: str = ""
    evidence: str = ""
    suggestion: str | None = None
    severity: Severity = "error"
    fix: str | None = None

    def doubted(self, reason: str) -> "Verdict":
        """What a refutation becomes where the doc may not mean what was refuted."""
        return replace(self, status="unverifiable", message=f"{self.message}, but {reason}")


VERIFIED = Verdict("verified")


def refuted(message: str, evidence: str, suggestion: str | None = None) -> Verdict:
    return Verdict("refuted", message, evidence, suggestion)


def warned(message: str, evidence: str, suggestion: str | None = None) -> Verdict:
    return Verdict("refuted", message, evidence, suggestion, "warning")


def unverifiable(message: str, evidence: str = "") -> Verdict:
    return Verdict("unverifiable", message, evidence)


@dataclass(frozen=True)
class Claim:
    """Something that a doc says, where it says it, and how to judge it.

    `judge` returns None when the target shows that the token was no claim about it after all.
    A `hedged` claim is one whose wording allows it to be false; it is never refuted.
    """

    token: Snippet
    judge: Callable[[], Verdict | None]
    hedged: bool = False


def settled(token: Snippet, verdict: Verdict, *, hedged: bool = False) -> Claim:
    """A claim that the document alone decides."""
    return Claim(token, lambda: verdict, hedged)


@dataclass(frozen=True)
class Context:
    """`home` is the repository that holds the doc, and `target` the one that the doc describes.

    `documents` are all those being checked that share the target. `releases` answers questions
    about published releases of any distribution.
    """

    home: Target
    target: Target
    settings: Settings
    documents: Sequence[Document]
    releases: Target
    _memo: dict[object, Any] = field(default_factory=dict)

    def once(self, function: Callable[["Context"], T]) -> T:
        """Something about all of the documents, computed when it is first wanted."""
        if function not in self._memo:
            self._memo[function] = function(self)
        result: T = self._memo[function]
        return result


@dataclass(frozen=True)
class Example:
    """Two versions of the file at `path`, among `files`. The tests run every example."""

    bad: str
    good: str
    files: Mapping[str, str] = field(default_factory=dict)
    path: str = "AGENTS.md"


@dataclass(frozen=True)
class Rule:
    """A rule with no `claims` is applied by the checker itself.

    One that `needs_project` refutes nothing in a skill that is meant for other projects.
    `read_ahead` sets another program to work on what the rule will ask; the rule then runs last.
    """

    name: str
    summary: str
    explanation: str
    example: Example
    claims: Callable[[Document, Context], Iterable[Claim]] | None = None
    needs_project: bool = False
    read_ahead: Callable[[Context], None] | None = None
