import pytest

BASH = "```bash\n{}\n```"
TREE = "```\n{}\n```"


@pytest.fixture(autouse=True)
def files(repo):
    repo.write(
        {
            "tools/convert_weights.py": "a = 1\nb = 2\nc = 3\n",
            "tools/deep/nested_helper.sh": "",
            "tests/unit/test_loader.py": "",
            "src/widget/models/dense_model.py": "",
            ".gitignore": "logs/\n*.sqsh\nskills/custom/*\n",
            "skills/README.txt": "",
        }
    )


@pytest.mark.parametrize(
    ("text", "false", "true"),
    [
        ("See `@@`.", "tools/convert_wieghts.py", "tools/convert_weights.py"),
        ("See @@ for more.", "tools/Convert_weights.py", "tools/convert_weights.py"),
        ("See `@@`.", "tests/test_loader.py", "tests/unit/test_loader.py"),
        ("See `@@`.", "models/dense_modle.py", "models/dense_model.py"),
        ("Run `python @@`.", "tools/export.py", "tools/convert_weights.py"),
        (
            BASH.format("uv run --extra a python \\\n  @@"),
            "tools/x2.py",
            "tools/convert_weights.py",
        ),
        (BASH.format("pytest -k one @@"), "tests/integration/", "tests/unit/"),
        (BASH.format("cd tools && bash @@"), "nested_helper.sh", "deep/nested_helper.sh"),
        (BASH.format("cd tools\npython @@"), "tools/convert_weights.py", "convert_weights.py"),
        (BASH.format("(cd tests)\npython @@"), "tools/export.py", "tools/convert_weights.py"),
        (BASH.format('cd "$WIDGET_REPO"\npytest @@'), "tests/unit/test_a.py", "tests/unit"),
        (BASH.format("srun bash -c 'python @@'"), "tools/export.py", "tools/convert_weights.py"),
        ("```console\n$ python @@\ntools/out.py\n```", "tools/a.py", "tools/convert_weights.py"),
        (TREE.format("tools/\n└── deep/\n    └── @@  # x"), "nested_helpr.sh", "nested_helper.sh"),
        (TREE.format("widget/\n├── tools/\n│   ├── @@"), "convert_weight.py", "convert_weights.py"),
        (TREE.format("tools/\n|-- @@\n`-- deep/"), "convert_weight.py", "convert_weights.py"),
        ("Edit @@ now.", "tools/convert_wieghts.py", "tools/convert_weights.py"),
        ("## Before you commit\n\nRun `bash @@`.", "install.sh", "tools/deep/nested_helper.sh"),
        ("It was moved to `@@`.", "tools/convert_wieghts.py", "tools/convert_weights.py"),
        (BASH.format("cd @@"), "tools/dep", "tools/deep"),
        ("```1:2:@@\n```", "tools/export.py", "tools/convert_weights.py"),
        (TREE.format("tests/\n  unit/\n    @@"), "test_laoder.py", "test_loader.py"),
    ],
)
def test_a_missing_path_with_evidence_is_an_error(repo, text, false, true):
    repo.twins("path", text, false, true)


@pytest.mark.parametrize(
    "text",
    [
        "Logs go to `logs/run.txt`, the image to `image.sqsh`, data to `/opt/data/x.json`.",
        "Use `origin/main`, `Qwen/Qwen3-8B`, and/or `pull-request/12`.",
        "Add `tests/unit/test_<name>.py` and `tools/{model}/run.py`.",
        "Run `python path/to/script.py` or `python tools/my_script.py`.",
        "Create `tools/fresh_step.py`, then run `python tools/fresh_step.py`.",
        "There is no `tools/convert_wieghts.py`.",
        "See `tools/never_heard_of.py`.",
        "`tools/convert_wieghts.py` has moved.",
        "| File | Extracted from |\n|---|---|\n| x | `tools/convert_wieghts.py` |",
        BASH.format("cd tools && ls\ncd tools && ls"),
        "It installs `skills/custom/`, and `python skills/custom/run.py` starts it.",
        BASH.format("cd Widget\npython export_script.py"),
        BASH.format("cd tests && ls\n\n# Convert\npython tools/convert_weights.py"),
        BASH.format("cd tools\n\n# Convert\npython convert_weights.py"),
        "The runner's own `register.sh --token` takes it.",
        TREE.format("tools/\n└── convert_weight.py  # gitignored"),
        "If `tools/local.sh` exists, run `bash tools/local.sh`.",
        "In the upstream vLLM repository, run `python tools/bench_serving.py`.",
        "Link images as `./image.png`, and start yours with `python train.py`.",
        BASH.format("[ -f tools/local.sh ] && source tools/local.sh"),
        BASH.format("cat > tools/probe.py <<EOF\nx\nEOF\npython tools/probe.py"),
        BASH.format('cd "$OTHER_REPO"\npython tools/export.py'),
        BASH.format("git clone https://example.invalid/x.git\ncd x\nbash tools/setup.sh"),
        BASH.format("cd tools") + "\n\n" + BASH.format("bash deep/nested_helper.sh"),
    ],
)
def test_without_evidence_there_is_no_finding(repo, text):
    assert repo.say(text).findings == []


def test_what_is_merely_unknown_is_listed_on_request(repo):
    repo.say("See `tools/never_heard_of.py`.")
    assert "tools/never_heard_of.py" in repo.run("check", "--unverifiable").out
    assert "never_heard_of" not in repo.run("check").out
    assert repo.check().summary["unverifiable"] == 1


def test_history_says_where_a_file_went_through_two_moves(repo):
    repo.commit()
    repo.git("mv", "tools/convert_weights.py", "tools/port.py")
    first = repo.commit()
    repo.git("mv", "tools/port.py", "src/widget/port.py")
    repo.commit()
    for token in ("tools/convert_weights.py", "convert_weights.py", r"tools/convert_weights\.py"):
        finding = repo.say(f"See `{token}`.").only
        assert finding["suggestion"] == "src/widget/port.py"
        assert first[:10] in finding["evidence"]
    assert repo.say("`tools/convert_weights.py` was removed.").findings == []
    assert repo.say("Give it a name (e.g. `convert_weights.py`).").findings == []


def test_a_folder_that_is_deleted_but_not_committed_is_gone(repo):
    repo.commit()
    (repo.root / "tools/deep/nested_helper.sh").unlink()
    assert "uncommitted" in repo.say("See `tools/deep/nested_helper.sh`.").only["evidence"]


def test_a_shallow_clone_still_finds_a_moved_file(repo):
    repo.write({"AGENTS.md": "See `tools/convert_weights.py`.\n"}).commit()
    repo.git("mv", "tools/convert_weights.py", "tools/deep")
    repo.commit()
    clone = repo.beside("shallow")
    clone.git("clone", "-q", "--depth=1", repo.root.as_uri(), ".")
    assert clone.check().only["suggestion"] == "tools/deep/convert_weights.py"


def test_a_path_in_an_empty_submodule_is_unverifiable(repo):
    repo.write({".gitmodules": '[submodule "x"]\n\tpath = tools/vendor\n'})
    result = repo.say("Run `python tools/vendor/train.py`.")
    assert (result.findings, result.summary["unverifiable"]) == ([], 1)


@pytest.mark.parametrize("prefix", ["", "${CLAUDE_SKILL_DIR}/", "skills/ship/"])
def test_a_skills_own_scripts_are_found(repo, prefix):
    repo.write({"skills/ship/scripts/pack.py": ""})
    assert repo.skill("ship", f"Run `python {prefix}scripts/pack.py`.").check().findings == []
    assert repo.skill("ship", f"Run `python {prefix}scripts/zip.py`.").check().rules == ["path"]


@pytest.mark.parametrize(
    "text",
    [
        "See `tools/convert_weights.py:@@`.",
        "See `convert_weights.py:1-@@`.",
        "See line @@ of `tools/convert_weights.py`.",
        "See [it](tools/convert_weights.py#L1-L@@).",
        "```1:@@:tools/convert_weights.py\na = 1\n```",
    ],
)
def test_a_citation_past_the_end_is_an_error(repo, text):
    assert "3 lines" in repo.twins("line-citation", text, "40", "3")["evidence"]


def test_a_skill_for_other_projects_is_not_judged_by_this_one(repo):
    repo.write({"Makefile": "test:\n"})
    repo.skill("ship", "Run `make clean` and `python tools/export.py`. See [it](gone.md).")
    assert repo.check().rules == ["make-target", "path", "link"]
    assert repo.write({".claude-plugin/plugin.json": "{}"}).check().rules == ["link"]


def test_a_path_into_a_skill_that_is_not_there_needs_no_history(repo):
    repo.skill("ci-test-system")
    repo.twins("path", "See `skills/@@/SKILL.md`.", "testsystem", "ci-test-system")


def test_code_that_names_a_near_miss_excuses_only_a_data_file(repo):
    repo.write(
        {"tools/a.py": "'tools/score_list.json tools/deep.py'", "tools/score_lists.json": ""}
    )
    assert (
        repo.say("See `tools/score_list.json` and `tools/deep.py`.").only["token"]
        == "tools/deep.py"
    )


def test_a_skills_own_folder_is_found_when_it_speaks_of_another_repository(repo):
    upstream = repo.beside("upstream").write({"README.md": ""})
    repo.write({"skills/ship/scripts/deploy.py": ""})
    repo.skill("ship", "Run `python <SKILL_DIR>/scripts/deploy.py`.")
    assert repo.check("--target", upstream.root).findings == []
    repo.skill("ship", "Run `python <SKILL_DIR>/scripts/deplyo.py`.")
    assert repo.check("--target", upstream.root).only["rule"] == "path"


def test_a_short_path_through_a_linked_folder_is_found(repo):
    (repo.root / "src/widget/current").symlink_to("models")
    repo.twins("path", "See `current/@@`.", "dense_modle.py", "dense_model.py")


@pytest.mark.parametrize("was_tracked", [False, True])
def test_a_short_path_to_a_file_that_an_inner_folder_ignores_is_found(repo, was_tracked):
    path = "src/widget/models/generated_table.py"
    if was_tracked:
        repo.write({path: "rows = []\n"}).commit()
        repo.git("rm", "-q", path)
    repo.write({"src/widget/.gitignore": "generated_*\n"}).commit()
    repo.write({path: "rows = []\n"})
    result = repo.say("See `models/generated_table.py`.")
    assert (result.findings, result.summary["verified"]) == ([], 1)
    assert repo.say("See `generated_table.py`.").findings == []
