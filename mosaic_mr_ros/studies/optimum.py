"""The best policy for a known context, by dynamic programming on the true plant.

It shares no numerics with the agent: a fine uniform grid, bilinear interpolation, and an
exhaustive search over torques.
"""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.state import Array, Record
from mosaic_mr_ros.world.laws import partner_torque, state_reward
from mosaic_mr_ros.world.pendulum import step
from mosaic_mr_ros.world.rollout import Context, Policy, Trial, roll_out

ANGLES, SPEEDS = 360, 241  # a degree apart, and one of the speeds is rest
_HORIZON = 10.0  # s; the policy does not know when the trial ends
_PLANNED_TORQUES, _CHOSEN_TORQUES = 31, 301  # acting can afford a finer search than planning
_IMPROVEMENTS, _SWEEPS = 24, 25  # 30 s of steps at 20 Hz, three times the horizon
_SETTLED = 0.002  # share of the cells whose torque may still change, as ties do

type Ends = tuple[float, float, float, float]


class Leads(NamedTuple):
    """Where each of many torques leads. Kept as columns, so that the loops over them vectorise."""

    near: Array  # the cells to interpolate between; unsigned, which spares a test of each index
    far: Array
    down: Array
    right: Array
    cost: Array
    inside: Array  # the speed limit


@lru_cache(maxsize=64)
def solve(context: Context, mechanism: Mechanism) -> Policy:
    limits = mechanism.limits()
    return partial(_choose, context, limits, _iterate(context, limits))


def optimal_trial(context: Context, mechanism: Mechanism, start: float) -> Trial:
    random = np.random.default_rng(0)
    return roll_out(solve(context, mechanism), context, mechanism, (start, 0.0), random)


def optimal_returns(context: Context, mechanism: Mechanism, starts: Array) -> Array:
    return np.array([optimal_trial(context, mechanism, start).earned for start in starts])


@inner
def _ends(context: Context, limits: Record, angle: float, velocity: float) -> Ends:
    """The next state without torque and its change at the limit; within a tick it is linear."""
    push = partner_torque(angle, velocity, context.goal, context.partner_limit)
    free = step(context.pendulum, angle, velocity, push, limits.period, 0.0)
    full = step(context.pendulum, angle, velocity, push + limits.torque_limit, limits.period, 0.0)
    return free[0], free[1], full[0] - free[0], full[1] - free[1]


@kernel
def _make_leads(count: int) -> Leads:
    near, far = np.empty(count, np.uint32), np.empty(count, np.uint32)
    inside = np.empty(count, np.bool_)
    return Leads(near, far, np.empty(count), np.empty(count), np.empty(count), inside)


@hot
def _lead(limits: Record, ends: Ends, share: float, leads: Leads, i: int) -> None:
    leads.cost[i] = 0.5 * limits.torque_cost * (share * limits.torque_limit) ** 2 * limits.period
    velocity = ends[1] + share * ends[3]
    leads.inside[i] = inside = abs(velocity) < limits.max_speed
    row = (ends[0] + share * ends[2]) * (ANGLES / math.tau) + 4 * ANGLES
    column = (velocity / limits.max_speed + 1) * (SPEEDS - 1) / 2 if inside else 0.0
    r, c = np.int32(row), np.int32(column)
    near = r % ANGLES * SPEEDS + c
    leads.near[i] = near
    leads.far[i] = near + SPEEDS if near < (ANGLES - 1) * SPEEDS else c
    leads.down[i], leads.right[i] = row - r, column - c


@hot
def _worth(values: Array, leads: Leads, i: int, discount: float) -> float:
    near, far, right = leads.near[i], leads.far[i], leads.right[i]
    here = values[near] + right * (values[near + 1] - values[near])
    there = values[far] + right * (values[far + 1] - values[far])
    later = discount * (here + leads.down[i] * (there - here)) if leads.inside[i] else -_HORIZON
    return later - leads.cost[i]


@inner
def _best_share(limits: Record, values: Array, ends: Ends, shares: Array, leads: Leads) -> float:
    for i in range(len(shares)):
        _lead(limits, ends, shares[i], leads, i)
    best, most = 0.0, -math.inf
    discount = math.exp(-limits.period / _HORIZON)
    for i in range(len(shares)):
        worth = _worth(values, leads, i, discount)
        if worth > most:
            best, most = shares[i], worth
    return best


@kernel
def _shares(count: int) -> Array:
    return np.array([2 * choice / (count - 1) - 1 for choice in range(count)])


@kernel
def _choose(
    context: Context, limits: Record, values: Array, angle: float, velocity: float
) -> float:
    ends = _ends(context, limits, angle % math.tau, velocity)
    shares, leads = _shares(_CHOSEN_TORQUES), _make_leads(_CHOSEN_TORQUES)
    return limits.torque_limit * _best_share(limits, values, ends, shares, leads)


@kernel
def _iterate(context: Context, limits: Record) -> Array:
    """Modified policy iteration. The values are flat, with a run of speeds for each angle."""
    ends: list[Ends] = []
    rewards = np.empty(ANGLES * SPEEDS)
    for row in range(ANGLES):
        angle = row * math.tau / ANGLES
        for column in range(SPEEDS):
            velocity = (2 * column / (SPEEDS - 1) - 1) * limits.max_speed
            rewards[len(ends)] = state_reward(angle, context.goal) * limits.period
            ends.append(_ends(context, limits, angle, velocity))
    values, updated = np.zeros(len(ends)), np.empty(len(ends))
    discount = math.exp(-limits.period / _HORIZON)
    shares = np.full(len(ends), math.nan)
    choices, tried, leads = (
        _shares(_PLANNED_TORQUES),
        _make_leads(_PLANNED_TORQUES),
        _make_leads(len(ends)),
    )
    for _ in range(_IMPROVEMENTS):
        chosen = np.array([_best_share(limits, values, each, choices, tried) for each in ends])
        if np.mean(chosen != shares) < _SETTLED:
            break
        shares = chosen
        for cell, each in enumerate(ends):
            _lead(limits, each, shares[cell], leads, cell)
        for _ in range(_SWEEPS):
            for cell in range(len(values)):
                updated[cell] = rewards[cell] + _worth(values, leads, cell, discount)
            values, updated = updated, values
    return values
