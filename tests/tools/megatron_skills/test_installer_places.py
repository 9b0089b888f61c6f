"""Where the skills go, and what they are checked against."""

import shlex

import pytest
from doctruth.cli import main as doctruth

CLAIMS = """\
claims:
  - quote: gets three attempts
    evidence:
      - file: megatron/core/retry.py
        contains: ATTEMPTS = 3
"""


@pytest.fixture
def checkout(user):
    user.write(user.work / "megatron/core/retry.py", "ATTEMPTS = 3\n")
    user.ship_page("alpha", "A job gets three attempts.")
    user.ship("alpha/claims.yaml", CLAIMS)
    return user.work


def places(user):
    pages = user.top.glob("**/alpha/SKILL.md")
    return {str(page.parents[1].relative_to(user.top)) for page in pages} - {"source"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"work/.claude/skills", "work/.agents/skills"}),
        ("--agent claude", {"work/.claude/skills"}),
        ("--agent codex --agent cursor", {"work/.agents/skills"}),
        ("--user", {"home/.claude/skills", "home/.agents/skills"}),
        ("--to ~/mine", {"home/mine"}),
        ("--to here", {"work/megatron/here"}),
    ],
)
def test_options_choose_the_folders_from_anywhere_in_a_checkout(
    user, checkout, monkeypatch, options, expected
):
    monkeypatch.chdir(checkout / "megatron")
    before = user.contents(user.top)
    result = user.run("install", *options.split())
    assert (result.status, places(user)) == (0, expected)
    assert result.out.count("Checked against") == 1
    assert user.run("uninstall", *options.split()).status == 0
    assert user.contents(user.top) == before


def test_outside_a_checkout_they_go_home_and_the_hint_checks_them_later(user, monkeypatch):
    result = user.run("install")
    assert places(user) == {"home/.claude/skills", "home/.agents/skills"}
    assert (result.status, "Nothing was checked" in result.out) == (0, True)
    user.write(user.work / "megatron/core/__init__.py", "")
    again = user.run(*shlex.split(result.out.splitlines()[-1])[1:])
    assert again.out.count("alpha: up to date") == 2
    assert "Checked against" in again.out


def test_claude_codes_own_setting_moves_its_folder(user, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(user.home / "config"))
    user.run("install", "--agent", "claude")
    assert places(user) == {"home/config/skills"}


def test_links_to_one_folder_get_one_copy_beside_upstreams_skills(user, checkout):
    user.write(checkout / "skills/theirs/SKILL.md", "Theirs.\n")
    for agent in (".claude", ".agents"):
        (checkout / agent).mkdir()
        (checkout / agent / "skills").symlink_to("../skills")
    before = user.contents(checkout)
    out = user.run("install").out
    assert "Installing in skills/, where .claude/skills and .agents/skills lead" in out
    assert out.count("Installing") == 1
    user.run("uninstall")
    assert user.contents(checkout) == before


@pytest.mark.parametrize(
    ("options", "place"), [([], ".claude/skills"), (["--user"], "~/.claude/skills")]
)
def test_a_claim_that_fails_is_named_with_its_place(user, checkout, capsys, options, place):
    assert "do not hold" not in user.run("install", *options).out
    user.write(checkout / "megatron/core/retry.py", "ATTEMPTS = 5\n")
    result = user.run("install", *options)
    assert result.status == 0
    assert f'{place}/alpha/SKILL.md:5: "gets three attempts"' in result.out
    assert doctruth(shlex.split(result.out.splitlines()[-1])[1:]) == 1
    assert "ATTEMPTS = 3" in capsys.readouterr().out


def test_what_is_checked_is_the_installed_text_with_its_edits(user, checkout):
    user.run("install")
    page = checkout / ".agents/skills/alpha/SKILL.md"
    page.write_text(page.read_text() + "See [more](references/lost.md).\n")
    assert ".agents/skills/alpha/SKILL.md:6: " in user.run("install").out


def test_a_sibling_skill_that_was_not_asked_for_is_no_failed_claim(user, checkout):
    user.ship_page("gamma-ray", "Third.")
    user.ship_page("beta", "For bursts, use the `gamma-ray` skill.")
    assert "do not hold" not in user.install("beta").out
    user.ship_page("beta", "For bursts, use the `gamma-burst` skill.")
    assert "there is no skill `gamma-burst`" in user.install("beta").out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["alfa"], "Choose from alpha, beta"),
        (["../source/alpha"], "there is no skill"),
        (["--to", "file/below"], "file is not a folder"),
        (["--to", ""], "--to takes a folder"),
        (["--to", "out", "--user"], "does not go with"),
        (["--to", "../source", "--force"], "the skills are copied from"),
    ],
)
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_bad_usage_is_explained_and_changes_nothing(user, command, options, cause):
    user.write(user.work / "file", "")
    before = set(user.top.rglob("*"))
    result = user.run(command, *options)
    assert (result.status, cause in result.err) == (2, True)
    assert set(user.top.rglob("*")) == before
