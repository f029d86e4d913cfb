"""Lets the rod down gently after an ordinary deactivation."""

import math

from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.safety.arming import not_hanging
from mosaic_mr_ros.safety.joint import Sample
from mosaic_mr_ros.safety.settings import ControllerSettings

_SETTLED_SPEED = 0.15  # rad/s


class Lowering:
    """Viscous damping, which can only take energy out, until the rod hangs or time is up."""

    def __init__(self, settings: ControllerSettings, models: list[Physical]) -> None:
        self._limit, self._remaining = settings.torque_limit, settings.lowering_time
        self._period = settings.period
        # Critical damping, but no more than a sampled, delayed loop stays stable with.
        gains = [
            min(
                2 * math.sqrt(model.inertia * abs(model.gravity)),
                0.5 * model.inertia / (settings.period + model.delay),
            )
            for model in models
            if model.inertia > 0
        ]
        self._gain = min(gains, default=settings.torque_limit / settings.max_speed)

    def torque(self, sample: Sample) -> float | None:
        """One tick's torque; None when it is over."""
        self._remaining -= self._period
        settled = abs(sample.velocity) < _SETTLED_SPEED and not not_hanging(sample)
        if settled or self._remaining < 0:
            return None
        return min(max(-self._gain * sample.velocity, -self._limit), self._limit)
