"""The command that the skill prints, run for real on gloo."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ONE_RANK_FAILS = """
def test_rank_one_alone_fails(group):
    assert dist.get_rank() != 1
"""


@pytest.fixture
def launch(tree, project_root, isolated):
    skill = project_root / "skills/run-unit-tests"

    def run(extra=""):
        path = "tests/unit_tests/test_sharded_matmul.py"
        tree.write({path: (skill / "assets/test_sharded_matmul.py").read_text() + extra})
        assert tree.only(path)["command"].split(" -m pytest")[0] in (skill / "SKILL.md").read_text()
        env = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "CUDA_VISIBLE_DEVICES": "",
            "GLOO_SOCKET_IFNAME": "lo",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        done = subprocess.run(
            [*isolated, "bash", "-c", tree.only(path, "--gpus", 2)["command"]],
            cwd=tree.root,
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=300,
        )
        logs = sorted(tree.root.glob("logs/*/attempt_0/*/stdout.log"))
        return done, [log.read_text() for log in logs]

    return run


def test_the_asset_passes_on_two_ranks(launch):
    done, logs = launch()
    assert done.returncode == 0, done.stderr
    assert ["2 passed" in log for log in logs] == [True, True]
    assert done.stdout.count("2 passed") == 1


def test_a_failure_on_rank_one_alone_fails_the_run(launch):
    done, logs = launch(ONE_RANK_FAILS)
    assert done.returncode == 1
    assert "1 failed" not in done.stdout
    assert "1 failed, 2 passed" in logs[1]
    assert "local_rank: 1" in done.stderr.partition("Root Cause")[2]
