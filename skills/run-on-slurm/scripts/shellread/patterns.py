"""Matches shell patterns, for `case`, `[[ ]]`, `${X#p}` and `${X/p/r}`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from .reading import Reading, known

_CLASSES = {"digit": "0-9", "alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "space": " \t\n\r"}
_CLASSES.update(upper="A-Z", lower="a-z", blank=" \t")


def spell_classes(pattern: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda match: _CLASSES.get(match[1], match[0]), pattern)


class Pattern:
    def __init__(self, pieces: list[tuple[str, bool]], reading: Reading) -> None:
        """Each piece comes with whether it is quoted."""
        self.reading = reading
        self.text = "".join(text for text, _ in pieces)
        self.wild = any(re.search(r"[*?\[]", text) for text, quoted in pieces if not quoted)
        globs = (re.sub(r"[*?\[]", r"[\g<0>]", text) if q else text for text, q in pieces)
        self.glob = spell_classes("".join(globs)).replace("[^", "[!")

    def matches(self, value: str) -> bool | None:
        if self.glob == "*":
            return True
        if not known(value + self.text) or (self.wild and len(self.glob) > 200):
            return None
        self.reading.spend(1 + len(value) // 500)
        try:
            return fnmatchcase(value, self.glob) if self.wild else value == self.text
        except re.error:  # a range such as [z-a], on older Pythons
            return False

    def replace(self, value: str, operator: str, new: str) -> str | None:
        """Apply one of `# ## % %% / // /# /%`, or return None if the result cannot be known."""
        old, size = self.text, len(value)
        if not known(old) or (self.wild and (not known(value) or size > 1000)):
            return None
        if operator in ("/", "//"):
            self.reading.spend(len(new) * (size if self.wild else value.count(old or "\0")) // 200)
            if self.wild:
                return self._search(value, new, operator == "//")
            return value.replace(old, new, -1 if operator == "//" else 1) if old else value
        lengths = list(range(size + 1)) if self.wild else [min(len(old), size)]
        for length in lengths[:: -1 if len(operator) == 2 else 1]:
            cut = length if "#" in operator else size - length
            found = self.matches(value[:cut] if "#" in operator else value[cut:])
            if found is None:
                return None
            if found:
                return new + value[cut:] if "#" in operator else value[:cut] + new
        return value

    def _search(self, value: str, new: str, every: bool) -> str | None:
        if len(value) > 120:  # the search is quadratic
            return None
        done, start = "", 0
        while start < len(value):
            ends = range(len(value), start, -1)
            end = next((end for end in ends if self.matches(value[start:end])), 0)
            if end and not every:
                return done + new + value[end:]
            done, start = (done + new, end) if end else (done + value[start], start + 1)
        return new if not value and self.matches("") else done
