"""The kernel reports what is opened, so git's reading counts as well as doctruth's own."""

import ctypes
import json
import os
import sys
from contextlib import suppress

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it watches files with inotify")
IN_OPEN = 0x20
SECRET = "# hunter2\n"
FILES = ("a.md", "a.py", "a.mk", "a.toml", "SKILL.md", "AGENTS.md")


@pytest.fixture
def watch():
    """Watches a file, or a folder and its files. Returns what says whether any was opened."""
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)

    def was_opened():
        with suppress(BlockingIOError):
            return bool(os.read(events, 1 << 16))
        return False

    def start(path):
        assert libc.inotify_add_watch(events, bytes(path), IN_OPEN) >= 0
        (path / FILES[0] if path.is_dir() else path).read_bytes()
        assert was_opened()
        return was_opened

    yield start
    os.close(events)


@pytest.fixture
def outside(repo, watch):
    folder = repo.beside("outside").write(dict.fromkeys(FILES, SECRET))
    folder.was_opened = watch(folder.root)
    return folder


def link(repo, name, destination):
    (repo.root / name).parent.mkdir(parents=True, exist_ok=True)
    (repo.root / name).unlink(missing_ok=True)
    (repo.root / name).symlink_to(destination)


def every_reference_to(folder):
    evidence = [
        {"file": f"{folder}/a.md", "contains": "hunter"},
        {"file": f"{folder}/*.md", "contains": "hunter"},
        {"file": f"{folder}/a.toml", "key": "a", "equals": 1},
        {"file": f"{folder}/a.py", "symbol": "a", "exists": True, "at": "HEAD"},
        {"test": f"{folder}/a.py::test_a"},
    ]
    claims = [{"quote": "The limit is 4", "evidence": item} for item in evidence]
    return {
        "skills/ship/claims.yaml": json.dumps({"claims": claims}),
        "Makefile": f"include {folder}/a.mk\n",
        "doctruth.toml": f"include = ['{folder}', '{folder}/*.md']\n",
        "AGENTS.md": f"[a]({folder}/a.md#hunter) `{folder}/a.py:9` `door.a.b`\n\n@{folder}/a.md\n\n"
        f"```bash\npython {folder}/a.py --x\npytest {folder}/a.py::test_a\nmake gone\n"
        f"make -f {folder}/a.mk gone\ncd {folder}\nuv sync --extra x\n```\n",
    }


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize("way", ["../outside", "app/../../outside", "absolute", "door"])
def test_no_reference_leads_outside(repo, outside, way, with_git):
    repo.skill("ship", "The limit is 4.").write({"app/__init__.py": ""})
    repo.write(every_reference_to(outside.root if way == "absolute" else way))
    link(repo, "door", "../outside")
    if with_git:
        repo.commit()
    assert repo.check().status == 1
    assert not outside.was_opened()


@pytest.mark.parametrize(
    "names",
    [
        ["AGENTS.md", "skills/other/SKILL.md", "skills/ship/claims.yaml", "skills/ship/a.sh"],
        [".gitignore", ".gitmodules", ".gitattributes", "pytest.ini", "conftest.py", "Makefile"],
        ["pyproject.toml"],
        ["doctruth.toml"],
        ["doctruth.lock"],
        ["doctruth-baseline.json"],
    ],
    ids=lambda names: names[0],
)
def test_a_file_that_is_a_link_to_outside_is_not_read(project, outside, names):
    for name in names:
        link(project, name, outside.root / "a.md")
    for words in (["check"], ["check", "--fix"], ["lock"]):
        assert project.run(*words).status > 0
    assert not outside.was_opened()


@pytest.mark.parametrize("name", ["skills/other", ".claude", ".claude/skills", "docs"])
def test_a_folder_that_is_a_link_to_outside_is_not_read(project, outside, name):
    link(project, name, outside.root)
    assert project.check().status == 1
    assert project.check(name).status == project.check(f"{name}/AGENTS.md").status == 2
    assert not outside.was_opened()


@pytest.mark.parametrize("path", ["../outside", "door"])
def test_only_the_command_line_names_a_target_outside(project, outside, path):
    link(project, "door", "../outside")
    project.write({"doctruth.toml": f"[targets.x]\ndocs = ['skills']\npath = '{path}'\n"})
    result = project.check()
    assert (result.status, "--target" in result.err) == (2, True)
    assert not outside.was_opened()
    assert project.check("--target", outside.root).status < 2
    assert outside.was_opened()


def test_git_keeps_to_the_folder_whatever_its_settings_say(project, outside):
    project.git("config", "core.worktree", str(outside.root))
    assert "a.md" in project.git("ls-files", "--others")
    assert outside.was_opened()
    assert "path" in project.check().rules
    assert not outside.was_opened()


def test_the_token_in_gits_own_folder_is_not_shown(project):
    project.git("config", "http.extraheader", "hunter2")
    link(project, "AGENTS.md", ".git/config")
    result = project.write({"doctruth.toml": "forbidden-patterns = ['hunter.']\n"}).check()
    assert "unreadable" in result.rules
    assert "hunter2" not in result.out + project.check("AGENTS.md").out


@pytest.mark.parametrize(
    "name", ["AGENTS.md", "app/run.py", "pyproject.toml", "doctruth.toml", "doctruth.lock"]
)
def test_a_pipe_or_a_device_is_never_opened(project, name):
    """Reading either would never end."""
    link(project, name, "/dev/zero")
    assert project.check().status > 0
    (project.root / name).unlink()
    os.mkfifo(project.root / name)
    assert project.check().status > 0
