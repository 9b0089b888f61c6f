"""Names of CI jobs."""

import re
from collections.abc import Iterator
from functools import partial

from doctruth.claims import VERIFIED, Claim, Context, Example, Rule, Verdict, refuted, unverifiable
from doctruth.documents.document import Code, Document
from doctruth.documents.wording import is_made_up
from doctruth.facts.workflows import job_prefixes, workflow_job
from doctruth.similar import words

_CI = re.compile(r"\b(CI|workflows?|pipelines?|GitHub|GitLab|Actions)\b|\.ya?ml")


def _judge(context: Context, code: Code) -> Verdict | None:
    wording, parts = code.wording, words(code.text)
    is_called_job = bool(
        re.match(r"` (CI |workflow )?job\b", wording.after)
        or re.search(r"\b[Jj]ob `$", wording.before)
    )
    is_called_job = is_called_job or (
        re.fullmatch(r"\W*(CI )?jobs?( id| name)?\W*", code.passage.column_title, re.I) is not None
        and not wording.sentence.strip("` ")
    )
    if not is_called_job and (
        len(parts) < 3
        or "-" not in code.text
        or parts[0] not in context.target.ask(job_prefixes).items
    ):
        return None
    fact = context.target.ask(workflow_job, code.text)
    message = f"there is no CI job `{code.text}`"
    if fact.state == "exists":
        return VERIFIED
    if fact.state == "misnamed" or (
        fact.state == "missing"
        and is_called_job
        and _CI.search(f"{wording.sentence} {code.passage.heading}")
    ):
        return refuted(message, fact.evidence, fact.nearest)
    return (
        unverifiable(message, fact.evidence) if is_called_job and fact.state != "foreign" else None
    )


def _claims(document: Document, context: Context) -> Iterator[Claim]:
    for code in document.codes:
        if re.fullmatch(r"[A-Za-z][\w-]*\w", code.text) and not is_made_up(code.text):
            if "-" in code.text or re.search(
                r"job", code.passage.source.text + code.passage.column_title, re.I
            ):
                yield Claim(code.token, partial(_judge, context, code), code.wording.denies)


RULE = Rule(
    "workflow-job",
    "a doc names a CI job that no workflow has",
    """A word counts when the doc calls it a CI job, or when it nearly matches a job's id. GitHub and
    GitLab pipelines are read. A word that stands anywhere in the code is left alone.""",
    Example(
        bad="Wait for the `unit-test` job.\n",
        good="Wait for the `unit-tests` job.\n",
        files={".github/workflows/ci.yml": "jobs:\n  unit-tests:\n    runs-on: ubuntu-latest\n"},
    ),
    _claims,
    needs_project=True,
)
