"""Reads a user's file as text, however it was saved."""

from __future__ import annotations

import codecs
import gzip
import zlib
from pathlib import Path


class UsageError(Exception):
    """Input that gives no verdict. The message names the cause and the next step."""


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{path} is a damaged gzip file ({error}). Fetch it again.") from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Name a readable file.") from None
    # Text that is copied from a browser has no-break spaces.
    return data.decode(_encoding(data), "replace").lstrip("\ufeff").replace("\xa0", " ")


def _encoding(data: bytes) -> str:
    # Without a byte order mark, UTF-16 shows in the zero half of each ASCII character.
    for mark, zeros, name in (
        (codecs.BOM_UTF16_LE, data[1:8:2], "utf-16-le"),
        (codecs.BOM_UTF16_BE, data[0:8:2], "utf-16-be"),
    ):
        if data.startswith(mark) or (zeros == bytes(4) and any(data[:8])):
            return name
    return "utf-8"
