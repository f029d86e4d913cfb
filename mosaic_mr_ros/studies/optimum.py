"""The best policy for a known context, by dynamic programming on the true plant.

It shares no numerics with the agent: a fine uniform grid, bilinear interpolation, and an
exhaustive search over torques.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.laws import partner_torque, state_reward
from mosaic_mr_ros.world.pendulum import Pendulum, step

ANGLES, SPEEDS = 360, 241
_HORIZON = 10.0  # s; the policy does not know when the trial ends
_PLANNED_TORQUES, _CHOSEN_TORQUES = 31, 301
_IMPROVEMENTS, _SWEEPS = 24, 25


class Task(NamedTuple):
    pendulum: Pendulum
    goal: float
    partner_limit: float  # 0 without a partner
    torque_limit: float
    torque_cost: float
    max_speed: float
    period: float


@dataclass(frozen=True)
class Optimum:
    task: Task
    values: Array

    def __call__(self, angle: float, velocity: float) -> float:
        """The best torque."""
        return _choose(self.task, self.values, angle, velocity)


def solve(
    pendulum: Pendulum, goal: float, limits: AgentSettings, partner_limit: float = 0.0
) -> Optimum:
    task = Task(
        pendulum,
        goal,
        partner_limit,
        limits.torque_limit,
        limits.cost,
        limits.max_speed,
        limits.period,
    )
    return _solve(task)


@lru_cache(maxsize=64)
def _solve(task: Task) -> Optimum:
    return Optimum(task, _iterate(task))


@kernel
def _ends(task: Task, angle: float, velocity: float) -> tuple[float, float, float, float]:
    """The next state without torque and its change at the limit; within a tick it is linear."""
    push = partner_torque(angle, velocity, task.goal, task.partner_limit)
    free = step(task.pendulum, angle, velocity, push, task.period, 0.0)
    full = step(task.pendulum, angle, velocity, push + task.torque_limit, task.period, 0.0)
    return free[0], free[1], full[0] - free[0], full[1] - free[1]


@inlined
def _worth(task: Task, values: Array, ends: Array, share: float, discount: float) -> float:
    cost = 0.5 * task.torque_cost * (share * task.torque_limit) ** 2 * task.period
    velocity = ends[1] + share * ends[3]
    if abs(velocity) >= task.max_speed:
        return -cost - _HORIZON
    row = (ends[0] + share * ends[2]) * (ANGLES / math.tau) + 4 * ANGLES
    column = (velocity / task.max_speed + 1) * (SPEEDS - 1) / 2
    r, c = int(row), int(column)
    down, right = row - r, column - c
    near, far = r % ANGLES, (r + 1) % ANGLES
    here = values[near, c] + right * (values[near, c + 1] - values[near, c])
    there = values[far, c] + right * (values[far, c + 1] - values[far, c])
    return discount * (here + down * (there - here)) - cost


@kernel
def _best_share(task: Task, values: Array, ends: Array, choices: int) -> float:
    best, most = 0.0, -math.inf
    discount = math.exp(-task.period / _HORIZON)
    for choice in range(choices):
        share = 2 * choice / (choices - 1) - 1
        worth = _worth(task, values, ends, share, discount)
        if worth > most:
            best, most = share, worth
    return best


@kernel
def _choose(task: Task, values: Array, angle: float, velocity: float) -> float:
    ends = np.array(_ends(task, angle % math.tau, velocity))
    return task.torque_limit * _best_share(task, values, ends, _CHOSEN_TORQUES)


@kernel
def _iterate(task: Task) -> Array:
    """Modified policy iteration."""
    ends, rewards = np.empty((ANGLES, SPEEDS, 4)), np.empty(ANGLES)
    for row in range(ANGLES):
        angle = row * math.tau / ANGLES
        rewards[row] = state_reward(angle, task.goal) * task.period
        for column in range(SPEEDS):
            velocity = (2 * column / (SPEEDS - 1) - 1) * task.max_speed
            for index, end in enumerate(_ends(task, angle, velocity)):
                ends[row, column, index] = end
    values, shares = np.zeros((ANGLES, SPEEDS)), np.zeros((ANGLES, SPEEDS))
    discount = math.exp(-task.period / _HORIZON)
    for _ in range(_IMPROVEMENTS):
        for sweep in range(_SWEEPS):
            updated = np.empty_like(values)
            for row in range(ANGLES):
                for column in range(SPEEDS):
                    here = ends[row, column]
                    if sweep == 0:
                        shares[row, column] = _best_share(task, values, here, _PLANNED_TORQUES)
                    worth = _worth(task, values, here, shares[row, column], discount)
                    updated[row, column] = rewards[row] + worth
            values = updated
    return values
