"""The worth of one step, and the greedy torque: the discrete form of equation 2.9."""

from typing import NamedTuple

from mosaic_mr_ros.core.jit import hot, kernel
from mosaic_mr_ros.core.ngnet import value
from mosaic_mr_ros.core.state import Array, Record

_SPEED_MARGIN = 0.15  # share of the span in which speed is penalised
_WALL = 15.0  # penalty at a limit, in sizes of the reward
_COARSE = 5  # torques tried before refining


class Transition(NamedTuple):
    """Where a step ends and its mean reward, as value + slope · (torque / limit)."""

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


@hot
def trespass(limits: Record, span: float, angle: float, velocity: float) -> float:
    """0 well inside the speed limit and the travel, 1 at either."""
    fast = max(abs(velocity) / span - 1 + _SPEED_MARGIN, 0.0) / _SPEED_MARGIN
    margin = min(0.3, 0.15 * (limits.upper - limits.lower))
    angle += 0.05 * velocity  # the guard looks this far ahead
    far = max(max(limits.lower - angle, angle - limits.upper) + margin, 0.0) / margin
    return fast * fast + far * far


@hot
def outcome(problem: Problem, move: Transition, share: float) -> tuple[float, float, float]:
    """The angle, velocity and reward earned after a step at this share of the limit."""
    limits = problem.limits
    angle = move.angle + share * move.angle_slope
    velocity = move.velocity + share * move.velocity_slope
    excess = trespass(limits, problem.lattice.span, angle, velocity)
    if problem.parts == 2:
        excess += trespass(
            limits,
            problem.lattice.span,
            move.halfway_angle + share * move.angle_slope / 4,
            move.halfway_velocity + share * move.velocity_slope / 2,
        )
    rate = (
        move.reward
        + share * move.reward_slope
        - 0.5 * limits.torque_cost * (share * limits.torque_limit) ** 2
        - _WALL * problem.reward_size * excess / problem.parts
    )
    return angle, velocity, rate * problem.step


@hot
def backup(problem: Problem, values: Array, module: int, move: Transition, share: float) -> float:
    """The reward of a step plus the discounted value of where it ends."""
    angle, velocity, earned = outcome(problem, move, share)
    return earned + problem.discount * value(problem.lattice, values, module, angle, velocity)


@kernel
def greedy(
    problem: Problem, values: Array, module: int, move: Transition, guess: float, rounds: int
) -> float:
    """The best share of the limit: `guess` or a coarse search, then ever narrower parabolas."""
    # Of a motor far too strong for its rod, only a part can be used in one step.
    end = min(1.0, 0.5 * problem.lattice.span / (abs(move.velocity_slope) + 1e-12))
    gap = 2 * end / (_COARSE - 1)
    best, most = guess, backup(problem, values, module, move, guess)
    # A point of the coarse search may be half a gap from the peak; a guess that beats them is not.
    reach = gap / 5 if 0 < abs(guess) < 1 else gap / 2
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
        reach /= 2.5
    return min(max(best, -1.0), 1.0)
