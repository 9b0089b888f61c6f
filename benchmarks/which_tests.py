"""which_tests.py against parsing every Python file of the checkout once, in CPU time.

    python benchmarks/which_tests.py MEGATRON_DIR

The script runs from a fresh copy with no bytecode, on the Python that runs this.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "skills/run-unit-tests/scripts"
PARSE_ALL = """import ast, glob
for path in glob.glob("**/*.py", recursive=True):
    ast.parse(open(path, "rb").read())"""
QUESTIONS = [
    "tests/unit_tests/transformer/test_module.py",
    "megatron/core/utils.py",
    "megatron/core/inference/engines/dynamic_engine.py",
    "--changed=HEAD~1",
    "tests/unit_tests",
]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("megatron")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    def median(*words: str) -> float:
        spent = []
        for _ in range(options.rounds):
            before = sum(os.times()[2:4])
            command = [sys.executable, "-B", *words]
            done = subprocess.run(command, cwd=options.megatron, capture_output=True, text=True)
            if done.returncode > 1 or "Traceback" in done.stderr:
                sys.exit(done.stderr)
            spent.append(sum(os.times()[2:4]) - before)
        return statistics.median(spent)

    peer = median("-c", PARSE_ALL)
    print(f"{'parsing every file':52}{peer:5.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SCRIPTS, f"{folder}/s", ignore=shutil.ignore_patterns("__pycache__"))
        for question in QUESTIONS:
            ours = median(f"{folder}/s/which_tests.py", question)
            print(f"{question:52}{ours:5.2f} s  {ours / peer:.2f} of that")


if __name__ == "__main__":
    main()
