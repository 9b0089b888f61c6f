"""A property test gets the same inputs in every run, whatever ran before it."""

import importlib
import sys

from hypothesis import given, settings
from hypothesis import strategies as st


def inputs():
    drawn = []

    @settings(max_examples=300)
    @given(st.text())
    def record(text):
        drawn.append(text)

    record()
    return drawn


def test_importing_a_module_changes_no_input(tmp_path, monkeypatch):
    before = inputs()
    (tmp_path / "many_literals.py").write_text(f"WORDS = {[f'word{n}' for n in range(200)]}")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("many_literals")
    after = inputs()
    del sys.modules["many_literals"]
    assert after == before
