import textwrap

import pytest

LIBRARY = """
from dataclasses import dataclass

__version__ = "{version}"


class Offloader:
    def __init__(self, size=0):
        self.size = size

    @staticmethod
    def {mark}(tensor): ...

    def flush(self): ...


@dataclass
class Config:
    layers: int = 1
    {field}: bool = False


def context(enabled, layers{more}): ...


def anything(**options): ...
"""
OLD = {"mark": "mark_not_offloadable", "field": "offload_all", "more": ""}
NEW = {"mark": "mark_not_offload", "field": "offload_modules", "more": ", keep_buffers=False"}


@pytest.fixture
def library(index):
    """demo-lib 2.10 renames a method, a field and a module, and adds a parameter."""
    for version in ("2.4", "2.5", "2.9", "2.10", "2.11"):
        is_new = version in ("2.10", "2.11")
        files = {
            "demo/__init__.py": LIBRARY.format(version=version, **(NEW if is_new else OLD)),
            "demo/tiers.py" if is_new else "demo/tier.py": "def spill(): ...\n",
        }
        index.wheel(version, files)
    return index


@pytest.fixture
def on(repo, library):
    """Check a Python file against a release."""

    def check(version, code, path="use.py"):
        repo.write({path: textwrap.dedent(code)})
        return repo.check(path, "--target", f"demo-lib=={version}")

    return check
