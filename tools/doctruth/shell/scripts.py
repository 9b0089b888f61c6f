"""Where a doc holds shell: tagged fences, console sessions, templates, and commands in prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from doctruth.documents.document import Code, Document, Fence, per_document
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording
from doctruth.shell.commands import UNKNOWN_FOLDER, Command, read_commands
from doctruth.shell.launches import Launch, launches

_SHELL = {"bash", "sh", "shell", "zsh", "slurm", "sbatch", "shellscript"}
_CONSOLE = {"console", "shell-session", "shellsession", "sh-session", "terminal"}
_PLAIN = {"", "text", "txt", "plaintext"}
_PROMPT = re.compile(
    r"\s*(\([\w.-]+\) ?)?((\[[^\]\n]*@[^\]\n]*\]|[\w.-]+@[\w.-]+[^\s$#]*) ?[$#%]|[$%❯]) "
)
_COMMAND = re.compile(
    r"\s*(\w+=\S*\s+)*((uvx?|pip3?|python[\d.]*|pytest|torchrun|bash|sh|source|make|cd|sbatch|srun"
    r"|poetry|node|git|cat|ls)\s+\S|\./[\w./-]+(\.sh$| +[-\w<$\"'])"
    r"|[\w./-]+\.(py|sh)\s+--?\w|[\w-]+( [\w-]+)? --\w)"
)


@dataclass(eq=False)
class Script:
    """`is_declared` says that the doc itself calls the text shell, so it must parse."""

    source: Snippet
    origin: Fence | Code
    is_declared: bool
    start: str = ""

    @cached_property
    def commands(self) -> list[Command]:
        return read_commands(self.source, self.start)

    def wording(self, line: int) -> Wording:
        return self.origin.wording(line) if isinstance(self.origin, Fence) else self.origin.wording


def _continues(command: str) -> bool:
    unquoted = re.sub(
        r"""\\.|'[^']*'|"(\\.|[^"\\])*"|(?<!\S)#[^\n]*""", "", command + " ", flags=re.S
    )
    if heredoc := re.search(r"(?<!<)<<-?\s*['\"]?(\w+)", command):
        return not re.search(rf"\n\s*{heredoc[1]}\s*$", command)
    return command.endswith("\\") or bool(re.search(r"['\"]|(&&|\|)\s*$", unquoted))


def _keep_commands(source: Snippet, start: re.Pattern[str], *, is_prompt: bool) -> Snippet:
    """Blank out prompts and output, leaving the commands where they stand."""
    kept, command = [], ""
    for line in source.text.split("\n"):
        if match := start.match(line) if is_prompt or not _continues(command) else None:
            command = line = " " * match.end() + line[match.end() :] if is_prompt else line
        elif command and (
            _continues(command) or (is_prompt and line.startswith("> ") and _opens_block(command))
        ):
            line = re.sub(r"^> ", "  ", line) if is_prompt else line
            command += "\n" + line
        else:
            command = line = ""
        kept.append(line)
    return source.rewritten("\n".join(kept))


def _opens_block(command: str) -> bool:
    opened = re.findall(r"(?:^|;)\s*(?:for|while|until|if|case)\s", command, re.M)
    return len(opened) > len(re.findall(r"(?:^|;)\s*(?:done|fi|esac)\b", command, re.M))


def _script_in(fence: Fence, start: str) -> Script | None:
    source, language = fence.source, fence.language
    if language not in _SHELL | _CONSOLE | _PLAIN:
        return None
    shebang = re.match(r"\s*#!(.*)", source.text)
    if shebang:
        return Script(source, fence, True, start) if re.search(r"\b(ba)?sh\b", shebang[1]) else None
    if any(map(_PROMPT.match, source.text.split("\n"))) and fence.info.line != source.line:
        return Script(
            _keep_commands(source, _PROMPT, is_prompt=True), fence, language not in _PLAIN
        )
    if language in _SHELL:
        return Script(source, fence, language != "zsh", start)
    if re.search(r"^#SBATCH\s", source.text, re.M):
        return Script(source, fence, False)
    return Script(_keep_commands(source, _COMMAND, is_prompt=False), fence, False)


@per_document
def scripts(document: Document) -> list[Script]:
    """In the order in which they stand."""
    # A skill's own helper runs in whatever repository the agent is in; a job template runs here.
    is_helper = document.kind == "script" and "/scripts/" in f"/{document.path}"
    found = [
        s
        for fence in document.fences
        if (s := _script_in(fence, UNKNOWN_FOLDER if is_helper else ""))
    ]
    for code in document.codes:
        token = code.token.cut(2) if code.text.startswith("$ ") else code.token
        if _COMMAND.match(token.text):
            found.append(Script(token.rewritten(token.text.replace("\n", " \\\n")), code, False))
    return sorted(found, key=lambda script: script.source.line)


@per_document
def _all_launches(document: Document) -> list[tuple[Script, Launch]]:
    return [
        (s, launch)
        for s in scripts(document)
        for command in s.commands
        for launch in launches(command)
    ]


def launches_in(document: Document, *programs: str) -> Iterator[tuple[Script, Launch]]:
    """Everything that the doc's commands start, or only the named programs."""
    for script, launch in _all_launches(document):
        if not programs or (launch.kind == "program" and launch.name in programs):
            yield script, launch
