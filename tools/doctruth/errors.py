"""The two ways in which input can be bad, and how the user hears of trouble."""

import sys

from doctruth.output import printable


class UsageError(Exception):
    """Nothing can be checked. The message names the cause and the next step; the exit is 2."""


class BrokenFileError(Exception):
    """One file cannot be read. The others are still checked."""

    def __init__(self, path: str, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"{path}:{line}:{column}: {reason}")
        self.path = path
        self.reason = reason
        self.line = line
        self.column = column


def notify(message: str) -> None:
    sys.stderr.write(f"doctruth: {printable(message)}\n")
