"""The RL modules of a chain: which one acts, and the law that it gives the next tick."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import selection
from mosaic_mr_ros.core.banks.responsibility import free_slot, most_responsible
from mosaic_mr_ros.core.chain import horizon, trajectory
from mosaic_mr_ros.core.chain import rest as resting
from mosaic_mr_ros.core.chain.cost import distance
from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.chain.observer import propagate
from mosaic_mr_ros.core.chain.policy import follow
from mosaic_mr_ros.core.chain.regulator import regulate
from mosaic_mr_ros.core.chain.reward import evaluate
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.lanes import Block, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

# Planning is counted in terms of the forward model that are evaluated, so that it takes the same
# time for any chain: about a fifth of a tick, of which the longest counts so many seconds.
_WORK, _LONGEST_TICK = 9e6, 0.025
_OVERHEAD, _EVALUATIONS = (
    10,
    5,
)  # terms that each evaluation costs besides; a knot's, besides slopes
_FIRST_EFFORT = 2.0  # times that after a break, when there is no plan to go on from
_NEAR, _EASY = 0.15, 0.5  # the regulator takes over within so many radians, and shares of torque
_LEAVING = 2.0  # times as far before it gives up
# Deviations of the reward model that are counted on, and how fast that grows at rest, in a second.
_WARY, _DOUBTFUL, _HOPEFUL, _GROWING_HOPE = -3.0, -0.5, 0.3, 0.5
_WORST_TD_ERROR = 1e6


@kernel
def plan(handle: Handle, ahead: bool) -> None:
    """Make the policy for the present state, or with `ahead` for that of the next tick."""
    state = handle.state
    chain, forward, reward = state.chain, state.forward.model, state.reward.model
    control, rests, policy = state.control, state.rests, state.policy
    goals, loads, time = state.reward.modules, state.forward.modules, chain.period * ahead
    i, j = most_responsible(goals), most_responsible(loads)
    if i < 0 or j < 0:
        return
    start, command = vector(MAX_STATES), vector(MAX_JOINTS)
    for axis in range(2 * chain.joints):
        start[axis] = state.observer.present[axis]
    for index in range(chain.inputs):
        command[index] = state.status.shares[index]
    propagate(chain, forward, start, command, state.observer)
    advance(chain, forward, start, command, time)
    for axis in range(2 * chain.joints):
        policy.start[axis] = start[axis][0]

    selection.prune(control, goals, loads)
    if control.assigned[i, j] == selection.NONE:
        slot = free_slot(control.modules)
        policy.full |= slot < 0
        slot = selection.recycle(control) if slot < 0 else slot
        nearest = selection.assign(control, i, j, slot)
        rests[slot] = rests[nearest]
        rests[slot].found &= nearest != slot and control.modules[nearest].reward == i
    own, fit = rests[control.assigned[i, j]], state.reward.fits[i, goals[i].best]
    if goals[i].on_trial or not own.found:
        # An arm can climb the reward in small, sure steps. A swinging link has no poses
        # between its equilibria, so at first it must be sent to one on a hope.
        passive = _HOPEFUL if state.reward.learner.initial else _DOUBTFUL
        own.hope = _WARY if chain.inputs == chain.joints > 1 else passive
    own.hope = min(own.hope + _GROWING_HOPE * policy.holding * time, _HOPEFUL)
    resting.survey(chain, forward, reward, fit.link, own)
    resting.seek(chain, forward, reward, fit.covariance, policy.start, state.reflex, own)
    regulate(chain, forward, reward, own)
    for slot in range(len(rests)):
        if control.modules[slot].active:
            control.modules[slot].td_error = _td_error(chain, forward, reward, rests[slot], own)
    selection.select(control, goals, loads, 1.0, 1.0)
    selection.count_usage(control, goals, loads, time)

    rest, made = rests[most_responsible(control.modules)], state.plan
    _try_regulator(chain, rest, start, policy, np.empty(MAX_JOINTS))
    if policy.holding or not rest.found:
        made.knots = 0
        return
    effort = 1.0 if state.reading.continues else _FIRST_EFFORT
    horizon.renew(chain, rest, state.reflex, made)
    evaluations = made.knots * (_EVALUATIONS + 2 * chain.joints + chain.inputs)
    work = evaluations * (state.forward.features.shape[2] + _OVERHEAD)
    iterations = math.ceil(effort * _WORK * min(chain.period, _LONGEST_TICK) / work)
    trajectory.optimise(chain, forward, reward, rest, policy.start, iterations, made)
    policy.ready = math.isfinite(made.cost[0, 0])
    for axis in range(2 * chain.joints):
        policy.reference[axis] = made.states[0, axis, 0]
        for index in range(chain.inputs):
            policy.command[index] = made.commands[0, index, 0]
            policy.feedback[index, axis] = made.laws[0, index, axis, 0]


@inner
def _try_regulator(
    chain: Record, rest: Record, start: Block, policy: Record, wanted: Array
) -> None:
    """Make the policy the regulator's. It is `holding` if that will do."""
    policy.ready, slack = rest.found, _LEAVING if policy.holding else 1.0
    for axis in range(2 * chain.joints):
        policy.reference[axis] = rest.state[axis]
        for index in range(chain.inputs):
            policy.command[index] = rest.command[index]
            policy.feedback[index, axis] = rest.feedback[index, axis]
    follow(chain, policy, policy.start, wanted)
    policy.holding = distance(chain, rest, start)[0] < (slack * _NEAR) ** 2
    for index in range(chain.inputs):
        policy.holding &= abs(wanted[index] - rest.command[index]) < slack * _EASY


@inner
def _td_error(chain: Record, forward: Record, reward: Record, rest: Record, best: Record) -> float:
    """At a module's own rest, under the present models, in spans of the reward."""
    size, state, command = 2 * chain.joints, vector(MAX_STATES), vector(MAX_JOINTS)
    for axis in range(size):
        state[axis] = rest.state[axis]
    for index in range(chain.inputs):
        command[index] = rest.command[index]
    error = (evaluate(reward, state, vector(MAX_STATES))[0] - rest.peak) / best.span
    advance(chain, forward, state, command, chain.period)
    for a in range(size):
        for b in range(size):
            moved = (state[a][0] - rest.state[a]) * (state[b][0] - rest.state[b])
            error -= rest.value[a, b] * moved / (2 * rest.frequency * chain.period)
    return error if abs(error) < _WORST_TD_ERROR else -_WORST_TD_ERROR
