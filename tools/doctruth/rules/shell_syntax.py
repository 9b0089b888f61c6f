"""Shell fences and templates, parsed by bash itself."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache

from doctruth.claims import (
    VERIFIED,
    Claim,
    Context,
    Example,
    Rule,
    refuted,
    settled,
    unverifiable,
    warned,
)
from doctruth.documents.document import Document, Fence
from doctruth.shell.placeholders import fill_placeholders
from doctruth.shell.scripts import Script, scripts

_COMPLAINT = re.compile(r"line (\d+): (.*)")


@cache
def _bash_complaint(text: str) -> tuple[int, str] | None:
    """What `bash -n` says first, with its line. Raises OSError if there is no bash."""
    bash = shutil.which("bash")
    if bash is None:
        raise FileNotFoundError("bash")
    # An empty environment keeps BASH_ENV and exported functions from running.
    done = subprocess.run(
        [bash, "--norc", "--noprofile", "-O", "extglob", "-n"],
        input=text.encode(errors="replace"),
        capture_output=True,
        env={"LC_ALL": "C", "PATH": os.defpath},
        check=False,
    )
    match = _COMPLAINT.search(done.stderr.decode(errors="replace"))
    if match is None:
        return (1, "bash rejects it") if done.returncode else None
    opened = re.search(r"here-document at line (\d+)|on line (\d+)", match[2])
    return int(opened[opened.lastindex or 0] if opened else match[1]), match[2].removeprefix(
        "warning: "
    )


def _syntax(script: Script) -> Claim:
    text = script.source.text
    lines = [line for line in script.source.lines() if line.text.strip()]
    try:
        # A script that parses as it stands is right, whatever in it looks like a placeholder.
        complaint = _bash_complaint(text) and _bash_complaint(fill_placeholders(text))
    except OSError:
        return settled(lines[0], unverifiable("bash is not installed"))
    if complaint and ";;" in text and not re.search(r"\bcase\s", text):
        # Branches for the reader to add to a `case`.
        complaint = _bash_complaint(f"case x in {fill_placeholders(text)}\nesac")
    if complaint is None:
        return settled(lines[0], VERIFIED)
    number = script.source.line + complaint[0] - 1
    line = next((line for line in reversed(lines) if line.line <= number), lines[0]).strip()
    reason = re.sub("_{3,}", "<placeholder>", complaint[1])
    problem = (
        "something here or above is never closed"
        if "end of file" in reason
        else "bash cannot parse this"
    )
    verdict = refuted(problem, f"bash -n: {reason}")
    is_excerpt = bool(re.search(r"(?m)^\s*(\.\.\.|…)\s*$", text)) or bool(
        re.search(r"(^| )(\.\.\.|…)( |$)", line.text)
    )
    return Claim(line, lambda: verdict, is_excerpt or script.wording(line.line).denies)


def _claims(document: Document, _context: Context) -> Iterator[Claim]:
    for script in scripts(document):
        if not (
            script.is_declared and isinstance(script.origin, Fence) and script.source.text.strip()
        ):
            continue
        yield _syntax(script)
        for match in re.finditer(
            r"(?m)^[^#\n'\"]*\s(\\[ \t]+(#.*)?)\n(?=\s*\S)", script.source.text
        ):
            verdict = warned(
                "this `\\` does not continue the line; end the line right after it",
                "it escapes the space that follows, so the next line runs as a command",
            )
            yield settled(script.source.cut(*match.span(1)), verdict)


RULE = Rule(
    "shell-syntax",
    "bash cannot parse a shell fence or a template",
    """Fences tagged as shell, console sessions, and a skill's .sh, .slurm and .sbatch files go to
    `bash -n`, which runs nothing. Placeholders such as `<DIR>` are filled first. Text after a
    continuing backslash is a warning.""",
    Example(
        bad='```bash\nfor f in <DIR>/*.log; do\n  gzip "$f"\n```\n',
        good='```bash\nfor f in <DIR>/*.log; do\n  gzip "$f"\ndone\n```\n',
    ),
    _claims,
)
