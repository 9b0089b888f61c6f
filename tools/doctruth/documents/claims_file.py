"""claims.yaml: quotes from a skill, each with its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from doctruth.documents.snippet import Snippet

CLAIMS_FILE = "claims.yaml"
VERSION = 1


@dataclass(frozen=True)
class Evidence:
    """`spec` holds the item's keys but for `releases`, and `at`, which is in `revisions`."""

    spec: dict[str, Any]
    revisions: tuple[str, ...]
    releases: str = ""


@dataclass(frozen=True)
class Entry:
    """An entry with a `fault` is malformed, and `place` then points at the fault.

    `project` names the distribution whose repository holds the entry's tests and its lock.
    """

    place: Snippet
    quote: str = ""
    evidence: tuple[Evidence, ...] = ()
    fault: str = ""
    project: str = ""


def read_entries(path: str, text: str) -> Iterator[Entry]:
    """Raises BrokenFileError if the file as a whole cannot be used."""
    # Most repositories have no such file, and need not import PyYAML for it.
    from doctruth.documents.claims_yaml import parse_entries

    return parse_entries(path, text)
