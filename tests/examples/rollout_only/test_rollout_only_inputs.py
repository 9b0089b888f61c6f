"""The task, the files and the options, which need neither ranks nor megatron-core."""

import os
from dataclasses import replace

import pytest
import torch
from megatron_examples.rollout_only import demo, files, task
from megatron_examples.rollout_only.errors import RunError
from megatron_examples.rollout_only.rollouts import Rollouts, Settings, load_run

SETTINGS = Settings(seed=0, ranks=2, tp=1)
TOKENS = torch.arange(task.BATCH * task.LENGTH).view(task.BATCH, -1) % task.VOCAB


@pytest.fixture
def second(tmp_path):
    """The last file of a run of two steps."""
    for step in (1, 2):
        Rollouts(SETTINGS, step, "0123", TOKENS, task.rewards(TOKENS)).save(tmp_path, steps=2)
    return tmp_path / "rollouts-0002.pt"


def test_the_reward_is_the_share_of_tokens_that_count_on():
    tokens = torch.tensor([[6, 7, 0, 1, 2], [3, 4, 4, 5, 0], [5, 4, 3, 2, 1]])
    assert task.rewards(tokens).tolist() == [1, 0.5, 0]


def test_a_sample_is_compared_only_with_those_of_its_prompt():
    prompts = task.prompts(torch.Generator().manual_seed(0))[:, 0].float()
    assert prompts.std() > 0
    assert not task.advantages(prompts).any()


def test_a_run_loads_whole_or_up_to_a_step(second):
    loaded = load_run(second.parent, SETTINGS, None)
    assert [rollouts.step for rollouts in loaded] == [1, 2]
    assert torch.equal(loaded[1].tokens, TOKENS)
    with pytest.raises(RunError, match="ends at step 2"):
        load_run(second.parent, SETTINGS, 3)
    second.unlink()
    assert len(load_run(second.parent, SETTINGS, 1)) == 1


def test_a_missing_file_is_named_even_if_it_is_the_last(second):
    with pytest.raises(RunError, match=r"0001\.pt \(No such file.*Give --rollouts"):
        load_run(second.parent / "elsewhere", SETTINGS, None)
    second.unlink()
    with pytest.raises(RunError, match=r"0002\.pt \(No such file.*--steps 1"):
        load_run(second.parent, SETTINGS, None)


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda _: b"", id="empty"),
        pytest.param(lambda content: content[:-1], id="one byte short"),
        pytest.param(lambda content: content[: len(content) // 2], id="half"),
        pytest.param(lambda _: b"some text", id="text"),
        pytest.param(
            lambda content: content.replace(TOKENS[0].numpy().tobytes(), bytes(40), 1),
            id="other valid tokens",
        ),
    ],
)
def test_damaged_bytes_are_refused(second, damage):
    second.write_bytes(damage(second.read_bytes()))
    with pytest.raises(RunError, match=r"0002\.pt is cut short, damaged"):
        load_run(second.parent, SETTINGS, None)


@pytest.mark.parametrize(
    "change",
    [
        {"format": "another"},
        {"settings": None},
        {"tokens": TOKENS[:3]},
        {"tokens": TOKENS + 1},
        {"rewards": torch.zeros(3)},
        {"rewards": torch.full((task.BATCH,), torch.nan)},
    ],
)
def test_foreign_content_is_refused(second, change):
    torch.save({**torch.load(second), **change}, second)
    with pytest.raises(RunError, match="not a rollout file"):
        load_run(second.parent, SETTINGS, None)


def test_loading_runs_no_code_from_the_file(second, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save(MakesAFolder(), second)
    with pytest.raises(RunError, match="not a rollout file"):
        load_run(tmp_path, SETTINGS, None)
    assert not (tmp_path / "made").exists()


def test_a_renamed_file_is_refused(second):
    second.replace(second.with_name("rollouts-0001.pt"))
    with pytest.raises(RunError, match="holds step 2"):
        load_run(second.parent, SETTINGS, None)


@pytest.mark.parametrize("change", [{"seed": 1}, {"ranks": 4}, {"tp": 2}])
def test_other_settings_are_refused_with_the_options_to_use(second, change):
    with pytest.raises(RunError, match="was made with --seed 0 --ranks 2 --tp 1, but"):
        load_run(second.parent, replace(SETTINGS, **change), None)


def test_of_two_runs_that_find_a_folder_empty_one_gets_it(tmp_path, monkeypatch):
    monkeypatch.setattr(files.os, "listdir", lambda _: [])
    assert files.claim_folder(tmp_path) == tmp_path
    with pytest.raises(RunError, match="Give another --out"):
        files.claim_folder(tmp_path)


def test_a_folder_that_cannot_be_made_is_named(second):
    with pytest.raises(RunError, match=r"cannot use .*/out \(Not a directory"):
        files.claim_folder(second / "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--mode train-only", "go together"),
        ("--rollouts saved", "go together"),
        ("--mode rollout-only --steps 2", "makes one step"),
        ("--steps 0", "1 or more"),
        ("--seed -1", "from 0 to"),
        ("--ranks 0", "do not fit"),
        ("--ranks 3", "do not fit"),
        ("--ranks 16", "needs a GPU"),
        ("--tp 4", "do not fit"),
    ],
)
def test_bad_options_are_refused_before_any_rank_starts(arguments, message, capsys, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    with pytest.raises(SystemExit, match="2"):
        demo.parse(arguments.split())
    assert message in capsys.readouterr().err


def test_a_launcher_decides_the_count_of_ranks(monkeypatch, capsys):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "4")
    assert demo.parse(["--tp", "4"]).ranks == 4
    with pytest.raises(SystemExit, match="2"):
        demo.parse(["--ranks", "2"])
    assert "the launcher started 4" in capsys.readouterr().err
