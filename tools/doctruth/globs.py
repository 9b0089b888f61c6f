"""Globs over `/`-separated paths: `*`, `?`, `**`, `[abc]` and `{a,b}`."""

import re
from collections.abc import Iterable
from functools import lru_cache

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_PIECE = re.compile(r"(?:\*\*/)+|\*+|\?|\[!?[\w.]+(?:-[\w.]+)*\]|.", re.S)
_MOST_ALTERNATIVES = 64


def is_glob(text: str) -> bool:
    return bool(re.search(r"[*?]|\{[^{}]*,", text))


def alternatives(pattern: str) -> list[str]:
    """`a/{b,c}` as `a/b` and `a/c`."""
    done: list[str] = []
    todo = [pattern]
    while todo and len(done) < _MOST_ALTERNATIVES:
        text = todo.pop()
        if match := _BRACES.search(text):
            head, tail = text[: match.start()], text[match.end() :]
            todo += [head + part.strip() + tail for part in reversed(match[1].split(","))]
        else:
            done.append(text)
    return done


def _translate(piece: str) -> str:
    if piece.endswith("**/"):
        return "(?:.*/)?"
    if piece.startswith("*"):
        return ".*" if len(piece) > 1 else "[^/]*"
    if piece == "?":
        return "[^/]"
    if len(piece) > 1 and all(a <= b for a, b in re.findall(r"(?=(.)-(.))", piece)):
        return piece.replace("[!", "[^")
    return re.escape(piece)


@lru_cache(maxsize=512)
def compile_glob(pattern: str) -> re.Pattern[str]:
    """A pattern to use with `fullmatch`."""
    options = ("".join(map(_translate, _PIECE.findall(one))) for one in alternatives(pattern))
    return re.compile("|".join(options))


def covers(patterns: Iterable[str], path: str) -> bool:
    """Whether a pattern matches `path`, or a folder above it."""
    parts = path.split("/")
    prefixes = ["/".join(parts[: n + 1]) for n in range(len(parts))]
    for pattern in patterns:
        regex = compile_glob(pattern.removeprefix("./").strip("/"))
        if pattern in (".", "./") or any(map(regex.fullmatch, prefixes)):
            return True
    return False
