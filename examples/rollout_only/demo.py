"""Teach a tiny Megatron GPT to count, by policy gradient."""

import argparse
import logging
import os
import sys
from functools import partial
from pathlib import Path

import torch
import torch.distributed as dist
from torch.multiprocessing.spawn import ProcessExitedException

from ..ranks import run_ranks
from .errors import RunError, on_first_rank
from .files import claim_folder
from .rollouts import Settings, load_run
from .task import BATCH

MODES = "full", "rollout-only", "train-only"
STEPS = 40


def run(options: argparse.Namespace) -> None:
    """One rank's whole run."""
    settings = Settings(options.seed, dist.get_world_size(), options.tp)
    saved = []
    if options.rollouts:
        saved = on_first_rank(partial(load_run, options.rollouts, settings, options.steps))
    out = on_first_rank(partial(claim_folder, options.out))

    # Only now, because megatron-core takes seconds to import, and bad input need not wait.
    from . import modes
    from .policy import make_policy

    _make_repeatable()
    with make_policy(settings) as policy:
        match options.mode:
            case "full":
                modes.full(policy, out, options.steps or STEPS)
            case "rollout-only":
                modes.rollout_only(policy, out)
            case "train-only":
                modes.train_only(policy, out, saved)
    on_first_rank(partial(print, f"files in {out}"))


def _make_repeatable() -> None:
    """Threads and some CUDA kernels change the order of a sum, and so its last bit."""
    torch.set_num_threads(1)
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)


def _run_or_explain(options: argparse.Namespace) -> None:
    try:
        run(options)
    except RunError as error:
        # All wait for the message, because the launcher stops the rest when one rank exits.
        on_first_rank(partial(print, f"error: {error}", file=sys.stderr, flush=True))
        sys.exit(1)


def parse(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    add = parser.add_argument
    add("--mode", choices=MODES, default="full", help="default: full, which generates and trains")
    add("--out", type=Path, metavar="DIR", help="new or empty; default: a new temporary folder")
    add("--rollouts", type=Path, metavar="DIR", help="for train-only: an earlier run's --out")
    add("--steps", type=int, help=f"default: {STEPS}, or for train-only all that were saved")
    add("--seed", type=int, default=0, help="default: 0")
    add("--ranks", type=int, help="in all; default: the launcher's, or 2")
    add("--tp", type=int, choices=(1, 2, 4), default=1, help="ranks in one replica; default: 1")
    options = parser.parse_args(arguments)

    gpus = torch.cuda.device_count()
    if "RANK" in os.environ:
        launched = int(os.environ["WORLD_SIZE"])
        if options.ranks not in (None, launched):
            parser.error(f"the launcher started {launched} ranks: drop --ranks")
        options.ranks = launched
    elif options.ranks is None:
        options.ranks = 1 if gpus == 1 else 2
    elif 0 < gpus < options.ranks:
        parser.error(f"each rank needs a GPU, and there are {gpus}: lower --ranks")
    if options.ranks < 1 or options.ranks % options.tp or BATCH % (options.ranks // options.tp):
        parser.error(
            f"{options.ranks} ranks do not fit --tp {options.tp}: "
            f"use {options.tp} times a number that divides the batch of {BATCH}"
        )
    if (options.mode == "train-only") != bool(options.rollouts):
        parser.error("--mode train-only and --rollouts go together: give both or neither")
    if options.steps is not None and options.steps < 1:
        parser.error("--steps must be 1 or more")
    if options.mode == "rollout-only" and options.steps not in (None, 1):
        parser.error("rollout-only makes one step, as the next needs an update: drop --steps")
    if not 0 <= options.seed < 2**32:
        parser.error(f"--seed must be from 0 to {2**32 - 1}")
    return options


def main() -> None:
    options = parse()
    logging.getLogger("torch.multiprocessing.spawn").setLevel(logging.ERROR)  # "Terminating..."
    try:
        run_ranks(partial(_run_or_explain, options), options.ranks)
    except ProcessExitedException as error:
        sys.exit(1 if error.exit_code == 1 else f"error: {error}")  # with 1, rank 0 has said why
