"""The RL modules of a chain: which one acts, and the law that it gives the next tick."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import selection
from mosaic_mr_ros.core.banks.responsibility import free_slot, most_responsible
from mosaic_mr_ros.core.chain import rest as resting
from mosaic_mr_ros.core.chain import trajectory
from mosaic_mr_ros.core.chain.cost import distance
from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.chain.policy import follow
from mosaic_mr_ros.core.chain.reward import evaluate
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.lanes import vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record

_ITERATIONS, _MOST_ITERATIONS = 500.0, 24  # of the trajectories: in a second, and in a tick
_NEAR, _EASY = 0.15, 0.5  # the regulator takes over within so many radians, and shares of torque
_LEAVING = 2.0  # times as far before it gives up


@kernel
def plan(handle: Handle, ahead: bool) -> None:
    """Make the policy for the present state, or with `ahead` for that of the next tick."""
    state = handle.state
    chain, forward, reward, control = (
        state.chain,
        state.forward.model,
        state.reward.model,
        state.control,
    )
    rests, made, policy = state.rests, state.plan, state.policy
    i, j = most_responsible(state.reward.modules), most_responsible(state.forward.modules)
    if i < 0 or j < 0:
        return
    start, command, size = vector(MAX_STATES), vector(MAX_JOINTS), 2 * chain.joints
    for axis in range(size):
        start[axis] = state.observer.present[axis]
    if ahead:
        for index in range(chain.inputs):
            command[index] = state.status.shares[index]
        advance(chain, forward, start, command, chain.period)
    for axis in range(size):
        policy.start[axis] = start[axis][0]

    selection.prune(control, state.reward.modules, state.forward.modules)
    if control.assigned[i, j] == selection.NONE:
        slot = free_slot(control.modules)
        policy.full |= slot < 0
        slot = selection.recycle(control) if slot < 0 else slot
        nearest = selection.assign(control, i, j, slot)
        rests[slot] = rests[nearest]
        rests[slot].hope *= nearest != slot
        rests[slot].found &= nearest != slot and control.modules[nearest].reward == i
    own, fit = rests[control.assigned[i, j]], state.reward.fits[i, state.reward.modules[i].best]
    if state.reward.modules[i].on_trial:
        # A driven joint can climb the reward in small, sure steps. A passive one has no poses
        # between its equilibria, so at first it must be sent to one on a hope.
        own.hope = chain.k[10] if state.reward.learner.initial and chain.inputs < chain.joints else chain.k[19]
    own.hope = min(own.hope + 0.5 * policy.holding * ahead * chain.period, chain.k[10])
    resting.survey(chain, forward, reward, fit.link, own)
    resting.seek(chain, forward, reward, fit.covariance, policy.start, state.reflex, own)
    resting.regulate(chain, forward, reward, own)
    for slot in range(len(rests)):
        if control.modules[slot].active:
            control.modules[slot].td_error = _td_error(chain, forward, reward, rests[slot], own)
    selection.select(control, state.reward.modules, state.forward.modules, 1.0, 1.0)
    selection.count_usage(
        control, state.reward.modules, state.forward.modules, chain.period * ahead
    )
    rest = rests[most_responsible(control.modules)]

    policy.ready = rest.found
    for axis in range(size):
        policy.reference[axis] = rest.state[axis]
        for index in range(chain.inputs):
            policy.command[index], policy.feedback[index, axis] = (
                rest.command[index],
                rest.feedback[index, axis],
            )
    wanted, slack = np.empty(MAX_JOINTS), _LEAVING if policy.holding else 1.0
    follow(chain, policy, policy.start, wanted)
    policy.holding = distance(chain, rest, start)[0] < (slack * chain.k[12]) ** 2
    for index in range(chain.inputs):
        policy.holding &= abs(wanted[index] - rest.command[index]) < slack * chain.k[13]
    if policy.holding or not rest.found:
        made.knots = 0
        return
    trajectory.renew(chain, rest, state.reflex, made)
    iterations = math.ceil(
        13000
        * chain.k[0]
        * min(chain.period, 0.04)
        / (made.knots * state.forward.features.shape[2] * (5 + size + chain.inputs))
    )
    trajectory.optimise(chain, forward, reward, rest, policy.start, iterations, made)
    policy.ready = math.isfinite(made.cost[0, 0])
    for axis in range(size):
        policy.reference[axis] = made.states[0, axis, 0]
        for index in range(chain.inputs):
            policy.command[index], policy.feedback[index, axis] = (
                made.commands[0, index, 0],
                made.laws[0, index, axis, 0],
            )


@inner
def _td_error(chain: Record, forward: Record, reward: Record, rest: Record, best: Record) -> float:
    """Equation 2.9 at a module's own rest, under the present models, in spans of the reward."""
    size, state, command, slopes = (
        2 * chain.joints,
        vector(MAX_STATES),
        vector(MAX_JOINTS),
        vector(MAX_STATES),
    )
    for axis in range(size):
        state[axis] = rest.state[axis]
    for index in range(chain.inputs):
        command[index] = rest.command[index]
    error = (evaluate(reward, state, slopes)[0] - rest.peak) / best.span
    advance(chain, forward, state, command, chain.period)
    for a in range(size):
        for b in range(size):
            moved = (state[a][0] - rest.state[a]) * (state[b][0] - rest.state[b])
            error -= rest.value[a, b] * moved / (2 * rest.frequency * chain.period)
    return max(min(error, 1e6), -1e6) if math.isfinite(error) else -1e6
