"""One run of a check, from the paths that were asked for to a report."""

from collections.abc import Sequence

from doctruth.checking import check_all
from doctruth.discovery import group_by_root
from doctruth.report import Report
from doctruth.workspace import Workspace


def check_paths(paths: Sequence[str], targets: Sequence[str], *, use_cache: bool) -> Report:
    groups = group_by_root(paths)
    return check_all([Workspace(root, wanted, targets) for root, wanted in groups.items()])
