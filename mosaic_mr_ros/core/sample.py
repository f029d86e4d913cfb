"""What a tick is given, and which of it can be true."""

from typing import NamedTuple

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import Record, layout

# A number beyond these is a fault of the signal. Each test is written so that NaN fails it.
_MAX_ANGLE = 1e7  # rad
_MAX_SPEEDS = 4.0  # times max_speed
_MAX_TORQUES = 1.5  # times torque_limit
_MAX_REWARD = 1e3  # times `reward_scale`
_MAX_PERIODS, _MAX_GAP = 3, 0.2  # a gap longer than both (s) cannot be integrated over
# What a coarse encoder (rad) and a filtered velocity (share of the motion) may leave unexplained.
_ANGLE_ERROR, _MOTION_ERROR = 0.05, 0.3

INTAKE = layout(
    learning=bool,  # `learn` followed the last tick
    has_goal=bool,  # a reward has been seen
    known=bool,  # `angle` and `velocity` are those of the last tick
    angle=float,
    velocity=float,
)


class Sample(NamedTuple):
    """The arguments of `Agent.act`, with the defaults filled in. A missing reward is NaN."""

    angle: float
    velocity: float
    reward: float
    dt: float
    applied_torque: float
    external_torque: float
    reward_angle: float


@inner
def state_is_credible(limits: Record, angle: float, velocity: float) -> bool:
    return abs(angle) < _MAX_ANGLE and abs(velocity) < _MAX_SPEEDS * limits.max_speed


@inner
def torque_is_credible(limits: Record, torque: float) -> bool:
    return abs(torque) < _MAX_TORQUES * limits.torque_limit


@inner
def credible_push(limits: Record, sample: Sample) -> float:
    """The external torque, or zero if it cannot be true."""
    return sample.external_torque if torque_is_credible(limits, sample.external_torque) else 0.0


@inner
def reward_scale(limits: Record) -> float:
    """How large a reward is expected to be before any is seen: 1, or the cost of full torque."""
    return max(1.0, 0.5 * limits.torque_cost * limits.torque_limit**2)


@inner
def acceleration_scale(limits: Record) -> float:
    """The gravity under which a fall from upright reaches `max_speed`, rad/s²."""
    return limits.max_speed**2 / 4


@inner
def largest_reward(limits: Record) -> float:
    return _MAX_REWARD * reward_scale(limits)


@inner
def reward_is_credible(limits: Record, sample: Sample) -> bool:
    return abs(sample.reward) < largest_reward(limits) and abs(sample.reward_angle) < _MAX_ANGLE


@inner
def reward_velocity(last: Record, sample: Sample) -> float:
    """The velocity at `reward_angle`, if that lies on the way from the state in an `INTAKE`."""
    way, back = wrap(last.angle - sample.angle), wrap(sample.reward_angle - sample.angle)
    age = min(max(back / way, 0.0), 1.0) if last.known and way else 0.0
    return sample.velocity + age * (last.velocity - sample.velocity)


@inner
def is_a_step(limits: Record, dt: float) -> bool:
    return 0 < dt < max(_MAX_PERIODS * limits.period, _MAX_GAP)


@inner
def follows(limits: Record, last: Record, sample: Sample) -> bool:
    """Whether `sample` continues the motion in an `INTAKE`, under a credible torque."""
    return is_a_step(limits, sample.dt) and resumes(limits, last, sample)


@inner
def resumes(limits: Record, last: Record, sample: Sample) -> bool:
    """As `follows`, but after a time of any length."""
    return (
        last.known
        and sample.dt > 0
        and torque_is_credible(limits, sample.applied_torque)
        and torque_is_credible(limits, sample.external_torque)
        and not jumps(last, sample)
    )


@inner
def jumps(last: Record, sample: Sample) -> bool:
    """Whether the angle has moved from that in an `INTAKE` by more than the speeds explain."""
    expected = 0.5 * (last.velocity + sample.velocity) * sample.dt
    motion = abs(expected) + abs(sample.velocity - last.velocity) * sample.dt
    allowance = _ANGLE_ERROR + _MOTION_ERROR * motion
    return last.known and abs(wrap(sample.angle - last.angle - expected)) > allowance
