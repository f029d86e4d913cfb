"""Brings the mechanism to rest gently after an ordinary deactivation."""

import math
import operator
from collections import deque

from mosaic_mr_ros.safety.arming import HANGING_ANGLE, not_resting, off_hanging
from mosaic_mr_ros.safety.damping import Damping
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.limits import JointLimits
from mosaic_mr_ros.signals.mechanism import MechanismSample

_SETTLED_SPEED = 0.15  # rad/s
# s within a range in rad: longer than a swing, and than a pole stays upright by itself.
_STILL_TIME, _STILL_RANGE = 2.0, 0.05
_WATCHED = 0.25  # s of angles that show whether the rod moves, however noisy its velocity
_STUCK, _FALLING = 0.12, 0.3  # rad/s downhill under which the push grows, and over which it ends
_PUSH_RATE, _LARGEST_PUSH = 0.1, 0.5  # shares of the torque limit, a second and in all
_HANDOVER = 0.16  # s in which torques from before the lowering may still show
_SPEED_SLACK = 0.1  # rad/s, beyond what the positions show of the velocity's error


class Lowering:
    """Damps the driven joints until all are at rest, or time is up."""

    def __init__(self, settings: SupervisorSettings, damping: Damping) -> None:
        self._settings, self._damping = settings, damping
        self._joints = list(settings.chain.values())
        self._pushes = {
            i: _Push(joint, settings.period)
            for i, joint in enumerate(self._joints)
            if joint.torque_limit
        }
        self._past: deque[list[float]] = deque(maxlen=math.ceil(_STILL_TIME / settings.period))
        self._last: MechanismSample | None = None
        self._ceilings: list[float] = []  # of the energy, by each model
        self._elapsed = 0.0
        self.resting = [False] * len(self._joints)
        self.gains_energy = False  # which damping cannot cause, unless its sign is wrong

    def torques(self, sample: MechanismSample) -> list[float] | None:
        """One tick's torques, not yet limited; None when it is over."""
        self._elapsed += self._settings.period
        self._past.append(sample.positions)
        self._watch_energy(sample)
        self.resting = [
            abs(state.velocity) < _SETTLED_SPEED * joint.scale.size
            and not not_resting(state, joint)
            for state, joint in zip(sample.joints, self._joints, strict=True)
        ]
        if (all(self.resting) and self._still()) or self._elapsed > self._settings.lowering_time:
            return None
        pairs = zip(self._damping.torques(sample), self._pushes.items(), strict=True)
        falls = self._damping.falls
        return [torque + falls * push.torque(sample.joints[i]) for torque, (i, push) in pairs]

    def _watch_energy(self, sample: MechanismSample) -> None:
        """It must stay under its start, by at least one of the models."""
        before, self._last = self._last, sample
        if before is None:
            return
        errors = []
        for joint, then, now in zip(self._joints, before.joints, sample.joints, strict=True):
            rate = (now.angle - then.angle) / max(now.time - then.time, 1e-9)
            errors.append(
                _SPEED_SLACK * joint.scale.size + abs(now.velocity + then.velocity - 2 * rate)
            )
        least, most = zip(*self._damping.energies(sample, errors), strict=True)
        if self._elapsed <= _HANDOVER + self._settings.period or not self._ceilings:
            self._ceilings = list(map(max, most, self._ceilings or most))
        self.gains_energy = all(map(operator.gt, least, self._ceilings))

    def _still(self) -> bool:
        """Where nobody has said how a joint hangs, only time tells rest from a turning point."""
        paths = zip(self._joints, zip(*self._past, strict=True), strict=True)
        return all(
            len(path) == self._past.maxlen
            and max(path) - min(path) < _STILL_RANGE * joint.scale.size
            for joint, path in paths
            if joint.hanging_position is None
        )


class _Push:
    """Acts where friction holds a joint away from hanging.

    It grows only until the joint slides, so it does no more work than friction takes.
    """

    def __init__(self, joint: JointLimits, period: float) -> None:
        self._joint, self._period = joint, period
        self._past: deque[float] = deque(maxlen=math.ceil(_WATCHED / period) + 1)
        self._push = 0.0

    def torque(self, sample: JointSample) -> float:
        self._past.append(sample.angle)
        if len(self._past) == self._past.maxlen:
            self._adjust_push(sample)
        return self._push

    def _adjust_push(self, sample: JointSample) -> None:
        joint, past = self._joint, self._past
        size, offset = joint.scale.size, off_hanging(sample.angle, joint)
        speed = (past[-1] - past[0]) / (self._period * (len(past) - 1))
        if abs(speed) > _FALLING * size or abs(offset) <= HANGING_ANGLE * size:
            self._push = 0.0
        elif abs(speed) < _STUCK * size:
            grown = abs(self._push) + _PUSH_RATE * joint.torque_limit * self._period
            # From upright, down is the way that has no stop.
            upright = abs(offset) > joint.scale.turn / 2 - HANGING_ANGLE
            down = sum(joint.travel) / 2 - sample.angle if joint.travel and upright else -offset
            self._push = math.copysign(
                min(grown, _LARGEST_PUSH * joint.torque_limit), self._push or down
            )
