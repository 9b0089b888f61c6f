"""Python as docs write it: indented, with prompts, placeholders and lines that do not parse."""

import ast
import re
import textwrap
from collections.abc import Iterator

from doctruth_pysource.syntax import parse

from doctruth.documents.snippet import Snippet

_PROMPT = re.compile(r"\s*(>>>|\.\.\.) ")
_PLACEHOLDER = re.compile(r"(?<![\w)\]])<[\w -]+>|…")
# `f(a=1, ...)` is common in docs, and no Python.
_MORE_ARGUMENTS = re.compile(r"(?<=,)(\s*(?:#.*\n\s*)*)\.\.\.(?=\s*(#.*\n\s*)*[,)])")


def _cleaned(source: Snippet) -> Snippet:
    lines = source.text.split("\n")
    if any(line.lstrip().startswith(">>> ") for line in lines):
        lines = [line[m.end() :] if (m := _PROMPT.match(line)) else "" for line in lines]
    text = _PLACEHOLDER.sub(lambda match: "_" * len(match[0]), "\n".join(lines))
    text = textwrap.dedent(_MORE_ARGUMENTS.sub(r"\1**_", text))
    pairs = zip(source.lines(), text.split("\n"), strict=True)
    offsets = tuple(old.column - 1 + len(old.text) - len(new) for old, new in pairs)
    return Snippet(text, source.line, offsets)


def parsed_parts(source: Snippet) -> Iterator[tuple[Snippet, ast.Module]]:
    """The code as a whole, or else each statement of it that parses."""
    whole = _cleaned(source)
    if tree := parse(whole.text):
        yield whole, tree
        return
    starts = [match.start() for match in re.finditer(r"(?m)^(?=[^\s)\]}])", whole.text)]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        if tree := parse(whole.text[start:end]):
            yield whole.cut(start, end), tree


def token_of(source: Snippet, node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> Snippet:
    """The text of a node, whose columns count bytes."""
    lines = source.text.split("\n")

    def index(row: int, byte: int) -> int:
        inside = lines[row - 1].encode()[:byte].decode(errors="ignore")
        return sum(len(line) + 1 for line in lines[: row - 1]) + len(inside)

    start = index(node.lineno, node.col_offset)
    return source.cut(start, index(node.end_lineno or node.lineno, node.end_col_offset or 0))
