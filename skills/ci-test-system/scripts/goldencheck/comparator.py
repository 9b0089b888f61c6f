"""CI's verdict on one check of one metric, faults included."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable

from .rules import Check, Rules
from .series import Series

FALLBACK_STEPS = 4


def is_close(actual: float, golden: float, check: Check) -> bool:
    tolerance = check.atol + check.rtol * abs(golden)
    return actual == golden or (math.isfinite(golden) and abs(actual - golden) <= tolerance)


def steps_pass(golden: Series, actual: Series, check: Check, rules: Rules) -> bool | None:
    """None if the verdict hangs on steps that a log does not show."""
    wanted = list(golden.values)
    found = _paired(wanted, actual, rules)
    if len(found) == 1:
        found *= len(wanted)  # numpy broadcasts a single value,
    elif len(wanted) == 1:
        wanted *= len(found)
    if len(found) != len(wanted):
        return False  # and raises on other unequal lengths.
    if not golden.values and rules.dialect.counts == "values":
        return False
    close = sum(
        is_close(actual.nearest(step, value), value, check)
        for step, value in zip(found, map(golden.number, wanted))
    )
    worst, best = (
        _enough(count, len(wanted), golden, check, rules)
        for count in (close, close + len(actual.hidden))
    )
    return worst if worst == best else None


def forgivable(golden: Series, check: Check, rules: Rules) -> int:
    """How many steps may miss. CI compares two rounded shares, which can cost one step."""
    size = len(golden.values)
    misses = 0
    while misses < size and _enough(size - misses - 1, size, golden, check, rules):
        misses += 1
    return misses


def _enough(close: int, size: int, golden: Series, check: Check, rules: Rules) -> bool:
    total = {
        "values": size,
        "span": (golden.end - golden.start) / golden.interval + 1,
        "end": golden.end / golden.interval + 1,
    }[rules.dialect.counts]
    if not rules.dialect.inverted and (check.kind == "exact" or total == 1):
        return close == size
    if not size or not total:
        return False
    one_in, least, most = rules.forgiven
    share = min(max(total // one_in, least), most) / total
    return close / size >= (share if rules.dialect.inverted else 1 - share)


def timed_steps(golden: Series, rules: Rules) -> list[int]:
    """The steps whose median stands for iteration-time."""
    by_step = rules.dialect.counts == "values"
    steps = sorted(golden.finite() if by_step else golden.values)
    if not rules.window or not steps:
        return steps
    short = len(rules.window) > 2 and steps[-1] <= rules.window[2]
    window = range(*(rules.window[:2] if short else rules.window[-2:]))
    inside = [step for step in steps if step in window]
    if inside or not by_step:
        return inside
    return [step for step in steps if step >= window.start][:FALLBACK_STEPS]


def medians(golden: Series, actual: Series, rules: Rules) -> tuple[float, float, float]:
    """The golden median, the run's, and the nearest to the first that a log's digits allow."""
    steps = timed_steps(golden, rules)
    found = _paired(steps, actual, rules)
    wanted = _median(map(golden.number, steps))
    low, high = (_median(actual.span(step)[end] for step in found) for end in (0, 1))
    nearest = low if math.isnan(low) else min(max(wanted, low), high)
    return wanted, _median(map(actual.number, found)), nearest


def _paired(steps: list[int], actual: Series, rules: Rules) -> list[int]:
    if rules.dialect.counts == "values":
        return list(steps)
    wanted = set(steps)
    return [step for step in actual.values if step in wanted]


def _median(values: Iterable[float]) -> float:
    numbers = list(values)
    return math.nan if not numbers or any(map(math.isnan, numbers)) else statistics.median(numbers)
