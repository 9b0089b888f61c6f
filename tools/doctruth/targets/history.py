"""What git remembers of paths and names that are gone."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from doctruth.targets.git import git_fields, git_line

UNCOMMITTED = ""
_QUIET_DIFF = ("--no-ext-diff", "--no-textconv", "--relative")


@dataclass(frozen=True)
class Departure:
    """How a path left: in which commit, and where it is now if it moved."""

    commit: str
    successor: str | None = None

    def __str__(self) -> str:
        when = f"in commit {self.commit[:10]}" if self.commit else "in uncommitted changes"
        return f"moved to {self.successor} {when}" if self.successor else f"deleted {when}"


class History:
    """Empty for a folder without git, and as deep as the clone is."""

    def __init__(self, folder: Path | None, files: Collection[str]) -> None:
        self._folder = folder
        self._files = files
        self._renames: dict[str, dict[str, str]] = {}

    def _git(self, *arguments: str) -> list[str]:
        return git_fields(self._folder, *arguments) if self._folder else []

    @cached_property
    def deleted(self) -> dict[str, str]:
        """Each file that is gone, with the commit that last removed it; the newest come first."""
        at_head = self._git("ls-tree", "-r", "-z", "--name-only", "HEAD")
        gone = {path: UNCOMMITTED for path in at_head if path not in self._files}
        log = ("log", "-z", "--no-renames", "--diff-filter=D", "--name-only", "--format=%x01%H")
        commit = ""
        for field in self._git(*log, *_QUIET_DIFF):
            if field.startswith("\x01"):
                commit = field[1:]
            elif (path := field.removeprefix("\n")) not in self._files:
                gone.setdefault(path, commit)
        return gone

    def _renamed_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            sides = ("diff-tree", "-r", f"{commit}^", commit) if commit else ("diff-index", "--cached", "HEAD")
            fields = self._git(*sides, "-z", "-M", "--diff-filter=R", "--name-status", *_QUIET_DIFF)
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=False))
        return self._renames[commit]

    def _successor(self, path: str) -> str | None:
        seen = set()
        while path in self.deleted and path not in seen:
            seen.add(path)
            path = self._renamed_in(self.deleted[path]).get(path, "")
        return path if path in self._files else None

    def departure(self, path: str) -> Departure | None:
        """How a file or folder left, or None if history does not know it."""
        if path in self.deleted:
            return Departure(self.deleted[path], self._successor(path))
        inside = [old for old in self.deleted if old.startswith(path + "/")]
        for old in inside[:20]:
            new, tail = self._successor(old), old[len(path) :]
            if new and new.endswith(tail):
                return Departure(self.deleted[old], new.removesuffix(tail))
        return Departure(self.deleted[inside[0]]) if inside else None

    def last_commit(self, path: str, touching: str, since: str = "") -> str:
        """The newest commit that added the text `touching` to a file, or took it out."""
        if self._folder is None:
            return ""
        span = f"{since}..HEAD" if since else "HEAD"
        pickaxe = ("log", "-1", "--format=%H", "-s", f"-S{touching}", *_QUIET_DIFF)
        return git_line(self._folder, *pickaxe, span, "--", f":(literal){path}")

    def python_file_defining(self, name: str, commit: str) -> str | None:
        """A Python file that held a class or function of this name at a commit."""
        pattern = ("-w", "-F", "-e", f"class {name}", "-e", f"def {name}")
        found = self._git("grep", "-z", "-l", "--no-textconv", *pattern, commit, "--", "*.py")
        return found[0].partition(":")[2] if found else None
