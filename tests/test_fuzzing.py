"""The fuzz harnesses, on seeds with a few random edits."""

import pytest
from fuzzing.harnesses import HARNESSES
from fuzzing.seeds import seeds
from hypothesis import given, settings
from hypothesis import strategies as st

PIECES = [bytes([byte]) for byte in b"`'\"\\\n\r\t ()[]{}<>|&$#*!:=-/.09\0\xff"] + [b"9" * 5000]
EDITS = st.tuples(st.integers(0, 4096), st.integers(0, 8), st.sampled_from([b"", *PIECES]))


@pytest.mark.parametrize("name", HARNESSES)
def test_no_input_breaks_a_parser(name, tmp_path):
    found = seeds(name, tmp_path)

    @settings(max_examples=100)
    @given(st.sampled_from(found), st.lists(EDITS, max_size=4))
    def survives(data, edits):
        for place, length, piece in edits:
            start = place % (len(data) + 1)
            data = data[:start] + piece + data[start + length :]
        HARNESSES[name](data, tmp_path)

    survives()
