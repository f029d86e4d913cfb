"""The worth of one step, and the greedy torque: the discrete form of equation 2.9."""

import math
from typing import NamedTuple

from mosaic_mr_ros.core.control.lattice import value
from mosaic_mr_ros.core.jit import hot, inlined, inner
from mosaic_mr_ros.core.models.harmonic import GAIN, advance, effect
from mosaic_mr_ros.core.models.spline import predicted_reward
from mosaic_mr_ros.core.state import Array, Record

SHORTEST_LOOK = 0.02  # s: over less, the search would follow the ripple of the bases
HORIZON = 10.0  # τ of equation B.1, s: long enough for a weak motor's many swings
_LONG_STEP = 0.06  # s from which a step of over two periods is taken in two parts
_MARGIN = 0.15  # share of the speeds and of the travel in which the limit is felt
_WIDEST_MARGIN = 0.3  # rad
_GUARD_FORESIGHT = 0.05  # s by which the guard looks ahead
_WALL = 15.0  # penalty at a limit, in sizes of the reward
_LEAST_COST = 0.02  # at the limit, in half sizes of the reward: free torque would chatter
_PROBE = 0.7  # share of the limit at which a step is tried, either way
# Of a motor far too strong for its rod, a step tries and uses only what gives these shares of the
# lattice's speeds.
_PROBED_SPAN, _USED_SPAN = 0.3, 0.5
_COARSE = 5  # torques tried before refining
_NARROWING = 2.5  # of the search, in each round


class Transition(NamedTuple):
    """Where a step ends and its mean reward, as value + slope · (the torque's `effect`)."""

    angle: float
    velocity: float
    reward: float
    angle_slope: float
    velocity_slope: float
    reward_slope: float
    halfway_angle: float  # without torque
    halfway_velocity: float


class Problem(NamedTuple):
    """What stays the same for every state and torque."""

    limits: Record
    lattice: Record
    step: float
    parts: int  # 2 for a step too long to integrate, or to watch the limits, at once
    discount: float
    reward_size: float
    motor: Array  # the forward model, for its `effect`


@inlined
def pose(limits: Record, lattice: Record, step: float, reward_size: float, motor: Array) -> Problem:
    parts = 2 if step > 2 * limits.period and step > _LONG_STEP else 1
    return Problem(limits, lattice, step, parts, math.exp(-step / HORIZON), reward_size, motor)


@inner
def transition(
    problem: Problem, reward: Array, forward: Array, angle: float, velocity: float, push: float
) -> Transition:
    """A step through the models, with `push` from outside as a share of the limit."""
    full_change = abs(forward[GAIN]) * problem.step + 1e-12
    probe = min(_PROBE, _PROBED_SPAN * problem.lattice.span / full_change)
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


@hot
def trespass(limits: Record, span: float, angle: float, velocity: float) -> float:
    """0 well inside the speed limit and the travel, 1 at either."""
    fast = max(abs(velocity) / span - 1 + _MARGIN, 0.0) / _MARGIN
    margin = min(_WIDEST_MARGIN, _MARGIN * (limits.upper - limits.lower))
    angle += _GUARD_FORESIGHT * velocity
    far = max(max(limits.lower - angle, angle - limits.upper) + margin, 0.0) / margin
    return fast * fast + far * far


@hot
def outcome(problem: Problem, move: Transition, share: float) -> tuple[float, float, float]:
    """The angle, velocity and reward earned after a step at this share of the limit."""
    limits, torque = problem.limits, share * problem.limits.torque_limit
    share = effect(problem.motor, share)
    angle = move.angle + share * move.angle_slope
    velocity = move.velocity + share * move.velocity_slope
    excess = trespass(limits, problem.lattice.span, angle, velocity)
    if problem.parts == 2:
        halfway = move.halfway_angle + share * move.angle_slope / 4
        speed = move.halfway_velocity + share * move.velocity_slope / 2
        excess += trespass(limits, problem.lattice.span, halfway, speed)
    cost = max(limits.torque_cost, _LEAST_COST * problem.reward_size / limits.torque_limit**2)
    rate = (
        move.reward
        + share * move.reward_slope
        - 0.5 * cost * torque**2
        - _WALL * problem.reward_size * excess / problem.parts
    )
    return angle, velocity, rate * problem.step


@hot
def backup(problem: Problem, values: Array, module: int, move: Transition, share: float) -> float:
    """The reward of a step plus the discounted value of where it ends."""
    angle, velocity, earned = outcome(problem, move, share)
    return earned + problem.discount * value(problem.lattice, values, module, angle, velocity)


@inner
def greedy(
    problem: Problem, values: Array, module: int, move: Transition, guess: float, rounds: int
) -> float:
    """The best share of the limit: `guess` or a coarse search, then ever narrower parabolas."""
    end = min(1.0, _USED_SPAN * problem.lattice.span / (abs(move.velocity_slope) + 1e-12))
    gap = 2 * end / (_COARSE - 1)
    best, most = guess, backup(problem, values, module, move, guess)
    # A point of the coarse search may be half a gap from the peak; a guess that beats them is not.
    reach = gap / (2 * _NARROWING) if 0 < abs(guess) < 1 else gap / 2
    for index in range(_COARSE):
        share = index * gap - end
        if share != guess:
            worth = backup(problem, values, module, move, share)
            if worth > most:
                best, most, reach = share, worth, gap / 2
    for _ in range(rounds):
        middle = min(max(best, reach - 1), 1 - reach)
        below = backup(problem, values, module, move, middle - reach)
        at = most if middle == best else backup(problem, values, module, move, middle)
        above = backup(problem, values, module, move, middle + reach)
        bend = 2 * at - below - above
        vertex, peak = middle, at
        if abs(above - below) < 2 * bend:
            vertex += reach * (above - below) / (2 * bend)
            peak = backup(problem, values, module, move, vertex)
        # Never worse than the guess, or policy iteration could go round in circles.
        for share, worth in ((middle - reach, below), (middle + reach, above), (vertex, peak)):
            if worth > most:
                best, most = share, worth
        reach /= _NARROWING
    return min(max(best, -1.0), 1.0)
