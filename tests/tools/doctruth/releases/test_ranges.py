import json

import pytest

HAS, LACKS = "def load_data(path): ...\n", "def save(): ...\n"


@pytest.fixture
def claim(repo, index):
    index.history({"1.0": LACKS, "1.1": HAS, "1.2": HAS, "1.3": HAS, "2.0": LACKS, "2.1": LACKS})

    def write(releases, test="name: load_data(path)", head=""):
        item = f"{{releases: '{releases}', {test}}}"
        claims = f"{head}claims:\n- quote: could load\n  evidence: [{item}]\n"
        return repo.skill("demo", "It could load.").write({"skills/demo/claims.yaml": claims})

    return write


@pytest.mark.parametrize("releases", ["demo-lib>=1.1,<2", "demo-lib<=1.3", "Demo_Lib~=1.1"])
def test_a_true_range_is_verified(claim, releases):
    result = claim(releases).check()
    assert (result.findings, result.summary["unverifiable"]) == ([], 0)


@pytest.mark.parametrize(
    "wrong",
    [">=1.0,<2", ">=1.2,<2", ">=1.1,<1.3", ">=1.1", "<=2.0", "==1.2", ">=2.1", "~=1.1,!=1.2"],
)
def test_a_wrong_boundary_names_the_true_one(claim, wrong):
    finding = claim(f"demo-lib{wrong}").check().only
    assert (finding["path"], finding["suggestion"]) == (
        "skills/demo/SKILL.md",
        "demo-lib>=1.1,<2.0",
    )
    assert "it holds from 1.1 to 1.3" in finding["evidence"]


def test_a_gap_within_the_range_is_found_unless_it_is_yanked(claim, index):
    index.wheel("1.2", {"demo.py": LACKS})
    suggestion = claim("demo-lib~=1.1").check().only["suggestion"]
    assert suggestion == "demo-lib>=1.1,<2.0,!=1.2"
    assert claim(suggestion).check().findings == []
    index.wheel("1.2", {"demo.py": LACKS}, yanked=True)
    assert claim("demo-lib~=1.1").check().findings == []


def test_a_range_that_is_empty_or_never_holds_fails(claim):
    assert "no release is in" in claim("demo-lib>=9").check().only["evidence"]
    assert "in no release" in claim("demo-lib>=2", "name: nope").check().only["evidence"]


def test_an_unreadable_neighbour_proves_nothing(claim, index):
    index.add("demo_lib-2.0-py3-none-any.whl", b"damaged")
    result = claim("demo-lib~=1.1").check()
    assert (result.findings, result.summary["unverifiable"]) == ([], 1)


def test_a_file_of_the_source_archive_can_be_the_subject(claim, index):
    test = "file: pyproject.toml, key: tool.pytest.ini_options.addopts, contains: -x"
    assert claim("demo-lib<2", test).check().summary["unverifiable"] == 1
    for version, options in {"1.3": "-s -x", "2.0": "-s", "2.1": "-s"}.items():
        settings = f"[tool.pytest.ini_options]\naddopts = '{options}'\n"
        index.sdist(version, {"pyproject.toml": settings, "demo.py": ""})
    result = claim("demo-lib<2", test).check()
    assert (result.findings, result.summary["unverifiable"]) == ([], 0)
    assert "in demo-lib 2.0" in claim("demo-lib<2.1", test).check().only["evidence"]


def test_with_a_lock_the_check_stays_offline(claim, index):
    repo = claim("demo-lib~=1.1")
    assert "1 answer from published releases" in repo.run("lock").out
    assert index.host not in (repo.root / "doctruth.lock").read_text()
    index.requests.clear()
    assert repo.check().findings == []
    finding = claim("demo-lib~=1.2").check().only
    assert (finding["rule"], "`doctruth lock`" in finding["message"]) == ("lock", True)
    assert index.requests == []


def test_offline_the_lock_keeps_its_answers_and_gains_no_guess(claim, index, monkeypatch, tmp_path):
    repo = claim("demo-lib~=1.1")
    repo.run("lock")
    before = (repo.root / "doctruth.lock").read_text()
    index.close()
    monkeypatch.setenv("DOCTRUTH_CACHE_DIR", str(tmp_path / "empty"))
    assert repo.run("lock").status == 0
    assert repo.run("upgrade", "--releases").status == 2
    assert claim("demo-lib~=1.2").run("lock").status == 2
    assert (repo.root / "doctruth.lock").read_text() == before
    (repo.root / "doctruth.lock").unlink()
    result = repo.check()
    assert (result.summary["unverifiable"], "cannot be reached" in result.err) == (1, True)


def test_upgrade_finds_the_new_release_that_ends_a_range(claim, index):
    repo = claim("demo-lib>=2", "name: save")
    repo.run("lock")
    assert repo.run("upgrade", "--releases").status == 0
    index.history({"3.0": HAS})
    result = repo.run("upgrade", "--releases", "--format", "json")
    [change] = json.loads(result.out)["changes"]
    assert (result.status, change["suggestion"]) == (1, "demo-lib>=2.0,<3.0")


def test_a_skill_away_from_its_project_asks_no_index(claim, index):
    repo = claim("demo-lib>=1.0", head="project: my-skills\n")
    tested = (
        "project: my-skills\nclaims: [{quote: It, evidence: {test: 'tests/test_x.py::test_y'}}]"
    )
    repo.skill("other", "It does.").write({"skills/other/claims.yaml": tested})
    result = repo.check()
    assert (result.findings, result.summary["unverifiable"], index.requests) == ([], 2, [])
    listed = repo.run("check", "--unverifiable").out
    assert 'the evidence for "could load" cannot be checked here' in listed
    repo.write({"pyproject.toml": "[project]\nname = 'my-skills'\n"})
    assert repo.check().rules == ["stated-evidence"] * 2


@pytest.mark.parametrize(
    ("releases", "test"),
    [
        ("demo-lib", "name: f"),
        (">=1", "name: f"),
        ("demo-lib>=1", "name: 'f(a, b)'"),
        ("demo-lib>=1", "name: f, contains: x"),
        ("demo-lib>=1", "file: a.py, exists: true, at: v1"),
        ("demo-lib>=1", "file: a.py"),
    ],
)
def test_a_malformed_range_is_reported_in_its_file(claim, index, releases, test):
    assert claim(releases, test).check().only["path"] == "skills/demo/claims.yaml"
    assert index.requests == []
