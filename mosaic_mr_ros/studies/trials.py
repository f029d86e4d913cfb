"""Trials of an agent on the true plant, and the paper's task."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.world.laws import GOAL, WIND, state_reward
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, in_wind, step

DURATION = 10.0  # s
PAPER_LIMITS = {"torque_limit": 15.0, "torque_cost": 0.005, "max_speed": 4 * math.pi}


class Context(NamedTuple):
    """What the agent is never told."""

    pendulum: Pendulum
    goal: float


CASES = {
    f"{weather}-{side}": Context(in_wind(Pendulum(), wind), goal)
    for weather, wind in (("calm", 0.0), ("wind", WIND))
    for side, goal in (("left", -GOAL), ("right", GOAL))
}


class Trial(NamedTuple):
    """The return, and the run that earned it: one more state than torques."""

    earned: float
    angles: Array
    velocities: Array
    torques: Array


def hanging_starts(random: np.random.Generator, count: int) -> Array:
    return math.pi + random.uniform(-math.pi / 4, math.pi / 4, count)


def roll_out(
    policy: Callable[[float, float], float],
    context: Context,
    agent: Agent,
    start: tuple[float, float],
    random: np.random.Generator,
    duration: float = DURATION,
) -> Trial:
    """Follow `policy(angle, velocity)` at the agent's period, cost and speed limit."""
    period, cost, max_speed = agent.settings.period, agent.settings.cost, agent.settings.max_speed
    angle, velocity = start
    states, torques, earned = [start], [], 0.0
    for noise in random.normal(0, ACCELERATION_NOISE, round(duration / period)).tolist():
        torque = policy(angle, velocity)
        earned += (state_reward(angle, context.goal) - cost / 2 * torque**2) * period
        angle, velocity = step(context.pendulum, angle, velocity, torque, period, noise)
        states.append((angle, velocity))
        torques.append(torque)
        if abs(velocity) > max_speed:
            break
    angles, velocities = np.transpose(states)
    return Trial(earned, angles, velocities, np.array(torques))


def agent_policy(agent: Agent, goal: float, learn: bool = True) -> Callable[[float, float], float]:
    def policy(angle: float, velocity: float) -> float:
        torque = agent.act(angle, velocity, state_reward(angle, goal))
        if learn:
            agent.learn()
        return torque

    return policy


def run_trial(
    agent: Agent, context: Context, start: float, random: np.random.Generator, learn: bool = True
) -> Trial:
    """One trial from rest at the angle `start`."""
    agent.reset()
    return roll_out(agent_policy(agent, context.goal, learn), context, agent, (start, 0.0), random)


def optimal_returns(context: Context, agent: Agent, starts: Array) -> Array:
    """What the best policy earns from each start, within the agent's limits."""
    return np.array([optimal_trial(context, agent, start).earned for start in starts])


def optimal_trial(context: Context, agent: Agent, start: float) -> Trial:
    best = solve(*context, agent.settings)
    return roll_out(best, context, agent, (start, 0.0), np.random.default_rng(0))


def shuffled(
    contexts: Sequence[Context], rounds: int, random: np.random.Generator
) -> list[Context]:
    """Each context once a round, and none twice running."""
    order: list[Context] = []
    while len(order) < rounds * len(contexts):
        drawn = [contexts[index] for index in random.permutation(len(contexts))]
        if len(contexts) == 1 or drawn[:1] != order[-1:]:
            order += drawn
    return order
