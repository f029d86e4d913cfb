"""Adaptation, after-effect and savings, from the rows of a run's trials."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from statistics import fmean
from typing import Any, NamedTuple

from mosaic_mr_ros.experiments.tables import Row

_BASELINE_SHARE = 3  # the last third of a goal's baseline trials, when the agent has learnt it


class Trial(NamedTuple):
    block: int
    block_name: str
    catch: bool
    goal: Any
    load: str
    partner: str
    error: float  # minus the reward, if the trial has no goal


class Curves:
    """The baseline is the first run of trials with one load, and an exposure is any other run.

    Where the load never changes, the partner takes its place. Catch trials interrupt no run.
    Each curve is the error beyond the baseline's for the same goal, since some goals are harder.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        self.trials, units = [], set()
        for row in rows:
            units.add(row["error_unit"])
            error = row["error"] if row["error_unit"] else -_number(row["reward"])
            self.trials.append(Trial._make([*(row[key] for key in Trial._fields[:-1]), error]))
        self.unit = " or ".join(sorted(units))
        ordinary = [trial for trial in self.trials if not trial.catch] or self.trials
        self.varied = "partner" if len({trial.load for trial in ordinary}) == 1 else "load"
        runs = [(k, list(run)) for k, run in groupby(ordinary, lambda t: getattr(t, self.varied))]
        (usual, baseline), *later = runs
        by_goal = defaultdict(list)
        for trial in baseline:
            by_goal[trial.goal].append(trial.error)
        self._usual = {
            goal: fmean(each[-len(each) // _BASELINE_SHARE :]) for goal, each in by_goal.items()
        }
        self._typical = fmean(self._usual.values())
        exposures = defaultdict(list)
        for condition, run in later:
            exposures[condition].append(self._excess(run))
        self.after_effect = _mean_curve(exposures.pop(usual, []))
        self.adaptation = {condition: each[0] for condition, each in exposures.items()}
        self.savings = {key: _mean_curve(each[1:]) for key, each in exposures.items() if each[1:]}
        self.catches = self._excess([trial for trial in self.trials if trial.catch])

    def _excess(self, trials: Sequence[Trial]) -> list[float]:
        return [trial.error - self._usual.get(trial.goal, self._typical) for trial in trials]


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _mean_curve(curves: Sequence[Sequence[float]]) -> list[float]:
    return [fmean(v for v in values if v is not None) for values in zip_longest(*curves)]
