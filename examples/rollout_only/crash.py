"""The bug, on purpose: write a good profile, and then fail. Do not copy this."""

import argparse
import sys
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist

from ..ranks import run_ranks
from .errors import RunError, on_first_rank
from .files import claim_folder
from .tracing import traced


class HalfMadeTrainer:
    def __init__(self, rollout_only: bool) -> None:
        self.model = torch.nn.Linear(8, 8)
        if rollout_only:
            return  # the first half of the bug: the object now lacks what train() reads
        self.parallel_state = dist.group.WORLD

    def generate(self) -> torch.Tensor:
        return torch.softmax(self.model(torch.ones(4, 8)), 1).multinomial(1)

    def train(self, tokens: torch.Tensor) -> None:
        dist.all_reduce(tokens, group=self.parallel_state)


def run(folder: Path | None) -> None:
    try:
        out = on_first_rank(partial(claim_folder, folder))
    except RunError as error:
        sys.exit(f"error: {error}")
    trainer = HalfMadeTrainer(rollout_only=True)
    with traced("generate", out):
        tokens = trainer.generate()
    on_first_rank(partial(print, f"traces in {out}", flush=True))
    trainer.train(tokens)  # the second half: this call does not ask for the mode


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}.crash", description=__doc__)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new temporary folder")
    run_ranks(partial(run, parser.parse_args().out), 2)
