"""Selects rows as the parser's filters do, and sets them out briefly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .checkout import Checkout
from .github import Run
from .jobs import Job
from .rows import Recipe, Row


def describe(row: Row) -> dict[str, Any]:
    return {
        **{key: row[key] for key in ("test_case", "model", "scope", "environment")},
        "platform": row["platforms"],
        "written_scope": row.written_scope,
        "cadence": row.spec.get("cadence"),
        "tag": row["tag"] or None,
        "path": row.path,
        "line": row.block.line,
    }


def select(
    checkout: Checkout, recipes: Sequence[Recipe], run: Run | None, wanted: dict[str, str | None]
) -> dict[str, Any]:
    rows = [row for recipe in recipes for row in recipe.rows if row.matches(**wanted)]
    lanes = [
        lane for lane in (run.lanes if run else ()) if wanted["platforms"] in (None, lane.platform)
    ]
    cases = []
    for row in sorted(rows, key=lambda row: (row["model"], row["test_case"])):
        lane = next((lane for lane in lanes if lane.selects(row)), None)
        if lane or not run:
            light = Job(checkout, row).lightweight(bool(lane and lane.lightweight))
            cases.append({**describe(row), "lightweight": light})
    return {
        "run": str(run) if run else None,
        "lanes": [asdict(lane) for lane in lanes],
        "cases": cases,
        "problems": [asdict(problem) for recipe in recipes for problem in recipe.crashes],
    }


def _lane(lane: dict[str, Any]) -> str:
    parts = [f"scope {lane['scope']}", lane["environment"], f"cadence {lane['cadence'] or 'any'}"]
    parts += [f"repeats {lane['repeats']}"] * bool(lane["repeats"])
    parts += ["lightweight"] * lane["lightweight"]
    needs = "".join(f"; needs {need}" for need in lane["needs"])
    return f"  {lane['platform']}: {', '.join(parts)}{needs}"


def render(answer: dict[str, Any], names: bool) -> list[str]:
    cases = answer["cases"]
    lines = [f"{answer['run']}:", *map(_lane, answer["lanes"])] if answer["run"] else []
    groups = defaultdict(list)
    for case in cases:
        groups[case["scope"], case["environment"], case["platform"]].append(case)
    for key, group in sorted(groups.items()):
        lines.append(f"{', '.join(key)}: {len(group)}")
        for case in group if names else ():
            tag = f" - {case['tag']}" if case["tag"] else ""
            lines.append(f"  {case['model']}/{case['test_case']}{tag}{' *' * case['lightweight']}")
    lines.append(f"Rows: {len(cases)}." + " Add --scope or --label for their names." * (not names))
    if names and (light := sum(case["lightweight"] for case in cases)):
        lines.append(f"* Lightweight, so nothing is compared: {light}.")
    return lines
