"""The Python names that a doc uses: in code spans, Python fences, inline scripts and YAML values."""

import ast
import builtins
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from doctruth.documents.document import Document, per_document
from doctruth.documents.snippet import Snippet
from doctruth.documents.wording import Wording
from doctruth.pysource.modules import dotted, parse
from doctruth.shell.scripts import launches_in

_PYTHON = {"python", "py", "python3", "pycon", "ipython"}
_DOTTED = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+"
_NOT_OURS = {*dir(builtins), *sys.stdlib_module_names, "self", "cls", "args", "config", "cfg"}


@dataclass(frozen=True)
class Use:
    """`name` is dotted, with `()` for a call. It starts at a top-level module unless `bare`.

    A `module` use must be importable. A use `in_code` is run, where prose may only allude.
    """

    token: Snippet
    name: str
    scope: Literal["import", "module", "bare"]
    wording: Wording
    in_code: bool
    keywords: tuple[Snippet, ...] = ()


@per_document
def defined_names(document: Document) -> set[str]:
    """What the doc's own code defines, as a tutorial's does."""
    pattern = r"(?m)^\s*(?:async |export |pub )*(?:class|def|function|struct|interface|fn) (\w+)"
    return {name for fence in document.fences for name in re.findall(pattern, fence.source.text)}


def _runnable(source: Snippet) -> Iterator[tuple[Snippet, ast.Module]]:
    """The source as a whole, or else each statement of it that parses."""
    lines = source.text.split("\n")
    if any(line.lstrip().startswith(">>> ") for line in lines):
        lines = [
            re.sub(r"^\s*(>>>|\.\.\.) ", "", line) if re.match(r"\s*(>>>|\.\.\.) ", line) else ""
            for line in lines
        ]
    text = re.sub(r"(?<![\w)\]])<[\w -]+>|…", lambda m: "_" * len(m[0]), "\n".join(lines))
    # `f(a=1, ...)` is common in docs, and no Python.
    text = re.sub(r"(?<=,)(\s*(?:#.*\n\s*)*)\.\.\.(?=\s*(#.*\s*)*[,)])", r"\1**_", text)
    lines = textwrap.dedent(text).split("\n")
    originals = source.lines()
    offsets = tuple(
        o.offsets[0] + len(o.text) - len(line) for o, line in zip(originals, lines, strict=False)
    )
    whole = Snippet("\n".join(lines), source.line, offsets)
    if tree := parse(whole.text):
        yield whole, tree
        return
    starts = [m.start() for m in re.finditer(r"(?m)^(?=[^\s)\]}])", whole.text)]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        if tree := parse(whole.text[start:end]):
            yield whole.cut(start, end), tree


class _Reader:
    """Names bound in one fence stay bound in the next, as they do for a reader."""

    def __init__(self, document: Document) -> None:
        self.names: dict[str, tuple[Literal["import", "bare"], str] | None] = {}
        self.uses: list[Use] = []
        self.source = Snippet("")
        self.own = defined_names(document)

    def _token(self, node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> Snippet:
        lines = self.source.text.split("\n")

        def index(row: int, byte: int) -> int:
            return sum(len(line) + 1 for line in lines[: row - 1]) + len(
                lines[row - 1].encode()[:byte].decode(errors="ignore")
            )

        return self.source.cut(
            index(node.lineno, node.col_offset),
            index(node.end_lineno or 1, node.end_col_offset or 0),
        )

    def _meaning(self, node: ast.expr) -> tuple[Literal["import", "bare"], str] | None:
        if isinstance(node, ast.Name):
            is_free = node.id not in self.own and node.id not in _NOT_OURS
            return self.names.get(node.id, ("bare", node.id) if is_free else None)
        inner = (
            node.value
            if isinstance(node, ast.Attribute)
            else node.func
            if isinstance(node, ast.Call)
            else None
        )
        base = self._meaning(inner) if inner else None
        return base and (
            base[0],
            f"{base[1]}.{node.attr if isinstance(node, ast.Attribute) else '()'}",
        )

    def _import(self, node: ast.Import | ast.ImportFrom, wording: Wording) -> None:
        origin = node.module if isinstance(node, ast.ImportFrom) and not node.level else None
        if origin:
            self.uses.append(
                Use(self._token(node).find(origin, 4), origin, "module", wording, True)
            )
        for alias in node.names:
            token = self._token(alias).find(alias.name)
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                self.names[alias.asname or top] = ("import", alias.name if alias.asname else top)
                self.uses.append(Use(token, alias.name, "module", wording, True))
            else:
                self.names[alias.asname or alias.name] = (
                    ("import", f"{origin}.{alias.name}") if origin else None
                )
                if origin and alias.name != "*":
                    self.uses.append(Use(token, f"{origin}.{alias.name}", "import", wording, True))

    def visit(self, node: ast.AST, wording: Wording, in_code: bool) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._import(node, wording)
        if isinstance(node, ast.Try) and any(
            "Import" in ast.dump(h) or "ModuleNot" in ast.dump(h) for h in node.handlers
        ):
            wording = Wording(after="if available")
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            self.visit(node.value, wording, in_code)
            self.names[node.targets[0].id] = (
                self._meaning(node.value) if isinstance(node.value, ast.Call) else None
            )
            return None
        if isinstance(node, ast.arg) or (
            isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
        ):
            self.names[node.arg if isinstance(node, ast.arg) else node.id] = None
        named = node.func if isinstance(node, ast.Call) else node
        children = list(ast.iter_child_nodes(node))
        if isinstance(named, ast.Name | ast.Attribute) and (meaning := self._meaning(named)):
            is_known = isinstance(named, ast.Name) and (
                named.id in self.names or (in_code and named is node)
            )
            keywords = tuple(
                self._token(k).find(k.arg) for k in getattr(node, "keywords", ()) if k.arg
            )
            if keywords or not is_known:
                self.uses.append(
                    Use(self._token(named), meaning[1], meaning[0], wording, in_code, keywords)
                )
            if dotted(named):
                children = [child for child in children if child is not named and named is not node]
        for child in children:
            self.visit(child, wording, in_code)
        return None


def _spans_of_code(document: Document) -> Iterator[tuple[Snippet, Callable[[int], Wording], bool]]:
    for fence in document.fences:
        is_untagged = not fence.language and re.match(
            r"\s*(>>> |from [\w.]+ import |import [\w.]+\n)", fence.source.text
        )
        if fence.language in _PYTHON or is_untagged:
            yield fence.source, fence.wording, True
    for script, launch in launches_in(document):
        if launch.kind == "code":
            yield launch.token, script.wording, True
    for code in document.codes:
        if re.fullmatch(
            rf"@?({_DOTTED}|[A-Za-z_]\w*)(\(.*\)(\.\w+(\(.*\))?)*)?|(from [\w.]+ )?import [\w., ]+",
            code.text,
        ):
            yield code.token.cut(code.text.startswith("@")), code.wording_at, False


@per_document
def python_uses(document: Document) -> list[Use]:
    reader = _Reader(document)
    for source, wording, in_code in sorted(
        _spans_of_code(document), key=lambda found: found[0].line
    ):
        bound = dict(reader.names)
        if not in_code:
            # In prose, `model` is any model, not the one that some fence made.
            reader.names = {k: None if v and v[1].endswith("()") else v for k, v in bound.items()}
        for reader.source, tree in _runnable(source):
            for statement in tree.body:
                reader.visit(statement, wording(reader.source.line + statement.lineno - 1), in_code)
        if not in_code:
            reader.names = bound
    uses = reader.uses
    for code in document.codes:
        if entry := re.fullmatch(rf"({_DOTTED})::?([A-Za-z_]\w*)", code.text):
            uses.append(Use(code.token, f"{entry[1]}.{entry[2]}", "import", code.wording, False))
    for fence in (f for f in document.fences if f.language in ("yaml", "yml")):
        for match in re.finditer(
            rf"(?m)(?::|^\s*-) +[\"']?({_DOTTED}(?::\w+)?)[\"']?\s*(#.*)?$", fence.source.text
        ):
            token = fence.source.cut(*match.span(1))
            uses.append(
                Use(token, match[1].replace(":", "."), "import", fence.wording(token.line), False)
            )
    for script, launch in launches_in(document):
        if launch.kind == "module" and re.fullmatch(r"[\w.]+", launch.name):
            uses.append(
                Use(launch.token, launch.name, "module", script.wording(launch.token.line), True)
            )
    return uses
