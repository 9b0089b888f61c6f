"""The three modes. Each builds what it uses, and nothing that it calls knows the mode."""

from functools import partial
from pathlib import Path

import torch.distributed as dist

from . import files
from .errors import on_every_rank, on_first_rank
from .policy import Policy
from .rollouts import Rollouts
from .tracing import traced
from .trainer import Trainer


def full(policy: Policy, out: Path, steps: int) -> None:
    trainer = Trainer(policy)
    for step in range(1, steps + 1):
        rollouts = policy.generate(step)
        on_first_rank(partial(rollouts.save, out, steps))
        trainer.update(rollouts)
        _report(rollouts, steps)
    _save_weights(policy, out)


def rollout_only(policy: Policy, out: Path) -> None:
    """One step: the rollouts of the next would need this one's update."""
    policy.generate(1)  # keeps one-time set-up out of the trace
    with traced("generate", out):
        rollouts = policy.generate(1)
    on_first_rank(partial(rollouts.save, out, 1))
    _report(rollouts, 1)


def train_only(policy: Policy, out: Path, saved: list[Rollouts]) -> None:
    trainer = Trainer(policy)
    for rollouts in saved:
        trainer.update(rollouts)
        _report(rollouts, len(saved))
    _save_weights(policy, out)


def _report(rollouts: Rollouts, steps: int) -> None:
    if rollouts.step in (1, steps) or rollouts.step % 5 == 0:
        reward = rollouts.rewards.mean()
        _say(f"step {rollouts.step:3}  reward {reward:.3f}  from weights {rollouts.policy}")


def _save_weights(policy: Policy, out: Path) -> None:
    shards = on_every_rank(policy.weights)[: policy.settings.tp]  # the first replica's
    on_first_rank(partial(files.save, out / "weights.pt", shards))
    _say(f"trained weights {policy.fingerprint()}")


def _say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)
