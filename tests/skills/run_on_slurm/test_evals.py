"""What an eval's assertions put in backticks is what the skill's scripts answer."""

import json
import re

import preflight
import pytest
import triage

# What each prompt says in words: the GPU count and CUDA_DEVICE_MAX_CONNECTIONS.
LAUNCHES = {1: (32, "1"), 3: (16, "1"), 4: (8, ""), 5: (8, "")}


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 7, 8, 9])
def test_the_scripts_give_the_expected_answer(
    project_root, megatron_source, number, capsys, monkeypatch
):
    skill = project_root / "skills/run-on-slurm"
    task = json.loads((skill / "evals/evals.json").read_text())["evals"][number - 1]
    files = [str(skill / name) for name in task["files"]]
    monkeypatch.chdir(megatron_source)
    if number in LAUNCHES:
        gpus, connections = LAUNCHES[number]
        monkeypatch.setenv("CUDA_DEVICE_MAX_CONNECTIONS", connections)
        status = preflight.main(["--gpus", str(gpus), "--", *task["prompt"].split("`")[1].split()])
    else:
        status = (triage if files[0].endswith(".out") else preflight).main(files)
    answer = capsys.readouterr().out
    expected = re.findall(r"`(.+?)`", " ".join(task["assertions"]))
    assert status == 1
    assert [words for words in expected if words in answer] == expected != []
