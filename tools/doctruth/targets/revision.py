"""A tree read from a git commit, without a checkout."""

import errno
import os
from pathlib import Path

from doctruth.targets.git import git, git_fields
from doctruth.targets.tree import Tree


class Revision(Tree):
    def __init__(self, repository: Path, commit: str) -> None:
        super().__init__(repository.name, commit)
        self._repository = repository
        self._objects: dict[str, str] = {}
        self._contents: dict[str, bytes | None] = {}
        for row in git_fields(repository, "ls-tree", "-r", "-z", commit):
            head, _, path = row.partition("\t")
            mode, _, self._objects[path] = head.split()
            if mode == "160000":
                self.submodules.add(path)
            elif mode == "120000":
                self.links[path] = os.fsdecode(self._content(path) or b"")
            else:
                self.files.add(path)

    def _content(self, path: str) -> bytes | None:
        if path in self._objects and path not in self._contents:
            self._contents[path] = git(self._repository, "cat-file", "blob", self._objects[path])
        return self._contents.get(path)

    def _load(self, path: str) -> bytes:
        content = self._content(path)
        if content is None:
            raise OSError(errno.ENOENT, f"this clone does not have it at {self.commit}")
        return content
