"""`doctruth lock`."""

import argparse

from doctruth import output
from doctruth.checking import check_all
from doctruth.commands import TARGET_HELP
from doctruth.discovery import group_by_root
from doctruth.errors import UsageError
from doctruth.targets.folder import Folder
from doctruth.targets.lock import LOCK_FILE, write_lock
from doctruth.targets.target import LiveTarget
from doctruth.workspace import Workspace

_FEW_CLAIMS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", action="append", required=True, metavar="DIR", help=TARGET_HELP)


def run(args: argparse.Namespace) -> int:
    [(root, wanted)] = group_by_root([]).items()
    workspace = Workspace(root, wanted, args.target, relocking=True)
    if workspace.home in workspace.targets.values():
        raise UsageError(
            "the target is the repository that holds the docs, which is always at hand and needs "
            "no lock. Run `doctruth check`, or give the checkout that the docs describe."
        )
    for target in workspace.targets.values():
        if (
            isinstance(target, LiveTarget)
            and isinstance(target.tree, Folder)
            and target.tree.is_modified()
        ):
            target.commit = f"{target.commit}-dirty"
    report = check_all([workspace])
    errors = report.count("error")
    if report.refuted > max(report.verified, _FEW_CLAIMS) and workspace.locked:
        raise UsageError(
            f"that target refutes {report.refuted} claims and verifies {report.verified}, so it "
            f"looks like the wrong folder. {LOCK_FILE} is unchanged; delete it to lock anyway."
        )
    write_lock(root, workspace.targets.values())
    for target in workspace.targets.values():
        count = output.plural(len(target.answers), "answer")
        at = f" at {target.commit}" if target.commit else ""
        print(output.printable(f"{LOCK_FILE}: {count} from {target.name}{at}"))
    if errors:
        print(f"The docs have {output.plural(errors, 'error')}; `doctruth check` shows them.")
    return 0
