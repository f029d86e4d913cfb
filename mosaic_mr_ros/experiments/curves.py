"""Adaptation, after-effect and savings, from the rows of a run's trials."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from statistics import fmean
from typing import Any, NamedTuple

from mosaic_mr_ros.experiments.tables import Row

_BASELINE_SHARE = 3  # the last third of a goal's baseline trials, when the agent has learnt it

_ANY_GOAL = object()  # stands in for a goal that the baseline never had


class Trial(NamedTuple):
    block: int
    block_name: str
    catch: bool
    from_rest: bool
    goal: Any
    load: str
    partner: str
    error: float  # minus the reward, if the trial has no goal


class Curves:
    """The baseline is the first run of trials with one load, and an exposure is any other run.

    Where the load never changes, the partner takes its place. Catch trials interrupt no run.
    Each curve is the error beyond the baseline's for the same goal, since some goals are harder.
    It is NaN for a trial that starts from a rest where the baseline's do not, or the reverse.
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
            by_goal[trial.goal].append(trial)
        errors = defaultdict(list)
        for each in by_goal.values():
            for trial in each[-len(each) // _BASELINE_SHARE :]:
                errors[trial.from_rest, trial.goal].append(trial.error)
                errors[trial.from_rest, _ANY_GOAL].append(trial.error)
        self._usual = {key: fmean(each) for key, each in errors.items()}
        exposures = defaultdict(list)
        for condition, run in later:
            exposures[condition].append(self._excess(run))
        self.after_effect = _mean_curve(exposures.pop(usual, []))
        self.adaptation = {condition: each[0] for condition, each in exposures.items()}
        self.savings = {key: _mean_curve(each[1:]) for key, each in exposures.items() if each[1:]}
        self.catches = self._excess([trial for trial in self.trials if trial.catch])

    def _excess(self, trials: Sequence[Trial]) -> list[float]:
        usual = self._usual
        return [
            t.error
            - usual.get((t.from_rest, t.goal), usual.get((t.from_rest, _ANY_GOAL), math.nan))
            for t in trials
        ]


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _mean_curve(curves: Sequence[Sequence[float]]) -> list[float]:
    columns = zip_longest(*curves, fillvalue=math.nan)
    return [fmean([v for v in values if not math.isnan(v)] or [math.nan]) for values in columns]
