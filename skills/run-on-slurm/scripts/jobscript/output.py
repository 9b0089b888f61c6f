"""Writes a script whole or not at all, and never over someone's edits."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from pathlib import Path

from .errors import BadOption

STAMP = b"# Written by make_job.py, which will not replace this file once it is edited (%s).\n"


def stamp(script: bytes) -> bytes:
    """Add a checksum below the first line."""
    first, _, rest = script.partition(b"\n")
    return first + b"\n" + STAMP % hashlib.sha256(script).hexdigest()[:12].encode() + rest


def write(path: Path, script: bytes) -> None:
    try:
        _replace(Path(os.path.realpath(path)), script)  # through a link, not over it
    except OSError as error:
        raise BadOption(
            f"cannot write {path}: {error.strerror}. Give -o a file in a folder that you can write."
        ) from error


def require_replaceable(path: Path, force: bool) -> None:
    if not path.exists():
        return
    if not path.is_file():
        raise BadOption(f"{path} is not a plain file: name one, or leave out -o to print it")
    old = path.read_bytes()
    unedited = stamp(re.sub(rb"\n.*\n", b"\n", old, count=1)) == old
    if old and not unedited and not force:
        raise BadOption(
            f"{path} was edited, or is not from make_job.py, so it was left as it is. "
            f"Give -o another name, or add --force to replace it."
        )


def _replace(path: Path, script: bytes) -> None:
    draft = path.with_name(f".make_job-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(script)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
