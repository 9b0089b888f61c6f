"""A tree read from a folder on disk, with or without git."""

import errno
import os
from collections.abc import Iterator
from pathlib import Path

from doctruth.targets.git import git_fields, git_line
from doctruth.targets.history import History
from doctruth.targets.revision import Revision
from doctruth.targets.tree import Tree

_NEVER_SOURCE = {
    ".git", ".hg", "node_modules", "__pycache__", "site-packages", ".tox", ".nox", ".mypy_cache",
    ".ruff_cache", ".pytest_cache",
}  # fmt: skip


def walk(root: Path, below: str = "") -> Iterator[os.DirEntry[str]]:
    """Files, links and nested repositories, leaving out environments and caches."""
    try:
        entries = list(os.scandir(root / below))
    except OSError:
        return
    for entry in entries:
        if entry.name in _NEVER_SOURCE:
            continue
        if not entry.is_dir(follow_symlinks=False) or os.path.lexists(f"{entry.path}/.git"):
            yield entry
        elif not any(os.path.exists(f"{entry.path}/{n}") for n in ("pyvenv.cfg", "conda-meta")):
            yield from walk(root, os.path.join(below, entry.name))


class Folder(Tree):
    """The files that git tracks or would track; without git, all of them."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        super().__init__(
            self.root.name, git_line(self.root, "rev-parse", "-q", "--verify", "HEAD") or None
        )
        self._disk_links: dict[str, str | None] = {}
        if self._list_with_git():
            self.history = History(self.root, self.files)
        else:
            self.commit = None
            for entry in walk(self.root):
                self._add(Path(entry.path).relative_to(self.root).as_posix())

    def _list_with_git(self) -> bool:
        tracked = git_fields(self.root, "ls-files", "-z", "--stage")
        if not tracked and not (self.root / ".git").exists():
            return False
        deleted = set(git_fields(self.root, "ls-files", "-z", "--deleted"))
        for row in tracked:
            mode, path = row[:6], row.partition("\t")[2]
            if mode == "160000":
                self.submodules.add(path)
            elif mode == "120000":
                self._add(path)
            elif path not in deleted:
                self.files.add(path)
        others = git_fields(self.root, "ls-files", "-z", "--others", "--exclude-standard")
        environments = tuple(
            p.removesuffix("pyvenv.cfg") for p in others if p.endswith("/pyvenv.cfg")
        )
        for path in others:
            if _NEVER_SOURCE.isdisjoint(path.split("/")) and not path.startswith(environments):
                self._add(path.rstrip("/"))
        return bool(tracked or others)

    def _add(self, path: str) -> None:
        if (link := self._link_at(path)) is not None:
            self.links[path] = link
        elif (kind := self._unlisted_kind(path)) is not None:
            (self.files if kind == "file" else self.submodules).add(path)

    def _link_at(self, path: str) -> str | None:
        # The disk is asked, not the listing: an ignored or replaced file can be a link too.
        if path not in self._disk_links:
            try:
                link = os.readlink(f"{self.root}/{path}")
                if os.path.isabs(link):
                    link = os.path.relpath(os.path.realpath(link), (self.root / path).parent)
                self._disk_links[path] = link
            except (OSError, ValueError):
                self._disk_links[path] = None
        return self._disk_links[path]

    def _unlisted_kind(self, path: str) -> str | None:
        full = f"{self.root}/{path}"
        return "file" if os.path.isfile(full) else "folder" if os.path.isdir(full) else None

    def _load(self, path: str) -> bytes:
        full = f"{self.root}/{path}"
        if not os.path.isfile(full):
            raise OSError(errno.ENOENT, "it is missing, or not a regular file")
        with open(full, "rb") as file:
            return file.read()

    def at(self, revision: str) -> Tree | None:
        key = ("at", revision)
        if key not in self.memo:
            verify = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
            commit = self.commit and git_line(self.root, *verify)
            self.memo[key] = Revision(self.root, commit) if commit else None
        tree: Tree | None = self.memo[key]
        return tree

    def is_modified(self) -> bool:
        """Whether a tracked file differs from the commit, or is staged."""
        changed = ("diff-index", "-z", "--name-only", "--relative", "--ignore-submodules", "HEAD")
        if self.commit is None or not (suspects := git_fields(self.root, *changed)):
            return False
        # diff-index trusts timestamps. Comparing content here keeps git's filters from running.
        head = Revision(self.root, self.commit)
        return any(self.text(path) != head.text(path) for path in suspects)
