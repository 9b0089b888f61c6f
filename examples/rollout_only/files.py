"""A run's folder, in which a file is whole or absent."""

import io
import os
import tempfile
from pathlib import Path

import torch

from .errors import RunError


def claim_folder(folder: Path | None) -> Path:
    """A new or empty folder that no other run can take. By default, a new temporary one."""
    try:
        folder = folder or Path(tempfile.mkdtemp(prefix="rollout_only-"))
        folder.mkdir(parents=True, exist_ok=True)
        if names := os.listdir(folder):
            raise RunError(f"{folder} already holds {max(names)}. Give --out a new folder.")
        (folder / ".claimed").touch(exist_ok=False)  # of two runs that start at once, one fails
    except OSError as error:
        raise RunError(f"cannot use {folder} ({error.strerror}). Give another --out.") from error
    return folder


def write(path: Path, content: bytes) -> None:
    """The file gets its name only once all of it is on disk."""
    draft = path.with_name(f".{path.name}.partial")  # beside it: a rename cannot cross disks
    try:
        path.parent.mkdir(parents=True, exist_ok=True)  # this node may not share rank 0's disk
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(
            f"cannot write {path} ({error.strerror}). Make room, or give another --out."
        ) from error


def save(path: Path, value: object) -> None:
    buffer = io.BytesIO()
    torch.save(value, buffer)
    write(path, buffer.getvalue())
