"""One run of a check, from the paths that were asked for to a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from doctruth import cache, disk
from doctruth.plugin_search import installed_plugins
from doctruth.report import Report
from doctruth.roots import group_by_root


def _check(groups: Mapping[Path, Sequence[str]], targets: Sequence[str]) -> Report:
    """The imports stand here so that a cached run skips them, and git works during them."""
    from doctruth.targets.folder import Folder

    trees = {root: Folder(root) for root in groups}
    for tree in trees.values():
        tree.history.read_ahead()

    from doctruth.checking import check_all
    from doctruth.workspace import Workspace

    return check_all([Workspace(trees[root], wanted, targets) for root, wanted in groups.items()])


def check_paths(paths: Sequence[str], targets: Sequence[str], *, use_cache: bool) -> Report:
    groups = group_by_root(paths)
    # A rule from another package may read anything, unseen.
    entry = cache.entry_for(groups, targets) if use_cache else None
    if entry is None or installed_plugins(groups):
        return _check(groups, targets)
    if report := cache.load(entry):
        return report
    with disk.witnessed() as witness:
        report = _check(groups, targets)
        cache.watch_program()
    cache.store(entry, witness, report)
    return report
