"""From paths and changes to tests."""

import json
import shutil
import subprocess

import pytest

LAYER = "megatron/core/parts/layer.py"
BODY = "\ndef test_it(): pass"


@pytest.fixture(autouse=True)
def library(tree):
    tree.write(
        {
            "megatron/core/__init__.py": "from .parts import Layer as Dense, Other\n"
            "from .parts import layer\nold_name = layer",
            "megatron/core/parts/__init__.py": "from .other import *\nfrom .layer import *",
            LAYER: "class Layer: pass",
            "megatron/core/parts/other.py": "class Other: pass",
            "megatron/core/model.py": "def build():\n    from .parts.layer import Layer",
        }
    )


def found(tree, *args):
    return [
        (test["path"].rpartition("/")[2], test["distance"]) for test in tree.ask(*args)["tests"]
    ]


@pytest.mark.parametrize(
    ("code", "distance"),
    [
        ("import os, megatron.core.parts.layer as x", 1),
        ("from megatron.core.parts import (  # a (note)\n    other,\n    layer,\n)", 1),
        ("from megatron.core.parts \\\n    import other, \\\n    layer", 1),
        ("try: from megatron.core import Dense\nexcept ImportError: pass", 1),
        ("from megatron.core import old_name", 1),
        ("patch(\n'megatron.core.parts.layer.Layer.forward')", 1),
        ("from megatron.core.model import build", 2),
        ("from megatron.core import parts", 2),
        ("from megatron.core import Other", None),
        ("# import megatron.core.parts.layer", None),
        ('"""\nimport megatron.core.parts.layer\n"""', None),
    ],
)
def test_each_form_of_import_is_followed(tree, code, distance):
    tree.test("import megatron.core.parts.layer" + BODY, "test_layer.py")
    tree.test(code + BODY)
    assert dict(found(tree, LAYER)).get("test_x.py") == distance


def test_the_nearest_come_first_and_text_says_how_many_are_left_out(tree):
    tree.test("import megatron.core.model" + BODY, "test_a.py")
    for name in ("test_b.py", "parts/test_c.py", "test_layer.py"):
        tree.test("import megatron.core.parts.layer" + BODY, name)
    order = [("test_layer.py", 1), ("test_c.py", 1), ("test_b.py", 1), ("test_a.py", 2)]
    assert found(tree, LAYER, "--limit", 2) == order
    out = tree.run(LAYER, "--limit", 2)[1]
    assert "2 more left out (1 of them direct importers)" in out
    assert "test_b.py" not in out
    assert "through megatron/core/model.py" in tree.run(LAYER, "--limit", 2, "--all")[1]


def test_a_module_that_only_its_package_imports_still_finds_tests(tree):
    tree.test("from megatron.core import Other" + BODY)
    assert found(tree, LAYER) == [("test_x.py", 2)]


@pytest.mark.parametrize(
    ("changed", "tests"),
    [
        ("tests/unit_tests/a/conftest.py", ["test_in.py"]),
        ("tests/unit_tests/fixtures.py", ["test_in.py"]),
        ("tests/unit_tests/a/shared.py", ["test_in.py"]),
        ("tests/unit_tests/vocab.json", ["test_out.py"]),
        ("tools/convert/loader.py", ["test_out.py"]),
        ("tools/unused/loader.py", []),
        ("uv.lock", []),
    ],
)
def test_conftests_helpers_scripts_and_data_lead_to_their_tests(tree, changed, tests):
    tree.write({changed: ""})
    tree.test("from .. import fixtures", "a/conftest.py")
    tree.test("class Base:\n    def test_shared(self): pass", "a/shared.py")
    tree.test("import shared" + BODY, "a/test_in.py")
    tree.test(
        "sys.path.append('tools/convert')\nimport loader\nopen('vocab.json')" + BODY, "test_out.py"
    )
    assert [name for name, _ in found(tree, changed)] == tests
    assert tests or changed in tree.ask(changed)["notes"][0]


def test_every_spelling_of_a_path_gives_the_same_answer(tree, monkeypatch):
    tree.test("import megatron.core.parts.layer" + BODY)
    monkeypatch.chdir(tree.root / "megatron")
    spellings = [
        tree.root / LAYER,
        f"./{LAYER}",
        "core/parts/layer.py",
        "megatron.core.parts.layer",
    ]
    assert all(found(tree, path) == [("test_x.py", 1)] for path in spellings)


def test_a_folder_holds_its_deeper_buckets_but_a_bucket_does_not(tree):
    tree.test(name="a/test_x.py")
    tree.test(name="a/b/test_y.py")
    assert found(tree, "tests/unit_tests/a/") == [("test_y.py", 0), ("test_x.py", 0)]
    assert found(tree, "tests/unit_tests/a/**/*.py") == [("test_x.py", 0)]


def test_changes_are_those_since_the_merge_base_committed_or_not(tree):
    kinds = ["committed", "deleted", "on_base", "renamed", "same", "staged", "unstaged"]
    for kind in kinds:
        tree.write({f"megatron/{kind}.py": f"# {kind}"})
        tree.test(f"from megatron import {kind}{BODY}", f"test_{kind}.py")
    gone = tree.test(name="test_gone.py")
    tree.repo.commit()
    assert "Nothing has changed" in tree.run("--changed", "HEAD")[1]
    tree.repo.git("branch", "work")
    tree.write({"megatron/on_base.py": "1"})
    base = tree.repo.commit()
    tree.repo.git("switch", "-q", "work")
    tree.write({"megatron/committed.py": "1"})
    tree.repo.git("mv", "megatron/renamed.py", "megatron/moved.py")
    tree.repo.commit()
    tree.write({"megatron/staged.py": "1", "megatron/unstaged.py": "1"})
    tree.repo.git("add", "megatron/staged.py")
    tree.repo.git("rm", "-q", "megatron/deleted.py", gone)
    tree.test(name="test_né w.py")
    touched = [(f"test_{kind}.py", 1) for kind in kinds if kind not in ("on_base", "same")]
    assert found(tree, "--changed", base) == [("test_né w.py", 0), *touched]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["megatron/core/layers.py"], f"Did you mean {LAYER}?"),
        (["megatron.core.nothing"], "is no file, folder or module"),
        (["/"], "is outside the checkout"),
        (["megatron::test_it"], "a node id starts with a Python file"),
        ([LAYER, "-k", "a b"], "cannot read the expression"),
        (["--changed", "main"], "git merge-base main HEAD"),
        ([LAYER, "--megatron", "/"], "is not a Megatron-LM checkout"),
    ],
)
def test_bad_usage_names_its_cause(tree, args, message):
    status, out = tree.run(*args)
    assert status == 2
    assert message in out


def test_a_copy_of_the_skill_reads_newer_syntax_on_python_39(
    tree, python39, project_root, tmp_path
):
    shutil.copytree(project_root / "skills/run-unit-tests", tmp_path / "skill")
    start = "import megatron.core.parts.layer\nopen('ran', 'w')\n"
    tree.test(start + '@pytest.mark.flaky\ndef test_it():\n    skip(f"{d["k"]}")', "test_a.py")
    tree.test(start + "type Size = int" + BODY, "test_b.py")
    command = [python39, "-S", tmp_path / "skill/scripts/which_tests.py", LAYER, "--json"]
    report = json.loads(subprocess.check_output(command, cwd=tree.root))
    body, whole = report["tests"]
    assert [lane["runs"] for lane in body["lanes"]] == [1, 0, 0]
    assert (whole["bucket"], whole["lanes"]) == ("tests/unit_tests/**/*.py", None)
    assert [warning["rule"] for warning in report["warnings"]] == ["syntax", "syntax"]
    assert not (tree.root / "ran").exists()
