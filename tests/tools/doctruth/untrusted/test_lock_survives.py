import json
import resource
import signal
import subprocess
import sys
import time

import pytest

DIE_AT = """
import os, signal, sys
from doctruth.cli import main

def die(event, args):
    if event == "os.rename" and str(args[1]).endswith("doctruth.lock"):
        os.kill(os.getpid(), int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(die)
sys.exit(main(sys.argv[2:]))
"""
LOCK = [sys.executable, "-m", "doctruth", "lock", "--target"]


@pytest.fixture
def lock(repo):
    """A lock from the target `old`, for docs of which `new` gives other answers."""
    repo.beside("old").write({"app/a.py": ""})
    repo.beside("new").write({"app/b.py": ""})
    repo.write({"AGENTS.md": "Run `python app/a.py`.\n"}).commit()
    assert repo.run("lock", "--target", "../old").status == 0
    return repo.root / "doctruth.lock"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_old_lock(repo, lock, number):
    before = lock.read_bytes()
    command = [sys.executable, "-c", DIE_AT, str(int(number)), "lock", "--target", "../new"]
    assert subprocess.run(command, cwd=repo.root).returncode in (130, -signal.SIGKILL)
    assert lock.read_bytes() == before
    assert repo.run("lock", "--target", "../new").status == 0
    assert lock.read_bytes() != before


def test_a_full_disk_leaves_the_old_lock(repo, lock):
    before = lock.read_bytes()
    done = subprocess.run(
        [sys.executable, "-B", *LOCK[1:], "../new"],
        cwd=repo.root,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)),
    )
    assert (done.returncode, b"unchanged" in done.stderr) == (2, True)
    assert lock.read_bytes() == before
    assert not list(repo.root.glob(".doctruth.lock*"))


def test_readers_see_a_whole_lock_while_several_runs_write(repo, lock):
    old = lock.read_text()
    repo.run("lock", "--target", "../new")
    new = lock.read_text()
    assert json.loads(old) != json.loads(new)
    runs = [subprocess.Popen([*LOCK, f"../{name}"], cwd=repo.root) for name in ("old", "new") * 2]
    for run in runs:
        while run.poll() is None:
            assert lock.read_text() in (old, new)
            time.sleep(0.001)
    assert [run.returncode for run in runs] == [0] * 4
    assert lock.read_text() in (old, new)
