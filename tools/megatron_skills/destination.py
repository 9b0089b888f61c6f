"""Installing into, and removing from, a folder that holds skills: ours and other people's."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from megatron_skills.record import RECORD_FILE, Record, RecordError, read_record
from megatron_skills.shipped import Files
from megatron_skills.skill_folder import Changes, is_vacant, synchronise


@dataclass(frozen=True)
class Outcome:
    """With a `refusal`, which says why, the folder was not touched."""

    name: str
    changes: Changes = field(default_factory=Changes)
    refusal: str = ""

    @property
    def is_complete(self) -> bool:
        return not (self.refusal or self.changes.kept)


def recorded_names(destination: Path) -> list[str]:
    """The folders that hold a record, sound or not."""
    folders = sorted(destination.iterdir()) if destination.is_dir() else []
    return [f.name for f in folders if not f.is_symlink() and os.path.lexists(f / RECORD_FILE)]


def _made_parents(destination: Path) -> int:
    """Every skill's record has the count, so that whichever is removed last can use it."""
    counts = [sum(not folder.exists() for folder in (destination, *destination.parents))]
    for name in recorded_names(destination):
        with suppress(RecordError):
            counts += [record.made_parents] if (record := read_record(destination / name)) else []
    return max(counts)


def _install(folder: Path, files: Files, made_parents: int, force: bool) -> Outcome:
    try:
        record = read_record(folder)
        refusal = "" if record or is_vacant(folder) else "megatron-skills did not put it there"
    except RecordError as error:
        record, refusal = None, f"its {RECORD_FILE} {error}"
    if refusal and not force:
        return Outcome(folder.name, refusal=f"{refusal}. Use --force to install over it")
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    record = record or Record({}, made_parents)
    return Outcome(folder.name, synchronise(folder, record, files, force=force))


def install(destination: Path, skills: Mapping[str, Files], *, force: bool) -> Iterator[Outcome]:
    made_parents = _made_parents(destination)
    for name, files in skills.items():
        yield _install(destination / name, files, made_parents, force)


def uninstall(destination: Path, names: Iterable[str], *, force: bool) -> Iterator[Outcome]:
    """A folder that the installer did not make has no outcome."""
    for name in names:
        folder = destination / name
        try:
            record = read_record(folder)
        except RecordError as error:
            yield Outcome(name, refusal=f"its {RECORD_FILE} {error}. Remove the folder by hand")
            continue
        if record:
            changes = synchronise(folder, record, {}, force=force)
            _remove_empty([folder, *folder.parents[: max(record.made_parents, 0)]])
            yield Outcome(name, changes)


def _remove_empty(folders: Iterable[Path]) -> None:
    """Whatever count a record gives, the current folder and the home folder stay."""
    with suppress(OSError):  # one is not empty
        for folder in folders:
            if folder in (Path.cwd(), Path.home().resolve()):
                break
            folder.rmdir()
