"""What must hold before a rig is driven."""

import math
from collections.abc import Sequence
from statistics import fmean

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety.settings import Limits
from mosaic_mr_ros.signals.joint import JointSample

HANGING_ANGLE = 0.1  # rad: room for friction to hold the rod off, but not for a wrong zero
_RESTING_SPEED = 0.5  # rad/s, five times a noisy sensor's deviation
_ZEROING_TIME = 1.0  # s, about half a swing, so that a turning point cannot pass for rest
_ZEROING_RANGE = 0.02  # rad: a few encoder steps, and small beside HANGING_ANGLE


def not_hanging(sample: JointSample) -> str:
    """Why the rod does not count as hanging at rest; empty if it does."""
    if abs(sample.velocity) > _RESTING_SPEED:
        return f"the rod is not at rest: {sample.velocity:.2f} rad/s, if that is the unit"
    offset = math.remainder(sample.angle - math.pi, math.tau)
    if abs(offset) > HANGING_ANGLE:
        return (
            f"the rod is {offset:.2f} rad from hanging, by upright_position; "
            "if it does hang, call the controller's zero service"
        )
    return ""


def upright_position(samples: Sequence[JointSample], limits: Limits, turns: float) -> float:
    """The `upright_position` by which a rod at rest over `samples` hangs, within the travel.

    `turns` is what the tracker added to the readings, in rad.
    """
    last = samples[-1]
    run = [sample for sample in samples if sample.epoch == last.epoch]
    angles = [sample.angle for sample in run if last.time - sample.time <= _ZEROING_TIME]
    if len(angles) == len(run) or max(angles) - min(angles) > _ZEROING_RANGE:
        raise InputError(f"the rod must have been at rest for {_ZEROING_TIME:g} s")
    centre = fmean(limits.travel or (0.0,))
    hanging = centre + math.remainder(math.pi - centre, math.tau)
    return limits.upright_position + limits.direction * (fmean(angles) - turns - hanging)
