#!/usr/bin/env python3
"""Check a Megatron-LM launch, and write its sbatch script. See --help."""

from jobscript.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
