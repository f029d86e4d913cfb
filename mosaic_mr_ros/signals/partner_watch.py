"""Feeds the partner estimator from real signals, in which the motor's own torque is in doubt."""

import copy
import math
from collections import deque
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.mechanism import MechanismSample
from mosaic_mr_ros.signals.timeline import HeldSignal

_GAP = 1.5  # usual steps: halfway to one lost state
_DOUBT = 0.02  # share of the torque limit by which a gap may falsify an estimate
_TOLERANCE = 0.005  # share of the torque limit by which the effort may stray from the commands
_WILDEST = 4.0  # tolerances for which one reading counts, since a command may be heard late
_LATEST_ECHO = 0.2  # s after which the effort must show a command: twice the longest delay
_MEMORY = 0.25  # s over which disagreement is averaged
_ROUGHER = 2.0  # times; a real push makes both estimates rough, and must not choose between them


class Estimator(Protocol):
    """As `chain_partner.ChainPartnerEstimator`."""

    span: float
    limits: Array

    def update(
        self, positions: Any, velocities: Any, torques: Any, dt: float, measured: bool
    ) -> Array: ...

    def reset(self) -> None: ...

    @property
    def responsibility(self) -> Array: ...


class _Estimate:
    """The partner's torques by one account of the motors', and how much that estimate jumps."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.torques = self._trend = np.zeros(len(estimator.limits))
        self.roughness = 0.0  # mean square, in shares of the limits
        self.held_until = -math.inf

    def update(
        self, sample: MechanismSample, motors: Sequence[float], dt: float, measured: bool
    ) -> None:
        torques = self.estimator.update(sample.positions, sample.velocities, motors, dt, measured)
        if sample.time > self.held_until or torques.any():
            self.torques = torques
        self._trend = _average(self._trend, self.torques, dt)
        jump = (self.torques - self._trend) / self.estimator.limits
        self.roughness = _average(self.roughness, float(jump @ jump), dt)


class _Effort:
    """Whether a joint's effort has kept within the range of the commands that it may be showing."""

    def __init__(self, torque_limit: float) -> None:
        self._tolerance = _TOLERANCE * torque_limit
        self._recent: dict[float, float] = {}  # commands, and when each last held
        self._straying = 0.0  # mean square, in tolerances

    def follows(self, sample: JointSample, commands: HeldSignal, dt: float) -> bool:
        if math.isnan(sample.effort) or not commands.heard:
            return not math.isnan(sample.effort)
        now = sample.arrival
        self._recent = {c: at for c, at in self._recent.items() if 0 <= now - at <= _LATEST_ECHO}
        self._recent[commands.value] = now
        excess = max(min(self._recent) - sample.effort, sample.effort - max(self._recent), 0.0)
        self._straying = _average(self._straying, min(excess / self._tolerance, _WILDEST) ** 2, dt)
        return self._straying < 1


class MechanismWatch:
    """Prefers the joints' efforts to the commands: a step misplaced by 5 ms looks like a push.

    The efforts are believed only while all stay among the recent commands, and explain the motion
    no worse than those do. The modules were learnt from commands, so those are never far wrong.
    """

    def __init__(self, estimator: Estimator, mechanism: Mechanism) -> None:
        self.measured = False  # whether the efforts are believed
        self._misled = False
        self._period = mechanism.period
        self._efforts = {
            index: _Effort(joint.torque_limit)
            for index, joint in enumerate(mechanism.joints)
            if joint.driven
        }
        self._by_command = self._chosen = _Estimate(estimator)
        self._by_effort = _Estimate(copy.deepcopy(estimator))
        self._last: MechanismSample | None = None
        self._steps: deque[float] = deque(maxlen=51)  # a quarter second at 200 Hz

    @property
    def estimator(self) -> Estimator:
        """The one whose estimate is given."""
        return self._chosen.estimator

    def estimate(self, sample: MechanismSample, commands: Sequence[HeldSignal]) -> Array:
        """The partner's torque on each joint, given the commands of each driven one."""
        last, by_effort, by_command = self._last, self._by_effort, self._by_command
        if last and sample.time == last.time:
            return self._chosen.torques
        self._last, commanded = sample, [each.take_mean(sample.arrival) for each in commands]
        if last is None or last.epoch != sample.epoch:
            for estimate in (by_effort, by_command):
                estimate.estimator.reset()
                estimate.held_until = -math.inf
                estimate.update(sample, [0.0] * len(commands), self._period, False)
            return self._chosen.torques
        dt = sample.time - last.time
        self._steps.append(dt)
        drives = zip(self._efforts.items(), commands, strict=True)
        verdicts = [effort.follows(sample.joints[k], given, dt) for (k, effort), given in drives]
        if follows := all(verdicts):
            self._bridge(last, sample, dt)
        # An effort that strays is kept out, or it would choose a module that outlasts the fault.
        efforts = [sample.joints[k].effort for k in self._efforts]
        by_effort.update(sample, efforts if follows else commanded, dt, follows)
        by_command.update(sample, commanded, dt, False)
        allowed = _ROUGHER * by_command.roughness + _TOLERANCE**2
        self._misled |= by_effort.roughness > allowed
        self.measured = follows and by_effort.roughness <= allowed
        if self.measured and self._misled:  # the load that it has inferred meanwhile may be wrong
            by_effort.estimator, self._misled = copy.deepcopy(by_command.estimator), False
        self._chosen = by_effort if self.measured else by_command
        return self._chosen.torques

    def _bridge(self, last: MechanismSample, sample: MechanismSample, dt: float) -> None:
        """If a torque stepped while states were lost, hold the estimate and begin anew."""
        estimator = self._by_effort.estimator
        usual = sorted(self._steps)[len(self._steps) // 4]  # stalls only ever lengthen a step
        step = max(
            abs(sample.joints[k].effort - last.joints[k].effort) / estimator.limits[k]
            for k in self._efforts
        )
        if dt > _GAP * usual and step * (dt - usual) > _DOUBT * estimator.span:
            lost = [math.nan] * len(sample.joints)
            estimator.update(lost, lost, [0.0] * len(self._efforts), 0.0, True)
            self._by_effort.held_until = sample.time + 2 * estimator.span


class _OneRod:
    """A rod's estimator as an `Estimator`."""

    def __init__(self, estimator: PartnerEstimator, settings: AgentSettings) -> None:
        self._estimator = estimator
        self.span, self.limits = settings.period, np.array([settings.torque_limit])

    def update(
        self, positions: Any, velocities: Any, torques: Any, dt: float, measured: bool
    ) -> Array:
        torque = self._estimator.update(positions[0], velocities[0], torques[0], dt, measured)
        return np.array([torque])

    def reset(self) -> None:
        self._estimator.reset()

    @property
    def responsibility(self) -> Array:
        return self._estimator.responsibility


class PartnerWatch(MechanismWatch):
    """The same for one rod."""

    def __init__(self, estimator: PartnerEstimator, settings: AgentSettings) -> None:
        super().__init__(_OneRod(estimator, settings), settings.mechanism())

    def update(self, sample: JointSample, commands: HeldSignal) -> float:
        """The partner's torque, Nm."""
        whole = MechanismSample((sample,), sample.time, sample.arrival, sample.epoch)
        return float(self.estimate(whole, [commands])[0])


def _average[Value: (float, Array)](mean: Value, value: Value, dt: float) -> Value:
    return value + (mean - value) * math.exp(-dt / _MEMORY)
