"""The two ways in which a release can be out of reach, and how the user hears of lesser trouble."""

import sys

from doctruth.errors import UsageError


class ReleaseError(UsageError):
    """The index answered, but has no such release, or none that can be read."""


class OfflineError(UsageError):
    """The index gave no answer and the cache has none, so a later run may know better."""


def notify(message: str) -> None:
    """The message may hold an index's words, which must not steer the terminal."""
    text = "".join(letter if letter.isprintable() else " " for letter in message)
    sys.stderr.write(f"doctruth: {text}\n")
