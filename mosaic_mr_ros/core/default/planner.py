"""Modified policy iteration on the learnt models, in slices of bounded work.

A cycle tabulates each centre's transition (when the models have changed), improves the policy,
then evaluates it for some sweeps. Work is counted in rows of the lattice and never timed, so a
seed gives the same run under any load.
"""

import math

from mosaic_mr_ros.core.default.features import size
from mosaic_mr_ros.core.default.layout import Own
from mosaic_mr_ros.core.default.roster import is_current, merge_if_alike, next_job
from mosaic_mr_ros.core.default.stepping import pose, transition
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lookahead import Problem, Transition, greedy, outcome
from mosaic_mr_ros.core.ngnet import TAPS, blend, centre, locate
from mosaic_mr_ros.core.state import Array, Record, State

_TABULATE, _IMPROVE, _EVALUATE = range(3)  # evaluation sweeps count on from there
_SWEEPS = 24
_ROW_COSTS = (56, 80, 1)  # in rows of evaluation
_WORK_PER_SECOND = 160_000
_SETTLED = 0.002  # Bellman error per second, in sizes of the reward
_MAX_CYCLES = 40


@kernel
def plan(state: State) -> None:
    """One slice, in proportion to the period."""
    own, planner = state.own, state.own.planner
    work = _WORK_PER_SECOND * min(state.limits.period, 0.05)
    while work > 0:
        if planner.cursor == 0 and planner.phase <= _IMPROVE and not _take_job(state):
            return
        module, home = planner.job, own.plans[planner.job]
        reward = own.reward.standing[home.reward].planned
        problem = pose(state.limits, state.lattice, planner.step, size(own.reward.learner, reward))
        cost = _ROW_COSTS[min(planner.phase, _EVALUATE)]
        first = planner.cursor
        planner.cursor = min(first + math.ceil(work / cost), state.lattice.rows)
        work -= cost * (planner.cursor - first)
        for row in range(first, planner.cursor):
            if planner.phase == _TABULATE:
                forward = own.forward.standing[home.forward].planned
                _tabulate(problem, reward, forward, own.transitions, row)
                continue
            if planner.phase == _IMPROVE:
                _improve(problem, own, state.values, row)
            _evaluate(problem.discount, own.outcomes, state.values, module, own.backups, row)
        if planner.cursor == state.lattice.rows:
            _finish_sweep(state, problem)


@kernel
def _take_job(state: State) -> bool:
    """Between cycles, turn to the most urgent module. False if there is none."""
    own, planner = state.own, state.own.planner
    if planner.phase == _IMPROVE and own.plans[planner.job].cycles == 0:
        return True
    job = next_job(state)
    if job >= 0 and (job != planner.job or not is_current(own, job)):
        plan = own.plans[job]
        plan.reward_version = own.reward.standing[plan.reward].version
        plan.forward_version = own.forward.standing[plan.forward].version
        plan.cycles, plan.settled = 0, False
        planner.job, planner.phase = job, _TABULATE
    return job >= 0


@kernel
def _tabulate(problem: Problem, reward: Array, forward: Array, table: Array, row: int) -> None:
    for column in range(table.shape[1]):
        angle, velocity = centre(problem.lattice, row, column)
        move = transition(problem, reward, forward, angle, velocity, 0.0)
        for field in range(len(move)):
            table[row, column, field] = move[field]


@kernel
def _improve(problem: Problem, own: Own, values: Array, row: int) -> None:
    module, table, outcomes, policy = own.planner.job, own.transitions, own.outcomes, own.policy
    for column in range(values.shape[2]):
        kept = table[row, column]
        move = Transition(kept[0], kept[1], kept[2], kept[3], kept[4], kept[5], kept[6], kept[7])
        share = greedy(problem, values, module, move, float(policy[module, row, column]), 1)
        policy[module, row, column] = share
        result = outcomes[row, column]
        angle, velocity, result.reward = outcome(problem, move, share)
        stencil = locate(problem.lattice, angle, velocity)
        result.column = stencil.column
        for tap in range(TAPS):
            result.rows[tap] = stencil.rows[tap]
            result.by_row[tap] = stencil.by_row[tap]
            result.by_column[tap] = stencil.by_column[tap]


@kernel
def _evaluate(
    discount: float, outcomes: Array, values: Array, module: int, backups: Array, row: int
) -> None:
    for column in range(values.shape[2]):
        result = outcomes[row, column]
        backups[row, column] = result.reward + discount * blend(values, module, result)


@kernel
def _finish_sweep(state: State, problem: Problem) -> None:
    planner: Record = state.own.planner
    plan = state.own.plans[planner.job]
    values, backups = state.values[planner.job], state.own.backups
    if planner.phase == _IMPROVE:
        plan.residual = _change(values, backups)[1] / problem.step
    if planner.phase == _IMPROVE + _SWEEPS:
        # The slowest error is a constant, and where it is heading is known (MacQueen, 1966).
        leap = problem.discount / (1 - problem.discount)
        _adopt(values, backups, leap * _change(values, backups)[0])
    elif planner.phase != _TABULATE:
        _adopt(values, backups, 0.0)
    planner.cursor = 0
    planner.phase += 1
    if planner.phase > _IMPROVE + _SWEEPS:
        planner.phase = _IMPROVE
        plan.cycles += 1
        if plan.residual < _SETTLED * problem.reward_size or plan.cycles >= _MAX_CYCLES:
            plan.settled = True
            merge_if_alike(state, planner.job)


@kernel
def _adopt(values: Array, backups: Array, shift: float) -> None:
    for row in range(backups.shape[0]):
        for column in range(backups.shape[1]):
            values[row, column] = backups[row, column] + shift


@kernel
def _change(values: Array, backups: Array) -> tuple[float, float]:
    """The mean by which the backups differ from the weights, and a size of that difference."""
    total = squares = largest = 0.0
    for row in range(backups.shape[0]):
        for column in range(backups.shape[1]):
            change = backups[row, column] - values[row, column]
            total += change
            squares += change * change
            largest = max(largest, abs(change))
    # A few centres that hold on to a false value are enough to park the rod there.
    return total / backups.size, max(math.sqrt(squares / backups.size), largest / 20)
