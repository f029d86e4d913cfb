"""One step through the `default` models."""

import math

from mosaic_mr_ros.core.default.features import GAIN, passive_acceleration, predicted_reward
from mosaic_mr_ros.core.jit import hot, inlined, kernel
from mosaic_mr_ros.core.lookahead import Problem, Transition
from mosaic_mr_ros.core.state import Array, Record

HORIZON = 10.0  # τ of equation B.1, s: long enough for a weak motor's many swings
_PROBE = 0.7  # share of the limit at which a step is tried, either way


@inlined
def pose(limits: Record, lattice: Record, step: float, reward_size: float) -> Problem:
    parts = 2 if step > 2 * limits.period and step > 0.06 else 1
    return Problem(limits, lattice, step, parts, math.exp(-step / HORIZON), reward_size)


@hot
def advance(
    limits: Record, forward: Array, angle: float, velocity: float, share: float, dt: float
) -> tuple[float, float]:
    """The state after `dt` under a forward model, by the Runge-Kutta-Nyström method."""
    drive = forward[GAIN] * share
    first = drive + passive_acceleration(limits, forward, angle, velocity)
    middle = drive + passive_acceleration(
        limits, forward, angle + dt / 2 * (velocity + dt / 4 * first), velocity + dt / 2 * first
    )
    last = drive + passive_acceleration(
        limits, forward, angle + dt * (velocity + dt / 2 * middle), velocity + dt * middle
    )
    return (
        angle + dt * (velocity + dt / 6 * (first + 2 * middle)),
        velocity + dt / 6 * (first + 4 * middle + last),
    )


@kernel
def transition(
    problem: Problem, reward: Array, forward: Array, angle: float, velocity: float, push: float
) -> Transition:
    """A step from one state, with `push` from outside as a share of the limit."""
    probe = min(_PROBE, 0.3 * problem.lattice.span / (abs(forward[GAIN]) * problem.step + 1e-12))
    low = _hold(problem, reward, forward, angle, velocity, push - probe)
    high = _hold(problem, reward, forward, angle, velocity, push + probe)
    start = predicted_reward(problem.limits, reward, angle, velocity) / (2 * problem.parts)
    return Transition(
        (low[0] + high[0]) / 2,
        (low[1] + high[1]) / 2,
        (low[2] + high[2]) / 2 + start,
        (high[0] - low[0]) / (2 * probe),
        (high[1] - low[1]) / (2 * probe),
        (high[2] - low[2]) / (2 * probe),
        (low[3] + high[3]) / 2,
        (low[4] + high[4]) / 2,
    )


@hot
def _hold(
    problem: Problem, reward: Array, forward: Array, angle: float, velocity: float, share: float
) -> tuple[float, float, float, float, float]:
    """A step at one torque: its end, its mean reward less the start's share, and its middle."""
    limits, dt, earned = problem.limits, problem.step / problem.parts, 0.0
    if problem.parts == 2:
        angle, velocity = advance(limits, forward, angle, velocity, share, dt)
        earned = predicted_reward(limits, reward, angle, velocity)
    end = advance(limits, forward, angle, velocity, share, dt)
    earned += predicted_reward(limits, reward, end[0], end[1]) / 2
    return end[0], end[1], earned / problem.parts, angle, velocity
