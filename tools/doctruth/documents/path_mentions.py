"""Every place where a doc names a path, other than in a link."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from doctruth.documents.document import Document, Fence, per_document
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording
from doctruth.shell.commands import Word
from doctruth.shell.launches import Launch, split_options
from doctruth.shell.options import PYTEST
from doctruth.shell.scripts import Script, launches_in, scripts

_EXTENSION = re.compile(
    r"[\w*}>]\.(py[ix]?|ipynb|sh|bash|slurm|sbatch|sub|mdx?|rst|txt|toml|ya?ml|jsonl?|cfg|ini|lock|[cm]?jsx?|tsx?"
    r"|rs|go|c|cc|cpp|h|hpp|cuh?|java|kt|rb|swift|html|s?css|xml|csv|sql|proto|mk|cmake|jinja|j2|png|svg|pdf)$"
)
_CITATION = re.compile(r"(?:(?::|#)L?(\d+)(?:[-–:,] ?L?(\d+))*)$")
_PATH = re.compile(r"(?:[\w@.*?+~/-]|\{[\w,.* -]*\}|<[\w -]+>|\$\{?\w+\}?)+")
_BRANCH = re.compile(r"[├└][─-]+ ?|[|`+\\]-{2,} ")
_READERS = {"cat", "less", "head", "tail", "source", "diff", "wc"}
_WRITERS = {
    "mkdir",
    "touch",
    "tee",
    "rm",
    "wget",
    "curl",
    "test",
    "[",
    "echo",
    "printf",
    "unzip",
    "tar",
    "ln",
}
_OUTPUT_FLAG = re.compile(
    r"-o$|--?(\w+[-_])*(out|output|save|log|logs|dest|report|junitxml|cache)([-_]\w+)*$"
)


@dataclass(frozen=True)
class PathMention:
    """A `run` path is one that a command cannot do without. `lines` are the cited line numbers."""

    token: Snippet
    path: str
    role: Literal["run", "named", "drawn"]
    wording: Wording
    folder: str = ""
    lines: tuple[int, ...] = ()


def has_extension(path: str) -> bool:
    return bool(_EXTENSION.search(path))


def _mention(
    token: Snippet, value: str, role: Literal["run", "named"], wording: Wording, folder: str = ""
) -> Iterator[PathMention]:
    path = re.sub(r"(?<=\.py)(::.*|:[A-Za-z_][\w.()]*)$", "", value)
    lines: tuple[int, ...] = ()
    if (cited := _CITATION.search(path)) and has_extension(path[: cited.start()]):
        path, lines = path[: cited.start()], tuple(int(n[:9]) for n in re.findall(r"\d+", cited[0]))
    path = re.sub(r"(?<=\.md)#[\w-]+$", "", path)
    is_dotfile = re.fullmatch(r"\.[\w-]{3,}(\.\w+)*", path)
    is_shaped = _PATH.fullmatch(path) or (role == "run" and re.fullmatch(r"[\w ./$()-]+", path))
    if is_shaped and path[0] not in "-@" and "//" not in path and re.search(r"[^\W\d]", path):
        if role == "run" or "/" in path or has_extension(path) or is_dotfile:
            yield PathMention(token, path, role, wording, folder, lines)


def _in_prose(document: Document) -> Iterator[PathMention]:
    commands = {script.origin for script in scripts(document)}
    for code in document.codes:
        is_link_text = code.passage.source.text[code.end :].startswith("`](")
        if code not in commands and not is_link_text:
            if " " not in code.text:
                yield from _mention(
                    code.token, code.text.replace("\\.", "."), "named", code.wording
                )
            elif (first := code.text.split()[0]) and "/" in first and has_extension(first):
                yield from _mention(code.token.find(first), first, "named", code.wording)
    for passage in document.passages:
        for match in re.finditer(
            r"(?<![^\s(*\"])[\w.-]+(/[\w.-]+)+\.\w+(:\d+(-\d+)?)?(?![\w/]|\]\()", passage.prose
        ):
            if has_extension(match[0].partition(":")[0]):
                yield from _mention(
                    passage.source.cut(*match.span()),
                    match[0],
                    "named",
                    passage.wording(*match.span()),
                )


def _needed_by(launch: Launch) -> list[Word]:
    """The operands that must exist for a well-known program to work."""
    if launch.kind != "program":
        return []
    if launch.name == "pytest":
        options, operands = split_options(launch.args, PYTEST)
        is_module = any(flag.value == "--pyargs" for flag, _ in options)
        after_unknown = {
            b.token
            for a, b in pairwise(launch.args)
            if a.value.startswith("--") and a.value not in PYTEST
        }
        return [
            w
            for w in operands
            if not is_module
            and (".py" in w.value or ("/" in w.value and w.token not in after_unknown))
        ]
    flags = {
        "pip": ("-r", "--requirement"),
        "uv": ("-r", "--requirements"),
        "docker": ("-f", "--file"),
    }
    if launch.name in flags and {"install", "build", "compose"} & {
        w.value for w in launch.args[:2]
    }:
        return [
            b
            for a, b in pairwise(launch.args)
            if a.value in flags[launch.name]
        ]
    return (
        [w for w in launch.args if has_extension(w.value) and "/" in w.value]
        if launch.name in _READERS
        else []
    )


def _in_launch(script: Script, launch: Launch) -> Iterator[PathMention]:
    if launch.kind == "script":
        yield from _mention(
            launch.token, launch.name, "run", script.wording(launch.token.line), launch.folder
        )
    if launch.name in _WRITERS:
        return
    needed = _needed_by(launch)
    copies = launch.name in ("cp", "mv", "rsync", "scp") or (
        launch.name == "git"
        and any(w.value in ("mv", "clone", "show", "log", "worktree") for w in launch.args)
    )
    args = launch.args[:-1] if copies else launch.args
    for index, word in enumerate(args):
        key, equals, value = word.value.partition("=")
        flag, word = (
            (key, word.part(value)) if equals else (args[index - 1].value if index else "", word)
        )
        if word in needed or launch.name in ("cd", "pushd"):
            role: Literal["run", "named"] = "run" if word in needed else "named"
            yield from _mention(
                word.token, word.value, role, script.wording(word.token.line), launch.folder
            )
        elif "/" in word.value and not _OUTPUT_FLAG.match(flag):
            yield from _mention(
                word.token, word.value, "named", script.wording(word.token.line), launch.folder
            )


def _in_tree(fence: Fence) -> Iterator[PathMention]:
    """A drawn tree, with branches or by indentation alone."""
    has_branches = _BRANCH.search(fence.source.text)
    if not has_branches and not re.search(r"(?m)^ *[\w./-]+/ *(#.*)?\n +\S", fence.source.text):
        return
    above: list[tuple[int, str | None]] = []
    for line in fence.source.lines():
        match = re.match(r"([\s│|]*(?:[├└][─-]+ ?|[|`+\\]-{2,} )?)([^\s│]+)(.*)", line.text)
        if match is None:
            continue
        depth, name, rest = match.end(1), match[2], match[3]
        while above and above[-1][0] >= depth:
            above.pop()
        parent = above[-1][1] if above else ""
        is_entry = _PATH.fullmatch(name) and re.match(r"$|\s+(#|//|←|<-|→|->|[-–—(]| )", rest)
        path = posixpath.join(parent, name) if is_entry and parent is not None else None
        above.append((depth, path))
        if path and (name.endswith("/") or has_extension(name)) and (parent or has_branches):
            wording = Wording("", rest.strip(" #"), (fence.heading, fence.lead))
            yield PathMention(line.cut(*match.span(2)), path, "drawn", wording)


def _in_fence(fence: Fence) -> Iterator[PathMention]:
    if cited := re.fullmatch(r"(\d+):(\d+):(\S+)", fence.info.text):
        lines = (int(cited[1][:9]), int(cited[2][:9]))
        yield PathMention(fence.info, cited[3], "named", fence.wording(0), lines=lines)
    if fence.language in ("", "text", "txt", "plaintext", "tree", "bash", "console"):
        yield from _in_tree(fence)
    for line in fence.source.lines():
        # A comment that opens with a path says where the code under it lives.
        if header := re.match(
            r"\s*(?:#|//)\s*(?:(?:File|In|From|See):? )?([\w./-]+/[\w.-]+(?::[\d-]+)?)(\s.*|:)?$",
            line.text,
            re.I,
        ):
            wording = Wording(fence.lead + " ", header[2] or "", (fence.heading, fence.lead))
            if has_extension(header[1].partition(":")[0]):
                yield from _mention(line.cut(*header.span(1)), header[1], "named", wording)
        for match in re.finditer(
            r"(?<![\w./\\-])[\w.-]+(/[\w-]+)+(\\\.\w+)+(?![\w/*+?\\])", line.text
        ):
            yield from _mention(
                line.cut(*match.span()),
                match[0].replace("\\", ""),
                "named",
                fence.wording(line.line),
            )


@per_document
def path_mentions(document: Document) -> list[PathMention]:
    found = list(_in_prose(document))
    found += [m for script, launch in launches_in(document) for m in _in_launch(script, launch)]
    return found + [mention for fence in document.fences for mention in _in_fence(fence)]


@per_document
def made_paths(document: Document) -> set[str]:
    """The names of the files and folders that the doc has its reader create."""
    made = [m.path for m in path_mentions(document) if m.role == "named" and m.wording.creates]
    for script in scripts(document):
        made += [word.value for command in script.commands for word in command.outputs]
    for _, launch in launches_in(document):
        values = [word.value for word in launch.args]
        if launch.name in ("mkdir", "touch", "tee"):
            made += values
        elif launch.name in ("cp", "mv", "ln", "rsync", "wget", "curl") or values[:1] in (
            ["mv"],
            ["clone"],
        ):
            made += [value.removesuffix(".git") for value in values[-1:]]
        made += [b for a, b in pairwise(values) if _OUTPUT_FLAG.match(a)]
    return {path.removeprefix("./").rstrip("/") for path in made}
