"""Torque added to learn a young module, and the verdict on whether the rod answers it."""

import math

from mosaic_mr_ros.core.default.features import GAIN
from mosaic_mr_ros.core.default.growth import retire
from mosaic_mr_ros.core.default.layout import Bank
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.randomness import uniform
from mosaic_mr_ros.core.responsibility import most_responsible
from mosaic_mr_ros.core.state import Array, Record

_SMALLEST = 0.04  # shares of the torque limit
_LARGEST = 0.7
_DITHER = 0.25
_GROWTH = 9.0  # per second
_PROBATION = 10  # samples
_DEAF = 0.15  # of the trusted gain
_STILL = 0.005  # rad
_PAUSE = 1.0  # s of zero torque before it tries a stalled rod again


@kernel
def gain_is_known(model: Record, precision: float) -> bool:
    return model.covariance[GAIN, GAIN] < (precision * model.weights[GAIN]) ** 2


@kernel
def probe(limits: Record, conduct: Record, random: Record, gain: float, first: bool) -> float:
    """A random square wave, as a share of the limit. The first one grows from small."""
    if first:
        conduct.amplitude = max(conduct.amplitude * math.exp(_GROWTH * limits.period), _SMALLEST)
    else:
        conduct.amplitude = _DITHER
    # A light rod must not be flung: keep one pulse well under the speed limit.
    gentle = 0.1 * limits.max_speed / (abs(gain) * max(0.1, limits.period) + 1e-9)
    conduct.amplitude = min(conduct.amplitude, _LARGEST, gentle)
    conduct.hold -= limits.period
    if conduct.hold <= 0:
        conduct.hold = 0.04 + (0.2 if first else 0.1) * uniform(random)
        conduct.sign = -conduct.sign if conduct.sign else math.copysign(1, uniform(random) - 0.5)
    return conduct.sign * conduct.amplitude


@kernel
def review_reward(bank: Bank, modules: Array) -> None:
    owner = most_responsible(modules)
    if owner >= 0 and modules[owner].samples >= _PROBATION:
        bank.standing[owner].young = False


@kernel
def review_forward(
    limits: Record, conduct: Record, bank: Bank, modules: Array, angle: float
) -> None:
    """End the owner's probation, or drop it and pause if it describes a rod that ignores torque."""
    owner = most_responsible(modules)
    if owner < 0:
        return
    model = modules[owner]
    if not bank.standing[owner].young:
        conduct.trusted_gain = abs(model.weights[GAIN])
    elif _is_deaf(limits, conduct, model, angle):
        retire(bank, modules, owner)
        conduct.stall, conduct.amplitude, conduct.unanswered = _PAUSE, 0.0, 0.0
    elif model.samples >= _PROBATION and gain_is_known(model, 0.15):
        bank.standing[owner].young = False


@kernel
def _is_deaf(limits: Record, conduct: Record, model: Record, angle: float) -> bool:
    if conduct.trusted_gain:
        deviation = math.sqrt(abs(model.covariance[GAIN, GAIN]))
        return abs(model.weights[GAIN]) + deviation < _DEAF * conduct.trusted_gain
    if abs(angle - conduct.start_angle) > _STILL:
        conduct.start_angle, conduct.unanswered = angle, 0.0
    elif conduct.amplitude == _LARGEST:
        conduct.unanswered += limits.period
    return conduct.unanswered > 0.4
