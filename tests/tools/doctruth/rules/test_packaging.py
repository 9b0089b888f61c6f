import pytest

PYPROJECT = """
[project]
name = "widget-core"

[project.optional-dependencies]
# 'old' is deprecated; use 'training'.
training = ["a"]
# 'old' is deprecated.
old = ["a"]
blank = []
dead = []  # deprecated
gpu_kernels = ["b"]

[dependency-groups]
test = ["pytest"]
"""


@pytest.fixture(autouse=True)
def project(repo):
    repo.write({"pyproject.toml": PYPROJECT, "sub/pyproject.toml": "[dependency-groups]\nweb = []"})


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("`uv sync --locked @@`", "--group training", "--extra training"),
        ("`uv sync @@`", "--extra=test", "--only-group=test"),
        ("`uv run --extra @@ pytest`", "serving", "GPU-kernels"),
        ("`uv sync --extra @@`", "dead", "training"),
        ("Or pass `--extra @@`.", "dead", "training"),
        ('```bash\npython -m pip install -e ".[training,@@]"\n```', "serving", "gpu_kernels"),
        ("`uv pip install 'widget_core[@@]>=1'`", "test", "training"),
        ("`pip install --group @@`", "training", "test"),
        ("```bash\ncd sub\nuv sync --group @@\n```", "test", "web"),
        ("Run `uv sync --group @@` from `sub/`.", "test", "web"),
        ("Available extras: `training`, `@@`.", "serving", "gpu_kernels"),
        ("`pip3 install --editable=.[@@]`", "serving", "training"),
        ("Use the `@@` uv group.", "training", "test"),
        ("Install the `@@` extra.", "test", "training"),
        ("## Dependency groups\n\n| Group | For |\n|---|---|\n| `@@` | x |", "training", "test"),
    ],
)
def test_a_wrong_extra_or_group_is_an_error(repo, text, false, true):
    repo.twins("packaging", text, false, true)


@pytest.mark.parametrize("name", ["old", "blank"])
def test_an_empty_or_deprecated_extra_is_a_warning(repo, name):
    repo.twins("packaging", "`uv sync --extra @@`", name, "training", "warning")


@pytest.mark.parametrize(
    "text",
    [
        "`pip install 'other[serving]'` and `uv sync --extra <name>`",
        "`uv add --group fresh ruff`",
        "The `dead` extra is deprecated.",
        "The `tensor` group holds eight ranks.",
        "`uv run python -m other --group admins`",
    ],
)
def test_other_uses_are_quiet(repo, text):
    assert repo.say(text).findings == []


def test_extras_that_setup_py_computes_are_unverifiable(repo):
    repo.write({"pyproject.toml": "", "setup.py": "setup(extras_require=load())"})
    result = repo.say("`pip install -e .[anything]`")
    assert (result.findings, result.summary["unverifiable"]) == ([], 1)


def test_a_nested_doc_may_speak_of_its_own_project_or_the_one_around_it(repo):
    text = "`uv sync --group web --group test --group none`"
    assert repo.write({"sub/AGENTS.md": text}).check().only["token"] == "--group none"
