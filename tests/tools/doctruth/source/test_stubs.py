"""Tests whose stubs or skips hide a change in a release."""

import pytest

HEAD = """import sys, types, pytest, demo
from unittest import mock

class Stub:
    @staticmethod
    def mark_not_offloadable(tensor): ...

"""


def in_a_test(body):
    return HEAD + "def test_step(monkeypatch, mocker):\n    " + body.replace("\n", "\n    ")


@pytest.mark.parametrize(
    "body",
    [
        "monkeypatch.setattr(demo, 'Offloader', Stub)",
        "monkeypatch.setattr('demo.Offloader', Stub())",
        "with mock.patch('demo.Offloader', Stub):\n    pass",
        "mock.patch.object(demo, 'Offloader', new=Stub)",
        "mocker.patch('demo.Offloader', Stub)",
        "demo.Offloader = Stub",
        "name = 'demo'\nmonkeypatch.setattr(f'{name}.Offloader', Stub)",
        "mock.patch('demo' + '.Offloader', new_callable=lambda: Stub)",
        "monkeypatch.setattr(demo, 'Offloader', lambda *args: Stub())",
        "mock.patch.multiple('demo', Offloader=Stub)",
        "def fake(name, **names):\n    sys.modules[name] = types.SimpleNamespace(**names)\n"
        "fake('demo', Offloader=Stub)",
        "fake = types.ModuleType('demo')\nfake.Offloader = Stub\nsys.modules['demo'] = fake",
        "monkeypatch.setitem(sys.modules, 'demo', types.SimpleNamespace(Offloader=Stub))",
        "mock.patch.dict(sys.modules, {'demo': types.SimpleNamespace(Offloader=Stub)})",
    ],
)
def test_a_stub_with_a_method_that_the_class_lacks(on, body):
    finding = on("2.10", in_a_test(body), "tests/test_step.py").only
    assert (finding["rule"], finding["line"], finding["column"]) == ("stub-method", 6, 9)
    assert finding["suggestion"] == "mark_not_offload"
    assert on("2.9", in_a_test(body), "tests/test_step.py").findings == []


def test_a_stub_is_followed_through_the_module_that_is_patched(on, repo):
    repo.write({"app/__init__.py": "", "app/step.py": "from demo import Offloader as off\n"})
    code = in_a_test("from app import step\nmonkeypatch.setattr(step, 'off', Stub)")
    assert on("2.10", code, "tests/test_step.py").only["rule"] == "stub-method"


@pytest.mark.parametrize(
    "body",
    [
        "Stub.mark_not_offloadable(1)",
        "monkeypatch.setattr('elsewhere.Offloader', Stub)",
        "class Spy:\n    def _note(self): ...\n    def calls(self): ...\n"
        "monkeypatch.setattr(demo, 'Offloader', Spy)\nSpy().calls()",
    ],
)
def test_a_class_that_replaces_nothing_known_and_a_tests_own_helpers_are_left_alone(on, body):
    assert on("2.10", in_a_test(body), "tests/test_step.py").findings == []


def test_importorskip_of_a_deep_path_warns_and_of_a_missing_one_fails(on):
    code = "import pytest\ntier = pytest.importorskip('demo.tier')\ntier.spill()\n"
    warning, error = on("2.9", code).only, on("2.10", code).only
    assert (warning["rule"], warning["severity"]) == ("importorskip", "warning")
    assert warning["suggestion"] == "demo"
    assert (error["rule"], error["severity"]) == ("importorskip", "error")


def test_importorskip_of_a_top_level_package_or_another_ones_module_passes(on, library):
    library.wheel("3.0", {"space/core/__init__.py": ""})
    code = "import pytest\npytest.importorskip('space.core')\npytest.importorskip('other.deep')\n"
    assert on("3.0", code).summary == {"verified": 1, "refuted": 0, "unverifiable": 0}
