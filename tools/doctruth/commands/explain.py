"""`doctruth explain`."""

import argparse
import sys

from doctruth import output
from doctruth.errors import UsageError
from doctruth.rules import RULES
from doctruth.similar import closest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE")


def run(args: argparse.Namespace) -> int:
    if args.rule is None:
        print("\n".join(f"{name:<18} {rule.summary}" for name, rule in RULES.items()))
    elif args.rule.lower() in RULES:
        sys.stdout.write(output.explanation(RULES[args.rule.lower()]))
    else:
        near = closest(args.rule, RULES)
        hint = f"Did you mean `{near}`? " if near else ""
        raise UsageError(f"there is no rule `{args.rule}`. {hint}`doctruth explain` lists them.")
    return 0
