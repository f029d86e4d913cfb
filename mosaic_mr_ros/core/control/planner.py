"""Modified policy iteration on the learnt models, in slices of bounded work.

A cycle tabulates each centre's transition (when the models have changed), improves the policy,
then evaluates it for some sweeps. Work is counted in rows of the lattice and never timed, so a
seed gives the same run under any load.
"""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import free_slot, most_responsible
from mosaic_mr_ros.core.banks.selection import NONE, assign, dismiss, prune, recycle
from mosaic_mr_ros.core.control import lattice
from mosaic_mr_ros.core.control.lattice import TAPS
from mosaic_mr_ros.core.control.lookahead import (
    Problem,
    Transition,
    greedy,
    outcome,
    pose,
    transition,
)
from mosaic_mr_ros.core.control.regulator import REGULATOR
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.harmonic import COS, GAIN, SIN
from mosaic_mr_ros.core.state import Array, Record, State, layout, record

_ROWS_PER_TURN, _COLUMNS = 176, 73  # 2° apart
_WIDTH = 0.52  # narrower bases ripple, wider ones blur
_WARP = 0.75  # speeds are four times as dense at rest, where balancing needs them
_SPEED_ROOM = 1.3  # the lattice's speeds over the fastest swing: room for the limit's penalty
_LEAST_SPAN = 1.0  # rad/s
_STEP_ANGLE = 0.85  # rad of the fastest oscillation in a step; each step blurs the values once
_MOTOR_WEIGHT = 1.5  # of the motor's gain beside gravity in that oscillation
_LONGEST_STEP = 0.4  # s
_SPAN_CHANGE, _STEP_CHANGE = 0.2, 0.25  # relative changes that are worth planning everything again

_TABULATE, _IMPROVE, _EVALUATE = range(3)  # evaluation sweeps count on from there
_SWEEPS = 24
_ROW_COSTS = (100, 95, 1)  # of each phase, in rows of evaluation
_WORK_PER_SECOND, _LONGEST_SLICE = 150_000, 0.05  # about a tenth of a core; s of that at once
_SETTLED = 0.002  # Bellman error per second, in sizes of the reward
_PEAK_ERROR = 20  # times that at one centre: a few false values are enough to park the rod there
_MAX_CYCLES = 40  # for a policy that never settles
_WRONG, _WRONG_TIME = 0.05, 1.0  # TD error, in sizes of the reward; s over which it is a mean
_ALIKE = 0.01  # largest gap between values that agree, in sizes of the reward

_PLAN = layout(reward_version=int, forward_version=int, cycles=int, settled=bool)
_PROGRESS = layout(
    step=float,  # s
    job=int,  # the RL module that is being planned for
    phase=int,
    cursor=int,  # the next row
    idle=bool,
    full=bool,  # a module had to be recycled
    td_weight=float,  # of the TD error in selection; an ablation sets it to 0
    surprise=float,  # running mean of the TD error of the present pair's finished plan
    uncounted=float,  # s of control not yet added to the usage
)
# Where the policy leads from one centre, and what it earns on the way.
_OUTCOME = layout(
    rows=(np.uint16, TAPS),
    column=np.uint16,
    by_row=(np.float32, TAPS),
    by_column=(np.float32, TAPS),
    reward=np.float32,
)


class Planner(NamedTuple):
    lattice: Record
    values: Array  # w of equation D.1: [RL module, row, column]
    policy: Array  # the greedy torque at each centre, as a share of the limit
    plans: Array  # one for each RL module
    progress: Record
    regulator: Record
    transitions: Array  # these three are the work on the present job: [row, column]
    outcomes: Array
    backups: Array


def make_planner(mechanism: Mechanism, cap: int) -> Planner:
    [joint] = mechanism.joints
    turns = (joint.travel[1] - joint.travel[0]) / math.tau if joint.travel else 1.0
    shape = (round(_ROWS_PER_TURN * max(turns, 1.0)), _COLUMNS)
    return Planner(
        lattice.make_lattice(*shape, joint.max_speed, _WIDTH, _WARP, joint.travel),
        np.zeros((cap, *shape)),
        np.zeros((cap, *shape), np.float32),
        np.zeros(cap, _PLAN),
        record(_PROGRESS, step=mechanism.period, job=NONE, td_weight=1.0),
        record(REGULATOR),
        np.zeros((*shape, len(Transition._fields))),
        np.zeros(shape, _OUTCOME),
        np.zeros(shape),
    )


@inner
def follow_models(state: State) -> None:
    """After models change: scale the speeds and the step to the liveliest plant."""
    limits, grid, progress = state.limits, state.planner.lattice, state.planner.progress
    prune(state.control, state.reward.modules, state.forward.modules)
    progress.idle = False
    gravity = gain = 0.0
    for module in state.forward.modules:
        if module.active:
            gravity = max(gravity, math.hypot(module.weights[SIN], module.weights[COS]))
            gain = max(gain, abs(module.weights[GAIN]))
    # A fall from upright with the motor's help for a quarter turn.
    fastest = math.sqrt(4 * gravity + math.pi * gain)
    span = min(limits.max_speed, max(_SPEED_ROOM * fastest, _LEAST_SPAN))
    frequency = math.sqrt(gravity + _MOTOR_WEIGHT * gain + 1e-9)
    step = min(max(_STEP_ANGLE / frequency, limits.period), _LONGEST_STEP)
    if abs(span / grid.span - 1) > _SPAN_CHANGE or abs(step / progress.step - 1) > _STEP_CHANGE:
        grid.span = limits.max_speed if span > (1 - _SPAN_CHANGE) * limits.max_speed else span
        progress.step = step
        for module in state.forward.modules:
            module.version += 1


@inner
def review_plan(state: State, dt: float) -> bool:
    """Plan again for the present pair when its finished plan shows a lasting TD error."""
    reward, forward, progress = state.reward.modules, state.forward.modules, state.planner.progress
    i, j = most_responsible(reward), most_responsible(forward)
    k = state.control.assigned[i, j] if i >= 0 and j >= 0 else NONE
    if k == NONE or not _is_done(state, k):
        progress.surprise = 0.0
        return False
    module, wrong = state.control.modules[k], _WRONG * state.reward.learner.magnitude
    # Bounded, or the few ticks of a change of context would be enough.
    error = min(max(abs(module.td_error) - module.residual, 0.0), 2 * wrong)
    progress.surprise += dt / _WRONG_TIME * (error - progress.surprise)
    if progress.surprise > wrong:
        state.planner.plans[k].reward_version, progress.idle = NONE, False
    return progress.surprise > wrong


@inner
def plan(state: State) -> None:
    """One slice, in proportion to the period."""
    planner, progress = state.planner, state.planner.progress
    work = _WORK_PER_SECOND * min(state.limits.period, _LONGEST_SLICE)
    while work > 0:
        if progress.cursor == 0 and progress.phase <= _IMPROVE and not _take_job(state):
            return
        module = state.control.modules[progress.job]
        reward = state.reward.modules[module.reward].planned
        forward = state.forward.modules[module.forward].planned
        size = spline.size(state.limits, reward)
        problem = pose(state.limits, planner.lattice, progress.step, size, forward)
        cost, first = _ROW_COSTS[min(progress.phase, _EVALUATE)], progress.cursor
        progress.cursor = min(first + math.ceil(work / cost), planner.lattice.rows)
        work -= cost * (progress.cursor - first)
        for row in range(first, progress.cursor):
            if progress.phase == _TABULATE:
                _tabulate(problem, reward, forward, planner.transitions, row)
                continue
            if progress.phase == _IMPROVE:
                _improve(problem, planner, row)
            _evaluate(problem.discount, planner, row)
        if progress.cursor == planner.lattice.rows and _finish_sweep(problem, planner, module):
            _merge_if_alike(state, progress.job)


@hot
def _take_job(state: State) -> bool:
    """Between cycles, turn to the most urgent module. False if there is none."""
    plans, progress = state.planner.plans, state.planner.progress
    if progress.phase == _IMPROVE and plans[progress.job].cycles == 0:
        return True
    job = _next_job(state)
    if job != NONE and (job != progress.job or not _is_current(state, job)):
        module, new = state.control.modules[job], plans[job]
        new.reward_version = state.reward.modules[module.reward].version
        new.forward_version = state.forward.modules[module.forward].version
        new.cycles, new.settled = 0, False
        progress.job, progress.phase = job, _TABULATE
    return job != NONE


@hot
def _is_current(state: State, k: int) -> bool:
    """Whether a module's plan is for its models as they now stand."""
    module, made = state.control.modules[k], state.planner.plans[k]
    return (
        made.reward_version == state.reward.modules[module.reward].version
        and made.forward_version == state.forward.modules[module.forward].version
    )


@hot
def _is_done(state: State, k: int) -> bool:
    return state.planner.plans[k].settled and _is_current(state, k)


@inner
def _next_job(state: State) -> int:
    """The RL module to plan for: the present pair's, then any other. NONE when all are done."""
    reward, forward, control = state.reward.modules, state.forward.modules, state.control
    progress = state.planner.progress
    i, j = most_responsible(reward), most_responsible(forward)
    if i < 0 or j < 0:
        return NONE
    if control.assigned[i, j] == NONE:
        slot = free_slot(control.modules)
        progress.full |= slot < 0
        _start_module(state, i, j, slot if slot >= 0 else recycle(control))
    if not _is_done(state, control.assigned[i, j]):
        return control.assigned[i, j]
    if progress.idle or reward[i].on_trial or forward[j].on_trial:
        return NONE
    for k in range(len(control.modules)):
        if control.modules[k].active and not _is_done(state, k):
            return k
    # Among contexts that keep coming, most pairs are never met.
    crowded = state.reward.learner.full or state.forward.learner.full
    slot = NONE if crowded else free_slot(control.modules)
    for i in range(len(reward)):
        for j in range(len(forward)):
            exists = reward[i].active and forward[j].active
            if slot >= 0 and exists and control.assigned[i, j] == NONE:
                _start_module(state, i, j, slot)
                return slot
    progress.idle = True
    return NONE


@inner
def _start_module(state: State, i: int, j: int, slot: int) -> None:
    """Give a pair a module, which starts from the values of the nearest one."""
    planner, nearest = state.planner, assign(state.control, i, j, slot)
    lattice.copy_module(planner.values, nearest, slot)
    lattice.copy_module(planner.policy, nearest, slot)
    planner.plans[slot].reward_version, planner.plans[slot].settled = NONE, False
    state.control.modules[slot].residual = state.reward.learner.magnitude
    planner.progress.idle = False


@inner
def _tabulate(problem: Problem, reward: Array, forward: Array, table: Array, row: int) -> None:
    for column in range(table.shape[1]):
        angle, velocity = lattice.centre(problem.lattice, row, column)
        move = transition(problem, reward, forward, angle, velocity, 0.0)
        for field in range(len(move)):
            table[row, column, field] = move[field]


@inner
def _improve(problem: Problem, planner: Planner, row: int) -> None:
    job, policy = planner.progress.job, planner.policy
    for column in range(planner.lattice.columns):
        kept, result = planner.transitions[row, column], planner.outcomes[row, column]
        move = Transition(kept[0], kept[1], kept[2], kept[3], kept[4], kept[5], kept[6], kept[7])
        share = greedy(problem, planner.values, job, move, float(policy[job, row, column]), 1)
        policy[job, row, column] = share
        angle, velocity, result.reward = outcome(problem, move, share)
        lattice.store(lattice.locate(problem.lattice, angle, velocity), result)


@inner
def _evaluate(discount: float, planner: Planner, row: int) -> None:
    job = planner.progress.job
    for column in range(planner.lattice.columns):
        result = planner.outcomes[row, column]
        later = lattice.blend(planner.values, job, result)
        planner.backups[row, column] = result.reward + discount * later


@inner
def _finish_sweep(problem: Problem, planner: Planner, module: Record) -> bool:
    """Make the backups the values. True if that has settled the plan."""
    progress, backups, shift = planner.progress, planner.backups, 0.0
    values, made = planner.values[progress.job], planner.plans[progress.job]
    if progress.phase == _IMPROVE:
        module.residual = _change(values, backups)[1] / problem.step
    last = progress.phase == _IMPROVE + _SWEEPS
    if last:
        # The slowest error is a constant, and where it is heading is known (MacQueen, 1966).
        shift = problem.discount / (1 - problem.discount) * _change(values, backups)[0]
        made.cycles += 1
        made.settled = (
            module.residual < _SETTLED * problem.reward_size or made.cycles >= _MAX_CYCLES
        )
    if progress.phase != _TABULATE:
        for row in range(backups.shape[0]):
            for column in range(backups.shape[1]):
                values[row, column] = backups[row, column] + shift
    progress.cursor, progress.phase = 0, _IMPROVE if last else progress.phase + 1
    return made.settled


@inner
def _change(values: Array, backups: Array) -> tuple[float, float]:
    """The mean by which the backups differ from the weights, and a size of that difference."""
    total = squares = largest = 0.0
    for row in range(backups.shape[0]):
        for column in range(backups.shape[1]):
            change = backups[row, column] - values[row, column]
            total += change
            squares += change * change
            largest = max(largest, abs(change))
    return total / backups.size, max(math.sqrt(squares / backups.size), largest / _PEAK_ERROR)


@inner
def _merge_if_alike(state: State, k: int) -> None:
    """Give up a settled module when another's values agree with its own."""
    values, tolerance = state.planner.values, _ALIKE * state.reward.learner.magnitude
    for other in range(len(values)):
        comparable = other != k and state.control.modules[other].active and _is_done(state, other)
        if comparable and _agree(values[k], values[other], tolerance):
            dismiss(state.control, k, other)
            return


@inner
def _agree(one: Array, other: Array, tolerance: float) -> bool:
    for row in range(one.shape[0]):
        for column in range(one.shape[1]):
            if abs(one[row, column] - other[row, column]) > tolerance:
                return False
    return True
