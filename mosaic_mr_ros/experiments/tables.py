"""The rows of ticks.csv and trials.csv, wherever a trial was run."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from mosaic_mr_ros.core.state import Banks
from mosaic_mr_ros.experiments.plan import Plan, Step

type Row = dict[str, Any]

_FINAL_SHARE = 4  # the last quarter of a trial shows where it ended
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "\n")


def tick_rows(step: Step, ticks: Iterable[Row], plan: Plan) -> Iterator[Row]:
    """`ticks` are as the controller publishes them."""
    positions = [f"{name}.position" for name in plan.controller.joints] or ["angle"]
    head = {"trial": step.trial.number, "block": step.trial.block, "stamp_ns": 0, "time": 0}
    start = None
    for tick in ticks:
        start = tick["time"] if start is None else start
        error = step.goal.error([tick[name] for name in positions]) if step.goal.error else None
        yield {**head, "error": error, **tick, "time": round(tick["time"] - start, 9)}


def trial_row(step: Step, ticks: Sequence[Row], plan: Plan) -> Row:
    """`ticks` are from `tick_rows`."""
    trial, goal, load, partner, from_rest = step
    row = {
        "trial": trial.number,
        "block": trial.block,
        "trial_in_block": trial.in_block,
        "block_name": trial.block_name,
        "name": trial.name,
        "catch": trial.catch,
        "goal": goal.label,
        "load": load.label,
        "partner": partner.label,
        "applied_by": "simulator" if plan.simulated else "experimenter",
        "learning": trial.learning,
        "duration": trial.duration,
        "rest": trial.rest,
        "from_rest": from_rest,
        "start_ns": ticks[0]["stamp_ns"],
        "end_ns": ticks[-1]["stamp_ns"],
        "ticks": len(ticks),
        "trip": next((tick["trip"] for tick in ticks if tick["trip"]), ""),
        "driven": fmean(tick["mode"] == "running" for tick in ticks),
        "error": _mean(ticks, "error"),
        "final_error": _mean(ticks[-len(ticks) // _FINAL_SHARE :], "error"),
        "error_unit": goal.unit,
        "reward": _mean(ticks, "reward"),
    }
    for key in ticks[0]:
        if key.endswith(("applied_torque", "partner_torque")):
            squares = [tick[key] ** 2 for tick in ticks if tick[key] is not None]
            row[f"{key}_rms"] = math.sqrt(fmean(squares)) if squares else None
    shares: Row = {}
    for bank in Banks._fields:
        keys = [key for key in ticks[0] if key.removeprefix(f"{bank}_").isdigit()]
        means = np.mean([[tick[key] for key in keys] for tick in ticks], axis=0)
        row[f"{bank}_module"] = int(means.argmax()) if means.any() else None
        shares |= zip(keys, means.round(4).tolist(), strict=True)
    return row | shares


def as_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    """Text is quoted, and an apostrophe keeps a spreadsheet from taking any for a formula."""
    text = io.StringIO()
    cells = (
        [f"'{v}" if type(v) is str and v.lstrip(" ").startswith(_FORMULA) else v for v in row]
        for row in rows
    )
    csv.writer(text, quoting=csv.QUOTE_STRINGS).writerows(cells)
    return text.getvalue().encode(errors="backslashreplace")


def _mean(ticks: Sequence[Row], key: str) -> float | None:
    values = [tick[key] for tick in ticks if tick[key] is not None]
    return fmean(values) if values else None
