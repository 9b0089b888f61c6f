"""The `doctruth` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from doctruth import output
from doctruth.check import check
from doctruth.discovery import group_by_root
from doctruth.errors import UsageError
from doctruth.report import Report
from doctruth.rules import RULES
from doctruth.similar import closest
from doctruth.targets.folder import Folder
from doctruth.targets.lock import LOCK_FILE, write_lock
from doctruth.targets.target import LiveTarget
from doctruth.workspace import Workspace

_FEW_CLAIMS = 20
_TARGET_HELP = "the checkout that the docs describe; NAME=DIR where the settings name several"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="doctruth",
        description="Prove the claims in agent docs against the repository that they describe.",
        epilog="Exit status: 0 no error, 1 an error finding, 2 bad usage, bad settings or no docs.",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    checking = commands.add_parser("check", help="check docs", allow_abbrev=False)
    checking.add_argument(
        "paths", nargs="*", metavar="PATH", help="docs or folders (default: the whole repository)"
    )
    checking.add_argument("--target", action="append", default=[], metavar="DIR", help=_TARGET_HELP)
    checking.add_argument(
        "--format", choices=("text", "json"), default="text", help="default: text"
    )
    checking.add_argument(
        "--unverifiable", action="store_true", help="also list what could not be decided"
    )
    checking.add_argument(
        "--no-cache", action="store_true", help="read everything afresh, as every run does"
    )

    locking = commands.add_parser(
        "lock", help=f"record a target's answers in {LOCK_FILE}", allow_abbrev=False
    )
    locking.add_argument(
        "--target", action="append", required=True, metavar="DIR", help=_TARGET_HELP
    )

    explaining = commands.add_parser("explain", help="show a rule with examples, or list the rules")
    explaining.add_argument("rule", nargs="?", metavar="RULE")
    return parser


def _check_all(workspaces: Sequence[Workspace]) -> Report:
    if not any(workspace.paths for workspace in workspaces):
        raise UsageError(
            "no SKILL.md, AGENTS.md or CLAUDE.md was found there "
            f"(repository: {workspaces[0].root}). "
            "Name a Markdown file to check it, or list it under `include` in the settings."
        )
    report = Report()
    for workspace in workspaces:
        check(workspace, report)
    return report


def _check(args: argparse.Namespace) -> int:
    groups = group_by_root(args.paths)
    report = _check_all([Workspace(root, wanted, args.target) for root, wanted in groups.items()])
    render = output.as_json if args.format == "json" else output.as_text
    sys.stdout.write(render(report, args.unverifiable))
    return 1 if report.count("error") else 0


def _lock(args: argparse.Namespace) -> int:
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
    report = _check_all([workspace])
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


def _explain(args: argparse.Namespace) -> int:
    if args.rule is None:
        print("\n".join(f"{name:<18} {rule.summary}" for name, rule in RULES.items()))
    elif args.rule.lower() in RULES:
        sys.stdout.write(output.explanation(RULES[args.rule.lower()]))
    else:
        near = closest(args.rule, RULES)
        hint = f"Did you mean `{near}`? " if near else ""
        raise UsageError(f"there is no rule `{args.rule}`. {hint}`doctruth explain` lists them.")
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = {"check": _check, "lock": _lock, "explain": _explain}[args.command](args)
        sys.stdout.flush()
    except UsageError as error:
        print(f"doctruth: {output.printable(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has left. Keep Python from complaining again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    return status
