"""Feeds the partner estimator from real signals, in which the motor's own torque is in doubt."""

import copy
import math
from collections import deque

from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.timeline import HeldSignal

_GAP = 1.5  # usual steps: halfway to one lost state
_DOUBT = 0.02  # share of the torque limit by which a gap may falsify an estimate
_TOLERANCE = 0.005  # share of the torque limit by which the effort may stray from the commands
_WILDEST = 4.0  # tolerances for which one reading counts, since a command may be heard late
_LATEST_ECHO = 0.2  # s after which the effort must show a command: twice the longest delay
_MEMORY = 0.25  # s over which disagreement is averaged
_ROUGHER = 2.0  # times; a real push makes both estimates rough, and must not choose between them


class _Estimate:
    """The partner's torque by one account of the motor's, and how much that estimate jumps."""

    def __init__(self, estimator: PartnerEstimator) -> None:
        self.estimator = estimator
        self.torque = self.roughness = self._trend = 0.0
        self.held_until = -math.inf

    def update(self, sample: JointSample, motor: float, dt: float, measured: bool) -> None:
        torque = self.estimator.update(sample.angle, sample.velocity, motor, dt, measured)
        if torque or sample.time > self.held_until:
            self.torque = torque
        self._trend = _average(self._trend, self.torque, dt)
        self.roughness = _average(self.roughness, (self.torque - self._trend) ** 2, dt)


class PartnerWatch:
    """Prefers the joint's effort to the commands: a step misplaced by 5 ms looks like a push.

    The effort is believed only while it stays among the recent commands, and explains the motion
    no worse than they do. The modules were learnt from commands, so those are never far wrong.
    """

    def __init__(self, estimator: PartnerEstimator, settings: AgentSettings) -> None:
        self.measured = False  # whether the effort is believed
        self._settings, self._tolerance = settings, _TOLERANCE * settings.torque_limit
        self._by_command = self._chosen = _Estimate(estimator)
        self._by_effort = _Estimate(copy.deepcopy(estimator))
        self._last: JointSample | None = None
        self._steps: deque[float] = deque(maxlen=51)  # a quarter second at 200 Hz
        self._recent: dict[float, float] = {}  # commands, and when each last held
        self._straying = 0.0  # mean square, in tolerances

    @property
    def estimator(self) -> PartnerEstimator:
        """The one whose estimate is given."""
        return self._chosen.estimator

    def update(self, sample: JointSample, commands: HeldSignal) -> float:
        """The partner's torque, Nm."""
        last, by_effort, by_command = self._last, self._by_effort, self._by_command
        if last and sample.time == last.time:
            return self._chosen.torque
        self._last, commanded = sample, commands.take_mean(sample.arrival)
        if last is None or last.epoch != sample.epoch:
            for estimate in (by_effort, by_command):
                estimate.estimator.reset()
                estimate.held_until = -math.inf
                estimate.update(sample, 0.0, self._settings.period, False)
            return 0.0
        dt = sample.time - last.time
        self._steps.append(dt)
        follows = self._follows(sample, commands, dt)
        if follows:
            self._bridge(sample, abs(sample.effort - last.effort), dt)
        # An effort that strays is kept out, or it would choose a module that outlasts the fault.
        by_effort.update(sample, sample.effort if follows else commanded, dt, follows)
        by_command.update(sample, commanded, dt, False)
        allowed = _ROUGHER * by_command.roughness + self._tolerance**2
        self.measured = follows and by_effort.roughness <= allowed
        self._chosen = by_effort if self.measured else by_command
        return self._chosen.torque

    def _follows(self, sample: JointSample, commands: HeldSignal, dt: float) -> bool:
        """Whether the effort has kept within the range of the commands that it may be showing."""
        if math.isnan(sample.effort) or not commands.heard:
            return not math.isnan(sample.effort)
        now = sample.arrival
        self._recent = {c: at for c, at in self._recent.items() if 0 <= now - at <= _LATEST_ECHO}
        self._recent[commands.value] = now
        excess = max(min(self._recent) - sample.effort, sample.effort - max(self._recent), 0.0)
        self._straying = _average(self._straying, min(excess / self._tolerance, _WILDEST) ** 2, dt)
        return self._straying < 1

    def _bridge(self, sample: JointSample, step: float, dt: float) -> None:
        """If the torque stepped while states were lost, hold the estimate and begin anew."""
        settings = self._settings
        usual = sorted(self._steps)[len(self._steps) // 4]  # stalls only ever lengthen a step
        doubt = _DOUBT * settings.torque_limit * settings.period
        if dt > _GAP * usual and step * (dt - usual) > doubt:
            self._by_effort.estimator.update(math.nan, 0.0, 0.0, 0.0)
            self._by_effort.held_until = sample.time + 2 * settings.period


def _average(mean: float, value: float, dt: float) -> float:
    return value + (mean - value) * math.exp(-dt / _MEMORY)
