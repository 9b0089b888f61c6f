"""The Makefile's own step for the guards, on this project's settings and one planted guard."""

import os
import shutil
import subprocess
import sys

import pytest

GUARD = """import pytest
@pytest.mark.{marker}
def test_guard():
    pytest.importorskip({module!r})
"""


@pytest.mark.parametrize(
    ("marker", "module", "words"),
    [
        ("megatron", "json", "1 passed"),
        ("megatron", "json.renamed", "skipped in CI"),
        ("gpu", "json", "1 deselected"),
    ],
)
def test_ci_fails_unless_the_guards_run(project_root, tmp_path, marker, module, words):
    (tmp_path / "tests/examples").mkdir(parents=True)
    for name in ("Makefile", "pyproject.toml", "tests/conftest.py", "tests/slurm_fixtures.py"):
        shutil.copy(project_root / name, tmp_path / name)
    (tmp_path / "tests/examples/test_guard.py").write_text(
        GUARD.format(marker=marker, module=module)
    )
    command = [
        "make",
        "test-guards",
        f"VENV={sys.prefix}",
        f"--assume-old={sys.prefix}/examples.stamp",
    ]
    env = {**os.environ, "CI": "true", "MAKEFLAGS": ""}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert words in done.stdout
    assert (done.returncode == 0) == (words == "1 passed")
