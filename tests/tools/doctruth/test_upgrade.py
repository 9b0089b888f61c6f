import json

import pytest

CODE = {
    "tools/train_model.py": "def build_batch_plan(): ...\n",
    "tools/keep_this.py": "",
    "notes/plan.txt": "",
}
DOC = """Run `python tools/train_model.py`.
Run `python tools/keep_this.py`.
It calls `build_batch_plan`.
See `notes/plan.txt`.
Run `python tools/coming_soon.py`.
"""


@pytest.fixture
def newer(repo):
    repo.write({"AGENTS.md": DOC}).run("lock", "--target", repo.beside("old").write(CODE).root)
    return repo.beside("new").write({"tools/keep_this.py": "", "tools/coming_soon.py": ""})


def test_it_lists_just_the_claims_that_change_and_leaves_the_lock(repo, newer):
    before = (repo.root / "doctruth.lock").read_bytes()
    result = repo.run("upgrade", "--target", newer.root, "--format", "json")
    assert [
        (c["path"], c["line"], c["old"], c["new"]) for c in json.loads(result.out)["changes"]
    ] == [
        ("AGENTS.md", 1, "verified", "refuted"),
        ("AGENTS.md", 3, "verified", "no-claim"),
        ("AGENTS.md", 4, "verified", "unverifiable"),
        ("AGENTS.md", 5, "refuted", "verified"),
    ]
    assert (result.status, (repo.root / "doctruth.lock").read_bytes()) == (1, before)
    text = repo.run("upgrade", "--target", newer.root).out
    assert "AGENTS.md:1:13: verified -> refuted [path]: tools/train_model.py" in text


def test_a_claim_that_starts_to_hold_is_no_failure(repo, newer):
    assert "No claim changes." in repo.run("upgrade", "--target", "../old").out
    result = repo.run("upgrade", "--target", newer.write(CODE).root)
    assert (result.status, "refuted -> verified" in result.out) == (0, True)


def test_the_old_side_is_the_lock_even_if_the_settings_have_a_path(repo):
    settings = "[targets.up]\ndocs = ['AGENTS.md']\npath = 'up'\n"
    repo.write({"AGENTS.md": "Run `python run_it.py`.", "doctruth.toml": settings})
    repo.write({"up/run_it.py": "", "up/other.py": ""}).run("lock")
    (repo.root / "up/run_it.py").unlink()
    assert "verified -> refuted" in repo.run("upgrade", "--target", "up").out


def test_a_silenced_finding_is_not_listed(repo, newer):
    repo.write({"doctruth.toml": "[ignore]\n'AGENTS.md' = ['path']\n"})
    assert "train_model" not in repo.run("upgrade", "--target", newer.root).out


def test_markdown_keeps_the_docs_words_as_text(repo):
    claims = "claims: [{quote: 'a | <b>', evidence: {file: x.txt, exists: true}}]"
    repo.skill("demo", "So a | <b> holds.").write({"skills/demo/claims.yaml": claims})
    repo.run("lock", "--target", repo.beside("old").write({"x.txt": ""}).root)
    table = repo.run("upgrade", "--target", repo.beside("new").root, "--format", "markdown").out
    assert r"| a \| \<b\> | verified | refuted |" in table


def test_it_needs_a_lock_and_something_to_compare(repo):
    repo.write({"AGENTS.md": DOC})
    assert "no doctruth.lock" in repo.run("upgrade", "--target", repo.beside("new").root).err
    assert "--target, --releases" in repo.run("upgrade").err
    assert "nothing to lock" in repo.run("lock").err
