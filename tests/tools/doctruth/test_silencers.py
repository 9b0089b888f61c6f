import pytest

DEAD = "[x](gone.md)"
RUN = "python tools/gone.py"


@pytest.fixture(autouse=True)
def tools(repo):
    repo.write({"tools/here.py": ""})


@pytest.mark.parametrize(
    "text",
    [
        f"{DEAD} <!-- doctruth: ignore -->",
        f"{DEAD} <!-- doctruth: ignore path, link -- made by the build -->",
        f"<!-- doctruth: ignore[link] -->\n- one\n- {DEAD}",
        f"<!-- doctruth: ignore path -->\n\n```bash\nls\n{RUN}\n```",
        f"```bash\n{RUN}  # doctruth: ignore path\n```",
        f"```bash\n# doctruth: ignore\nenv A=1 \\\n  {RUN}\n```",
        f"```bash\n{RUN} \\\n  --a  # doctruth: ignore\n```",
    ],
)
def test_a_comment_silences_its_line_or_block_and_no_more(repo, text):
    finding = repo.say(f"{text}\n\nThen `{RUN}`.").only
    assert finding["line"] == text.count("\n") + 3


def test_a_comment_for_another_rule_is_unused(repo):
    result = repo.say(f"{DEAD} <!-- doctruth: ignore links -->")
    assert result.rules == ["link", "unused-silencer"]
    assert result.findings[1]["suggestion"] == "link"


def test_a_comment_that_is_only_shown_does_nothing(repo):
    assert repo.say(f"{DEAD} `<!-- doctruth: ignore -->`").rules == ["link"]


def test_settings_silence_a_rule_in_some_files(repo):
    repo.write({"doctruth.toml": "[ignore]\n'sub/**' = ['link']\n", "sub/AGENTS.md": DEAD})
    assert repo.say(DEAD).only["path"] == "AGENTS.md"
    finding = repo.write({"sub/AGENTS.md": ""}).say("").only
    assert (finding["rule"], finding["path"], finding["line"]) == (
        "unused-silencer",
        "doctruth.toml",
        2,
    )
    assert repo.check("AGENTS.md").findings == []
