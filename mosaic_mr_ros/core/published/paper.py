"""The method of Sugimoto et al. (2012) and its baselines, which differ only in their selection.

An agent's life has three parts: random actions, EM on what they showed, then TD learning.
"""

import math

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import forget_evidence, normalise
from mosaic_mr_ros.core.banks.selection import NONE, count_usage
from mosaic_mr_ros.core.control.exploration import normal, smooth_noise
from mosaic_mr_ros.core.control.lattice import locate_tangent, store, surface
from mosaic_mr_ros.core.jit import Handle, hot, inner, kernel
from mosaic_mr_ros.core.models.local import predict_motion, predict_reward
from mosaic_mr_ros.core.published import local
from mosaic_mr_ros.core.published import paper_models as models
from mosaic_mr_ros.core.published import paper_values as values
from mosaic_mr_ros.core.published.paper_models import MODULES
from mosaic_mr_ros.core.published.paper_values import Tuning
from mosaic_mr_ros.core.sample import Sample, credible_push
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import State
from mosaic_mr_ros.core.undo import undo_if_misled

_RANDOM_SHARE, _RANDOM_MEMORY = 0.6, 0.5  # of the torque limit, and s: enough to pass the top
_SCATTER = 0.01  # of the first weights, in sizes of the reward
_REVIEW = 5.0  # s between searches for a module to split
_RANGE_STEP = 5  # degrees between the angles at which the reward's range is sought
_LAST_GOAL = 5.0  # nats that it keeps over a reset: so few that the next reward can overrule it

_NEVER = 1e9  # s
_TUNINGS = {
    "paper": Tuning(),
    "flat": Tuning(learning_rate=100.0, rate_halving=_NEVER, noise_halving=30_000.0),
    "mmrl": Tuning(learning_rate=40.0, rate_halving=_NEVER, noise_halving=30_000.0),
    "cdrl-4": Tuning(learning_rate=40.0, rate_halving=_NEVER, noise_halving=5000.0),
    "cdrl-16": Tuning(rate_halving=_NEVER),
}
# The (reward, forward) module that each RL module of a baseline is tied to.
_TIES = {
    "paper": [(NONE, NONE)] * MODULES,
    "flat": [(NONE, NONE)],
    "mmrl": [(NONE, j) for j in range(MODULES)],
    "cdrl-4": [(i, i) for i in range(MODULES)],
    "cdrl-16": [(i, j) for i in range(MODULES) for j in range(MODULES)],
}


def allocate(settings: AgentSettings) -> State:
    method, ties = settings.method, _TIES[settings.method]
    critic = values.make_critic(_TUNINGS[method], len(ties), settings.max_speed, method == "paper")
    state = local.make_state(settings, models.make_bank(False), models.make_bank(True), critic)
    state.control.modules["reward"], state.control.modules["forward"] = np.transpose(ties)
    return state


@kernel
def tick(handle: Handle, fields: tuple[float, ...]) -> float:
    state, sample = handle.state, Sample(*fields)
    limits, intake = state.limits, state.intake
    learning, intake.learning = intake.learning, False
    state.planner.progress.valued = False
    if not local.take_in(state, sample) or not intake.has_goal:
        return 0.0

    if state.control.modules[0].active:
        torque, noise = _control(state, sample, _forecast(state, sample))
        memory = state.planner.tuning.noise_memory
    elif learning and not limits.partnered:
        torque, noise, memory = 0.0, _RANDOM_SHARE, _RANDOM_MEMORY
    else:
        return 0.0
    if learning:
        torque += noise * limits.torque_limit * smooth_noise(limits, state.explorer, memory)
    return local.govern(limits, state.governor, sample, torque)


@hot
def _forecast(state: State, sample: Sample) -> local.Forecast:
    """Update the reward and forward responsibilities, and predict by B.6 and B.7."""
    limits, intake, forward = state.limits, state.intake, state.forward.modules
    for bank, fresh, example in (
        (state.reward, intake.rewarded, intake.reward),
        (state.forward, intake.moved, intake.move),
    ):
        if fresh:
            models.weigh(bank, example, limits.period)
        else:
            normalise(bank.modules)
        models.localise(bank.modules, sample.angle)
    acceleration, gain = predict_motion(forward, sample.angle, sample.velocity)
    acceleration += gain * credible_push(limits, sample)
    if limits.partnered and intake.moved:
        unexplained = 0.0
        for module in forward:
            unexplained += module.responsibility * module.error
        acceleration += unexplained  # B times the partner's torque of equations 3.7 and 3.8
    reward = predict_reward(state.reward.modules, sample.angle)
    return local.Forecast(reward, sample.velocity, acceleration, gain)


@hot
def _control(state: State, sample: Sample, forecast: local.Forecast) -> tuple[float, float]:
    """The torque of equation 2.13, and the exploration that the responsible modules still need."""
    limits, critic, control = state.limits, state.planner, state.control.modules
    tuning, tangent = critic.tuning, locate_tangent(critic.lattice, sample.angle, sample.velocity)
    for k in range(len(control)):
        value = surface(critic.values, k, tangent)
        critic.torques[k] = greedy = values.greedy_torque(limits, forecast, value)
        # At the module's own torque, so that exploration does not enter its values.
        control[k].td_error = values.td_error(limits, forecast, value, greedy, tuning.horizon)
    if critic.progress.by_td_error:
        values.select_by_td_error(state)
    else:
        values.select_by_ties(control, state.reward.modules, state.forward.modules)
    critic.progress.valued = state.intake.moved
    store(tangent.stencil, critic.progress)
    torque = noise = 0.0
    for k in range(len(control)):
        share = control[k].responsibility
        torque += share * critic.torques[k]
        noise += share * tuning.noise / (1 + critic.experience[k] / tuning.noise_halving)
    return torque, noise


@kernel
def learn(handle: Handle) -> bool:
    state = handle.state
    critic, progress, dt = state.planner, state.planner.progress, state.limits.period
    state.intake.learning = True
    if undo_if_misled(state):
        return False
    if not state.control.modules[0].active:
        _learn_models(state)
    elif progress.valued:
        values.extend_trace(critic, dt)
        values.update_values(critic, state.control.modules, dt)
        if progress.by_td_error:
            count_usage(state.control, state.reward.modules, state.forward.modules, dt)
            progress.until_review -= dt
            if progress.until_review < 0 and critic.tuning.split_after:
                progress.until_review = _REVIEW
                values.split_shared_module(critic, state.control)
    state.intake.moved = state.intake.rewarded = progress.valued = False
    return False


@inner
def _learn_models(state: State) -> None:
    limits, intake, reward, forward = state.limits, state.intake, state.reward, state.forward
    if limits.partnered or not intake.has_goal:
        return
    if min(reward.learner.gathered, forward.learner.gathered) < models.EXAMPLES:
        # A rod that stands still may be held, and teaches nothing either way.
        if intake.moved and not intake.still:
            local.teach_governor(limits, state.governor, intake.move)
            models.gather(limits, forward, intake.move)
            if intake.rewarded:
                models.gather(limits, reward, intake.reward)
    elif forward.learner.passes < models.PASSES:
        unfitted = reward if reward.learner.passes < models.PASSES else forward
        models.fit_slice(unfitted, state.explorer)
    else:
        _begin_control(state)


@inner
def _begin_control(state: State) -> None:
    """Find the range that a value can have, and put all modules to work."""
    limits, critic, probe = state.limits, state.planner, state.intake.reward
    least, most, probe.target = math.inf, -math.inf, 0.0
    for context in range(models.CONTEXTS):
        for degrees in range(0, 360, _RANGE_STEP):
            probe.angle = math.radians(degrees)
            predicted = -models.context_error(state.reward, context, probe)
            least, most = min(least, predicted), max(most, predicted)
    progress, horizon = critic.progress, critic.tuning.horizon
    progress.reward_size = max(0.5 * (most - least), 1e-9)
    progress.lowest = horizon * (least - 0.5 * limits.torque_cost * limits.torque_limit**2)
    progress.highest = horizon * most
    for index in range(critic.values.size):
        # Identical modules would share every tick equally, and stay identical.
        scatter = _SCATTER * progress.reward_size * normal(state.explorer)
        critic.values.flat[index] = horizon * (0.5 * (least + most) + scatter)
    for index in range(MODULES):
        state.reward.modules[index].active = state.forward.modules[index].active = True
    for module in state.control.modules:
        module.active = True


@kernel
def reset(handle: Handle) -> None:
    state = handle.state
    local.break_off(state)
    state.planner.progress.valued = False
    state.planner.trace.fill(0.0)
    state.reward.learner.run = state.forward.learner.run = 0
    forget_evidence(state.reward.modules, _LAST_GOAL)
    forget_evidence(state.forward.modules, 0.0)
    forget_evidence(state.control.modules, 0.0)
