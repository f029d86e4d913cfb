"""The three controllers: selection by TD error, and their update after each trial."""

import math
from typing import NamedTuple

from mosaic_mr_ros.core.cmrl.layout import HORIZON, RIVALS
from mosaic_mr_ros.core.cmrl.models import localise
from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.local.bellman import Forecast
from mosaic_mr_ros.core.local.models import (
    TORQUE,
    forward_features,
    predict_motion,
    predict_reward,
    reward_features,
)
from mosaic_mr_ros.core.lookahead import Problem, Transition, backup, greedy
from mosaic_mr_ros.core.ngnet import centre, nearest
from mosaic_mr_ros.core.regression import predict
from mosaic_mr_ros.core.responsibility import heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.samples import reward_scale
from mosaic_mr_ros.core.state import Array, Record, State
from mosaic_mr_ros.core.usage import NEGLIGIBLE

_TD_FLOOR = 6.0  # nats
_READY = 20  # samples of a top reward model from which it gets its controller
_SWEEPS = 2  # of each controller, after each trial
# A controller whose TD errors are under σ_c updates only one row in so many.
_SPARSE = 16
_ROWS_PER_SECOND = 1000  # of the lattice, in `learn`


@inlined
def _pose(limits: Record, lattice: Record, step: float) -> Problem:
    return Problem(limits, lattice, step, 1, math.exp(-step / HORIZON), reward_scale(limits))


@kernel
def _long_step(limits: Record) -> float:
    """As long as the motion allows, s: each step of a plan blurs the values once."""
    return min(1.5 / limits.max_speed, 0.2)


@kernel
def _move(problem: Problem, angle: float, at: Forecast) -> Transition:
    dt, drive = problem.step, at.gain * problem.limits.torque_limit * problem.step
    change = at.acceleration * dt
    end = angle + (at.velocity + change / 2) * dt
    return Transition(end, at.velocity + change, at.reward, drive * dt / 2, drive, 0.0, 0.0, 0.0)


@kernel
def _greedy(problem: Problem, values: Array, k: int, move: Transition) -> float:
    return greedy(problem, values, k, move, 0.0, 2)


@kernel
def _td_error(
    problem: Problem, values: Array, k: int, row: int, column: int, at: Forecast
) -> float:
    """δ = r + V̇ − V/τ at one centre under the greedy torque, with V̇ taken over a step.

    The update drives just this to zero. With the gradient in place of the step, the blur of the
    bases would bias δ by half of what tells the two goals apart.
    """
    move = _move(problem, centre(problem.lattice, row, column)[0], at)
    target = backup(problem, values, k, move, _greedy(problem, values, k, move))
    return (target - values[k, row, column]) / problem.step


@inlined
def _forecast(state: State, problem: Problem, angle: float, velocity: float) -> Forecast:
    """r* and ẋ*: the predictions weighted by responsibility."""
    own, middle = state.own, angle + velocity * problem.step / 2
    acceleration, gain = predict_motion(state.forward, own.forward_regions, middle, velocity)
    reward = predict_reward(state.reward, own.reward_regions, angle)
    return Forecast(reward, velocity, acceleration, gain)


@inlined
def select(state: State, angle: float, velocity: float) -> None:
    """λᶜ, from the TD errors at the nearest centre."""
    lattice, step = state.lattice, state.own.step
    problem = _pose(state.limits, lattice, _long_step(state.limits))
    row, column = nearest(lattice, angle, velocity)
    angle, velocity = centre(lattice, row, column)
    weighted = _forecast(state, problem, angle, velocity)
    for k in range(len(state.control)):
        module = state.control[k]
        if module.active:
            module.td_error = _td_error(problem, state.values, k, row, column, weighted)
            if step.weighted:
                module.log_likelihood = heavy_tailed(module.td_error, step.td_deviation**2)
            else:
                module.log_likelihood = _by_triplets(state, problem, k, row, column)
    # Upright and hanging, the goals pay alike. Without a memory the torques would cancel there.
    update_responsibilities(state.control, 1.0, _TD_FLOOR)


@inlined
def _by_triplets(state: State, problem: Problem, k: int, row: int, column: int) -> float:
    """log Σᵢⱼ λᶠᵢ λʳⱼ p(δᵢⱼₖ)."""
    own, total = state.own, 1e-300
    angle, velocity = centre(state.lattice, row, column)
    middle = angle + velocity * problem.step / 2
    for i in range(len(state.forward)):
        model = state.forward[i]
        if model.responsibility < NEGLIGIBLE:
            continue
        features = forward_features(own.forward_regions[i], middle, velocity, 0.0)
        motion = Forecast(0.0, velocity, predict(model.weights, features), model.weights[TORQUE])
        unrewarded = _td_error(problem, state.values, k, row, column, motion)
        for j in range(len(state.reward)):
            reward = predict(state.reward[j].weights, reward_features(own.reward_regions[j], angle))
            density = math.exp(heavy_tailed(reward + unrewarded, own.step.td_deviation**2))
            total += model.responsibility * state.reward[j].responsibility * density
    return math.log(total)


@inlined
def weighted_greedy(state: State, angle: float, velocity: float) -> float:
    """The controllers' greedy torques, weighted by λᶜ, as a share of the limit."""
    problem = _pose(state.limits, state.lattice, max(state.limits.period, 0.02))
    move, share = _move(problem, angle, _forecast(state, problem, angle, velocity)), 0.0
    for k in range(len(state.control)):
        if state.control[k].active:
            share += state.control[k].responsibility * _greedy(problem, state.values, k, move)
    return share


@inlined
def begin_update(state: State) -> None:
    """Give each controller its top reward model and the bottom one seen most with it."""
    own, schedule = state.own, state.own.schedule
    for j in range(len(state.forward)):
        own.planned_forward[j] = state.forward[j]
    for k in range(len(state.control)):
        module, lower, most = state.control[k], 0, -1.0
        if not module.active and (k == 0 or state.reward[k].samples >= _READY):
            module.active, module.evidence = True, -_TD_FLOOR
            for row in range(state.lattice.rows):
                for column in range(state.lattice.columns):
                    state.values[k, row, column] = state.values[0, row, column]
        for rival in range(RIVALS):
            samples = state.reward[RIVALS + rival].samples
            closeness = own.links[k, rival] + samples / (samples + _READY)
            if closeness > most:
                lower, most = rival, closeness
        plan = own.plans[k]
        settled = plan.rows > 0 and plan.squares < plan.rows * own.step.td_deviation**2
        plan.stride, plan.squares, plan.rows = _SPARSE if settled else 1, 0.0, 0
        own.planned_reward[k, 0] = state.reward[k]
        own.planned_reward[k, 1] = state.reward[RIVALS + lower]
    schedule.due, schedule.updates = False, schedule.updates + 1
    schedule.rows_left = _SWEEPS * len(state.control) * state.lattice.rows


@inlined
def continue_update(state: State) -> None:
    """A bounded slice of value iteration on the models of the last trial."""
    own, schedule, lattice = state.own, state.own.schedule, state.lattice
    work = _ROWS_PER_SECOND * state.limits.period
    while work > 0 and schedule.rows_left:
        schedule.rows_left -= 1
        sweep, row = divmod(schedule.rows_left, lattice.rows)
        k = sweep % len(state.control)
        plan = own.plans[k]
        if state.control[k].active and (row + sweep + schedule.updates) % plan.stride == 0:
            models = _Models(own.planned_reward[k], own.planned_forward, own.forward_regions)
            plan.squares += _back_up(state.limits, lattice, state.values, k, row, models)
            plan.rows += 1
            work -= 1


class _Models(NamedTuple):
    """One of each bank for each half."""

    reward: Array
    forward: Array
    halves: Array


@kernel
def _back_up(
    limits: Record, lattice: Record, values: Array, k: int, row: int, models: _Models
) -> float:
    """Update one row of centres; returns their mean squared TD error."""
    problem = _pose(limits, lattice, _long_step(limits))
    angle, dt = centre(lattice, row, 0)[0], problem.step
    localise(models.reward, models.halves, angle)
    localise(models.forward, models.halves, angle)
    reward = predict_reward(models.reward, models.halves, angle)
    squares = 0.0
    for column in range(lattice.columns):
        velocity = centre(lattice, row, column)[1]
        middle = angle + velocity * dt / 2
        acceleration, gain = predict_motion(models.forward, models.halves, middle, velocity)
        forecast = Forecast(reward, velocity, acceleration, gain)
        error = _td_error(problem, values, k, row, column, forecast)
        values[k, row, column] += dt * error
        squares += error * error
    return squares / lattice.columns
