#!/usr/bin/env python3
"""Check a Megatron-LM launch, and write its sbatch script. See --help."""

from __future__ import annotations

import sys

from jobscript.making import make
from jobscript.options import parse


def main(argv: list[str] | None = None) -> int:
    options, arguments = parse(sys.argv[1:] if argv is None else argv)
    return make(options, arguments)


if __name__ == "__main__":
    raise SystemExit(main())
