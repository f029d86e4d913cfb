"""Turns the trajectory into examples for the forward models of `default` and the observer.

An example is the change of velocity over a window against the integral of the features. Its noise
does not grow with the window while its signal does, so noisy sensors get longer windows.
"""

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import (
    FIRST_LAG,
    GAIN,
    LAGS,
    TERMS,
    VECTOR,
    add_drive,
    add_passive,
    lag_spacing,
)
from mosaic_mr_ros.core.sample import INTAKE, Sample, follows
from mosaic_mr_ros.core.state import Record, layout

_HISTORY = 64  # ticks of torque, enough for the longest delay at the shortest period
_LATE_STEP = 0.25  # weight of the torque's step before, which a delay moves into this tick

MOTION = layout(
    INTAKE,
    duration=float,  # of the open window
    torque_steps=float,  # the sum of their squares
    turn=float,
    change=float,  # of velocity
    slip=float,  # the part of the turn that the velocities do not account for
    integral=VECTOR,
    newest=int,
    intervals=(float, _HISTORY),
    torques=(float, _HISTORY),  # as shares of the limit
)


@inner
def restart(motion: Record) -> None:
    """Begin a new window."""
    motion.duration = motion.torque_steps = motion.turn = motion.change = motion.slip = 0.0
    for i in range(TERMS):
        motion.integral[i] = 0.0


@inner
def forget(motion: Record) -> None:
    """The trajectory broke."""
    motion.known = False
    restart(motion)
    for i in range(_HISTORY):
        motion.intervals[i] = motion.torques[i] = 0.0


@inner
def impulse(motion: Record, time: float) -> float:
    """The integral of the torque's share over the last `time` seconds."""
    total = 0.0
    for age in range(_HISTORY):
        index = (motion.newest - age) % _HISTORY
        part = min(motion.intervals[index], time)
        if part <= 0:
            break
        total += part * motion.torques[index]
        time -= part
    return total


@inner
def extend(limits: Record, motion: Record, sample: Sample) -> bool:
    """Add a tick to the window, or restart it and return False if the sample does not follow."""
    continues = follows(limits, motion, sample)
    if continues:
        _integrate(limits, motion, sample)
    else:
        restart(motion)
    motion.known, motion.angle, motion.velocity = True, sample.angle, sample.velocity
    return continues


@inner
def _integrate(limits: Record, motion: Record, sample: Sample) -> None:
    dt, mean_velocity = sample.dt, 0.5 * (motion.velocity + sample.velocity)
    change = sample.velocity - motion.velocity
    slip = wrap(sample.angle - motion.angle - mean_velocity * dt)
    turn = mean_velocity * dt + slip
    # Simpson's rule, with the middle of the cubic through both states.
    middle = motion.angle + turn / 2 - change * dt / 8
    add_passive(limits, motion.integral, motion.angle, motion.velocity, dt / 6)
    add_passive(limits, motion.integral, middle, mean_velocity, 4 * dt / 6)
    add_passive(limits, motion.integral, sample.angle, sample.velocity, dt / 6)

    share = sample.applied_torque / limits.torque_limit
    last, earlier = motion.torques[motion.newest], motion.torques[(motion.newest - 1) % _HISTORY]
    motion.torque_steps += (share - last) ** 2 + _LATE_STEP * (last - earlier) ** 2
    motion.newest = (motion.newest + 1) % _HISTORY
    motion.intervals[motion.newest], motion.torques[motion.newest] = dt, share
    add_drive(motion.integral, share, dt)
    motion.integral[GAIN] += dt * sample.external_torque / limits.torque_limit
    for lag in range(LAGS):
        age = (lag + 1) * lag_spacing(limits)
        earlier = impulse(motion, age + dt) - impulse(motion, age)
        motion.integral[FIRST_LAG + lag] += earlier - dt * share
    motion.duration += dt
    motion.turn += turn
    motion.slip += slip
    motion.change += change
