"""The pose in which a pair of models earns most at rest."""

import math

from mosaic_mr_ros.core.chain.cost import CRUISE, STEP
from mosaic_mr_ros.core.chain.dynamics import SYSTEM, equations, gain
from mosaic_mr_ros.core.chain.joints import MAX_STATES, offset
from mosaic_mr_ros.core.chain.reward import AT_REST, evaluate, unlinked
from mosaic_mr_ros.core.chain.terms import MAX_TERMS, POSES, spread_poses, term_values
from mosaic_mr_ros.core.control.exploration import uniform
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.lanes import (
    WIDTH,
    Block,
    Lanes,
    at_least,
    clip,
    matrix,
    only,
    solve,
    total,
    vector,
)
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

_SLOWEST, _FASTEST = 1.0, 25.0  # rad/s of a swing
_TURN = 0.9  # rad that a joint may turn from knot to knot, before a plan would misjudge it
_LEAST_SPAN = 0.1  # of the fit's scale
_MOST_TORQUE_COST = 4.0  # in spans. A reward that has hardly been seen must still be sought.

_ROUNDS, _FIRST_ROUNDS = 6, 60  # of the random search, in each tick and for a new pair
_FINEST = 1e-3  # rad of its smallest steps
_NEWTON, _NEWTON_STEP, _NUDGE = 5, 0.8, 1e-4  # for the passive joints: iterations; rad; rad
_RESERVE = 0.85  # share of a limit that resting may take, since feedback needs the rest
_EASE = 0.02  # spans lost at full torque, twice over, so that of equal poses it takes the easiest
_UNBALANCED = 20.0  # spans lost for each radian that a pose is from an equilibrium
_NEARNESS = 0.01  # spans lost for a squared radian to go, so that equal poses do not alternate


@kernel
def survey(chain: Record, forward: Record, reward: Record, link: int, rest: Record) -> None:
    """Measure the reward's span and the chain's pace, which make a cost free of units."""
    count, pose, slopes = chain.joints, vector(MAX_STATES), vector(MAX_STATES)
    system, weights, mean, peak = matrix(MAX_JOINTS, SYSTEM), vector(MAX_JOINTS), 0.0, -math.inf
    for joint in range(count):
        weights[joint] = 0.0
    for run in range(POSES // WIDTH):
        spread_poses(reward, run, pose)
        values = evaluate(reward, pose, slopes)
        equations(forward, pose, system)
        for joint in range(count):
            weights[joint] += system[joint, count] * system[joint, count]
        for lane in range(WIDTH):
            mean, peak = mean + values[lane] / POSES, max(peak, values[lane])
    peak = max(peak, rest.peak) if rest.found else peak
    rest.span = max(peak - mean, _LEAST_SPAN * reward.scale[0])
    worth = unlinked(link, peak) - unlinked(link, peak - rest.span)

    swinging = driven = math.inf
    for joint in range(count):
        weights[joint] = math.sqrt(2 * total(weights[joint]) / POSES) / forward.scale[joint]
        if not chain.driven[joint] and weights[joint][0] > _SLOWEST**2:
            swinging = min(swinging, weights[joint][0])
    for index in range(chain.inputs):
        joint = chain.drives[index]
        power = abs(gain(forward, forward.weights, index)) / forward.scale[joint]
        driven = min(driven, max(weights[joint][0], min(power, chain.max_speed[joint] ** 2) / 2))
        rest.torque_cost[index] = min(
            chain.torque_cost[index] / (worth + 1e-300), _MOST_TORQUE_COST
        )
    frequency = math.sqrt(swinging if swinging < math.inf else driven)
    rest.frequency = min(frequency, _FASTEST) if frequency > _SLOWEST else _SLOWEST
    for joint in range(count):
        trusted = _TURN / STEP * rest.frequency if chain.revolute[joint] else math.inf
        rest.cruise[joint] = min(CRUISE * chain.max_speed[joint], trusted)


@kernel
def seek(
    chain: Record,
    forward: Record,
    reward: Record,
    covariance: Array,
    present: Array,
    random: Record,
    rest: Record,
) -> None:
    """Improve the rest by a random search. Lane 0 has the best so far."""
    count, pose, command = chain.joints, vector(MAX_STATES), vector(MAX_JOINTS)
    for joint in range(count):
        rest.state[joint] = rest.state[joint] if rest.found else present[joint]
    for _ in range(_ROUNDS if rest.found else _FIRST_ROUNDS):
        for joint in range(count):
            pose[joint], pose[count + joint] = rest.state[joint], 0.0
        for lane in range(1, WIDTH):
            size = math.pi * _FINEST ** (uniform(random) * (lane > 2))
            for joint in range(count):
                step = size * (2 * uniform(random) - 1) * (lane == 1 or uniform(random) < 0.7)
                pose[joint] += only(lane, step, 0.0)
        worth = -_UNBALANCED * _balance(chain, forward, rest, pose, command)
        value, doubt = _hope(reward, covariance, pose)
        worth += (value + rest.hope * doubt) / rest.span
        for joint in range(count):
            way = offset(chain, joint, pose[joint], rest.state[joint])
            worth -= _NEARNESS * way * way
        for index in range(chain.inputs):
            strain = at_least(abs(command[index]) - _RESERVE, 0.0)
            worth -= (
                0.5 * (rest.torque_cost[index] + _EASE) * command[index] * command[index]
                + _UNBALANCED * strain
            )
        best = 0
        for lane in range(1, WIDTH):
            best = lane if worth[lane] > worth[best] or math.isnan(worth[best]) else best
        rest.found, rest.peak = math.isfinite(worth[best]), value[best]
        if not rest.found:
            return
        for joint in range(count):
            rest.state[joint] = pose[joint][best]
        for index in range(chain.inputs):
            rest.command[index] = min(max(command[index][best], -1.0), 1.0)


@inner
def _balance(chain: Record, forward: Record, rest: Record, pose: Block, command: Block) -> Lanes:
    """Move the passive joints to an equilibrium, and find the commands that hold it.

    Returns about how many radians are still lacking.
    """
    count, system, moved = chain.joints, matrix(MAX_JOINTS, SYSTEM), matrix(MAX_JOINTS, SYSTEM)
    slopes, steps = matrix(MAX_JOINTS, MAX_JOINTS), _NEWTON * (chain.inputs < count)
    for step in range(steps + 1):
        for joint in range(count):
            edge = chain.reach[joint] - chain.margin[joint]
            if chain.periodic[joint]:
                pose[joint] = offset(chain, joint, pose[joint], 0.0)
            pose[joint] = clip(pose[joint], chain.middle[joint] - edge, chain.middle[joint] + edge)
        equations(forward, pose, system)
        if step == steps:
            break
        for joint in range(count):
            if not chain.driven[joint]:
                pose[joint] += _NUDGE
                equations(forward, pose, moved)
                pose[joint] -= _NUDGE
            for row in range(count):
                slopes[joint, row] = 0.0
                if not (chain.driven[joint] or chain.driven[row]):
                    slopes[joint, row] = (moved[row, count] - system[row, count]) / (
                        _NUDGE * forward.scale[row]
                    )
        for i in range(count):
            moved[i, count] = 0.0
            for j in range(count):
                moved[i, j] = 1e-4 * rest.frequency**4 * (i == j)  # where no force depends on it
                moved[i, count] -= slopes[i, j] * system[j, count] / forward.scale[j]
                for row in range(count):
                    moved[i, j] += slopes[i, row] * slopes[j, row]
        solve(moved, count, 1, (0.0, 0.0, 0.0))
        for joint in range(count):
            pose[joint] += clip(moved[joint, count], -_NEWTON_STEP, _NEWTON_STEP)
    lacking = 0.0 * pose[0]
    for joint in range(count):
        if not chain.driven[joint]:
            lacking += abs(system[joint, count]) / (forward.scale[joint] * rest.frequency**2)
    for index in range(chain.inputs):
        command[index] = -system[chain.drives[index], count] / gain(forward, forward.weights, index)
    return lacking


@inner
def _hope(reward: Record, covariance: Array, pose: Block) -> tuple[Lanes, Lanes]:
    """The reward model at rest, and its deviation."""
    terms, values = reward.first[AT_REST + 1], vector(MAX_TERMS)
    term_values(reward, pose, terms, values)
    mean = variance = 0.0 * pose[0]
    for i in range(terms):
        row = 0.5 * covariance[i, i] * values[i]
        for j in range(i):
            row += covariance[i, j] * values[j]
        mean, variance = mean + reward.weights[i] * values[i], variance + 2.0 * row * values[i]
    return mean, math.sqrt(at_least(variance, 0.0))
