"""Pieces of recorded motion, and what a forward model predicts for them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from mosaic_mr_ros.core.chain.prediction import roll_out
from mosaic_mr_ros.core.lanes import WIDTH
from mosaic_mr_ros.core.state import Array, Record
from mosaic_mr_ros.recordings.chain.runs import Run
from mosaic_mr_ros.recordings.recording import Floats

_LEAD_IN = 0.1  # s of a run before a first trial: the longest delay
_LONGEST_STEP = 0.02  # s in a prediction: short beside a swing


class Trials(NamedTuple):
    """Each state is [trial, position or velocity, joint]."""

    whole: Run  # all runs end to end, for their torques
    horizon: float
    time: Floats  # of each start
    start: Floats
    end: Floats

    def chosen(self, which: Array | slice) -> "Trials":
        return self._replace(time=self.time[which], start=self.start[which], end=self.end[which])

    def predictor(self, chain: Record, model: Record) -> Callable[[], Floats]:
        """A function that gives the ends under the model's weights at the time, and this delay."""
        count, steps = chain["joints"], math.ceil(self.horizon / _LONGEST_STEP)
        edges = self.time[:, None] - model["delay"] + np.linspace(0, self.horizon, steps + 1)
        commands = self.whole.torques(edges) / chain["torque_limit"][: chain["inputs"]]
        centre, unit, origin = chain["centre"][:count], chain["unit"][:count], 0 * self.start
        # A wrapped angle goes back on the turn that suits its travel, as in the agent.
        wraps = chain["revolute"][:count] * (chain["reach"][:count] <= math.pi)
        origin[:, 0] = centre + wraps * math.tau * np.round((self.start[:, 0] - centre) / math.tau)
        starts = _in_lanes(((self.start - origin) / unit).reshape(-1, 2 * count))
        commands = _in_lanes(commands)

        def predict() -> Floats:
            roll_out(chain, model, states := starts.copy(), commands, self.horizon / steps)
            return states.T[: len(origin)].reshape(origin.shape) * unit + origin

        return predict


def trials(runs: Sequence[Run], horizon: float) -> Trials:
    """One from each tick that has `horizon` s of its run left."""
    parts, pieces, clock, impulse = [], [], 0.0, 0.0
    for run in runs:
        states = np.stack([run.positions, run.velocities], axis=1)
        ticks = (run.time >= _LEAD_IN) & (run.time + horizon <= run.duration)
        ends = CubicSpline(run.time, states)(run.time[ticks] + horizon)
        parts.append((clock + run.time[ticks], states[ticks], ends))
        impulses = run.impulses - run.impulses[0] + impulse
        pieces.append((clock + run.time, run.positions, run.velocities, impulses))
        clock, impulse = clock + run.duration, impulses[-1]
    whole = Run(*map(np.concatenate, zip(*pieces, strict=True)))
    return Trials(whole, horizon, *map(np.concatenate, zip(*parts, strict=True)))


def _in_lanes(values: Floats) -> Floats:
    """With the first axis last, and filled up to whole runs of lanes."""
    padded = np.zeros((*values.shape[1:], math.ceil(len(values) / WIDTH) * WIDTH))
    padded[..., : len(values)] = np.moveaxis(values, 0, -1)
    return padded
