"""What must hold before a rig is driven, and the controller's view of the guard."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety.joint import Sample
from mosaic_mr_ros.safety.settings import Limits

HANGING_ANGLE = 0.1  # rad
_RESTING_SPEED = 0.5  # rad/s, five times a noisy sensor's deviation
_ZEROING_TIME = 1.0  # s
_ZEROING_RANGE = 0.02  # rad
_GUARD_TIMEOUT = 1.0  # s


def describe_limits(limits: Limits) -> dict[str, str]:
    """The limits as the guard reports them and the controller compares them."""
    values = {name: str(getattr(limits, name)) for name in Limits.model_fields}
    return {**values, "travel": str(list(limits.travel)) if limits.travel else "continuous"}


class GuardView:
    """The last that was heard of the guard. Times are those of a steady clock."""

    def __init__(self) -> None:
        self._values: Mapping[str, str] = {}
        self._cause, self._heard_at = "", -math.inf

    def hear(self, message: str, values: Mapping[str, str], now: float) -> bool:
        """Take a status; True if it tells of a trip that only a fresh activation may end."""
        tripped = values.get("trips") != self._values.get("trips", values.get("trips"))
        self._values, self._heard_at = values, now
        self._cause = f"guard: {message}" if values.get("blocked") == "True" else ""
        return values.get("autostart") == "False" and (tripped or bool(self._cause))

    def fault(self, now: float) -> str:
        """Why a command would not reach the motor. A guard never heard of is no fault here."""
        if self._values and now - self._heard_at > _GUARD_TIMEOUT:
            return "guard: silent; the motor may be holding its last torque"
        return self._cause

    def disagreement(self, limits: Limits) -> str:
        if not self._values:
            return "no guard: nothing on guard_status"
        return "; ".join(
            f"{name} is {ours} here but {self._values.get(name)} in the guard"
            for name, ours in describe_limits(limits).items()
            if ours != self._values.get(name)
        )


def not_hanging(sample: Sample) -> str:
    """Why the rod does not count as hanging at rest; empty if it does."""
    if abs(sample.velocity) > _RESTING_SPEED:
        return f"the rod is not at rest: {sample.velocity:.2f} rad/s"
    offset = math.remainder(sample.angle - math.pi, math.tau)
    if abs(offset) > HANGING_ANGLE:
        return (
            f"the rod is {offset:.2f} rad from hanging, by upright_position; "
            "if it does hang, call the controller's zero service"
        )
    return ""


def upright_position(samples: Sequence[Sample], limits: Limits, turns: float) -> float:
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
