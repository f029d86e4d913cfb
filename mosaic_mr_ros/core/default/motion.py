"""Turns the trajectory into samples for the forward models.

A sample is the change of velocity over a window against the integral of the features. Its noise
does not grow with the window while its signal does, so noisy sensors get longer windows.
"""

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.default.features import (
    FIRST_LAG,
    GAIN,
    LAGS,
    lag_spacing,
    passive_features,
)
from mosaic_mr_ros.core.default.layout import HISTORY
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.samples import Sample, follows
from mosaic_mr_ros.core.state import FEATURES, Record


@kernel
def restart(motion: Record) -> None:
    """Begin a new window."""
    motion.duration = motion.jolts = motion.turn = motion.change = 0.0
    for i in range(FEATURES):
        motion.integral[i] = 0.0


@kernel
def forget(motion: Record) -> None:
    """The trajectory broke."""
    motion.known = False
    restart(motion)
    for i in range(HISTORY):
        motion.intervals[i] = motion.torques[i] = 0.0


@kernel
def impulse(motion: Record, time: float) -> float:
    """The integral of the torque's share over the last `time` seconds."""
    total = 0.0
    for age in range(HISTORY):
        index = (motion.newest - age) % HISTORY
        part = min(motion.intervals[index], time)
        if part <= 0:
            break
        total += part * motion.torques[index]
        time -= part
    return total


@kernel
def extend(limits: Record, motion: Record, sample: Sample) -> bool:
    """Add a tick to the window, or restart it and return False if the sample does not follow."""
    continues = motion.known and follows(limits, motion.angle, motion.velocity, sample)
    if continues:
        _integrate(limits, motion, sample)
    else:
        restart(motion)
    motion.known, motion.angle, motion.velocity = True, sample.angle, sample.velocity
    return continues


@kernel
def _integrate(limits: Record, motion: Record, sample: Sample) -> None:
    dt, mean_velocity = sample.dt, 0.5 * (motion.velocity + sample.velocity)
    change = sample.velocity - motion.velocity
    turn = mean_velocity * dt + wrap(sample.angle - motion.angle - mean_velocity * dt)
    # Simpson's rule, with the middle of the cubic through both states.
    start = passive_features(limits, motion.angle, motion.velocity)
    middle = passive_features(limits, motion.angle + turn / 2 - change * dt / 8, mean_velocity)
    end = passive_features(limits, sample.angle, sample.velocity)
    for i in range(GAIN):
        motion.integral[i] += dt / 6 * (start[i] + 4 * middle[i] + end[i])

    share = sample.applied_torque / limits.torque_limit
    # With delay it is the step before that falls into this tick.
    last, earlier = motion.torques[motion.newest], motion.torques[(motion.newest - 1) % HISTORY]
    motion.jolts += (share - last) ** 2 + 0.25 * (last - earlier) ** 2
    motion.newest = (motion.newest + 1) % HISTORY
    motion.intervals[motion.newest], motion.torques[motion.newest] = dt, share
    motion.integral[GAIN] += dt * (share + sample.external_torque / limits.torque_limit)
    for lag in range(LAGS):
        age = (lag + 1) * lag_spacing(limits.period)
        earlier = impulse(motion, age + dt) - impulse(motion, age)
        motion.integral[FIRST_LAG + lag] += earlier - dt * share
    motion.duration += dt
    motion.turn += turn
    motion.change += change
