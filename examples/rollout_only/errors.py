"""Errors that the user can fix, raised on all ranks at once so that none is left waiting."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch.distributed as dist

T = TypeVar("T")


class RunError(Exception):
    """Its message names the cause and the next step, so it needs no traceback."""


def on_every_rank(action: Callable[[], T]) -> list[T]:
    """Each rank's result, in rank order. If one raises a RunError, they all do."""
    outcomes: list[Any] = [None] * dist.get_world_size()
    try:
        outcome: T | RunError = action()
    except RunError as error:
        outcome = error
    dist.all_gather_object(outcomes, outcome)
    for outcome in outcomes:
        if isinstance(outcome, RunError):
            raise outcome
    return outcomes


def on_first_rank(action: Callable[[], T]) -> T:
    """Rank 0 acts, and every rank gets its result or its RunError."""
    return cast(T, on_every_rank(lambda: action() if dist.get_rank() == 0 else None)[0])
