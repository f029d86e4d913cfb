"""A tick of the paper's method or a baseline, and the learning that follows it.

An agent's life has three parts: random actions, EM on what they showed, then TD learning.
"""

import math

from mosaic_mr_ros.core.family import Family
from mosaic_mr_ros.core.handle import Handle
from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.local.bellman import Forecast, greedy_torque, td_error
from mosaic_mr_ros.core.local.caution import calibrate, explore, govern, is_strained
from mosaic_mr_ros.core.local.intake import break_off, last_move, take_in
from mosaic_mr_ros.core.local.models import Transition, predict_motion, predict_reward
from mosaic_mr_ros.core.ngnet import TAPS, locate_tangent, surface
from mosaic_mr_ros.core.paper.fitting import fit_slice, gather
from mosaic_mr_ros.core.paper.layout import EXAMPLES, MODULES, REGIONS, allocate_paper
from mosaic_mr_ros.core.paper.perception import context_error, localise, weigh
from mosaic_mr_ros.core.paper.selection import select_by_td_error, select_by_ties
from mosaic_mr_ros.core.paper.values import extend_trace, split_shared_module, update_values
from mosaic_mr_ros.core.randomness import normal
from mosaic_mr_ros.core.responsibility import forget_evidence, normalise
from mosaic_mr_ros.core.samples import Sample, torque_is_credible
from mosaic_mr_ros.core.state import Record, State
from mosaic_mr_ros.core.usage import count_usage

_RANDOM_SHARE, _RANDOM_MEMORY = 0.6, 0.5  # of the torque limit; s
_SCATTER = 0.01  # of the first weights, in sizes of the reward
_REVIEW = 5.0  # s between searches for a module to split


@kernel
def tick(state: State, sample: Sample) -> float:
    limits, own = state.limits, state.own
    step, conduct = own.step, own.conduct
    learning, step.learning = step.learning, False
    step.valued = False
    if not take_in(limits, step, conduct, sample) or not step.has_goal:
        return 0.0

    if state.control[0].active:
        torque, noise = _control(state, sample)
        memory = own.tuning.noise_memory
    elif learning and not limits.partnered:
        torque, noise, memory = 0.0, _RANDOM_SHARE, _RANDOM_MEMORY
    else:
        return 0.0
    if learning:
        torque += noise * limits.torque_limit * explore(limits, conduct, state.random, memory)
    return govern(limits, conduct, sample.angle, sample.velocity, torque)


@inlined
def _control(state: State, sample: Sample) -> tuple[float, float]:
    """The torque of equation 2.13, and the exploration that the responsible modules still need."""
    limits, own, control = state.limits, state.own, state.control
    tuning, step = own.tuning, own.step
    forecast = _forecast(state, sample)
    tangent = locate_tangent(state.lattice, sample.angle, sample.velocity)
    for k in range(len(control)):
        value = surface(state.values, k, tangent)
        own.learners[k].torque = greedy = greedy_torque(limits, forecast, value)
        # At the module's own torque, so that exploration does not enter its values.
        control[k].td_error = td_error(limits, forecast, value, greedy, tuning.horizon)
    if step.by_td_error:
        size, dt = step.reward_size, limits.period
        select_by_td_error(tuning, state.usage, state.reward, state.forward, control, size, dt)
    else:
        select_by_ties(own.learners, state.reward, state.forward, control)

    stencil = tangent.stencil
    step.valued, step.column = step.moved, stencil.column
    for a in range(TAPS):
        step.rows[a], step.by_row[a] = stencil.rows[a], stencil.by_row[a]
        step.by_column[a] = stencil.by_column[a]
    torque = noise = 0.0
    for k in range(len(control)):
        learner, share = own.learners[k], control[k].responsibility
        torque += share * learner.torque
        noise += share * tuning.noise / (1 + learner.experience / tuning.noise_halving)
    return torque, noise


@inlined
def _forecast(state: State, sample: Sample) -> Forecast:
    """Update the reward and forward responsibilities, and predict by B.6 and B.7."""
    limits, own = state.limits, state.own
    step, reward, forward = own.step, own.reward.regions, own.forward.regions
    if step.rewarded:
        weigh(False, state.reward, reward, _reward_example(step), limits.period)
    else:
        normalise(state.reward)
    if step.moved:
        weigh(True, state.forward, forward, last_move(step), limits.period)
    else:
        normalise(state.forward)
    localise(state.reward, reward, sample.angle)
    localise(state.forward, forward, sample.angle)
    acceleration, gain = predict_motion(state.forward, forward, sample.angle, sample.velocity)
    if torque_is_credible(limits, sample.external_torque):
        acceleration += gain * sample.external_torque
    unexplained = 0.0
    if step.moved:
        for module in state.forward:
            unexplained += module.responsibility * module.error
    step.strained = is_strained(limits, unexplained, gain, state.forward[0].variance)
    if limits.partnered:
        acceleration += unexplained  # B times the partner's torque of equations 3.7 and 3.8
    predicted = predict_reward(state.reward, reward, sample.angle)
    return Forecast(predicted, sample.velocity, acceleration, gain)


@kernel
def _reward_example(step: Record) -> Transition:
    return Transition(step.reward_angle, 0.0, 0.0, step.reward)


@kernel
def learn(state: State) -> bool:
    own, dt = state.own, state.limits.period
    step, tuning = own.step, own.tuning
    step.learning = True
    if not state.control[0].active:
        _learn_models(state)
    elif step.valued:
        extend_trace(tuning, step, own.trace, dt)
        update_values(state)
        if step.by_td_error:
            count_usage(state.usage, state.reward, state.forward, state.control, dt)
            step.until_review -= dt
            if step.until_review < 0 and tuning.split_after:
                step.until_review = _REVIEW
                split_shared_module(tuning, state.usage, state.values, state.control, own.learners)
    step.moved = step.rewarded = step.valued = False
    return False


@kernel
def _learn_models(state: State) -> None:
    limits, own = state.limits, state.own
    step, reward, forward = own.step, own.reward.progress, own.forward.progress
    if limits.partnered or not step.has_goal:
        return
    if min(reward.count, forward.count) < EXAMPLES:
        # A rod that stands still may be held, and teaches nothing either way.
        if step.moved and not own.conduct.still:
            calibrate(limits, own.conduct, last_move(step))
            gather(limits, own.forward, last_move(step))
            if step.rewarded:
                gather(limits, own.reward, _reward_example(step))
    elif not reward.fitted:
        fit_slice(own.reward, state.reward, state.random)
    elif not forward.fitted:
        fit_slice(own.forward, state.forward, state.random)
    else:
        _begin_control(state)


@kernel
def _begin_control(state: State) -> None:
    """Find the range that a value can have, and put all modules to work."""
    limits, own = state.limits, state.own
    least, most = math.inf, -math.inf
    for first in range(0, MODULES, REGIONS):
        for degrees in range(0, 360, 5):
            nothing = Transition(math.radians(degrees), 0.0, 0.0, 0.0)
            predicted = -context_error(False, state.reward, own.reward.regions, first, nothing)
            least, most = min(least, predicted), max(most, predicted)
    step, horizon = own.step, own.tuning.horizon
    step.reward_size = max(0.5 * (most - least), 1e-9)
    step.lowest = horizon * (least - 0.5 * limits.torque_cost * limits.torque_limit**2)
    step.highest = horizon * most
    weights = state.values.reshape(-1)
    for index in range(len(weights)):
        # Identical modules would share every tick equally, and stay identical.
        scatter = _SCATTER * step.reward_size * normal(state.random)
        weights[index] = horizon * (0.5 * (least + most) + scatter)
    for index in range(MODULES):
        state.reward[index].active = state.forward[index].active = True
    for module in state.control:
        module.active = True


@kernel
def reset(state: State) -> None:
    own = state.own
    break_off(own.step, own.conduct)
    own.step.valued = False
    own.reward.progress.run = own.forward.progress.run = 0
    own.trace.fill(0.0)
    # The reward bank keeps the last goal, but so weakly that the next reward can overrule it.
    for module in state.reward:
        module.evidence = max(module.evidence, -5.0)
    forget_evidence(state.forward)
    forget_evidence(state.control)


@kernel
def _tick_held(handle: Handle, fields: tuple[float, ...]) -> float:
    return tick(handle.state, Sample(*fields))


@kernel
def _learn_held(handle: Handle) -> bool:
    return learn(handle.state)


def _stalled(state: State) -> bool:
    return bool(state.own.conduct["stall"])


FAMILY = Family(allocate_paper, tick, learn, reset, _tick_held, _learn_held, _stalled)
