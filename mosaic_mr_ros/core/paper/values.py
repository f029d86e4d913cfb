"""Online TD learning of the RL modules' values."""

import math

import numpy as np

from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.ngnet import TAPS
from mosaic_mr_ros.core.paper.layout import CONTEXTS, MODULES, REGIONS
from mosaic_mr_ros.core.state import Array, Record, State
from mosaic_mr_ros.core.usage import NEGLIGIBLE


@kernel
def extend_trace(tuning: Record, step: Record, trace: Array, dt: float) -> None:
    """Equation D.6, integrated exactly over the tick."""
    kept = math.exp(-dt / tuning.trace_time)
    for row in range(trace.shape[0]):
        for column in range(trace.shape[1]):
            # Left to fade, a trace would become denormal, and slow.
            trace[row, column] = kept * trace[row, column] if trace[row, column] > 1e-9 else 0.0
    for a in range(TAPS):
        height = (1 - kept) * tuning.trace_time * step.by_row[a]
        for b in range(TAPS):
            trace[step.rows[a], step.column + b] += height * step.by_column[b]


@inlined
def update_values(state: State) -> None:
    """Equation D.5, with η annealed by each module's own experience."""
    own, dt = state.own, state.limits.period
    for k in range(len(state.control)):
        module, learner = state.control[k], own.learners[k]
        if module.responsibility > NEGLIGIBLE:
            rate = own.tuning.learning_rate / (1 + learner.experience / own.tuning.rate_halving)
            change = rate * module.responsibility * module.td_error * dt
            _shift(state.values[k], own.trace, change, own.step.lowest, own.step.highest)
            learner.experience += module.responsibility * dt


@kernel
def _shift(weights: Array, trace: Array, change: float, lowest: float, highest: float) -> None:
    for row in range(trace.shape[0]):
        for column in range(trace.shape[1]):
            weight = weights[row, column] + change * trace[row, column]
            weights[row, column] = min(max(weight, lowest), highest)


@kernel
def split_shared_module(
    tuning: Record, usage: Array, values: Array, control: Array, learners: Array
) -> None:
    """If one module leads two pairs of contexts and another leads none, make the idle one a copy.

    This is not in the paper. An idle module's ignorance makes a larger TD error than wind does, so
    without it one module keeps both winds. The copy takes over one pair's usage counts; from then
    on it holds that pair only as long as equation 2.7 grants it.
    """
    served = np.zeros((CONTEXTS * CONTEXTS, len(control)))
    for i in range(MODULES):
        for j in range(MODULES):
            for k in range(len(control)):
                served[_pair(i, j), k] += usage[i, j, k]
    leads = np.zeros(len(control), np.int64)
    shared = -1
    for pair in range(len(served)):
        leader = served[pair].argmax()
        if served[pair, leader] > tuning.split_after:
            leads[leader] += 1
            if leads[leader] > 1:
                shared = pair
    if shared < 0:
        return
    source, idle = served[shared].argmax(), leads.argmin()
    for row in range(values.shape[1]):
        for column in range(values.shape[2]):
            values[idle, row, column] = values[source, row, column]
    control[idle].evidence = control[source].evidence
    learners[idle].experience = served[shared, source]
    for i in range(MODULES):
        for j in range(MODULES):
            usage[i, j, idle] = 0.0
            if _pair(i, j) == shared:
                usage[i, j, idle], usage[i, j, source] = usage[i, j, source], 0.0


@kernel
def _pair(reward: int, forward: int) -> int:
    return reward // REGIONS * CONTEXTS + forward // REGIONS
