import json
import subprocess
import sys

import pytest

BAD = "Format with `bash tools/autoformt.sh`."


@pytest.fixture
def faulty(repo):
    return repo.write({"tools/autoformat.sh": "", "AGENTS.md": f"# Title\n\n{BAD}\n"})


def test_json_has_the_documented_shape(faulty):
    result = faulty.check("--no-cache")
    assert result.status == 1
    assert json.loads(result.out) == {
        "version": 1,
        "findings": [
            {
                "rule": "path",
                "severity": "error",
                "path": "AGENTS.md",
                "line": 3,
                "column": 19,
                "token": "tools/autoformt.sh",
                "message": "`tools/autoformt.sh` does not exist",
                "evidence": "tools/autoformat.sh exists",
                "suggestion": "tools/autoformat.sh",
            }
        ],
        "summary": {"verified": 0, "refuted": 1, "unverifiable": 0},
    }


def test_text_shows_the_line_the_evidence_the_likely_value_and_the_counts(faulty):
    assert faulty.run("check").out.splitlines() == [
        "AGENTS.md:3:19: error[path]: `tools/autoformt.sh` does not exist",
        f"  | {BAD}",
        "  |                   ^^^^^^^^^^^^^^^^^^",
        "  evidence: tools/autoformat.sh exists",
        "  likely: tools/autoformat.sh",
        "",
        "1 error, 0 warnings in 1 document.",
        "Claims: 0 verified, 1 refuted, 0 unverifiable.",
    ]


def test_a_doc_cannot_send_escapes_to_the_terminal(faulty):
    out = faulty.write({"AGENTS.md": f"\x1b[2J {BAD}"}).run("check").out
    assert "autoformt" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        (["check"], "no SKILL.md"),
        (["check", "missing.md"], "missing.md does not exist"),
        (["check", "--target", "nowhere"], "not a folder"),
        (["explain", "pth"], "Did you mean `path`"),
    ],
)
def test_bad_usage_exits_2_with_a_hint(repo, args, hint):
    result = repo.run(*args)
    assert (result.status, result.out) == (2, "")
    assert hint in result.err


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ("forbiden = []", "Did you mean `forbidden`"),
        ("include = 'docs'", "must be a list"),
        ("forbidden-patterns = ['(']", "not a regular expression"),
        ("[ignore]\n'a.md' = ['paths']", "not a rule"),
        ("[targets.x]\npath = 'a'", "must list the docs"),
        ("\ninclude = [", "doctruth.toml:2"),
    ],
)
def test_bad_settings_exit_2_with_a_hint(faulty, settings, hint):
    result = faulty.write({"doctruth.toml": settings}).check()
    assert result.status == 2
    assert hint in result.err


@pytest.mark.parametrize("target", ["gone.toml", "doctruth.toml", "."])
def test_settings_that_are_no_file_are_not_passed_over(faulty, target):
    assert faulty.check().status == 1
    (faulty.root / "doctruth.toml").symlink_to(target)
    result = faulty.check()
    assert result.status == 2
    assert "doctruth.toml:1:1: cannot be read" in result.err


def test_a_repository_that_git_refuses_is_named_on_every_run(faulty):
    faulty.commit()
    assert faulty.check().err == ""
    faulty.write({".git/HEAD": "damaged"})
    assert all("safe.directory" in faulty.check().err for _ in range(2))


def test_many_false_claims_suggest_another_target(repo):
    repo.write({"AGENTS.md": "".join(f"Run `bash tools/step{n}.sh`.\n" for n in range(30))})
    assert "--target" in repo.write({"tools/other.sh": ""}).run("check").out
    assert "--target" not in repo.write({"AGENTS.md": "[a](gone.md)"}).run("check").out


@pytest.mark.parametrize("line", ["@@ >/dev/full", "@@ >&-", "mkdir z; cd z; rmdir ../z; @@"])
def test_trouble_with_the_system_gives_no_traceback(faulty, line):
    script = line.replace("@@", f"{sys.executable} -m doctruth check")
    done = subprocess.run(["bash", "-c", script], cwd=faulty.root, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr


def test_it_runs_as_a_program_without_git_or_bash(faulty):
    faulty.write({"CLAUDE.md": "```bash\nls\n```"}).commit()
    command = [sys.executable, "-m", "doctruth", "check"]
    done = subprocess.run(
        command, cwd=faulty.root, env={"PATH": "none"}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "1 refuted, 1 unverifiable" in done.stdout
