"""What install and uninstall do to a skill's files."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

RECORD = ".megatron-skills.json"


def test_install_copies_every_file_and_scripts_stay_executable(user):
    assert user.install().status == 0
    assert user.is_up_to_date
    assert os.access(user.alpha / "scripts/run.py", os.X_OK)
    assert not os.access(user.alpha / "SKILL.md", os.X_OK)
    assert json.loads((user.alpha / RECORD).read_text())["version"] == 1


def test_bytecode_beside_the_shipped_scripts_is_not_copied(user):
    user.ship("alpha/scripts/__pycache__/run.cpython-311.pyc", "stale")
    user.install()
    assert not (user.alpha / "scripts/__pycache__").exists()


def test_a_second_run_writes_nothing(user):
    user.install()
    before = {path: path.stat().st_mtime_ns for path in user.work.rglob("*")}
    assert "alpha: up to date" in user.install().out
    assert {path: path.stat().st_mtime_ns for path in user.work.rglob("*")} == before


def ship_next_version(user):
    user.ship_page("alpha", "Changed.")
    user.ship("alpha/assets/new.txt", "New.\n")
    shutil.rmtree(user.source / "alpha/references")
    shutil.rmtree(user.source / "beta")


def test_an_update_adds_changes_and_removes_files_and_skills(user):
    user.install()
    ship_next_version(user)
    result = user.install()
    assert result.status == 0
    assert "alpha: 1 file added, 1 file updated, 1 file removed" in result.out
    assert user.is_up_to_date


def test_an_update_can_swap_a_file_and_a_folder(user):
    user.ship("alpha/notes", "A file.\n")
    user.install()
    shutil.rmtree(user.source / "alpha/references")
    (user.source / "alpha/notes").rename(user.source / "alpha/references")
    user.ship("alpha/notes/first.md", "In a folder.\n")
    assert user.install().status == 0
    assert user.is_up_to_date


def test_a_deleted_file_and_a_lost_executable_bit_come_back(user):
    user.install()
    (user.alpha / "SKILL.md").unlink()
    (user.alpha / "scripts/run.py").chmod(0o644)
    assert user.install().status == 0
    assert user.is_up_to_date
    assert os.access(user.alpha / "scripts/run.py", os.X_OK)


@pytest.mark.parametrize("path", ["SKILL.md", "references/old.md", "assets/new.txt"])
def test_an_edit_outlives_updates_until_forced(user, path):
    user.install()
    mine = user.write(user.alpha / path, "Mine.\n")
    ship_next_version(user)
    for _ in range(2):
        result = user.install()
        assert result.status == 1
        assert f"kept your edits to {path} (--force" in result.out
        assert mine.read_text() == "Mine.\n"
    assert user.install("--force").status == 0
    assert user.is_up_to_date


def test_an_edit_that_is_undone_no_longer_holds_an_update_back(user):
    user.install()
    original = (user.alpha / "SKILL.md").read_text()
    user.write(user.alpha / "SKILL.md", "Mine.\n")
    ship_next_version(user)
    user.install()
    user.write(user.alpha / "SKILL.md", original)
    assert user.install().status == 0
    assert user.is_up_to_date


def test_converted_line_ends_are_no_edit(user):
    user.install()
    for path in (path for path in user.work.rglob("*") if path.is_file()):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    ship_next_version(user)
    assert user.install().status == 0
    assert "Changed." in (user.alpha / "SKILL.md").read_text()
    assert user.uninstall().status == 0
    assert user.contents(user.work) == {}


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_added_files_always_stay(user, force):
    user.install()
    user.write(user.alpha / "references/mine.md", "Mine.\n")
    ship_next_version(user)
    assert user.install(*force).status == 0
    result = user.uninstall(*force)
    assert (result.status, "holds files of yours" in result.out) == (0, True)
    assert set(user.alpha.rglob("*")) == {
        user.alpha / "references",
        user.alpha / "references/mine.md",
    }


def test_uninstall_keeps_an_edit_until_forced(user):
    user.install()
    user.write(user.alpha / "SKILL.md", "Mine.\n")
    result = user.uninstall()
    assert (result.status, "kept your edits to SKILL.md" in result.out) == (1, True)
    assert user.contents(user.work / "out") == {"alpha": False, "alpha/SKILL.md": b"Mine.\n"}
    assert user.uninstall("--force").status == 0
    assert user.contents(user.work) == {}


def test_uninstall_removes_the_bytecode_that_our_scripts_left(user):
    user.install()
    subprocess.run([sys.executable, "-E", user.alpha / "scripts/run.py"], check=True)
    assert list(user.alpha.rglob("*.pyc"))
    assert user.uninstall().status == 0
    assert user.contents(user.work) == {}


def test_uninstall_removes_the_folders_that_install_made_and_no_others(user):
    (user.work / "had").mkdir()
    for command, skill in itertools.product(("install", "uninstall"), ("alpha", "beta")):
        assert user.run(command, skill, "--to", "had/made/too").status == 0
        assert (user.work / "had/made/too" / skill).exists() == (command == "install")
    assert user.contents(user.work) == {"had": False}


def test_a_foreign_folder_is_left_alone_until_forced(user):
    user.write(user.alpha / "SKILL.md", "Theirs.\n")
    user.write(user.alpha / "extra.md", "Theirs too.\n")
    before = user.contents(user.alpha)
    result = user.install()
    assert (result.status, "alpha: left alone" in result.out) == (1, True)
    assert (user.work / "out/beta/SKILL.md").exists()
    assert user.uninstall("--force").status == 0
    assert user.contents(user.alpha) == before
    assert user.install("--force").status == 0
    assert user.contents(user.alpha) == user.contents(user.source / "alpha") | {
        "extra.md": b"Theirs too.\n"
    }


def test_a_copy_under_another_name_is_the_users(user):
    user.install()
    copy = shutil.copytree(user.alpha, user.work / "out/my-alpha")
    assert (user.install("--force").status, user.uninstall("--force").status) == (0, 0)
    assert user.contents(copy) == user.contents(user.source / "alpha")


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize("force", [[], ["--force"]])
@pytest.mark.parametrize("path", ["", "scripts", "SKILL.md", RECORD, "scripts/parts/__pycache__"])
def test_no_link_in_a_skill_is_followed(user, command, force, path):
    user.install()
    user.write(user.alpha / "scripts/parts/__pycache__/one.cpython-311.pyc", "")
    moved = user.write(user.top / "outside/keep", "").with_name("alpha")
    (user.alpha / path).rename(moved)
    (user.alpha / path).symlink_to(moved)
    before = user.contents(moved.parent), moved.lstat().st_mtime_ns
    user.ship_page("alpha", "Changed.")
    user.ship("alpha/scripts/run.py", "# changed\n")
    result = user.run(command, "--to", "out", *force)
    assert (user.contents(moved.parent), moved.lstat().st_mtime_ns) == before
    assert result.status in (0, 1)
    assert force or (user.alpha / path).is_symlink()


def tamper(user, **changes):
    record = user.alpha / RECORD
    record.write_text(json.dumps(json.loads(record.read_text()) | changes))


@pytest.mark.parametrize("command", ["install", "uninstall"])
@pytest.mark.parametrize(
    "path", ["../../victim", "{work}/victim", "scripts/../../../victim", "up/victim", "", "a\0b"]
)
def test_a_tampered_record_reaches_nothing_outside(user, command, path):
    user.install()
    victim = user.write(user.work / "victim", "Precious.\n")
    (user.alpha / "up").symlink_to(user.work)
    tamper(user, files={path.format(work=user.work): [sha256(victim.read_bytes()).hexdigest()]})
    assert user.run(command, "--to", "out").status == 1
    assert user.run(command, "--to", "out", "--force").status in (0, 1)
    assert victim.read_text() == "Precious.\n"


def test_a_tampered_count_of_folders_does_not_reach_the_current_one(user):
    user.install("alpha")
    tamper(user, made_parents=99)
    user.uninstall()
    assert user.work.is_dir()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"version": 1, "skill": "alpha", "fil',
        '{"version": 1, "skill": "alpha", "made_parents": 0, "files": {"SKILL.md": [""]}}',
        '{"version": 2}',
    ],
)
def test_a_damaged_or_newer_record_changes_nothing_until_install_is_forced(user, text):
    user.install("alpha")
    user.write(user.alpha / RECORD, text)
    user.ship_page("alpha", "Changed.")
    before = user.contents(user.alpha)
    for result in (user.install(), user.uninstall("--force")):
        assert (result.status, RECORD in result.out) == (1, True)
    assert user.contents(user.alpha) == before
    assert user.install("--force").status == 0
    assert user.is_up_to_date


def is_killed_in_write(user, number):
    """Run install in a process that dies, with no clean-up, before that write takes effect."""
    if (child := os.fork()) == 0:
        writes = itertools.count()
        try:
            os.fsync = lambda _: next(writes) == number and os._exit(9)
            user.install()
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("is_update", [False, True])
def test_a_run_killed_at_any_write_is_finished_even_by_a_later_version(user, is_update):
    for number in itertools.count():
        if is_update:
            user.install()
        user.ship_page("alpha", f"Killed at {number}.")
        user.ship(f"alpha/assets/{number}.txt", "Brief.\n")
        was_killed = is_killed_in_write(user, number)
        user.ship_page("alpha", f"Later than {number}.")
        (user.source / f"alpha/assets/{number}.txt").unlink()
        (user.source / "alpha/assets").rmdir()
        assert user.install().status == 0
        assert user.is_up_to_date
        shutil.rmtree(user.work / "out")
        if not was_killed:
            break
    assert number >= 4
