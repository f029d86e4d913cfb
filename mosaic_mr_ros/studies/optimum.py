"""The best policy for a known context, by dynamic programming on the true plant.

It shares no numerics with the agent: a fine uniform grid, bilinear interpolation, and an
exhaustive search over torques.
"""

import math
from functools import lru_cache, partial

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
def _ends(context: Context, limits: Record, angle: float, velocity: float) -> tuple[float, ...]:
    """The next state without torque and its change at the limit; within a tick it is linear."""
    push = partner_torque(angle, velocity, context.goal, context.partner_limit)
    free = step(context.pendulum, angle, velocity, push, limits.period, 0.0)
    full = step(context.pendulum, angle, velocity, push + limits.torque_limit, limits.period, 0.0)
    return free[0], free[1], full[0] - free[0], full[1] - free[1]


@hot
def _worth(limits: Record, values: Array, ends: Array, share: float, discount: float) -> float:
    cost = 0.5 * limits.torque_cost * (share * limits.torque_limit) ** 2 * limits.period
    velocity = ends[1] + share * ends[3]
    if abs(velocity) >= limits.max_speed:
        return -cost - _HORIZON
    row = (ends[0] + share * ends[2]) * (ANGLES / math.tau) + 4 * ANGLES
    column = (velocity / limits.max_speed + 1) * (SPEEDS - 1) / 2
    r, c = int(row), int(column)
    down, right = row - r, column - c
    near, far = r % ANGLES, (r + 1) % ANGLES
    here = values[near, c] + right * (values[near, c + 1] - values[near, c])
    there = values[far, c] + right * (values[far, c + 1] - values[far, c])
    return discount * (here + down * (there - here)) - cost


@inner
def _best_share(limits: Record, values: Array, ends: Array, choices: int) -> float:
    best, most = 0.0, -math.inf
    discount = math.exp(-limits.period / _HORIZON)
    for choice in range(choices):
        share = 2 * choice / (choices - 1) - 1
        worth = _worth(limits, values, ends, share, discount)
        if worth > most:
            best, most = share, worth
    return best


@kernel
def _choose(
    context: Context, limits: Record, values: Array, angle: float, velocity: float
) -> float:
    ends = np.array(_ends(context, limits, angle % math.tau, velocity))
    return limits.torque_limit * _best_share(limits, values, ends, _CHOSEN_TORQUES)


@kernel
def _iterate(context: Context, limits: Record) -> Array:
    """Modified policy iteration."""
    ends, rewards = np.empty((ANGLES, SPEEDS, 4)), np.empty(ANGLES)
    for row in range(ANGLES):
        angle = row * math.tau / ANGLES
        rewards[row] = state_reward(angle, context.goal) * limits.period
        for column in range(SPEEDS):
            velocity = (2 * column / (SPEEDS - 1) - 1) * limits.max_speed
            for index, end in enumerate(_ends(context, limits, angle, velocity)):
                ends[row, column, index] = end
    values, shares = np.zeros((ANGLES, SPEEDS)), np.zeros((ANGLES, SPEEDS))
    discount = math.exp(-limits.period / _HORIZON)
    for _ in range(_IMPROVEMENTS):
        for sweep in range(_SWEEPS):
            updated = np.empty_like(values)
            for row in range(ANGLES):
                for column in range(SPEEDS):
                    here = ends[row, column]
                    if sweep == 0:
                        shares[row, column] = _best_share(limits, values, here, _PLANNED_TORQUES)
                    worth = _worth(limits, values, here, shares[row, column], discount)
                    updated[row, column] = rewards[row] + worth
            values = updated
    return values
