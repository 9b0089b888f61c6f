"""Filling the blanks that a reader is meant to fill, without moving any other character."""

import re

# `<DIR>` and `<run id>`, but not the redirections in `cmd <in >out`, `<(cmd)` or `<<EOF`.
_ANGLED = r"(?<!<)<(?![\s(&<])[^<>\n;&$]*[^\s<>;&$](?:(?<!\s\d)>|>(?=[;)\"\n]|$))|<(?<!<<)[\w.…]>"
_TEMPLATED = r"\$?\{\{[^{}\n]*\}\}|\{%[^\n]{0,500}?%\}"
# Usage lines: `[a|b]` and `[--flag (x)]`.
_CHOICE = r"(?<![\[\w$])\[(?![\s\[])[^\[\]\n;&$'\"|(]*[|(][^\[\]\n;&$'\"]*\]"
# `{the launch command}`. Bash's own braces have a space after them, a `$` before, or no space.
_DESCRIBED = r"(?<![$\w])\{[A-Za-z][^{}\n;$'\" ]* [^{}\n;$'\"]*\}"
_PLACEHOLDER = re.compile(f"{_DESCRIBED}|{_ANGLED}|{_TEMPLATED}|{_CHOICE}")
_NESTED = re.compile(r"<<[\w-]+>>")


def fill_placeholders(text: str) -> str:
    """The text with each placeholder turned into a plain word of the same length."""
    for pattern in (_NESTED, _PLACEHOLDER):
        text = pattern.sub(lambda match: "_" * len(match[0]), text)
    return text


def has_blank(word: str) -> bool:
    """Whether part of a word is a variable, a placeholder or an ellipsis."""
    return bool(re.search(r"[$`<>…%]|\.\.\.|\{[^{},]*\}", word))
