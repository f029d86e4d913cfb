"""Blocks of trials with the rollout compiled, since the paper's methods need millions of ticks."""

from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core import default
from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.jit import borrow, inlined, kernel
from mosaic_mr_ros.core.published import paper
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.laws import state_reward
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE
from mosaic_mr_ros.world.rollout import (
    DURATION,
    Context,
    Moment,
    hanging_starts,
    move_pendulum,
    prepare,
    run_ticks,
)


class Block(NamedTuple):
    """One row for each trial."""

    goal: Array  # at its start
    earned: Array
    effort: Array  # the partner's, Nm s
    responsibility: Array  # [trial, RL module], the mean over its ticks
    squared_td_error: Array


def run_block(
    agent: Agent,
    context: Context,
    trials: int,
    random: np.random.Generator,
    effort: float = 0.0,
) -> tuple[Block, Moment]:
    """Trials from hanging, and how they left the partner, who begins with `effort` spent."""
    starts, (rules, log) = hanging_starts(random, trials), prepare(agent.mechanism, DURATION)
    noise = random.normal(0, ACCELERATION_NOISE, (trials, log.shape[1] - 1))
    block = Block(*np.zeros((3, trials)), *np.zeros((2, trials, len(agent.modules.control))))
    loop = {"default": _default_trials, "paper": _paper_trials}[agent.settings.family]
    return block, loop(agent.handle, (context, effort, starts, noise, rules, log, block))


# A cached kernel cannot take a module as an argument, so each family has its own entry.
@kernel
def _paper_trials(handle: Any, task: Any) -> Moment:
    return _trials(paper, handle, task)


@kernel
def _default_trials(handle: Any, task: Any) -> Moment:
    return _trials(default, handle, task)


@inlined
def _trials(family: Any, handle: Any, task: Any) -> Moment:
    context, effort, starts, noise, rules, log, block = borrow(task)
    dt, control = rules[0], handle.state.control.modules
    now = Moment(0.0, 0.0, 0.0, 0.0, context.goal, 0.0, effort)
    for trial, start in enumerate(starts):
        family.reset(handle)
        shares, squares = block.responsibility[trial], block.squared_td_error[trial]
        actor = family, handle, dt, control, shares, squares
        plant, block.goal[trial] = (context, dt, noise[trial]), now.goal
        now = Moment(start, 0.0, start, 0.0, now.goal, 0.0, now.effort)
        earned, ticks, now = run_ticks(_act, actor, move_pendulum, plant, rules, now, log)
        block.earned[trial] = earned
        for tick in range(ticks):
            block.effort[trial] += abs(log[3, tick]) * dt
        for k in range(len(control)):
            shares[k], squares[k] = shares[k] / ticks, squares[k] / ticks
    return now


@inlined
def _act(actor: Any, now: Moment, torque: float, tick: int) -> float:
    family, handle, dt, control, shares, squares = actor
    angle, velocity = now.seen_angle, now.seen_velocity
    reward = state_reward(angle, now.goal)
    torque = family.tick(handle, (angle, velocity, reward, dt, torque, 0.0, angle))
    family.learn(handle)
    for k in range(len(control)):
        shares[k] += control[k].responsibility
        squares[k] += control[k].td_error ** 2
    return torque
