import pytest

WORKFLOW = """
on: push
jobs:
  lint:
    steps: [{run: echo cicd-cache-key-main}]
  cicd-tests-latest-gb200:
    needs: lint
"""


@pytest.fixture(autouse=True)
def workflow(repo):
    repo.write({".github/workflows/ci.yml": WORKFLOW})


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("Wait for `@@`.", "cicd-tests-gb200", "cicd-tests-latest-gb200"),
        ("CI jobs: `lint`, `@@`.", "publish-docs", "cicd-tests-latest-gb200"),
        ("The `@@` CI job runs first.", "nightly", "ci"),
        ("The CI job `@@` runs first.", "format", "lint"),
    ],
)
def test_a_missing_job_is_an_error(repo, text, false, true):
    repo.twins("workflow-job", text, false, true)


def test_other_jobs_and_words_are_quiet(repo):
    assert repo.say("Build the Docker stage `cicd-tests-gb200`.").findings == []
    assert repo.say("Cancel the `big-run` job in Slurm; see `cicd-cache-key-main`.").findings == []
