import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Run the command line on the CPU. `setup` is Python that runs first, for all ranks."""
    home, temporary = tmp_path_factory.mktemp("cwd"), tmp_path_factory.mktemp("temporary")
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("forking_runner.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        cwd=home,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(temporary)},
    ) as runner:

        def run(*arguments, setup="", status=0):
            logs = tmp_path_factory.mktemp("logs")
            request = {"arguments": list(map(str, arguments)), "setup": setup, "logs": str(logs)}
            print(json.dumps(request), file=runner.stdin, flush=True)
            code = json.loads(runner.stdout.readline())
            out, err = (logs / "out").read_text(), (logs / "err").read_text()
            assert code == status, out + err
            assert not any(home.iterdir())
            return subprocess.CompletedProcess(arguments, code, out, err)

        yield run
