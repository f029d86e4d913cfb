"""Which RL module plans on which (reward, forward) pair, and which plans next."""

import math

from mosaic_mr_ros.core.default.features import COS, GAIN, SIN
from mosaic_mr_ros.core.default.layout import Own
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.responsibility import free_slot, most_responsible, normalise
from mosaic_mr_ros.core.state import Array, Record, State

_SEED_USAGE = 5.0  # s credited to a module on the pair that it is made for
_ALIKE = 0.01  # largest gap between values that agree, in sizes of the reward


@kernel
def is_current(own: Own, module: int) -> bool:
    """Whether a module's plan is for its models as they now stand."""
    plan = own.plans[module]
    return (
        plan.reward_version == own.reward.standing[plan.reward].version
        and plan.forward_version == own.forward.standing[plan.forward].version
    )


@kernel
def _needs_work(own: Own, module: int) -> bool:
    return not (own.plans[module].settled and is_current(own, module))


@kernel
def next_job(state: State) -> int:
    """The RL module to plan for: the present pair's, then any other. -1 when all are done."""
    own = state.own
    i, j = most_responsible(state.reward), most_responsible(state.forward)
    if i < 0 or j < 0:
        return -1
    if own.server[i, j] < 0:
        _appoint(state, i, j, _vacate(state))
    if _needs_work(own, own.server[i, j]):
        return own.server[i, j]
    if own.planner.idle or own.reward.standing[i].young or own.forward.standing[j].young:
        return -1
    for module in range(len(state.control)):
        if state.control[module].active and _needs_work(own, module):
            return module
    slot = free_slot(state.control)
    for i in range(len(state.reward)):
        for j in range(len(state.forward)):
            exists = state.reward[i].active and state.forward[j].active
            if slot >= 0 and exists and own.server[i, j] < 0:
                _appoint(state, i, j, slot)
                return slot
    own.planner.idle = True
    return -1


@kernel
def _vacate(state: State) -> int:
    """A free slot, or else that of the least used module, whose plan can be made again."""
    slot = free_slot(state.control)
    if slot >= 0:
        return slot
    least = math.inf
    for module in range(len(state.control)):
        plan = state.own.plans[module]
        if state.usage[plan.reward, plan.forward, module] < least:
            slot, least = module, state.usage[plan.reward, plan.forward, module]
    _dismiss(state.control, state.usage, state.own.server, slot, -1)
    state.own.planner.full = True
    return slot


@kernel
def _appoint(state: State, i: int, j: int, slot: int) -> None:
    """Start a module for a pair from the values of the nearest one: same goal, then same plant."""
    own = state.own
    nearest, closeness = slot, -1
    for module in range(len(state.control)):
        shared = 2 * (own.plans[module].reward == i) + (own.plans[module].forward == j)
        if state.control[module].active and shared > closeness:
            nearest, closeness = module, shared
    for row in range(state.lattice.rows):
        for column in range(state.lattice.columns):
            state.values[slot, row, column] = state.values[nearest, row, column]
            own.policy[slot, row, column] = own.policy[nearest, row, column]
    plan = own.plans[slot]
    plan.reward, plan.forward, plan.reward_version, plan.settled = i, j, -1, False
    plan.residual = own.reward.learner.size
    state.control[slot].active, state.control[slot].evidence = True, 0.0
    own.server[i, j] = slot
    state.usage[i, j, slot] = _SEED_USAGE
    for module in range(len(state.control)):
        if module != slot:
            state.usage[i, j, module] = 0.0
    own.planner.idle = False
    normalise(state.control)


@kernel
def _dismiss(control: Array, usage: Array, server: Array, module: int, heir: int) -> None:
    """Free a slot, leaving its pairs and its usage to `heir` unless that is -1."""
    control[module].active, control[module].td_error = False, 0.0
    for i in range(server.shape[0]):
        for j in range(server.shape[1]):
            if server[i, j] == module:
                server[i, j] = heir
            if heir >= 0:
                usage[i, j, heir] += usage[i, j, module]
            usage[i, j, module] = 0.0
    normalise(control)


@kernel
def prune(state: State) -> None:
    """After models change: dismiss the modules of retired ones, and undo stale merges."""
    own = state.own
    for i in range(len(state.reward)):
        for j in range(len(state.forward)):
            module = own.server[i, j]
            if module < 0:
                continue
            if own.plans[module].reward != i or own.plans[module].forward != j:
                own.server[i, j] = -1
            elif not (state.reward[i].active and state.forward[j].active):
                _dismiss(state.control, state.usage, own.server, module, -1)
    own.planner.idle = False


@kernel
def merge_if_alike(state: State, module: int) -> None:
    """Give up a settled module when another's values agree with its own."""
    tolerance = _ALIKE * state.own.reward.learner.size
    for other in range(len(state.control)):
        if other == module or not state.control[other].active or _needs_work(state.own, other):
            continue
        if _agree(state.values, module, other, tolerance):
            _dismiss(state.control, state.usage, state.own.server, module, other)
            return


@kernel
def _agree(values: Array, one: int, other: int, tolerance: float) -> bool:
    for row in range(values.shape[1]):
        for column in range(values.shape[2]):
            if abs(values[one, row, column] - values[other, row, column]) > tolerance:
                return False
    return True


@kernel
def fit_lattice(
    limits: Record, lattice: Record, planner: Record, forward: Array, standing: Array
) -> None:
    """Scale the speeds and the planning step to the liveliest plant, and replan if they move."""
    gravity = gain = 0.0
    for module in forward:
        if module.active:
            gravity = max(gravity, math.hypot(module.weights[SIN], module.weights[COS]))
            gain = max(gain, abs(module.weights[GAIN]))
    # A fall from upright with the motor's help for a quarter turn, and room for the penalty.
    span = min(limits.max_speed, max(1.3 * math.sqrt(4 * gravity + math.pi * gain), 1.0))
    # Each step blurs the values once, so steps are as long as the motion allows.
    step = min(max(0.85 / math.sqrt(gravity + 1.5 * gain + 1e-9), limits.period), 0.4)
    if abs(span / lattice.span - 1) > 0.2 or abs(step / planner.step - 1) > 0.25:
        lattice.span = limits.max_speed if span > 0.8 * limits.max_speed else span
        planner.step = step
        for module in standing:
            module.version += 1
