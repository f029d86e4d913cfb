"""The controllers of `cmrl`: selection by TD error, and their update after each trial.

Controller k is made for the top half's reward model k.
"""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import (
    NEGLIGIBLE,
    heavy_tailed,
    update_responsibilities,
)
from mosaic_mr_ros.core.control.lattice import centre, copy_module, make_lattice, nearest
from mosaic_mr_ros.core.control.lookahead import SHORTEST_LOOK, Problem, Transition, backup, greedy
from mosaic_mr_ros.core.jit import inlined, inner
from mosaic_mr_ros.core.models import local
from mosaic_mr_ros.core.models.harmonic import STRAIGHT
from mosaic_mr_ros.core.models.regression import predict
from mosaic_mr_ros.core.published.cmrl_models import GOALS, localise
from mosaic_mr_ros.core.published.local import Forecast
from mosaic_mr_ros.core.sample import reward_scale
from mosaic_mr_ros.core.state import Array, Record, State, layout, record

_ROWS, _COLUMNS, _WIDTH, _WARP = 96, 51, 0.6, 0.7  # fine enough to tell ±20° apart
_HORIZON = 2.0  # τ, s
_STEP_ANGLE, _LONGEST_STEP = 1.5, 0.2  # rad at `max_speed`, and s; each step blurs the values once
_TD_DEVIATION = 0.04  # σ_c, in sizes of the reward
_TD_FLOOR = 6.0  # nats
_READY = 20  # samples of a top reward model from which it gets its controller
_SWEEPS = 2  # of each controller, after each trial
_SPARSE = 16  # a controller whose TD errors are under σ_c updates only one row in so many
_ROWS_PER_SECOND = 1000  # of the lattice, in `learn`

_PLAN = layout(stride=int, rows=int, squares=float)  # of a controller's update, and its TD errors
_PROGRESS = layout(
    weighted=bool,  # selection is by the weighted prediction, and not by triplets
    td_deviation=float,
    elapsed=float,  # s learnt from in this trial
    due=bool,  # a trial has ended and its update has not begun
    updates=int,
    rows_left=int,  # of the update under way
)


class Controllers(NamedTuple):
    """Takes the planner's place."""

    lattice: Record
    values: Array
    plans: Array
    progress: Record


def make_controllers(limits: Record, weighted: bool) -> Controllers:
    lattice = make_lattice(_ROWS, _COLUMNS, limits.max_speed, _WIDTH, _WARP)
    progress = record(
        _PROGRESS, weighted=weighted, td_deviation=_TD_DEVIATION * reward_scale(limits)
    )
    return Controllers(
        lattice, np.zeros((GOALS, _ROWS, _COLUMNS)), np.zeros(GOALS, _PLAN), progress
    )


@inlined
def _pose(limits: Record, lattice: Record, acting: bool) -> Problem:
    """For one tick when `acting`, and else for as long a step as the motion allows."""
    step = min(_STEP_ANGLE / limits.max_speed, _LONGEST_STEP)
    if acting:
        step = max(limits.period, SHORTEST_LOOK)
    return Problem(
        limits, lattice, step, 1, math.exp(-step / _HORIZON), reward_scale(limits), STRAIGHT
    )


@inner
def _forecast(
    step: float, reward: Array, forward: Array, angle: float, velocity: float
) -> Forecast:
    """r* and ẋ*: the predictions weighted by responsibility."""
    acceleration, gain = local.predict_motion(forward, angle + velocity * step / 2, velocity)
    return Forecast(local.predict_reward(reward, angle), velocity, acceleration, gain)


@inner
def _move(problem: Problem, angle: float, at: Forecast) -> Transition:
    dt, drive = problem.step, at.gain * problem.limits.torque_limit * problem.step
    change = at.acceleration * dt
    end = angle + (at.velocity + change / 2) * dt
    return Transition(end, at.velocity + change, at.reward, drive * dt / 2, drive, 0.0, 0.0, 0.0)


@inner
def _td_error(
    problem: Problem, values: Array, k: int, row: int, column: int, at: Forecast
) -> float:
    """δ = r + V̇ − V/τ at one centre under the greedy torque, with V̇ taken over a step.

    The update drives just this to zero. With the gradient in place of the step, the blur of the
    bases would bias δ by half of what tells the two goals apart.
    """
    move = _move(problem, centre(problem.lattice, row, column)[0], at)
    target = backup(problem, values, k, move, greedy(problem, values, k, move, 0.0, 2))
    return (target - values[k, row, column]) / problem.step


@inner
def select(state: State, angle: float, velocity: float) -> None:
    """λᶜ, from the TD errors at the nearest centre."""
    lattice, values, _, progress = state.planner
    problem, modules = _pose(state.limits, lattice, False), state.control.modules
    row, column = nearest(lattice, angle, velocity)
    angle, velocity = centre(lattice, row, column)
    weighted = _forecast(problem.step, state.reward.modules, state.forward.modules, angle, velocity)
    for k in range(len(modules)):
        module = modules[k]
        if module.active:
            module.td_error = _td_error(problem, values, k, row, column, weighted)
            if progress.weighted:
                module.log_likelihood = heavy_tailed(module.td_error, progress.td_deviation**2)
            else:
                module.log_likelihood = _by_triplets(state, problem, k, row, column)
    # Upright and hanging, the goals pay alike. Without a memory the torques would cancel there.
    update_responsibilities(modules, 1.0, _TD_FLOOR)


@inner
def _by_triplets(state: State, problem: Problem, k: int, row: int, column: int) -> float:
    """log Σᵢⱼ λᶠᵢ λʳⱼ p(δᵢⱼₖ)."""
    angle, velocity = centre(problem.lattice, row, column)
    total, variance = 1e-300, state.planner.progress.td_deviation**2
    for model in state.forward.modules:
        if model.responsibility < NEGLIGIBLE:
            continue
        features = local.forward_features(model, angle + velocity * problem.step / 2, velocity, 0.0)
        acceleration, gain = predict(model.weights, features), model.weights[local.TORQUE]
        motion = Forecast(0.0, velocity, acceleration, gain)
        unrewarded = _td_error(problem, state.planner.values, k, row, column, motion)
        for goal in state.reward.modules:
            reward = predict(goal.weights, local.reward_features(goal, angle))
            density = math.exp(heavy_tailed(reward + unrewarded, variance))
            total += model.responsibility * goal.responsibility * density
    return math.log(total)


@inner
def weighted_greedy(state: State, angle: float, velocity: float) -> float:
    """The controllers' greedy torques, weighted by λᶜ, as a share of the limit."""
    problem, modules = _pose(state.limits, state.planner.lattice, True), state.control.modules
    weighted = _forecast(problem.step, state.reward.modules, state.forward.modules, angle, velocity)
    move, share = _move(problem, angle, weighted), 0.0
    for k in range(len(modules)):
        if modules[k].active:
            best = greedy(problem, state.planner.values, k, move, 0.0, 2)
            share += modules[k].responsibility * best
    return share


@inner
def begin_update(state: State) -> None:
    """Give each controller its top reward model and the bottom one seen most with it."""
    reward, (lattice, values, plans, progress) = state.reward, state.planner
    for j in range(len(state.forward.modules)):
        state.forward.drafts[j] = state.forward.modules[j]
    for k in range(GOALS):
        module, plan, lower, most = state.control.modules[k], plans[k], GOALS, -1.0
        if not module.active and (k == 0 or reward.modules[k].samples >= _READY):
            module.active, module.evidence = True, -_TD_FLOOR
            copy_module(values, 0, k)
        for bottom in range(GOALS):
            samples = reward.modules[GOALS + bottom].samples
            closeness = reward.learner.links[k, bottom] + samples / (samples + _READY)
            if closeness > most:
                lower, most = GOALS + bottom, closeness
        settled = plan.rows > 0 and plan.squares < plan.rows * progress.td_deviation**2
        plan.stride, plan.squares, plan.rows = _SPARSE if settled else 1, 0.0, 0
        reward.drafts[k, 0], reward.drafts[k, 1] = reward.modules[k], reward.modules[lower]
    progress.due, progress.updates = False, progress.updates + 1
    progress.rows_left = _SWEEPS * GOALS * lattice.rows


@inner
def continue_update(state: State) -> None:
    """A bounded slice of value iteration on the models of the last trial."""
    lattice, values, plans, progress = state.planner
    problem, work = _pose(state.limits, lattice, False), _ROWS_PER_SECOND * state.limits.period
    while work > 0 and progress.rows_left:
        progress.rows_left -= 1
        sweep, row = divmod(progress.rows_left, lattice.rows)
        k = sweep % GOALS
        plan, reward, forward = plans[k], state.reward.drafts[k], state.forward.drafts
        if not state.control.modules[k].active or (row + sweep + progress.updates) % plan.stride:
            continue
        angle, squares = centre(lattice, row, 0)[0], 0.0
        localise(reward, angle)
        localise(forward, angle)
        for column in range(lattice.columns):
            at = _forecast(problem.step, reward, forward, angle, centre(lattice, row, column)[1])
            error = _td_error(problem, values, k, row, column, at)
            values[k, row, column] += problem.step * error
            squares += error * error
        plan.squares += squares / lattice.columns
        plan.rows += 1
        work -= 1
