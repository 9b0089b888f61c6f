"""triage.py on the forms in which a log can reach it, and on bad input."""

import gzip
import json
import lzma
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path
from random import Random

import pytest
import triage as script
from hypothesis import given, settings
from hypothesis import strategies as st
from joblogs import blocks
from joblogs.report import as_text

RECORDED = Path(__file__).parent / "logs/recorded"
LOG = next((RECORDED / "raise.plain").glob("*.out")).read_bytes()
CULPRIT = ("exception", [3])
LINES = sorted(
    {line for path in RECORDED.glob("*/*.out") for line in path.read_bytes().split(b"\n")}
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("forms") / "job.out"

    def run(data):
        path.write_bytes(data)
        return script.triage([str(path)])

    return run


def told(report):
    return report["cause"], report["ranks"]


FORMS = {
    "gzip": gzip.compress,
    "gzip in two members": lambda log: gzip.compress(log[:900]) + gzip.compress(log[900:]),
    "crlf": lambda log: log.replace(b"\n", b"\r\n"),
    "cr": lambda log: log.replace(b"\n", b"\r"),
    "no-break spaces": lambda log: log.replace(b": ", ":\xa0".encode()),
    "bom": lambda log: b"\xef\xbb\xbf" + log,
    "utf-16": lambda log: log.decode().encode("utf-16"),
    "utf-16 with no bom": lambda log: log.decode().encode("utf-16-be"),
    "invalid utf-8": lambda log: log.replace(b"lm loss", b"\xff\xc3 lm loss"),
    "nuls": lambda log: b"\0" * 99 + log.replace(b"[rank3]", b"\0\0[rank3]"),
    "colours": lambda log: re.sub(rb"(\w+Error|\[rank\d\])", b"\x1b[1;35m\\1\x1b[0m", log),
    "progress bars": lambda log: log.replace(b"[rank3]: V", b" 9%|# |\r10%|# |\r[rank3]: V"),
    "run-together lines": lambda log: log.replace(b"\n[rank", b"[rank", 1).replace(
        b'")\n[rank3]: V', b'")[rank3]: V'
    ),
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_file_does_not_change_the_evidence(run, form):
    (plain,), report = run(LOG)["evidence"], run(FORMS[form](LOG))
    assert told(report) == CULPRIT
    (item,) = report["evidence"]
    assert (item["text"], item["frame"]) == (plain["text"], plain["frame"])
    assert item["line"] == plain["line"] - 2 * (form == "run-together lines")


def test_a_gzip_file_that_is_cut_short_is_read_as_far_as_it_goes(run):
    report = run(gzip.compress(LOG)[:-60])
    assert told(report) == CULPRIT
    assert "cut short" in report["notes"][0]


@pytest.mark.parametrize("size", [300, 1001, 4096])
@pytest.mark.parametrize("case", ["kill.label", "hang.tee", "requeue.plain", "early.files"])
def test_the_size_of_a_block_does_not_change_the_report(run, monkeypatch, case, size):
    log = next((RECORDED / case).glob("*.out")).read_bytes()
    whole = run(log)
    monkeypatch.setattr(blocks, "BLOCK", size)
    assert run(log) == whole


@given(st.integers().map(Random))
@settings(max_examples=25)
def test_ranks_may_interleave_their_lines_in_any_order(run, random):
    lines = LOG.splitlines(keepends=True)
    queues = [[line for line in lines if line.startswith(b"[rank%d]" % n)] for n in range(4)]
    mixed = []
    while any(queues):
        mixed.append(random.choice([queue for queue in queues if queue]).pop(0))
    assert told(run(b"".join(mixed))) == CULPRIT


@given(st.integers().map(Random))
@settings(max_examples=25)
def test_tracebacks_with_no_prefix_may_interleave_within_a_line(run, random):
    pieces = [b"Traceback (most recent call last):\n", b'  File "t.py", line 3, in <module>\n']
    pieces += [b"    ", b"check()", b"\n", b"AssertionError", b": ", b"bad sizes", b"\n"]
    queues, mixed = [list(pieces) for _ in range(4)], []
    while any(queues):
        mixed.append(random.choice([queue for queue in queues if queue]).pop(0))
    launchers = next((RECORDED / "assert.plain").glob("*.out")).read_bytes()
    ending = launchers[launchers.rindex(b"AssertionError") :].partition(b"\n")[2]
    assert run(b"".join(mixed) + ending)["cause"] == "exception"


@given(st.lists(st.sampled_from(LINES) | st.binary(max_size=20), max_size=40))
@settings(max_examples=150)
def test_any_lines_give_a_short_report(run, lines):
    report = run(b"\n" + b"\n".join(lines))
    assert len(as_text(report).splitlines()) <= 30
    assert not set(report["ranks"]) & set(report["victims"] + report["suspects"])


def test_control_codes_in_a_log_do_not_reach_the_terminal(run):
    log = LOG.replace(b"ValueError: the", b"ValueError: \x1b]0;title\x07\x1bc\x08\xc2\x9bthe")
    text = as_text(run(log))
    assert "ValueError: cthe batch" in text
    assert text.replace("\n", "").isprintable()


def test_an_empty_file_is_unknown(run):
    assert told(run(b"")) == ("unknown", [])


CAUGHT = b'Traceback (most recent call last):\n  File "d.py", line 1, in get\nOSError: %d\n'
FLOODS = {
    "one line": lambda count: b"x" * 60 * count,
    "warnings": lambda count: b"".join(b"Warning: error %d\n" % n for n in range(4 * count)),
    "tracebacks": lambda count: b"".join(CAUGHT % n for n in range(count)),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_memory_does_not_grow_with_a_flood(tmp_path, monkeypatch, flood):
    monkeypatch.setattr(blocks, "BLOCK", 1 << 13)
    monkeypatch.setattr("joblogs.scanner.HEAD", 1 << 13)
    monkeypatch.setattr("joblogs.signs.MOST_OF_A_WRITER", 64)
    peaks = []
    for count in (3000, 24000):
        (tmp_path / "job.out").write_bytes(FLOODS[flood](count) + LOG)
        tracemalloc.start()
        report = script.triage([str(tmp_path)])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert told(report) == CULPRIT
    assert peaks[1] < 1.5 * peaks[0]


def test_a_log_can_come_through_a_pipe():
    command = [sys.executable, script.__file__, "--json", "-"]
    done = subprocess.run(command, input=gzip.compress(LOG), capture_output=True)
    assert told(json.loads(done.stdout)) == CULPRIT


def test_an_error_file_that_is_not_torchruns_is_skipped_with_a_note(tmp_path):
    (tmp_path / "error.json").write_text("[1")
    (tmp_path / "job.out").write_bytes(LOG)
    report = script.triage([str(tmp_path)])
    assert told(report) == CULPRIT
    assert "error.json" in report["notes"][0]


@pytest.mark.parametrize(
    ("name", "advice"), [("gone.out", "scontrol"), ("empty", "Name the log"), ("job.xz", "xzcat")]
)
def test_a_path_that_is_no_log_is_bad_usage_with_advice(tmp_path, capsys, name, advice):
    (tmp_path / "empty").mkdir()
    (tmp_path / "job.xz").write_bytes(lzma.compress(LOG))
    assert script.main([str(tmp_path / name)]) == 2
    error = capsys.readouterr().err
    assert name in error
    assert advice in error
