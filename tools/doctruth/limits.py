"""How much doctruth takes from a repository that it does not trust. docs/limits.md lists these."""

import errno

from doctruth.errors import BrokenFileError

MEGABYTE = 1 << 20
LARGEST_FILE = 32 * MEGABYTE
LARGEST_DOC = 2 * MEGABYTE
LARGEST_YAML = 1 * MEGABYTE
# Of Python, TOML and INI, whose parsers need many times the memory of the text.
LARGEST_SOURCE = 8 * MEGABYTE
LONGEST_FRONTMATTER = 32_000
LONGEST_NUMBER = 1000
DEEPEST_NESTING = 100
MOST_ALIASED = 1_000_000
MOST_GLOB_ALTERNATIVES = 256
LONGEST_GLOB = 1000
PATTERN_SECONDS = 2
PROGRAM_SECONDS = 60

TOO_DEEP = f"it nests deeper than the limit of {DEEPEST_NESTING} levels"


class LimitError(BrokenFileError):
    """The input may be well formed, but is past a limit."""


def _too_large(limit: int) -> str:
    return f"it is larger than the limit of {limit // MEGABYTE} MB"


def check_size(size: int) -> None:
    """Call it before a file is read. Raises OSError, as the reading itself may."""
    if size > LARGEST_FILE:
        raise OSError(errno.EFBIG, _too_large(LARGEST_FILE))


def check_length(path: str, text: str | bytes, limit: int) -> None:
    if len(text) > limit:
        raise LimitError(path, _too_large(limit))
