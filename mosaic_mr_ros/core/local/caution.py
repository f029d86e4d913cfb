"""Care for the rod under methods whose models cannot provide it.

Exploration starts small, a governor keeps the speed under its limit, and a rod that does not answer
torque is left alone.
"""

import math

import numpy as np

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.local.models import TORQUE, Features, Transition
from mosaic_mr_ros.core.randomness import normal
from mosaic_mr_ros.core.regression import absorb, predict
from mosaic_mr_ros.core.state import FEATURES, REGRESSION, Record, layout, record

# The regression is one rough model of the acceleration on the whole circle, for the governor.
CAUTION = layout(
    REGRESSION,
    noise=float,
    amplitude=float,
    stall=float,  # s left of a pause
    still=float,  # s that the rod has stayed at `anchor`, under torques from `least` to `most`
    unanswered=float,  # s of them in which it should have moved
    anchor=float,
    least=float,
    most=float,
)

_SMALLEST = 0.04  # of the exploration asked for
_GROWTH = 2.0  # per second
_SPEED_SHARE = 0.8
_FORESIGHT = 0.15  # s
_STILL = 0.005  # rad
_PATIENCE = 0.4  # s
_UNANSWERED = 0.3  # of the torque limit
_PAUSE = 1.0  # s
_UNUSED = (0.0,) * (FEATURES - 4)


def make_caution() -> Record:
    return record(CAUTION, covariance=np.diag([1e6] * 4 + [*_UNUSED]))


@kernel
def explore(limits: Record, caution: Record, random: Record, memory: float) -> float:
    """Ornstein-Uhlenbeck noise with a time constant of `memory`; its deviation grows to 1."""
    if caution.amplitude < 1:
        grown = caution.amplitude * math.exp(_GROWTH * limits.period)
        caution.amplitude = min(max(grown, _SMALLEST), 1.0)
    kept = math.exp(-limits.period / memory)
    caution.noise = kept * caution.noise + math.sqrt(1 - kept * kept) * normal(random)
    return caution.amplitude * caution.noise


@kernel
def rough_features(limits: Record, angle: float, velocity: float, torque: float) -> Features:
    speed, share = velocity / limits.max_speed, torque / limits.torque_limit
    return (1.0, math.sin(angle), speed, share) + _UNUSED  # noqa: RUF005


@kernel
def calibrate(limits: Record, caution: Record, move: Transition) -> None:
    """Teach the governor one tick."""
    features = rough_features(limits, move.angle, move.velocity, move.torque)
    absorb(caution, features, move.acceleration, 1.0)


@kernel
def govern(limits: Record, caution: Record, angle: float, velocity: float, torque: float) -> float:
    """The nearest torque within the limit that keeps the speed well under `max_speed`."""
    gain = caution.weights[TORQUE]
    if gain * gain > 4 * caution.covariance[TORQUE, TORQUE]:
        ahead = max(_FORESIGHT, 2 * limits.period)
        acceleration = predict(caution.weights, rough_features(limits, angle, velocity, torque))
        speed = velocity + ahead * acceleration
        excess = max(abs(speed) - _SPEED_SHARE * limits.max_speed, 0.0)
        torque -= math.copysign(excess, speed) / (ahead * gain) * limits.torque_limit
    if not math.isfinite(torque):
        return 0.0
    return min(max(torque, -limits.torque_limit), limits.torque_limit)


@kernel
def is_strained(limits: Record, error: float, gain: float, variance: float) -> bool:
    """Whether a forward model's error takes a large torque to explain."""
    return abs(error) > 3 * math.sqrt(variance) + _UNANSWERED * abs(gain) * limits.torque_limit


@kernel
def watch(limits: Record, caution: Record, angle: float, torque: float, strained: bool) -> bool:
    """Whether the rod has just proved stalled: still, though strained or under a varying torque."""
    if abs(angle - caution.anchor) > _STILL:
        caution.anchor, caution.still, caution.unanswered = angle, 0.0, 0.0
        return False
    if not caution.still:
        caution.least = caution.most = torque
    caution.still += limits.period
    caution.least, caution.most = min(caution.least, torque), max(caution.most, torque)
    if strained or caution.most - caution.least > _UNANSWERED * limits.torque_limit:
        caution.unanswered += limits.period
    if caution.unanswered <= _PATIENCE:
        return False
    resume(caution)
    caution.stall, caution.amplitude = _PAUSE, 0.0
    return True


@kernel
def resume(caution: Record) -> None:
    """Forget a stall and the signs of one."""
    caution.stall = caution.still = caution.unanswered = 0.0
