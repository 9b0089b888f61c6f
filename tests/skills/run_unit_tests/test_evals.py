"""The script, asked about the path in an eval's prompt, prints what its assertions quote."""

import json
import re

import pytest
import which_tests

OPTIONS = {3: ["-k", "bf61"], 4: ["--gpus", "2"]}


@pytest.mark.checkout
@pytest.mark.parametrize("number", range(1, 10))
def test_the_script_gives_the_expected_answer(project_root, megatron, number, capsys):
    tasks = json.loads((project_root / "skills/run-unit-tests/evals/evals.json").read_text())
    task = tasks["evals"][number - 1]
    path = re.search(r"\S+\.py(::\w+)?", task["prompt"])[0]
    which_tests.main(["--megatron", str(megatron), path, *OPTIONS.get(number, [])])
    answer = capsys.readouterr().out
    expected = re.findall(r"`(.+?)`", " ".join(task["assertions"]))
    assert [words for words in expected if words in answer] == expected != []
