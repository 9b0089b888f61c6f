import json

import pytest
from local_index import LocalIndex


@pytest.fixture
def other_index():
    yield (index := LocalIndex())
    index.close()


@pytest.fixture
def against(repo):
    """Check a doc against a release. Its two claims are `demo` and `demo.load_data`."""
    repo.write({"AGENTS.md": "```python\nfrom demo import load_data\n```\n"})
    return lambda version: repo.check("--target", f"demo-lib=={version}")


@pytest.fixture
def survey(repo):
    def run(symbol, *options, distribution="demo-lib"):
        result = repo.run("releases", distribution, symbol, "--json", *options)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run
