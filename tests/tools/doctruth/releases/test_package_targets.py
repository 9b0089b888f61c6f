import json

import pytest

FILES = {
    "demo/__init__.py": "from .io import load_data\n",
    "demo/io.py": "def load_data(): ...\n",
    "demo/cli.py": "import argparse\nargparse.ArgumentParser().add_argument('--batch-size')\n",
    "demo/conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--run-slower')\n",
    "demo/fast.cpython-312-x86_64-linux-gnu.so": b"\0",
}
ABOUT_THE_REPOSITORY = """
Run `python train_model.py --lr 1`, `bash tools/setup_env.sh`,
`make lint` and `python demo/tests/run.py`.
Then `pytest -m slow_gpu --run-slowest tests/test_io.py::test_load`. See `demo/README.md:3`.
Pass `--batch-sizes`, call `load_datas`, and install with `pip install -e '.[dev]'`.

```python
from demo.fast import anything
```
"""


def test_a_release_is_checked_like_a_checkout(index, against):
    index.history({"1.0": "def load_data(): ...", "2.0": "def load_datas(): ..."})
    assert against("1.0").summary["verified"] == 2
    assert against("2.0").only["suggestion"] == "load_datas"


def test_what_a_package_leaves_out_refutes_nothing(index, repo):
    index.wheel("1.0", FILES)
    claims = "claims: [{quote: Then, evidence: {file: tests/conftest.py, contains: x}}]"
    repo.skill("demo", ABOUT_THE_REPOSITORY).write({"skills/demo/claims.yaml": claims})
    assert repo.check("--target", "demo-lib==1.0").findings == []
    folder = repo.beside("checkout").write(FILES).root
    assert {"path", "stated-evidence"} <= set(repo.check("--target", folder).rules)


def test_a_module_that_a_package_would_ship_is_refuted(index, repo):
    index.wheel("1.0", FILES)
    repo.write({"AGENTS.md": "Run `python demo/serve.py`."})
    assert repo.check("--target", "demo-lib==1.0").rules == ["path"]


def test_the_source_archive_answers_for_the_builds_settings(index, repo):
    index.wheel("1.0", FILES)
    index.sdist("1.0", {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-s'\n"} | FILES)
    repo.write({"AGENTS.md": "The `addopts` in pyproject.toml has `-x`."})
    assert repo.check("--target", "demo-lib==1.0").rules == ["pytest-addopts"]


@pytest.mark.parametrize("option", ["demo-lib=demo-lib==1.0", "demo-lib==1.0"])
def test_a_named_target_may_be_a_release_and_be_locked(index, against, repo, option):
    index.wheel("1.0", FILES)
    settings = "targets.demo-lib.docs = ['AGENTS.md']\ntargets.other.docs = ['x']\n"
    assert repo.write({"doctruth.toml": settings}).run("lock", "--target", option).status == 0
    index.close()
    assert "at demo-lib==1.0, read from doctruth.lock" in repo.run("check").out


def test_a_folder_wins_over_a_release_of_its_name(index, against, repo):
    repo.write({"demo-lib==1.0/demo.py": "def load_data(): ..."})
    assert (against("1.0").status, index.requests) == (0, [])


@pytest.fixture
def site(repo, against):
    folder = repo.beside("env/lib/python3.12/site-packages")
    return folder.write(
        {
            "demo/__init__.py": "raise SystemExit('imported')\ndef load_datas(): ...\n",
            "demo_lib-1.0.dist-info/METADATA": "Name: demo-lib\nVersion: 1.0\n",
            "demo_lib-1.0.dist-info/RECORD": "demo/__init__.py,,\n../../../bin/demo,,\n",
            "../../../bin/python": "",
        }
    )


@pytest.mark.parametrize("place", ["env", "env/bin/python", "env/lib/python3.12/site-packages"])
def test_an_installed_package_is_read_and_not_imported(repo, site, place):
    result = repo.check("--target", f"installed:Demo.Lib@../{place}")
    assert result.only["suggestion"] == "load_datas"


def test_the_active_environment_is_the_default(repo, site, monkeypatch):
    assert "is not installed" in repo.check("--target", "installed:demo-lib").err
    monkeypatch.setenv("VIRTUAL_ENV", str(repo.root.parent / "env"))
    assert repo.check("--target", "installed:demo-lib").status == 1
    site.write({"demo/__init__.py": "def load_data(): ..."})
    assert repo.check("--target", "installed:demo-lib").status == 0


def test_a_system_package_needs_no_record(repo, site):
    (site.root / "demo_lib-1.0.dist-info/RECORD").unlink()
    site.write({"demo_lib-1.0.dist-info/top_level.txt": "demo\n"})
    assert repo.check("--target", "installed:demo-lib@../env").status == 1


def test_an_editable_installation_is_its_checkout(repo, site):
    checkout = repo.beside("my checkout").write({"src/demo.py": "def load_data(): ..."})
    direct = {"url": checkout.root.as_uri(), "dir_info": {"editable": True}}
    site.write({"demo_lib-1.0.dist-info/direct_url.json": json.dumps(direct)})
    assert repo.check("--target", "installed:demo-lib@../env").summary["verified"] == 2
