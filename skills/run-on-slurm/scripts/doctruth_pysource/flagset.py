"""What is known of a program's flags."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(eq=False)
class FlagSet:
    """While `gap` is empty the set is whole: the program refuses any other flag."""

    flags: set[str] = field(default_factory=set)
    allows_abbreviations: bool = False
    gap: str = ""

    def doubt(self, reason: str) -> None:
        self.gap = self.gap or reason

    def accepts(self, flag: str) -> bool:
        if flag in self.flags:
            return True
        if flag.startswith("--"):
            return self.allows_abbreviations and any(known.startswith(flag) for known in self.flags)
        return flag[:2] in self.flags
