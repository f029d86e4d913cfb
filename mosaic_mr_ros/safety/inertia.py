"""A lower bound on the inertia that a motor meets, with no model of the mechanism."""

import math
from collections import deque

from mosaic_mr_ros.signals.joint import JointSample

_ROW = 0.039  # s, at least, over which torque and acceleration are averaged
_STEP = 0.05  # of the torque limit: the answer to a smaller step is lost in noise and loads
_ANSWER = 3  # rows in which a step may show: itself, and 80 ms of delay


class InertiaBound:
    """The ratio of the RMS steps of torque to those of acceleration.

    Noise, loads and the other joints only add to the second, so a gain that is derived from it
    errs on the stable side. A regression would not, since delay hides the answer from it.
    """

    def __init__(self, torque_limit: float) -> None:
        self._least_step = _STEP * torque_limit
        self._torques = self._accelerations = 0.0  # sums of squared steps
        self.restart()

    @property
    def inertia(self) -> float:
        """0 until there has been a step."""
        return math.sqrt(self._torques / self._accelerations) if self._accelerations else 0.0

    def restart(self) -> None:
        """The trajectory broke."""
        self._first: JointSample | None = None  # of this row
        self._row: tuple[float, float] | None = None  # the last one's torque and acceleration
        self._steps: deque[float] = deque(maxlen=_ANSWER)
        self._impulse = 0.0

    def add(self, sample: JointSample, torque: float, dt: float) -> None:
        """`torque` has acted for `dt`, up to this sample."""
        first = self._first
        if first is None:
            self._first = sample
            return
        self._impulse += torque * dt
        if (span := sample.time - first.time) < _ROW:
            return
        row = self._impulse / span, (sample.velocity - first.velocity) / span
        if self._row:
            self._steps.append(abs(row[0] - self._row[0]))
            if max(self._steps) > self._least_step:
                self._torques += self._steps[-1] ** 2
                self._accelerations += (row[1] - self._row[1]) ** 2
        self._first, self._row, self._impulse = sample, row, 0.0
