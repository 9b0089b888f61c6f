import pytest

CLAIMS = """claims:
  - quote: The limit is 4
    evidence: {file: app/limits.py, symbol: LIMIT, contains: "4", at: HEAD}
"""
BODY = """The limit is 4. See `app/old_name.py`, `app.limits.LIMIT` and `app.limits.gone_for_good`.

```bash
python app/run.py --nope
pytest tests/test_app.py::test_gone -m odd --odd
make missing
uv sync --extra odd
```
"""
APP = {
    "app/__init__.py": "",
    "app/limits.py": "LIMIT = 4\n\n\ndef gone_for_good():\n    pass\n",
    "app/old_name.py": "def moved():\n    return 'this file is moved in the second commit'\n",
    "app/run.py": "import argparse\nargparse.ArgumentParser().parse_args()\n",
    "tests/test_app.py": "def test_here():\n    pass\n",
    "Makefile": "all:\n",
    "pyproject.toml": "[project]\nname = 'app'\n",
}


def _fill(repo):
    repo.skill("ship", BODY).write(APP | {"skills/ship/claims.yaml": CLAIMS}).commit()
    repo.git("mv", "app/old_name.py", "app/new_name.py")
    repo.write({"app/limits.py": "LIMIT = 4\n"}).commit()
    return repo


@pytest.fixture
def project(repo):
    """A repository whose docs lead doctruth to its source, its settings and its history."""
    return _fill(repo)


@pytest.fixture
def every_command(project):
    """Runs each command with `project` as the docs' repository or as their target."""
    docs = project.beside("docs").skill("ship", BODY).write({"skills/ship/claims.yaml": CLAIMS})
    docs.commit()

    def run():
        result = project.check("--no-cache")
        assert {"path", "flag", "pytest-node"} <= set(result.rules), result
        for repo, *words in (
            (docs, "lock", "--target", project.root),
            (docs, "upgrade", "--target", f"{project.root}@HEAD~1"),
            (project, "check", "--fix"),
        ):
            done = repo.run(*words)
            assert done.status < 2, done
        project.skill("ship", BODY)  # as it was before the fix
        return result

    return run
