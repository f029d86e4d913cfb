"""Brings the mechanism to rest gently after an ordinary deactivation."""

import math
from collections import deque
from collections.abc import Sequence

from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.safety.arming import HANGING_ANGLE, not_resting, off_hanging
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
_WEIGHTLESS = 0.5  # rad/s² of gravity under which a joint has no down
_USUAL_DELAY = 0.03  # s; the gain that it gives is still stable at four times as much
_HANDOVER = 0.16  # s in which torques from before the lowering may still show
_ENERGY_SLACK = 0.005  # of the energy of a quarter turn's fall, for errors of the models
_SPEED_SLACK = 0.1  # rad/s, beyond what the positions show of the velocity's error


class Lowering:
    """Damps each driven joint until all are at rest, or time is up.

    The gains come from the agent's `models` of a single rod, or from each motor's least inertia.
    """

    def __init__(
        self, settings: SupervisorSettings, models: Sequence[Physical], inertias: Sequence[float]
    ) -> None:
        self._settings, self._joints = settings, list(settings.chain.values())
        self._energy = None
        if settings.joints:
            # Linked joints trade energy, so that of one says nothing about its motor.
            gains = [_stable_gain(inertia, settings.period + _USUAL_DELAY) for inertia in inertias]
            falls = True
        else:
            [rod] = self._joints
            critical = (2 * math.sqrt(abs(model.inertia * model.gravity)) for model in models)
            stable = (_stable_gain(each.inertia, settings.period + each.delay) for each in models)
            gains = [min((*critical, *stable), default=rod.torque_limit / rod.max_speed)]
            # In rad/s². Without a model, anything up to a fall that reaches max_speed.
            gravities = [m.gravity / m.inertia for m in models] or [0.0, rod.max_speed**2 / 4]
            self._energy = _EnergyWatch(gravities, settings.period)
            falls = max(gravities) >= _WEIGHTLESS
        driven = [i for i, joint in enumerate(self._joints) if joint.torque_limit]
        self._dampers = {
            i: _Damper(self._joints[i], settings.period, gain, falls)
            for i, gain in zip(driven, gains, strict=True)
        }
        self._past: deque[list[float]] = deque(maxlen=math.ceil(_STILL_TIME / settings.period))
        self._elapsed = 0.0
        self.resting = [False] * len(self._joints)

    @property
    def gains_energy(self) -> bool:
        """Which damping cannot cause, unless its sign is wrong."""
        return bool(self._energy and self._energy.gained)

    def torques(self, sample: MechanismSample) -> list[float] | None:
        """One tick's torques, not yet limited; None when it is over."""
        self._elapsed += self._settings.period
        self._past.append(sample.positions)
        if self._energy:
            self._energy.add(sample.joints[0], self._elapsed)
        self.resting = [
            abs(state.velocity) < _SETTLED_SPEED * joint.scale.size
            and not not_resting(state, joint)
            for state, joint in zip(sample.joints, self._joints, strict=True)
        ]
        if (all(self.resting) and self._still()) or self._elapsed > self._settings.lowering_time:
            return None
        return [damper.torque(sample.joints[i]) for i, damper in self._dampers.items()]

    def _still(self) -> bool:
        """Where nobody has said how a joint hangs, only time tells rest from a turning point."""
        paths = zip(self._joints, zip(*self._past, strict=True), strict=True)
        return all(
            len(path) == self._past.maxlen
            and max(path) - min(path) < _STILL_RANGE * joint.scale.size
            for joint, path in paths
            if joint.hanging_position is None
        )


def _stable_gain(inertia: float, lag: float) -> float:
    """Half of the damping at which a sampled, delayed loop begins to ring."""
    return 0.5 * abs(inertia) / lag


class _Damper:
    """Viscous damping, and a push where friction holds the joint away from hanging.

    The push grows only until the joint slides, so it does no more work than friction takes.
    """

    def __init__(self, joint: JointLimits, period: float, gain: float, falls: bool) -> None:
        self._joint, self._period, self._gain, self._falls = joint, period, gain, falls
        self._past: deque[float] = deque(maxlen=math.ceil(_WATCHED / period) + 1)
        self._push = 0.0

    def torque(self, sample: JointSample) -> float:
        self._past.append(sample.angle)
        if len(self._past) == self._past.maxlen and self._falls:
            self._adjust_push(sample)
        return self._push - self._gain * sample.velocity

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


class _EnergyWatch:
    """A rod's energy over inertia must stay under its start, for at least one of the gravities."""

    def __init__(self, gravities: Sequence[float], period: float) -> None:
        self.gained = False
        self._gravities, self._period = gravities, period
        self._ceilings = [-math.inf] * len(gravities)
        self._last: JointSample | None = None

    def add(self, sample: JointSample, elapsed: float) -> None:
        before, self._last = self._last, sample
        if before is None:
            return
        speed, height = abs(sample.velocity), math.cos(sample.angle)
        rate = (sample.angle - before.angle) / max(sample.time - before.time, 1e-9)
        error = _SPEED_SLACK + abs(sample.velocity + before.velocity - 2 * rate)
        if elapsed <= _HANDOVER + self._period:
            self._ceilings = [
                max(ceiling, (speed + error) ** 2 / 2 + g * height + _ENERGY_SLACK * abs(g))
                for g, ceiling in zip(self._gravities, self._ceilings, strict=True)
            ]
        kinetic = max(speed - error, 0.0) ** 2 / 2
        self.gained = all(
            kinetic + g * height > ceiling
            for g, ceiling in zip(self._gravities, self._ceilings, strict=True)
        )
