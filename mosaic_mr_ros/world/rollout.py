"""Trials of a policy on the true plant. One loop, `run_ticks`, serves Python and compiled code."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.jit import inlined, inner
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.laws import partner_torque, state_reward
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, step
from mosaic_mr_ros.world.plugin import Reading
from mosaic_mr_ros.world.world import World

DURATION = 10.0  # s, the paper's

type Policy = Callable[[float, float], float]  # from the angle and velocity to the torque


class Context(NamedTuple):
    """What the agent is never told."""

    pendulum: Pendulum
    goal: float
    partner_limit: float = 0.0  # Nm of a partner who pulls towards the goal
    fatigue: float = math.inf  # Nm s after which the partner mirrors the goal


class Moment(NamedTuple):
    """The truth at a tick, and what the sensors make of it."""

    angle: float
    velocity: float
    seen_angle: float
    seen_velocity: float
    goal: float
    outside: float = 0.0  # someone else's mean torque since the last tick
    effort: float = 0.0  # the partner's since the goal last changed, Nm s


class Trial(NamedTuple):
    """The return, and the run that earned it: one more state than torques."""

    earned: float
    angles: Array
    velocities: Array
    torques: Array
    outside: Array

    @property
    def end(self) -> tuple[float, float]:
        return self.angles[-1], self.velocities[-1]


@inlined
def run_ticks(
    act: Any, actor: Any, move: Any, plant: Any, rules: tuple[float, ...], now: Moment, log: Array
) -> tuple[float, int, Moment]:
    """Fill `log` with the arrays of a `Trial`, until it is full or the rod is too fast.

    `act` and `move` are given their own data, the moment, the last torque and the tick's number.
    Returns the return, the number of ticks and the last moment.
    """
    period, cost, max_speed = rules
    earned, torque, tick = 0.0, 0.0, 0
    log[0, 0], log[1, 0] = now.angle, now.velocity
    while tick + 1 < log.shape[1] and (tick == 0 or abs(now.velocity) <= max_speed):
        torque = act(actor, now, torque, tick)
        earned += (state_reward(now.angle, now.goal) - cost / 2 * torque**2) * period
        now = move(plant, now, torque, tick)
        log[2, tick], log[3, tick] = torque, now.outside
        tick += 1
        log[0, tick], log[1, tick] = now.angle, now.velocity
    return earned, tick, now


@inner
def move_pendulum(plant: Any, now: Moment, torque: float, tick: int) -> Moment:
    """A tick of a `Context`, with its period and the noise of each tick, read without error."""
    context, dt, noise = plant
    goal, push, effort = now.goal, 0.0, now.effort
    if context.partner_limit:
        push = partner_torque(now.angle, now.velocity, goal, context.partner_limit)
        effort += abs(push) * dt
        if effort >= context.fatigue:
            goal, effort = -goal, 0.0
    angle, speed = step(context.pendulum, now.angle, now.velocity, torque + push, dt, noise[tick])
    return Moment(angle, speed, angle, speed, goal, push, effort)


def prepare(mechanism: Mechanism, duration: float) -> tuple[tuple[float, ...], Array]:
    """The `rules` and an empty `log` for `run_ticks`."""
    [joint], period = mechanism
    return (period, joint.torque_cost, joint.max_speed), np.zeros((4, round(duration / period) + 1))


def _follow(
    policy: Policy, move: Any, plant: Any, mechanism: Mechanism, now: Moment, duration: float
) -> Trial:
    def act(_: None, now: Moment, *__: float) -> float:
        return policy(now.seen_angle, now.seen_velocity)

    rules, log = prepare(mechanism, duration)
    earned, ticks, _ = run_ticks(act, None, move, plant, rules, now, log)
    return Trial(earned, *log[:2, : ticks + 1], *log[2:, :ticks])


def roll_out(
    policy: Policy,
    context: Context,
    mechanism: Mechanism,
    start: tuple[float, float],
    random: np.random.Generator | None,
    duration: float = DURATION,
) -> Trial:
    """A trial on the bare pendulum, which has no noise without `random`."""
    ticks = round(duration / mechanism.period)
    noise = random.normal(0, ACCELERATION_NOISE, ticks) if random else np.zeros(ticks)
    plant, now = (context, mechanism.period, noise.tolist()), Moment(*start, *start, context.goal)
    return _follow(policy, move_pendulum, plant, mechanism, now, duration)


def roll_out_in(
    world: World, policy: Policy, mechanism: Mechanism, goal: float | None, start: float | None
) -> Trial:
    """A trial through a world's plugins, from rest at `start` or else from where the rod is.

    Without a `goal`, the partner's is the one that pays.
    """
    steps = max(1, round(mechanism.period * world.settings.rate))

    def look(reading: Reading | None, outside: float) -> Moment:
        assert reading is not None, "these trials take no plugin that loses readings"
        paying = world.truth["partner_goal"] if goal is None else goal
        return Moment(world.angle, world.velocity, reading.angle, reading.velocity, paying, outside)

    def move(_: None, __: Moment, torque: float, tick: int) -> Moment:
        outside = 0.0
        for _step in range(steps):
            reading = world.step(torque, mechanism.period / steps)
            outside += world.truth["partner_torque"] / steps
        return look(reading, outside)

    # Held at the start until any delayed reading or command has passed.
    for _ in range(0 if start is None else 2 * steps):
        world.step(0.0, mechanism.period / steps)
        world.reset(start)
    return _follow(policy, move, None, mechanism, look(world.read(), 0.0), DURATION)


def hanging_starts(random: np.random.Generator, count: int) -> Array:
    return math.pi + random.uniform(-math.pi / 4, math.pi / 4, count)


def agent_policy(agent: Agent, goal: float, learn: bool = True) -> Policy:
    """The agent, rewarded for the angle that it reads, as the task node does."""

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
    policy = agent_policy(agent, context.goal, learn)
    return roll_out(policy, context, agent.mechanism, (start, 0.0), random)
