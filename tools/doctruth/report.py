"""The outcome of a check."""

from dataclasses import dataclass, field

from doctruth.claims import Severity


@dataclass(frozen=True, order=True)
class Finding:
    path: str
    line: int
    column: int
    rule: str
    severity: Severity
    token: str
    message: str
    evidence: str
    suggestion: str | None = field(compare=False)
    source_line: str = field(default="", compare=False)


@dataclass
class Report:
    """`targets` says in words what each set of docs was checked against."""

    findings: list[Finding] = field(default_factory=list)
    unverifiable: list[Finding] = field(default_factory=list)
    verified: int = 0
    refuted: int = 0
    silenced: int = 0
    documents: int = 0
    targets: list[str] = field(default_factory=list)

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)
