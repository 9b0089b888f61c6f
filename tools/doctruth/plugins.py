"""Rules from other packages."""

from pathlib import Path

from doctruth.claims import Rule
from doctruth.rules import RULES


def all_rules(*roots: Path) -> dict[str, Rule]:
    return RULES
