import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

FIRST = "platforms: [dgx_h100]\n"
FAULTS = [
    (FIRST, "platform: [dgx_h100]\n", [("never-selected", 16), ("unknown-key", 18)]),
    (f"        {FIRST}", "", [("never-selected", 16)]),
    ("[dev]", "[lts]", [("never-selected", 16)] * 2),
    (FIRST, "platforms:\n        - dgx_h100\n        - dg x\n", [("unknown-platform", 20)]),
    ("[merge, full]", "[merge, ful]", [("unknown-scope", 17)]),
    ("[merge, full]", "[merge full]", [("unknown-scope", 17)]),
    ("[dev]", "[prod]", [("unknown-environment", 16)]),
    ("[merge, full]", "full", [("not-a-list", 17)]),
    ("[alpha]", "alpha", [("not-a-list", 14)]),
    ("[alpha]", "[alpha,\n      beta]", [("dropped-case", 15)]),
    ("[merge, full]", "[]", [("dropped-case", 17)]),
    ("[beta]\n    products", "[beta]\n    product", [("dropped-case", 21), ("unknown-key", 22)]),
    ("[alpha]", "[alpha]\n    scope: [full]", [("unknown-key", 15)]),
    ("\nproducts:", "\nproduct:", [("unknown-key", 13)]),
    ("[beta]", "[beta]\n    test_case: [alpha]", [("repeated-key", 22)]),
    ("[merge, full]", "[T1, full]", [("duplicate-row", 16)]),
    ("${{HOME}}", "${HOME}", [("braces", 9)]),
    ("${{HOME}}", "${gpus}", [("braces", 9)]),
    ("${{HOME}}", "${{HOME}", [("braces", 9)]),
    ("golden_{platforms}", "golden_{platform}", [("braces", 12)]),
    ("  model: toy\n", "", [("missing-key", 3)]),
    ("[alpha]", "[alfa]", [("missing-case", 14)]),
    ("[merge, full]", "[merge, full", [("unreadable", 18)]),
    ("[night]", "[night]\n        nodes: 2", [("unreadable", 21)]),
    ("[night]", "[night]\n        cadence: [daily]", [("unreadable", 21)]),
    ("        scope: [night]\n", "", [("unreadable", 19)]),
    ("type: basic", "type: !!python/name:os.getcwd", [("unreadable", 1)]),
]


def test_a_sound_checkout_has_no_problem(toy):
    assert toy.faults() == []


@pytest.mark.parametrize(("old", "new", "expected"), FAULTS)
def test_a_planted_fault_is_found_on_its_line(toy, old, new, expected):
    assert toy.edit(old, new).faults() == expected


@pytest.mark.parametrize("scope", ["full-broken", "merge-temp-disabled", "flaky", "night-oom"])
def test_a_disabled_row_is_no_problem(toy, scope):
    toy.edit("[beta]", "[gone, other]").edit("[quick], platforms: [", f"[{scope}], platforms: [x")
    assert toy.faults() == []


def test_a_slip_in_a_longer_scope_is_not_taken_for_disabling(toy):
    toy.edit("- night", "- night\n      - merge-small", ".gitlab-ci.yml")
    assert toy.edit("[merge, full]", "[merge-smal]").faults() == [("unknown-scope", 17)]


def test_a_key_that_the_script_uses_is_known(toy):
    toy.edit("gpus: 1", "gpus: 1\n  size: 1").edit("[night]", "[night]\n        size: [2]")
    toy.edit("rm -f", "rm {how}").edit("gpus: 1", "gpus: 1\n  how: -f")
    assert toy.faults() == []


def test_a_duplicate_in_another_file_is_found_from_either(toy):
    other = "tests/test_utils/recipes/more/other.yaml"
    toy.write({other: toy.text(toy.recipe).partition("  - test_case: [beta]")[0]})
    for name, peer in ((other, toy.recipe), (toy.recipe, other)):
        problems = toy("lint", "--json", name).json["problems"]
        assert {(p["rule"], p["path"]) for p in problems} == {("duplicate-row", name)}
        assert f"{peer}:16" in problems[0]["message"]


def test_a_recipe_with_the_wrong_suffix_is_dropped(toy):
    (toy.root / toy.recipe).rename((toy.root / toy.recipe).with_suffix(".yml"))
    assert toy.faults() == [("dropped-case", 1)]


@pytest.mark.parametrize(
    ("old", "new", "needed"),
    [
        ("A: 1", "SKIP_PYTEST: 0", True),
        ("A: 1", "SKIP_PYTEST: 1", False),
        ("A: 1", "ENABLE_LIGHTWEIGHT_MODE: true", False),
        ("regular", "checkpoint-consistency", False),
        ("regular", "regular\nMODE: inference", False),
        ("regular", "frozen-start\nMODE: inference", True),
    ],
)
def test_golden_values_are_needed_only_where_they_are_compared(toy, old, new, needed):
    (toy.root / toy.cases / "alpha/golden_dgx_h100.json").unlink()
    assert toy.edit(old, new, toy.config).faults() == [("missing-golden", 16)] * needed


def test_a_scope_that_is_always_lightweight_needs_no_golden_values(toy):
    (toy.root / toy.cases / "alpha/golden_dgx_h100.json").unlink()
    assert toy.edit("[merge, full]", "[tiny]").faults() == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("regular", "ckpt_resume", ("unknown-value", 3)),
        ("regular", "regular\nMETRIC: [a]", ("unknown-key", 4)),
        ("TEST_TYPE: regular", "", ("missing-key", 1)),
        ("{--lr: 1}", "a: b", ("unreadable", 2)),
    ],
)
def test_a_config_is_checked_by_name_and_through_its_recipe(toy, old, new, expected):
    toy.edit(old, new, toy.config)
    assert toy.faults() == toy.faults(toy.config) == toy.faults(toy.recipe) == [expected]


def test_a_draft_outside_is_checked_against_the_checkout(toy, tmp_path):
    draft = tmp_path / "draft.yaml"
    draft.write_text(toy.text(toy.recipe).replace("[beta]", "[new]"))
    assert toy.faults(draft) == [("missing-case", 21)]
    (tmp_path / "model_config.yaml").write_text(toy.text(toy.config))
    assert toy.faults(draft) == []
    assert "case folder" in toy("lint", draft).out


def test_bom_and_crlf_change_nothing(toy):
    before = toy.edit("${{HOME}}", "${HOME}")("why", "alpha").out
    for name in (toy.recipe, toy.config, toy.workflow, toy.parser, toy.driver, ".gitlab-ci.yml"):
        toy.write({name: "\ufeff" + toy.text(name).replace("\n", "\r\n")})
    assert toy("why", "alpha").out == before
    assert "toy.yaml:9: braces" in before


def test_another_encoding_is_named(toy):
    toy.write({toy.recipe: toy.text(toy.recipe).encode("utf-16")})
    assert "save it as UTF-8" in toy("lint").out


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], (dict, list)):
            yield from places(node[key])


@settings(max_examples=25)
@given(st.data(), st.sampled_from([None, 3, "", "{", [], [[1]], [None], {}, {1: 2}, [{"a": 1}]]))
def test_no_shape_of_recipe_gives_a_traceback(toy, data, junk):
    original = toy.text(toy.recipe)
    recipe = yaml.safe_load(original)
    node, key = data.draw(st.sampled_from(list(places(recipe))))
    node[key] = junk
    toy.write({toy.recipe: yaml.safe_dump(recipe)})
    statuses = {toy(*args).status for args in (["lint"], ["list"], ["why", "alpha"])}
    toy.write({toy.recipe: original})
    assert statuses <= {0, 1}
