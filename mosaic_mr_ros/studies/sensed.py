"""Trials in a `World`, where the agent sees only what the plugins let through."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.trials import DURATION, agent_policy
from mosaic_mr_ros.world.laws import state_reward
from mosaic_mr_ros.world.plugin import Reading
from mosaic_mr_ros.world.world import World


class Tick(NamedTuple):
    """The truth at a tick, the torque chosen there, and the outside torque until the next."""

    angle: float
    velocity: float
    goal: float
    torque: float
    outside: float


def world_trial(
    world: World,
    policy: Callable[[Reading, float], float],
    agent: Agent,
    start: float,
    goal: float = 0.0,
    duration: float = DURATION,
) -> tuple[float, Array]:
    """The return of `policy(reading, goal)` from rest at `start`, and its rows of `Tick`.

    A partner's goal takes the place of `goal`. The agent gives the period and the limits.
    """
    settings = agent.settings
    steps = max(1, round(settings.period * world.settings.rate))
    # Held at the start until any delayed reading or command has passed.
    for _ in range(2 * steps):
        world.step(0.0, settings.period / steps)
        world.reset(start)
    reading = world.read()
    earned, ticks = 0.0, []
    for _ in range(round(duration / settings.period)):
        assert reading is not None, "these trials take no plugin that loses readings"
        goal = world.truth.get("partner_goal", goal)
        angle, velocity, torque, outside = world.angle, world.velocity, policy(reading, goal), 0.0
        for _ in range(steps):
            reading = world.step(torque, settings.period / steps)
            outside += world.truth["partner_torque"] / steps
        ticks.append(Tick(angle, velocity, goal, torque, outside))
        earned += (state_reward(angle, goal) - settings.cost / 2 * torque**2) * settings.period
        if abs(world.velocity) > settings.max_speed:
            break
    return earned, np.array(ticks)


def sensing_policy(agent: Agent, learn: bool = True) -> Callable[[Reading, float], float]:
    """A fresh trial of `agent`, rewarded for the angle that it reads, as the task node does."""
    agent.reset()
    return lambda reading, goal: agent_policy(agent, goal, learn)(reading.angle, reading.velocity)
