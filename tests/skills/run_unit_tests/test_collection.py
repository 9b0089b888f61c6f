"""Node ids, markers, -k and -m, with real pytest as the oracle."""

import shlex

import pytest
from _pytest.mark.expression import Expression
from hypothesis import given
from hypothesis import strategies as st
from testmap import expression
from testmap.checkout import Checkout
from testmap.collection import collect
from testmap.modules import Module

BASES = """
import pytest
slow = pytest.mark.flaky
SIZES = [1, 2]
@pytest.mark.internal
class Shared:
    def test_inherited(self): pass
    @pytest.mark.flaky_in_dev
    def test_replaced(self): pass
class TestImported:
    def test_twice(self): pass
"""
SUITE = '''
import unittest
from pytest import mark as m
from . import bases
from .bases import Shared, TestImported, slow
from .bases import TestImported as _Hidden
pytestmark = [m.module_wide]
pytestmark += [m.added]
def test_one_line(): pass
class TestChild(Shared):
    pytestmark = m.in_body
    def test_replaced(self):
        text = """
def test_in_a_string(): pass
"""
    test_alias = test_replaced
    class TestInner:
        @slow
        async def test_deep(
            self,  # a comment that ends in a colon:
        ):
            def test_local(): pass
class TestWithInit:
    def __init__(self): pass
    def test_never(self): pass
class TestOff:
    __test__ = False
    def test_never(self): pass
class Legacy(unittest.TestCase):
    def test_old(self): pass
@pytest.fixture
def test_fixture(): pass
@m.parametrize("size", bases.SIZES)
class TestGrid:
    @m.parametrize("a, b", [(None, -1.5), pytest.param("it's é", [1], marks=[m.experimental])])
    @m.parametrize(["flag"], [(True,), pytest.param(False, id="off", marks=slow)])
    def test_cells(self, size, a, b, flag): pass
@m.parametrize("x", [1, 1, "a", "a", (1, 2)])
def test_repeats(x): pass
@m.parametrize(argnames="x", argvalues=[1, 2], ids=["fp16", None])
def test_labels(x): pass
if True:
    def test_guarded(): pass
'''


@pytest.fixture
def suite(tree):
    tree.write({"tests/unit_tests/bases.py": BASES})
    return tree.test(SUITE)


def test_node_ids_and_markers_are_pytests(tree, suite, real_items):
    cases = collect(Module(Checkout(tree.root), suite, {}))
    ours = {f"{suite}::{case.test.name}{case.suffix}": sorted(case.markers) for case in cases}
    assert ours == real_items(tree.root, suite)
    assert len(ours) > 20


@pytest.mark.parametrize(
    ("node", "options"),
    [
        ("::TestChild", []),
        ("::TestChild::test_rep", []),
        ("::TestGrid::test_cells[True-it's \\xe9-b1-2]", []),
        ("", ["-k", "FP16 or (testchild and not inner)"]),
        ("", ["-k", "unit_tests and in_body"]),
        ("", ["-k", "fp61"]),
        ("", ["-m", "flaky and not internal"]),
        ("", ["-m", "flak"]),
    ],
)
def test_a_selection_and_its_command_hold_what_pytest_selects(
    tree, suite, real_items, node, options
):
    report = tree.ask(suite + node, *options)
    if not report["tests"]:
        assert [problem["rule"] for problem in report["problems"]] == ["selection"]
        assert real_items(tree.root, suite + node, *options) == {}
        return
    [test] = report["tests"]
    words = shlex.split(test["command"].partition(" -m pytest ")[2])
    assert words[0] == suite + node
    real = real_items(tree.root, *(word for word in words if word != "--experimental"))
    assert test["functions"] == len({name.partition("[")[0] for name in real}) > 0


def test_a_wrong_node_id_gets_the_right_one(tree, suite):
    status, out = tree.run(f"{suite}::test_inherited")
    assert status == 1
    assert "selects nothing. Did you mean TestChild::test_inherited?" in out


@pytest.mark.parametrize(
    "code",
    [
        "@pytest.mark.parametrize('x', range(3))\ndef test_it(x): pass",
        "@pytest.fixture(params=[2])\ndef x(request): pass\ndef test_it(x): pass",
        "X = [1]\nX.append(2)\n@pytest.mark.parametrize('x', X)\ndef test_it(x): pass",
    ],
)
def test_an_id_that_only_a_run_shows_is_not_called_wrong(tree, code):
    report = tree.ask(tree.test(code) + "::test_it[2]")
    assert report["problems"] == []
    assert "may select nothing" in report["warnings"][0]["message"]


WORDS = st.sampled_from(["a", "b", "c[1-2]", "and", "or", "not", "(", ")", "&"])


@given(st.lists(WORDS, max_size=7).map(" ".join), st.frozensets(WORDS))
def test_expressions_mean_what_they_mean_to_pytest(text, present):
    try:
        theirs = Expression.compile(text).evaluate(lambda word: word in present) or not text
    except SyntaxError:
        with pytest.raises(expression.UsageError):
            expression.parse(text)
    else:
        assert expression.selects(expression.parse(text), present) == theirs
