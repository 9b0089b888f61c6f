"""What git remembers of paths and names that are gone."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from doctruth.targets.git import git, git_fields

UNCOMMITTED = ""
_MILESTONES = (0, 1, 4, 16, 64, 256, 512, 1024)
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
            sides = (
                ("diff-tree", "-r", f"{commit}^", commit)
                if commit
                else ("diff-index", "--cached", "HEAD")
            )
            fields = self._git(*sides, "-z", "-M", "--diff-filter=R", "--name-status", *_QUIET_DIFF)
            self._renames[commit] = dict(zip(fields[1::3], fields[2::3], strict=False))
        return self._renames[commit]

    def _successor(self, path: str) -> str | None:
        seen = set()
        while path in self.deleted and path not in seen:
            seen.add(path)
            old, path = path, self._renamed_in(self.deleted[path]).get(path, "")
            # All but empty, one package's __init__.py looks to git like any other's.
            if old.endswith("/__init__.py") and old.split("/")[-2:] != path.split("/")[-2:]:
                return None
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

    def milestones(self) -> list[str]:
        """A few commits from HEAD back, ever further apart, as each costs a search of its files."""
        commits = self._git("log", "-z", "--format=%H", "--first-parent", f"-{_MILESTONES[-1] + 1}")
        return list(
            dict.fromkeys(commits[min(n, len(commits) - 1)] for n in _MILESTONES if commits)
        )

    def removal(self, path: str, text: str, since: str) -> str:
        """The newest commit after `since` that took `text` out of a file."""
        pickaxe = ("log", "-z", "-1", "--format=%H", "-s", f"-S{text}", *_QUIET_DIFF)
        return "".join(self._git(*pickaxe, f"{since}..HEAD", "--", f":(literal){path}"))

    def python_definitions(self, names: Collection[str], commit: str) -> dict[str, str]:
        """For those names that were a class, a function or a constant at a commit, their file."""
        pattern = "^( *(class|def|async def) ({0})[(:]|({0}) = )".format("|".join(names))
        # Not every git is built with Perl's engine.
        for engine in ("-P", "-E"):
            search = (
                "grep",
                engine,
                "-z",
                "-o",
                "--no-textconv",
                "-e",
                pattern,
                commit,
                "--",
                "*.py",
            )
            output = git(self._folder, *search, allow=1) if self._folder else b""
            if output is not None:
                rows = re.findall(
                    r"(?m)^[^:]*:([^\0]*)\0.*?(\w+)(?:[(:]| = )$", os.fsdecode(output)
                )
                return {name: path for path, name in rows}
        return {}
