"""Runs a script's `main` so that neither the locale nor a closed pipe ends it in a traceback."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout


def run(main: Callable[[list[str]], int]) -> int:
    """The output is held until the end, so that `| head` cannot change the exit status."""
    held = io.TextIOWrapper(io.BytesIO(), sys.stdout.encoding, "backslashreplace")
    try:
        with redirect_stdout(held):
            return main(sys.argv[1:])
    finally:
        held.seek(0)
        try:
            sys.stdout.buffer.write(held.buffer.read())
            sys.stdout.flush()
        except BrokenPipeError:
            # Python would try to flush again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
