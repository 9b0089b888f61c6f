"""A small checkout with Megatron-LM's layout."""

import json
import os
import subprocess
import sys
from textwrap import dedent

import pytest
import which_tests

RUNNER = r"""
PLATFORM=h100
case $1 in --platform) PLATFORM=$2 ;; esac
GPUS_PER_NODE=${GPUS_PER_NODE:-8}
MARKER=()
if [[ $PLATFORM == gb200 ]]; then MARKER+=("launch_on_gb200"); fi
if [[ $ENVIRONMENT == lts ]]; then MARKER+=("not flaky"); fi
if [[ $ENVIRONMENT == dev ]]; then MARKER+=("not flaky_in_dev"); fi
CMD=$(echo launch -m pytest -m "'not experimental and ${MARKER_ARG}'")
if [[ $TAG == latest ]]; then
  CMD=$(echo launch -m pytest --experimental -m "'experimental and ${MARKER_ARG}'")
fi
"""
WORKFLOW = """
jobs:
  arm:
    name: ${{ matrix.bucket }} on arm
    if: success() && vars.ARM == 'true'
    steps:
      - with:
          is_unit_test: "true"
          tag: latest
          platform: dgx_gb200
  x86:
    name: "${{ matrix.bucket }} - latest"
    steps:
      - uses: checkout
      - with:
          is_unit_test: "true"
          tag: latest
"""
ACTION = """
inputs:
  platform:
    default: dgx_h100
runs:
  steps:
    - run: |
        launch --scope unit-tests --environment dev
          --platform ${{ inputs.platform }} --tag ${{ inputs.tag }}
"""
GITLAB = """
configure:
  script: [generate --platform dgx_h100]
old-stack:
  extends: [.unit_tests_run]
  variables:
    ENVIRONMENT: lts
    TAG: latest
"""
ENTRY = """
  - test_case: [tests/unit_tests/{}]
    products:
      - environment: [{}]
        tag: [latest]
        scope: [unit-tests]
"""


def recipe(gpus, buckets):
    return f"spec:\n  gpus: {gpus}\nproducts:" + "".join(ENTRY.format(*x) for x in buckets.items())


H100 = {
    "**/*.py": "lts, dev",
    "a/b/**/*.py": "dev",
    "a/**/*.py": "lts, dev",
    "a/test_own.py": "dev",
}
FILES = {
    "megatron/core/__init__.py": "",
    "pyproject.toml": '[tool.pytest.ini_options]\npython_files = "test_*.py"\n',
    "tests/__init__.py": "",
    "tests/unit_tests/__init__.py": "",
    "tests/unit_tests/run_ci_test.sh": RUNNER,
    "tests/unit_tests/find_test_cases.py": (
        'PLATFORM_MARKERS = {"gb200": "launch_on_gb200"}\ndef is_child_of_bucket(): ...\n'
    ),
    "tests/test_utils/recipes/h100/unit-tests.yaml": recipe(8, H100),
    "tests/test_utils/recipes/gb200/unit-tests.yaml": recipe(4, {"**/*.py": "dev"}),
    ".github/workflows/cicd-main.yml": WORKFLOW,
    ".github/actions/action.yml": ACTION,
    ".gitlab/stages/02.test.yml": GITLAB,
}
RECORDER = """
import json
def pytest_collection_finish(session):
    items = {x.nodeid: sorted({m.name for m in x.iter_markers()}) for x in session.items}
    print("\\nITEMS", json.dumps(items))
"""


class Tree:
    def __init__(self, repo, capsys):
        self.repo, self.root, self._capsys = repo.write(FILES), repo.root, capsys

    def write(self, files):
        self.repo.write({name: dedent(text) for name, text in files.items()})

    def test(self, text="def test_it(): pass", name="test_x.py"):
        path = f"tests/unit_tests/{name}"
        self.write({path: f"import pytest\n{dedent(text)}\n"})
        return path

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        self.repo.write({path: text.replace(old, new)})

    def run(self, *args):
        status = which_tests.main(["--megatron", str(self.root), *map(str, args)])
        return status, "".join(self._capsys.readouterr())

    def ask(self, *args):
        status, out = self.run("--json", *args)
        assert status != 2, out
        report = json.loads(out)
        assert status == bool(report["problems"])
        return report

    def only(self, *args):
        [test] = self.ask(*args)["tests"]
        return test


@pytest.fixture
def tree(repo, capsys):
    return Tree(repo, capsys)


@pytest.fixture(scope="session")
def real_items(tmp_path_factory):
    """Real pytest's node ids, each with its markers."""
    plugins = tmp_path_factory.mktemp("plugins")
    (plugins / "recorder.py").write_text(RECORDER)
    env = {"PYTHONPATH": str(plugins), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def collect(root, *args):
        command = [sys.executable, "-B", "-m", "pytest", "-p", "recorder", "-p", "no:cacheprovider"]
        done = subprocess.run(
            [*command, "--collect-only", "-qq", *args],
            cwd=root,
            env=os.environ | env,
            capture_output=True,
            text=True,
        )
        assert "\nITEMS " in done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout.split("\nITEMS ")[1].partition("\n")[0])

    return collect
