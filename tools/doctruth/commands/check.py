"""`doctruth check`."""

import argparse
import sys

from doctruth import output
from doctruth.commands import TARGET_HELP
from doctruth.running import check_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="docs or folders (default: the whole repository)"
    )
    parser.add_argument("--target", action="append", default=[], metavar="DIR", help=TARGET_HELP)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.add_argument(
        "--unverifiable", action="store_true", help="also list what could not be decided"
    )
    parser.add_argument("--no-cache", action="store_true", help="read everything afresh")


def run(args: argparse.Namespace) -> int:
    report = check_paths(args.paths, args.target, use_cache=not args.no_cache)
    render = output.as_json if args.format == "json" else output.as_text
    sys.stdout.write(render(report, args.unverifiable))
    return 1 if report.count("error") else 0
