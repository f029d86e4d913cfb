"""Blocks of trials in a compiled loop, over the same kernels and plant that the nodes use."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.borrow import borrow
from mosaic_mr_ros.core.default import tick as default
from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.paper import tick as paper
from mosaic_mr_ros.core.partner import observe
from mosaic_mr_ros.core.samples import Sample
from mosaic_mr_ros.core.state import Array, Record, State, layout, record
from mosaic_mr_ros.studies.trials import DURATION, hanging_starts
from mosaic_mr_ros.world.laws import partner_torque, state_reward
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, step

# The goal, and the partner who holds it. Without a partner `limit` is 0 and the goal stays.
_SCENE = layout(goal=float, limit=float, fatigue=float, effort=float)


class Block(NamedTuple):
    """One row for each trial."""

    goal: Array  # at its start
    earned: Array
    effort: Array  # the partner's, Nm s
    responsibility: Array  # [trial, RL module], the mean over its ticks
    squared_td_error: Array


def make_scene(goal: float, partner_limit: float = 0.0, fatigue: float = math.inf) -> Record:
    return record(_SCENE, goal=goal, limit=partner_limit, fatigue=fatigue)


def run_block(
    agent: Agent,
    pendulum: Pendulum,
    scene: Record,
    trials: int,
    random: np.random.Generator,
    observer: Any = None,
) -> Block:
    """Trials from a hanging start. `observer` is that of a `PartnerEstimator`, for `default`."""
    starts = hanging_starts(random, trials)
    noise = random.normal(0, ACCELERATION_NOISE, (trials, round(DURATION / agent.settings.period)))
    by_module = (trials, len(agent.state.control))
    goal, earned, effort = np.zeros((3, trials))
    block = Block(goal, earned, effort, np.zeros(by_module), np.zeros(by_module))
    if agent.settings.method == "default":
        _default_loop(agent.state, observer, pendulum, scene, starts, noise, block)
    else:
        _paper_loop(agent.state, pendulum, scene, starts, noise, block)
    return block


@inlined
def _loop(
    tick: Callable[[State, Sample], float],
    learn: Callable[[State], bool],
    reset: Callable[[State], None],
    state: State,
    observer: Any,
    pendulum: Pendulum,
    scene: Record,
    starts: Array,
    noise: Array,
    block: Block,
) -> None:
    limits, control = state.limits, state.control
    dt = limits.period
    for trial in range(len(starts)):
        reset(state)
        angle, velocity, torque = starts[trial], 0.0, 0.0
        block.goal[trial], ticks = scene.goal, 0
        while ticks < noise.shape[1] and abs(velocity) <= limits.max_speed:
            reward = state_reward(angle, scene.goal)
            # A trial's first sample follows nothing.
            elapsed = dt if ticks else 0.0
            felt = _estimate(observer, Sample(angle, velocity, 0.0, elapsed, torque, 0.0, 0.0))
            torque = tick(state, Sample(angle, velocity, reward, dt, torque, felt, angle))
            learn(state)
            block.earned[trial] += (reward - 0.5 * limits.torque_cost * torque * torque) * dt
            for k in range(len(control)):
                block.responsibility[trial, k] += control[k].responsibility
                block.squared_td_error[trial, k] += control[k].td_error ** 2

            push = partner_torque(angle, velocity, scene.goal, scene.limit)
            block.effort[trial] += abs(push) * dt
            scene.effort += abs(push) * dt
            if scene.effort >= scene.fatigue:
                scene.goal, scene.effort = -scene.goal, 0.0
            angle, velocity = step(
                pendulum, angle, velocity, torque + push, dt, noise[trial, ticks]
            )
            ticks += 1
        for k in range(len(control)):
            block.responsibility[trial, k] /= ticks
            block.squared_td_error[trial, k] /= ticks


@kernel
def _estimate(observer: Any, sample: Sample) -> float:
    if observer is None:
        return 0.0
    return observe(observer, sample, True)


# A cached kernel cannot take kernels as arguments, so each family has its own entry.
@kernel
def _paper_loop(
    state: State, pendulum: Pendulum, scene: Record, starts: Array, noise: Array, block: Block
) -> None:
    tick, learn, reset = paper.tick, paper.learn, paper.reset
    _loop(tick, learn, reset, borrow(state), None, pendulum, scene, starts, noise, block)


@kernel
def _default_loop(
    state: State,
    observer: Any,
    pendulum: Pendulum,
    scene: Record,
    starts: Array,
    noise: Array,
    block: Block,
) -> None:
    tick, learn, reset = default.tick, default.learn, default.reset
    _loop(tick, learn, reset, borrow(state), observer, pendulum, scene, starts, noise, block)
