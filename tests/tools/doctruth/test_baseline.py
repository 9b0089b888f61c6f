import json
import os
import subprocess
import sys

import pytest

FILE = "doctruth-baseline.json"
OLD = "Read [the guide](docs/gone.md).\n"


def entries(repo):
    return json.loads((repo.root / FILE).read_text())["findings"]


@pytest.fixture
def adopted(repo):
    repo.write({"doctruth.toml": "", "AGENTS.md": OLD, "sub/AGENTS.md": OLD})
    assert repo.run("check", "--write-baseline").status == 0
    return repo


def test_the_file_has_a_version_and_one_sorted_entry_to_a_line(adopted):
    assert (adopted.root / FILE).read_text().splitlines() == [
        "{",
        '  "version": 1,',
        '  "findings": [',
        '    {"path": "AGENTS.md", "rule": "link", "token": "docs/gone.md", "count": 1},',
        '    {"path": "sub/AGENTS.md", "rule": "link", "token": "docs/gone.md", "count": 1}',
        "  ]",
        "}",
    ]


def test_old_findings_stay_hidden_when_lines_move_and_words_change(adopted):
    result = adopted.say("# Title\n\nMore.\n\n- First see [this](docs/gone.md), always.")
    assert (result.status, result.findings) == (0, [])
    assert list(result.summary) == ["verified", "refuted", "unverifiable"]
    assert "2 hidden by the baseline" in adopted.run("check").out
    assert adopted.check("--no-baseline").rules == ["link", "link"]


def test_a_new_finding_and_a_second_copy_of_an_old_one_fail(adopted):
    result = adopted.say(f"{OLD}\n{OLD}\n[a](docs/other.md)")
    assert result.status == 1
    assert [(f["line"], f["token"]) for f in result.findings] == [
        (3, "docs/gone.md"),
        (5, "docs/other.md"),
    ]


def test_it_holds_in_a_shallow_clone(repo):
    repo.write({"docs/gone.md": "Text.\n", "docs/keep.md": "", "AGENTS.md": OLD}).commit()
    repo.git("rm", "-q", "docs/gone.md")
    repo.run("check", "--write-baseline")
    repo.commit()
    shallow = repo.beside("shallow")
    shallow.git("clone", "-q", "--depth=1", repo.root.as_uri(), ".")
    deep, cut = (r.check("--no-baseline").only["evidence"] for r in (repo, shallow))
    assert deep != cut
    assert shallow.check().findings == []


def test_a_stale_entry_is_reported_without_failing_and_then_dropped(adopted):
    result = adopted.say("Nothing is wrong.")
    assert result.status == 0
    assert json.loads(result.out)["baseline"] == {"hidden": 1, "stale": entries(adopted)[:1]}
    assert "AGENTS.md: [link] docs/gone.md" in adopted.run("check").out
    (adopted.root / "sub/AGENTS.md").unlink()
    adopted.run("check", "--write-baseline")
    assert entries(adopted) == []


def test_a_run_leaves_the_entries_of_files_that_it_did_not_check(adopted):
    adopted.write({"README.md": OLD, "AGENTS.md": "Fine.\n"})
    assert "Stale" not in adopted.run("check", "--write-baseline", "README.md").out
    assert [e["path"] for e in entries(adopted)] == ["AGENTS.md", "README.md", "sub/AGENTS.md"]
    adopted.run("check", "--write-baseline")
    assert [e["path"] for e in entries(adopted)] == ["README.md", "sub/AGENTS.md"]


def test_updates_at_the_same_time_all_land(repo):
    folders = ["a", "b", "c"]
    repo.write({"doctruth.toml": "", **{f"{name}/AGENTS.md": OLD for name in folders}})
    command = [sys.executable, "-m", "doctruth", "check", "--write-baseline"]
    runs = [subprocess.Popen([*command, name], cwd=repo.root) for name in folders]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert [e["path"][0] for e in entries(repo)] == folders


def test_an_interrupted_update_leaves_the_old_file(adopted, monkeypatch):
    def interrupt(_descriptor):
        raise KeyboardInterrupt

    before = entries(adopted), sorted(os.listdir(adopted.root))
    monkeypatch.setattr(os, "fsync", interrupt)
    adopted.write({"AGENTS.md": "Fine.\n"})
    assert adopted.run("check", "--write-baseline", "--no-cache").status == 130
    assert (entries(adopted), sorted(os.listdir(adopted.root))) == before


def test_another_file_can_be_named(repo):
    repo.write({"AGENTS.md": OLD})
    assert "does not exist" in repo.run("check", "--baseline", "old.json").err
    repo.run("check", "--write-baseline", "--baseline", "old.json")
    assert (repo.check("--baseline", "old.json").status, repo.check().status) == (0, 1)


def test_forbidden_text_is_not_copied_into_it(repo):
    repo.write({"doctruth.toml": 'forbidden = ["secret-host"]', "AGENTS.md": "Use secret-host.\n"})
    repo.run("check", "--write-baseline")
    assert "secret" not in (repo.root / FILE).read_text()
    assert (repo.check().status, repo.check("--no-baseline").status) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_is_read_as_an_editor_may_save_it(adopted, encoding):
    text = (adopted.root / FILE).read_text().replace("\n", "\r\n")
    assert adopted.write({FILE: text.encode(encoding)}).check().findings == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<<<<<<< HEAD", "damaged"),
        ("[]", "no version"),
        pytest.param("[" * 100_000, "damaged", id="deep"),
        ('{"version": 1}', "not a list"),
        ('{"version": 1, "findings": [{"path": [], "count": 1}]}', "entry 1"),
        ('{"version": 2}', "Upgrade doctruth"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_and_kept(adopted, content, words):
    adopted.write({FILE: content})
    for result in (adopted.run("check"), adopted.run("check", "--write-baseline")):
        assert (result.status, result.out) == (2, "")
        assert words in result.err
    assert (adopted.root / FILE).read_text() == content


@pytest.mark.parametrize("options", [(), ("--baseline", f"out/{FILE}")])
def test_a_link_out_of_the_repository_is_neither_read_nor_written(adopted, options):
    outside = adopted.beside("outside").root
    (adopted.root / FILE).rename(outside / FILE)
    (adopted.root / FILE).symlink_to(outside / FILE)
    (adopted.root / "out").symlink_to(outside)
    before = (outside / FILE).read_bytes()
    adopted.write({"AGENTS.md": "Fine.\n"})
    for action in ((), ("--write-baseline",)):
        result = adopted.run("check", *options, *action)
        assert result.status == 2
        assert "leaves the repository" in result.err
    assert (outside / FILE).read_bytes() == before
