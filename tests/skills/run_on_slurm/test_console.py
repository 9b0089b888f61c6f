"""The three scripts, when their output cannot take what they print."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def start(project_root, megatron_source):
    def start(line, **options):
        name, *words = line.split()
        command = [sys.executable, project_root / "skills/run-on-slurm/scripts" / name, *words]
        return subprocess.run(command, cwd=megatron_source, stderr=subprocess.PIPE, **options)

    return start


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("preflight.py --find recompute", 0),
        ("make_job.py --json --gpus-per-node 1 --time 9 --no-megatron -m trainer", 0),
        ("triage.py /dev/null", 1),
    ],
)
def test_a_closed_pipe_changes_neither_the_status_nor_the_errors(start, line, status):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = start(line, stdout=pipe)
    assert (done.returncode, done.stderr) == (status, b"")


def test_a_character_that_the_locale_lacks_is_escaped(start):
    env = {**os.environ, "PYTHONIOENCODING": "ascii"}
    done = start("triage.py -", input="FATAL: caf\xe9".encode(), stdout=subprocess.PIPE, env=env)
    assert b"FATAL: caf\\xe9" in done.stdout
