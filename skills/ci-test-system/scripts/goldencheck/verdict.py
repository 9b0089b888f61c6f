"""Judges a metric: CI's verdict, where the numbers differ, and the gaps that CI can overlook."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from . import comparator
from .rules import Check, Rules
from .series import DECIMALS, TIME, ZEROS, Series


@dataclass
class Difference:
    # A mean or a median covers the steps from `from_step` to `step`.
    from_step: int
    step: int
    golden: float
    actual: float
    difference: float
    relative: float | None


@dataclass
class Outcome:
    kind: str
    rtol: float
    atol: float
    passed: bool | None
    steps_outside: list[int]
    steps_allowed: int


@dataclass
class Metric:
    passed: bool = False
    ci_passed: bool | None = False
    match: str = "unknown"
    absent_from: str | None = None
    steps_compared: int = 0
    checks: list[Outcome] = field(default_factory=list)
    first_difference: Difference | None = None
    largest_difference: Difference | None = None
    medians: Difference | None = None
    forgiven_steps: list[int] = field(default_factory=list)
    missing_steps: list[int] = field(default_factory=list)
    nonfinite_steps: list[int] = field(default_factory=list)
    hidden_steps: list[int] = field(default_factory=list)
    unlogged_steps: list[int] = field(default_factory=list)
    rounded_steps: list[int] = field(default_factory=list)


def all_pass(verdicts: Iterable[bool | None]) -> bool | None:
    found = set(verdicts)
    return False if False in found else None if None in found else True


def judge(
    name: str, golden: Series | None, actual: Series | None, checks: list[Check], rules: Rules
) -> Metric:
    if golden is None or actual is None:
        return Metric(absent_from="golden" if golden is None else "actual")
    metric = Metric()
    wanted, found = golden.finite(), actual.finite()
    shared = sorted(wanted.keys() & found.keys())
    differing = [step for step in shared if actual.nearest(step, wanted[step]) != wanted[step]]
    metric.steps_compared = len(shared)
    if differing:
        largest = max(differing, key=lambda step: abs(found[step] - wanted[step]))
        metric.first_difference, metric.largest_difference = (
            _difference(step, step, wanted[step], found[step]) for step in (differing[0], largest)
        )
    _find_gaps(metric, name, golden, actual)
    if name == TIME:
        _check_median(metric, golden, actual, checks, rules)
    else:
        _check_steps(metric, golden, actual, checks, rules)
        metric.rounded_steps = [s for s, (low, high) in sorted(actual.bounds.items()) if low < high]
    gaps = bool(metric.missing_steps or metric.nonfinite_steps or metric.hidden_steps)
    metric.ci_passed = all_pass(check.passed for check in metric.checks)
    metric.passed = bool(metric.ci_passed and shared and not gaps)
    if shared and not gaps:
        # An inverted comparator passes steps that are far off, so its verdict says nothing here.
        beyond = any(
            check.passed is False or (rules.dialect.inverted and check.steps_outside)
            for check in metric.checks
            if check.kind == "approximate"
        )
        metric.match = "different" if beyond else "approximate" if differing else "exact"
    return metric


def _find_gaps(metric: Metric, name: str, golden: Series, actual: Series) -> None:
    logged = sorted(golden.finite())
    # "nan" among the steps at which a loss was logged is a hole. The other two have holes by
    # design: a skipped step counts no zeros, and the first step after a resume is not timed.
    stride = 0 if name in (TIME, ZEROS) else golden.stride()
    grid = range(logged[-1], logged[0], -stride) if logged and stride else range(0)
    for step in sorted(golden.values.keys() | actual.values.keys()):
        value, found = golden.values.get(step), actual.values.get(step)
        if not (math.isfinite(value or 0) and math.isfinite(found or 0)):
            metric.nonfinite_steps.append(step)
        elif value is None:
            if step in golden.values:
                (metric.nonfinite_steps if step in grid else metric.unlogged_steps).append(step)
        elif step in actual.hidden:
            metric.hidden_steps.append(step)
        elif found is None:
            # Older golden files have a time for the first step, which is no longer recorded.
            untimed = name == TIME and step == 1
            (metric.unlogged_steps if untimed else metric.missing_steps).append(step)


def _check_median(
    metric: Metric, golden: Series, actual: Series, checks: list[Check], rules: Rules
) -> None:
    wanted, found, nearest = comparator.medians(golden, actual, rules)
    steps = comparator.timed_steps(golden, rules)
    if math.isfinite(wanted) and math.isfinite(found):
        metric.medians = _difference(steps[0], steps[-1], wanted, found)
    elif wanted == found:
        # CI finds two infinite medians equal.
        metric.nonfinite_steps = sorted({*metric.nonfinite_steps, *steps - golden.finite().keys()})
    for check in checks:
        metric.checks.append(Outcome(*check, comparator.is_close(nearest, wanted, check), [], 0))


def _check_steps(
    metric: Metric, golden: Series, actual: Series, checks: list[Check], rules: Rules
) -> None:
    mean = _differing_mean(golden, actual)
    if mean and (not metric.first_difference or mean.step < metric.first_difference.step):
        metric.first_difference = mean
    shown = {step: golden.number(step) for step in sorted(golden.values.keys() - actual.hidden)}
    for check in checks:
        passed = comparator.steps_pass(golden, actual, check, rules)
        if mean and check.kind == "exact" and not rules.dialect.inverted:
            passed = False
        outside = [
            step
            for step, value in shown.items()
            if not comparator.is_close(actual.nearest(step, value), value, check)
        ]
        allowed = comparator.forgivable(golden, check, rules)
        metric.checks.append(Outcome(*check, passed, outside, allowed))
        if passed:
            metric.forgiven_steps = sorted({*metric.forgiven_steps, *outside})


def _differing_mean(golden: Series, actual: Series) -> Difference | None:
    """A mean that differs proves that a step does. One that agrees proves nothing."""
    values = golden.finite()
    for steps, value, error in sorted(actual.means, key=lambda mean: mean.steps.stop):
        if all(step in values for step in steps):
            wanted = math.fsum(values[step] for step in steps) / len(steps)
            if abs(value - wanted) > error + 10**-DECIMALS / 2:
                return _difference(steps[0], steps[-1], wanted, value)
    return None


def _difference(first: int, last: int, golden: float, actual: float) -> Difference:
    change = round(actual - golden, 10)
    return Difference(first, last, golden, actual, change, change / abs(golden) if golden else None)
