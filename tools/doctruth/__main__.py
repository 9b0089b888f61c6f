"""Entry point of `python -m doctruth`."""

import sys

# Python puts the current folder first, where a checked repository's json.py would be imported.
if not sys.flags.safe_path:
    del sys.path[0]

from doctruth.cli import program

program()
