"""One step's rollouts, with what they came from, and their file."""

import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor

from . import files
from .errors import RunError
from .task import BATCH, LENGTH, VOCAB

FORMAT = "megatron_examples.rollout_only 1"


@dataclass(frozen=True)
class Settings:
    """The options that decide an update's bits. The layout decides the order of its sums."""

    seed: int
    ranks: int
    tp: int

    def __str__(self) -> str:
        return f"--seed {self.seed} --ranks {self.ranks} --tp {self.tp}"


@dataclass(frozen=True)
class Rollouts:
    """The whole batch, on the CPU."""

    settings: Settings
    step: int  # from 1
    policy: str  # the fingerprint of the weights that sampled the tokens
    tokens: Tensor  # [B, S]
    rewards: Tensor  # [B]

    def save(self, folder: Path, steps: int) -> None:
        """With the run's count of steps, or a missing last file would go unseen."""
        files.save(_path(folder, self.step), {"format": FORMAT, "steps": steps, **asdict(self)})


def load_run(folder: Path, settings: Settings, steps: int | None) -> list[Rollouts]:
    """The first `steps` of a run, or all. Each is checked now, before any training."""
    first, planned = _load(folder, 1, settings)
    if steps and steps > planned:
        raise RunError(f"the run in {folder} ends at step {planned}. Lower --steps.")
    rest = range(2, (steps or planned) + 1)
    return [first, *(_load(folder, step, settings)[0] for step in rest)]


def _path(folder: Path, step: int) -> Path:
    return folder / f"rollouts-{step:04}.pt"


def _load(folder: Path, step: int, settings: Settings) -> tuple[Rollouts, int]:
    path = _path(folder, step)
    advice = (
        f"Copy it again, or stop before it with --steps {step - 1}."
        if step > 1
        else "Give --rollouts the --out folder of a full or rollout-only run."
    )
    try:
        rollouts, steps = _read(path)
    except OSError as error:
        raise RunError(f"cannot read {path} ({error.strerror}). {advice}") from error
    except Exception as error:  # zipfile and torch.load raise many kinds for bad bytes
        raise RunError(f"{path} is cut short, damaged or not a rollout file. {advice}") from error
    if rollouts.step != step:
        raise RunError(f"{path} holds step {rollouts.step}. {advice}")
    if rollouts.settings != settings:
        raise RunError(
            f"{path} was made with {rollouts.settings}, but this run has {settings}. "
            "Use the same, or generate the rollouts again."
        )
    return rollouts, steps


def _read(path: Path) -> tuple[Rollouts, int]:
    with zipfile.ZipFile(path) as archive:
        if archive.testzip():  # torch.load does not look at the checksums
            raise ValueError("wrong checksum")
    saved = torch.load(path, map_location="cpu", weights_only=True)  # builds no other objects
    if saved.pop("format") != FORMAT:
        raise ValueError("another format")
    steps, settings = int(saved.pop("steps")), Settings(**saved.pop("settings"))
    rollouts = Rollouts(settings, **saved)
    tokens, rewards = rollouts.tokens, rollouts.rewards
    if (tokens.shape, tokens.dtype) != ((BATCH, LENGTH), torch.long):
        raise ValueError("wrong tokens")
    if (rewards.shape, rewards.dtype) != ((BATCH,), torch.float):
        raise ValueError("wrong rewards")
    if tokens.min() < 0 or tokens.max() >= VOCAB or not rewards.isfinite().all():
        raise ValueError("out of range")
    return rollouts, steps
