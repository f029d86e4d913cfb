"""What a tick is given, and which of it can be true."""

from typing import NamedTuple

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Record

# A number beyond these is a fault of the signal. Each test is written so that NaN fails it.
_MAX_ANGLE = 1e7  # rad
_MAX_SPEEDS = 4.0  # times max_speed
_MAX_TORQUES = 1.5  # times torque_limit
MAX_REWARD = 1e3  # times the larger of 1 and the cost of full torque


class Sample(NamedTuple):
    """The arguments of `Agent.act`, with the defaults filled in. A missing reward is NaN."""

    angle: float
    velocity: float
    reward: float
    dt: float
    applied_torque: float
    external_torque: float
    reward_angle: float


@kernel
def state_is_credible(limits: Record, angle: float, velocity: float) -> bool:
    return abs(angle) < _MAX_ANGLE and abs(velocity) < _MAX_SPEEDS * limits.max_speed


@kernel
def torque_is_credible(limits: Record, torque: float) -> bool:
    return abs(torque) < _MAX_TORQUES * limits.torque_limit


@kernel
def reward_scale(limits: Record) -> float:
    """How large a reward is expected to be before any is seen."""
    return max(1.0, 0.5 * limits.torque_cost * limits.torque_limit**2)


@kernel
def reward_is_credible(limits: Record, sample: Sample) -> bool:
    return (
        abs(sample.reward) < MAX_REWARD * reward_scale(limits)
        and abs(sample.reward_angle) < _MAX_ANGLE
    )


@kernel
def follows(limits: Record, angle: float, velocity: float, sample: Sample) -> bool:
    """Whether `sample` continues the motion from the given state, under a credible torque."""
    return (
        0 < sample.dt < max(3 * limits.period, 0.2)
        and torque_is_credible(limits, sample.applied_torque)
        and torque_is_credible(limits, sample.external_torque)
        and not jumps(angle, velocity, sample)
    )


@kernel
def jumps(angle: float, velocity: float, sample: Sample) -> bool:
    """Whether the angle has moved from the given state by more than the speeds explain."""
    expected = 0.5 * (velocity + sample.velocity) * sample.dt
    allowance = 0.05 + 0.3 * (abs(expected) + abs(sample.velocity - velocity) * sample.dt)
    return abs(wrap(sample.angle - angle - expected)) > allowance
