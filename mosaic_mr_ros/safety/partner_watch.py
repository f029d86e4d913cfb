"""Feeds the partner estimator from real signals, in which the motor's own torque is in doubt."""

import math
from collections import deque

from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.safety.joint import Sample
from mosaic_mr_ros.safety.timeline import HeldSignal

_LONGEST_EFFORT_STEP = 0.02  # s over which one effort reading stands for the mean torque
_GAP = 1.5  # usual steps
_DOUBT = 0.02  # share of the torque limit by which a gap may falsify an estimate


class PartnerWatch:
    """Prefers the joint's effort to the commands: a step misplaced by 5 ms looks like a push."""

    def __init__(self, estimator: PartnerEstimator, settings: AgentSettings) -> None:
        self.estimator, self.measured = estimator, False
        self._settings = settings
        self._last: Sample | None = None
        self._has_effort = False
        self._steps: deque[float] = deque(maxlen=51)
        self._estimate, self._held_until = 0.0, -math.inf

    def update(self, sample: Sample, commands: HeldSignal) -> float:
        """The partner's torque, Nm."""
        last = self._last
        if last and sample.time == last.time:
            return self._estimate
        self._last, commanded = sample, commands.take_mean(sample.arrival)
        if last is None or last.epoch != sample.epoch:
            self.estimator.reset()
            self.estimator.update(sample.angle, sample.velocity, 0.0, self._settings.period)
            self._estimate = 0.0
            return 0.0
        dt = sample.time - last.time
        self._steps.append(dt)
        usual = sorted(self._steps)[len(self._steps) // 4]  # stalls only ever lengthen a step
        # Some drivers fill an effort that they do not measure with zeros.
        self._has_effort |= abs(sample.effort) > 0
        frequent = usual <= _LONGEST_EFFORT_STEP or not commands.heard
        self.measured = self._has_effort and frequent and not math.isnan(sample.effort)
        if self.measured and dt > _GAP * usual:
            self._bridge(sample, abs(sample.effort - last.effort) * (dt - usual))
        torque = sample.effort if self.measured else commanded
        estimate = self.estimator.update(sample.angle, sample.velocity, torque, dt, self.measured)
        if estimate or sample.time > self._held_until:
            self._estimate = estimate
        return self._estimate

    def _bridge(self, sample: Sample, impulse: float) -> None:
        """If the torque stepped while states were lost, hold the estimate and begin anew."""
        settings = self._settings
        if impulse > _DOUBT * settings.torque_limit * settings.period:
            self.estimator.update(math.nan, 0.0, 0.0, 0.0)
            self._held_until = sample.time + 2 * settings.period
