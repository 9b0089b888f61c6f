import pytest

PYPROJECT = {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--durations=15 -s -rA"\n'}


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("The default pytest config includes `@@`.", "-x", "-s"),
        ("The default pytest config includes @@, so mind it.", "-x", "-s"),
        ("The pytest configuration does not include `@@`.", "-s", "-x"),
        ("`addopts` no longer has `@@`.", "--capture=no", "--exitfirst"),
        ("`addopts` contains `-s` and `@@`.", "--durations=10", "--durations=15"),
        ("`addopts` has `-s` but not `@@`.", "-rA", "-x"),
        ("`@@` is in `addopts`.", "-x", "-rA"),
        ("`@@` is not in the default pytest config.", "-s", "-x"),
        ("`pyproject.toml` passes `@@` to pytest.", "-x", "-s"),
        ("The pytest config doesn’t include `@@`.", "-s", "-x"),
        ("The default\xa0pytest\xa0config includes\xa0`@@`.", "-x", "-s"),
        ("There is no `@@` in addopts.", "-s", "-x"),
        ("`addopts` contains:\n\n- `-s`\n- `@@`", "-x", "-rA"),
        ("`addopts` is @@.", "empty", "`-s -rA --durations=15`"),
        ("By default, pytest runs with `@@`.", "-x", "-s"),
        ("`addopts` sets `-s`. It also includes `@@`.", "-x", "-rA"),
        ("It sets `addopts = @@`.", "--durations=15 -s -rA -x", "-rA -s --durations 15"),
        ('It sets `addopts = "@@"`.', "-s -rA", "-s -rA ..."),
        ("`addopts` is `@@`.", "--durations=15 -s", "--durations=15 -s -rA"),
        ('```toml\naddopts = ["--durations=15", "-rA", "@@"]\n```', "-x", "-s"),
    ],
)
def test_a_false_statement_is_an_error(repo, text, false, true):
    finding = repo.write(PYPROJECT).twins("pytest-addopts", text, false, true)
    assert "--durations=15 -s -rA" in finding["evidence"]


@pytest.mark.parametrize(
    "text",
    [
        "`addopts` includes `-s`; pass `--capture=fd` to override it.",
        "`addopts` has `-s`, so add `-x` yourself.",
        "`addopts` includes `-s`, and CI adds `-x`.",
        "The pytest config includes `-s` but the CI runner passes `-x`.",
        "Unlike `addopts`, the CI script passes `-x`.",
        "Capture is off via `addopts = -s`.",
        "Add `-x` to `addopts` if you like.",
        "In release 0.16, `addopts` includes `-x`.",
        "`addopts` used to have `-x`.",
        "Clear it with `-o addopts=`.",
        "Add this to your settings:\n\n```ini\naddopts = -x\n```",
    ],
)
def test_advice_and_history_are_quiet(repo, text):
    assert repo.write(PYPROJECT).say(text).findings == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.toml", '[pytest]\naddopts = ["-xq"]'),
        (".pytest.toml", '[pytest]\naddopts = ["-x"]'),
        ("pytest.ini", "[pytest]\naddopts =\n  -q\n  -x"),
        (".pytest.ini", "[pytest]\naddopts = --maxfail=1"),
        ("pyproject.toml", '[tool.pytest]\naddopts = ["-x"]'),
        ("tox.ini", "[pytest]\naddopts = -x"),
        ("setup.cfg", "[tool:pytest]\naddopts = -x"),
        ("tests/pytest.ini", "[pytest]\naddopts = -x"),
    ],
)
def test_every_settings_file_is_read(repo, name, text):
    repo.write({name: text}).twins("pytest-addopts", "`addopts` includes `@@`.", "-s", "-x")


def test_an_empty_pytest_ini_hides_pyproject(repo):
    repo.write(PYPROJECT | {"pytest.ini": ""})
    assert repo.say("`addopts` includes `-s`.").only["evidence"] == "pytest.ini sets no addopts"
