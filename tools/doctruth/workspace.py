"""One repository's docs, settings and targets, put together for a run."""

import os
from collections.abc import Sequence
from pathlib import Path

from doctruth.discovery import find_documents
from doctruth.errors import UsageError
from doctruth.globs import covers
from doctruth.rules import RULES
from doctruth.settings import DEFAULT_TARGET, TargetSettings, read_settings
from doctruth.targets.folder import Folder
from doctruth.targets.lock import NewerLockError, read_lock
from doctruth.targets.target import LiveTarget, LockedTarget, Target


class Workspace:
    """`target_options` are the values of `--target`: `DIR`, or `NAME=DIR`."""

    def __init__(
        self,
        root: Path,
        wanted: Sequence[str],
        target_options: Sequence[str],
        *,
        relocking: bool = False,
    ) -> None:
        self.root = root
        self.settings = read_settings(root, RULES)
        self.tree = Folder(root)
        self.home = LiveTarget("", self.tree)
        self.paths = find_documents(self.tree, wanted, self.settings)
        self.is_whole = "" in wanted
        try:
            self.locked = read_lock(root)
        except UsageError as error:
            if not relocking or isinstance(error, NewerLockError):
                raise
            self.locked = {}
        self.releases: Target = LockedTarget("releases", None, {})
        self.scopes = self.settings.targets
        # Where the settings give none of these docs a target, `--target` is for all of them.
        is_scoped = any(map(self.scope_of, self.paths)) or (self.scopes and self.is_whole)
        if not is_scoped and (target_options or DEFAULT_TARGET in self.locked):
            self.scopes = (TargetSettings(DEFAULT_TARGET, ("**",)),)
        folders = dict(map(self._read_option, target_options))
        self.targets = {
            scope.name: self._open(scope, folders.get(scope.name)) for scope in self.scopes
        }

    def _read_option(self, option: str) -> tuple[str, Path]:
        names = [scope.name for scope in self.scopes]
        name, _, folder = option.partition("=")
        if name not in names or not folder:
            if len(names) > 1:
                raise UsageError(
                    f"the settings name several targets ({', '.join(names)}). "
                    f"Say which one this is, as in `--target {names[0]}=DIR`."
                )
            name, folder = names[0], option
        if not os.path.isdir(os.path.expanduser(folder)):
            raise UsageError(f"--target {folder} is not a folder. Give the root of a checkout.")
        return name, Path(folder).expanduser()

    def _open(self, scope: TargetSettings, folder: Path | None) -> Target:
        locked = self.locked.get(scope.name) or LockedTarget(scope.name, None, {})
        if folder is None and scope.path and (self.root / scope.path).is_dir():
            # A submodule that is not checked out is an empty folder.
            folder = self.root / scope.path if any((self.root / scope.path).iterdir()) else None
        if folder is None:
            return locked
        if folder.resolve() == self.root:
            return self.home
        return LiveTarget(scope.name, Folder(folder), locked.answers)

    def scope_of(self, path: str) -> TargetSettings | None:
        return next((scope for scope in self.scopes if covers(scope.docs, path)), None)

    def lock_command(self, name: str) -> str:
        return f"doctruth lock --target {name + '=' if len(self.scopes) > 1 else ''}DIR"
