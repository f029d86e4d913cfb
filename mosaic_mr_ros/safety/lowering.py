"""Lets the rod down gently after an ordinary deactivation."""

import math
from collections import deque

from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.safety.arming import HANGING_ANGLE, not_hanging
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JointSample

_SETTLED_SPEED = 0.15  # rad/s
_WATCHED = 0.25  # s of angles that show whether the rod moves, however noisy its velocity
_STUCK, _FALLING = 0.12, 0.3  # rad/s downhill under which the push grows, and over which it ends
_PUSH_RATE, _LARGEST_PUSH = 0.1, 0.5  # shares of the torque limit, a second and in all
_WEIGHTLESS = 0.5  # rad/s² of gravity under which a joint has no down
_HANDOVER = 0.16  # s in which torques from before the lowering may still show
_ENERGY_SLACK = 0.005  # of the energy of a quarter turn's fall, for errors of the models
_SPEED_SLACK = 0.1  # rad/s, beyond what the positions show of the velocity's error


class Lowering:
    """Viscous damping until the rod hangs or time is up, and a push where friction holds it.

    The push grows only until the rod slides, so it does no more work than friction takes.
    """

    def __init__(self, settings: SupervisorSettings, models: list[Physical]) -> None:
        self.gains_energy = False  # which damping cannot cause, unless its sign is wrong
        self._settings = settings
        # Critical damping, but no more than a sampled, delayed loop stays stable with.
        gains = [
            min(
                2 * math.sqrt(abs(model.inertia * model.gravity)),
                0.5 * abs(model.inertia) / (settings.period + model.delay),
            )
            for model in models
        ]
        self._gain = min(gains, default=settings.torque_limit / settings.max_speed)
        # In rad/s². Without a model, anything up to a fall that reaches max_speed.
        known = [model.gravity / model.inertia for model in models]
        self._gravities = known or [0.0, settings.max_speed**2 / 4]
        self._ceilings = [-math.inf] * len(self._gravities)
        self._past: deque[JointSample] = deque(maxlen=math.ceil(_WATCHED / settings.period) + 1)
        self._elapsed = self._push = 0.0

    def torque(self, sample: JointSample) -> float | None:
        """One tick's torque, not yet limited; None when it is over."""
        self._elapsed += self._settings.period
        self._past.append(sample)
        self._watch_energy(sample)
        settled = abs(sample.velocity) < _SETTLED_SPEED and not not_hanging(sample)
        if settled or self._elapsed > self._settings.lowering_time:
            return None
        self._adjust_push(sample)
        return self._push - self._gain * sample.velocity

    def _watch_energy(self, sample: JointSample) -> None:
        """Energy over inertia must stay under its start, for at least one of the gravities."""
        speed, height = abs(sample.velocity), math.cos(sample.angle)
        if len(self._past) < 2:
            return
        before = self._past[-2]
        rate = (sample.angle - before.angle) / max(sample.time - before.time, 1e-9)
        error = _SPEED_SLACK + abs(sample.velocity + before.velocity - 2 * rate)
        if self._elapsed <= _HANDOVER + self._settings.period:
            self._ceilings = [
                max(ceiling, (speed + error) ** 2 / 2 + g * height + _ENERGY_SLACK * abs(g))
                for g, ceiling in zip(self._gravities, self._ceilings, strict=True)
            ]
        kinetic = max(speed - error, 0.0) ** 2 / 2
        self.gains_energy = all(
            kinetic + g * height > ceiling
            for g, ceiling in zip(self._gravities, self._ceilings, strict=True)
        )

    def _adjust_push(self, sample: JointSample) -> None:
        settings, past = self._settings, self._past
        if len(past) != past.maxlen or max(self._gravities) < _WEIGHTLESS:
            return
        down = self._down(sample.angle)
        speed = (sample.angle - past[0].angle) / (settings.period * (len(past) - 1))
        if abs(speed) > _FALLING or not not_hanging(sample):
            self._push = 0.0
        elif abs(speed) < _STUCK:
            grown = abs(self._push) + _PUSH_RATE * settings.torque_limit * settings.period
            down = math.copysign(1.0, self._push or down)
            self._push = down * min(grown, _LARGEST_PUSH * settings.torque_limit)

    def _down(self, angle: float) -> float:
        """The way to hanging. From upright, it is the way that has no stop."""
        travel = self._settings.travel
        if travel and abs(math.remainder(angle, math.tau)) < HANGING_ANGLE:
            return math.copysign(1.0, sum(travel) / 2 - angle)
        return math.copysign(1.0, math.sin(angle))
