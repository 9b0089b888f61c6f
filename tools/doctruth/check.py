"""Judging every claim of a workspace's docs, and turning the verdicts into a report."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from doctruth.claims import VERIFIED, Claim, Context, Rule, Verdict, refuted, warned
from doctruth.documents.document import Document
from doctruth.documents.reading import read_document
from doctruth.documents.snippet import Snippet
from doctruth.errors import BrokenFileError
from doctruth.globs import covers
from doctruth.portable import portable_skills
from doctruth.report import Finding, Report
from doctruth.rules import RULES
from doctruth.rules.stated_evidence import proved_spans
from doctruth.settings import TargetSettings
from doctruth.silencers import Silencer, find_silencers
from doctruth.similar import closest
from doctruth.targets.lock import LOCK_FILE
from doctruth.targets.target import LiveTarget, NotLockedError, Target
from doctruth.workspace import Workspace


@dataclass(frozen=True)
class _Judged:
    rule: str
    path: str
    token: Snippet
    verdict: Verdict


def _describe(target: Target) -> str:
    commit = f" at {str(target.commit)[:10]}" if target.commit else ""
    source = "a checkout" if isinstance(target, LiveTarget) else LOCK_FILE
    return f"Target {target.name}{commit}, read from {source}."


class _Checker:
    def __init__(self, workspace: Workspace, report: Report) -> None:
        self.workspace = workspace
        self.report = report
        self.silencers: dict[str, list[Silencer]] = {}
        self.used_ignores: set[tuple[str, str]] = set()
        self.lines: dict[str, list[str]] = {}

    def run(self) -> None:
        workspace = self.workspace
        groups: dict[TargetSettings | None, list[Document]] = {}
        for document in self._read_documents():
            self.silencers[document.path] = find_silencers(document)
            groups.setdefault(workspace.scope_of(document.path), []).append(document)
        for scope, documents in groups.items():
            target = workspace.targets[scope.name] if scope else workspace.home
            context = Context(workspace.home, target, workspace.settings, documents)
            if target is not workspace.home:
                self.report.targets.append(_describe(target))
            for document in documents:
                for judged in self._judge_document(document, context):
                    self._record(judged, strict=bool(scope and scope.strict))
        self._report_broken_files()
        self._report_unused_silencers()

    def _read_documents(self) -> Iterator[Document]:
        tree = self.workspace.tree
        for path, skill_folder in self.workspace.paths.items():
            self.report.documents += 1
            try:
                yield read_document(path, tree.read(path), skill_folder)
            except BrokenFileError as error:
                tree.broken[path] = error

    def _judge(
        self, rule: Rule, claim: Claim, document: Document, context: Context
    ) -> tuple[str, Verdict | None]:
        try:
            verdict = claim.judge()
        except NotLockedError:
            name = context.target.name
            message = (
                f"{LOCK_FILE} has no answer for this claim; refresh it with "
                f"`{self.workspace.lock_command(name)}`, where DIR is a checkout of {name}"
            )
            return "lock", refuted(
                message, f"the {rule.name} rule asked about text that is new or changed"
            )
        if verdict is None or verdict.status != "refuted":
            return rule.name, verdict
        if claim.hedged or (document.is_changelog and rule.name != "forbidden-string"):
            verdict = verdict.doubted("the wording allows for that")
        elif rule.needs_project and document.skill_folder in context.once(portable_skills):
            verdict = verdict.doubted("the skill is meant for other projects")
        return rule.name, verdict

    def _judge_document(self, document: Document, context: Context) -> list[_Judged]:
        results: dict[tuple[str, str, int, int, str], _Judged] = {}
        for rule in RULES.values():
            for claim in rule.claims(document, context) if rule.claims else ():
                name, verdict = self._judge(rule, claim, document, context)
                path, token = document.path, claim.token
                if verdict is not None:
                    key = (
                        name,
                        path,
                        token.line,
                        token.column,
                        "" if name == "lock" else verdict.message,
                    )
                    results[key] = _Judged(name, path, token, verdict)
        return self._settle_unknowns(list(results.values()), document, context)

    def _settle_unknowns(
        self, results: list[_Judged], document: Document, context: Context
    ) -> list[_Judged]:
        """Drop what another rule decided, and verify what claims.yaml quotes with evidence."""
        decided = {
            (r.token.line, r.token.column) for r in results if r.verdict.status != "unverifiable"
        }
        spans = proved_spans(document, context)
        settled = []
        for result in results:
            place = (result.token.line, result.token.column)
            if result.verdict.status != "unverifiable":
                settled.append(result)
            elif place not in decided:
                decided.add(place)
                is_proved = any(start <= place < end for start, end in spans)
                settled.append(
                    _Judged(result.rule, result.path, result.token, VERIFIED)
                    if is_proved
                    else result
                )
        return settled

    def _is_silenced(self, judged: _Judged) -> bool:
        comments = [
            s
            for s in self.silencers.get(judged.path, ())
            if s.covers(judged.rule, judged.token.line)
        ]
        for silencer in comments:
            silencer.used = True
        ignores = {
            (pattern, name)
            for pattern, names in self.workspace.settings.ignore.items()
            for name in names
            if name in ("*", judged.rule) and covers([pattern], judged.path)
        }
        self.used_ignores |= ignores
        return bool(comments or ignores)

    def _record(self, judged: _Judged, *, strict: bool = False) -> None:
        verdict, report = judged.verdict, self.report
        if verdict.status == "verified":
            report.verified += 1
        elif verdict.status == "unverifiable" and not strict:
            report.unverifiable.append(self._finding(judged))
        elif self._is_silenced(judged):
            report.silenced += 1
        elif verdict.status == "unverifiable":
            report.unverifiable.append(self._finding(judged))
            message = f"{verdict.message}; reword it, or quote it in claims.yaml with evidence"
            evidence = verdict.evidence or "the target is strict, so every claim needs proof"
            self._record(_Judged("unproved", judged.path, judged.token, refuted(message, evidence)))
        else:
            report.findings.append(self._finding(judged))
            if judged.rule == "lock":
                report.unverifiable.append(self._finding(judged))
            elif judged.rule not in ("unproved", "unreadable", "unused-silencer"):
                report.refuted += 1

    def _finding(self, judged: _Judged) -> Finding:
        path, token, verdict = judged.path, judged.token, judged.verdict
        if path not in self.lines:
            self.lines[path] = self.workspace.tree.text(path).split("\n")
        line = "".join(self.lines[path][token.line - 1 : token.line])
        return Finding(
            path, token.line, max(token.column, 1), judged.rule, verdict.severity, token.text,
            verdict.message, verdict.evidence, verdict.suggestion, line,
        )  # fmt: skip

    def _report_broken_files(self) -> None:
        workspace = self.workspace
        errors = dict(workspace.tree.broken)
        if workspace.settings.broken:
            errors[workspace.settings.broken.path] = workspace.settings.broken
        for target in workspace.targets.values():
            if isinstance(target, LiveTarget) and isinstance(target.tree, type(workspace.tree)):
                folder = posixpath.relpath(target.tree.root, workspace.root)
                errors |= {
                    posixpath.normpath(f"{folder}/{p}"): e for p, e in target.tree.broken.items()
                }
        for path, error in errors.items():
            token = Snippet(posixpath.basename(path), error.line, (error.column - 1,))
            message = f"{path} cannot be read, so what depends on it was not checked; mend it"
            self._record(_Judged("unreadable", path, token, refuted(message, error.reason)))

    def _report_unused_silencers(self) -> None:
        unused = [(path, s) for path, found in self.silencers.items() for s in found if not s.used]
        for path, silencer in unused:
            wrong = next((name for name in silencer.rules if name not in RULES), None)
            evidence = (
                f"there is no rule `{wrong}`" if wrong else "nothing that it covers has a finding"
            )
            verdict = warned(
                "this comment silences nothing; remove it",
                evidence,
                wrong and closest(wrong, RULES),
            )
            self.silencers[path] = []
            self._record(_Judged("unused-silencer", path, silencer.token, verdict))
        settings = self.workspace.settings
        for pattern, names in settings.ignore.items() if self.workspace.is_whole else ():
            for name in names:
                if (pattern, name) not in self.used_ignores and name != "unused-silencer":
                    text = self.workspace.tree.text(settings.file)
                    token = Snippet(text).find(
                        pattern, max(text.find("ignore", text.find("doctruth") + 1), 0)
                    )
                    message = f"ignoring `{name}` in `{pattern}` silences nothing; remove it"
                    verdict = warned(message, "no such finding in those files")
                    self._record(_Judged("unused-silencer", settings.file, token, verdict))


def check(workspace: Workspace, report: Report) -> None:
    """Add the verdicts on a workspace's docs to a report."""
    _Checker(workspace, report).run()
    report.findings.sort()
    report.unverifiable.sort()
