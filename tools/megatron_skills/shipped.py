"""The skills that this version ships."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds them in this package. An editable install reads the repository's own.
FOLDER = _PACKAGE / "skills" if (_PACKAGE / "skills").is_dir() else _PACKAGE.parents[1] / "skills"


@dataclass(frozen=True)
class File:
    data: bytes
    is_executable: bool


Files = Mapping[str, File]


def read_skills() -> dict[str, Files]:
    """Each skill's files, by their paths inside it."""
    return {page.parent.name: _files(page.parent) for page in sorted(FOLDER.glob("*/SKILL.md"))}


def _files(skill: Path) -> Files:
    files = {}
    for path in sorted(skill.rglob("*")):
        inside = path.relative_to(skill)
        # pip compiles the scripts as it installs them, and tools leave hidden caches in a clone.
        is_stray = any(part == "__pycache__" or part.startswith(".") for part in inside.parts)
        if path.is_file() and not is_stray:
            files[inside.as_posix()] = File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return files
