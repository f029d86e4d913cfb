"""The RL modules of Sugimoto et al. (2012): TD learning in continuous time, and their selection."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import NEGLIGIBLE, update_responsibilities
from mosaic_mr_ros.core.banks.selection import NONE, ControlBank, set_usage_prior
from mosaic_mr_ros.core.control.lattice import TAPS, Surface, copy_module, make_lattice
from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.published.local import Forecast
from mosaic_mr_ros.core.published.paper_models import CONTEXTS, MODULES, REGIONS
from mosaic_mr_ros.core.state import Array, Record, State, layout, record

# With 15 columns TD learning diverges in wind; with an odd number a kink of the gradient lies at
# rest, and the torque chatters there.
_ROWS, _COLUMNS, _WIDTH = 12, 10, 0.6
_FLOOR = 50.0  # nats
_FADED = 1e-9  # left to fade further, a trace would become denormal, and slow


class Tuning(NamedTuple):
    """docs/reproduction.md says how these were chosen."""

    horizon: float = 1.0  # τ, s
    td_variance: float = 0.01  # (σᶜ)², in squared half ranges of the reward
    td_memory: float = 0.9  # αᶜ, per second
    present_weight: float = 0.0  # 1 counts the present TD error in full, as equation 2.8 does
    usage_power: float = 3.0  # of the prior C.4; at 1 a module that strays into a context stays
    learning_rate: float = 10.0  # η of an inexperienced module
    rate_halving: float = 3000.0  # s of a module's experience that halve η
    trace_time: float = 0.1  # κ, s
    noise: float = 0.4  # of the torque limit
    noise_halving: float = 1000.0  # s of a module's experience
    noise_memory: float = 0.5  # s
    split_after: float = 20.0  # s that a module must have led a second pair; 0 never splits


_TUNING = layout(**dict.fromkeys(Tuning._fields, float))
_PROGRESS = layout(
    by_td_error=bool,
    valued=bool,  # the last tick took TD errors, at the stencil in the next four fields
    rows=(int, TAPS),
    column=int,
    by_row=(float, TAPS),
    by_column=(float, TAPS),
    reward_size=float,
    lowest=float,  # that a value can be
    highest=float,
    until_review=float,  # s
)


class Critic(NamedTuple):
    """Takes the planner's place: these values are learnt from experience alone."""

    lattice: Record
    values: Array
    tuning: Record
    progress: Record
    experience: Array  # of each RL module, s
    torques: Array  # each one's greedy torque at the last tick
    trace: Array  # e of equation D.6, which is the same for all modules


def make_critic(tuning: Tuning, modules: int, max_speed: float, by_td_error: bool) -> Critic:
    lattice, shape = make_lattice(_ROWS, _COLUMNS, max_speed, _WIDTH), (_ROWS, _COLUMNS)
    records = record(_TUNING, **tuning._asdict()), record(_PROGRESS, by_td_error=by_td_error)
    each = np.zeros(modules), np.zeros(modules)
    return Critic(lattice, np.zeros((modules, *shape)), *records, *each, np.zeros(shape))


@inner
def greedy_torque(limits: Record, forecast: Forecast, value: Surface) -> float:
    """Equation 2.12 for the cost ½·c·T²: B·(∂V/∂ω) / c, within the limit, Nm."""
    torque = forecast.gain * value.by_speed / max(limits.torque_cost, 1e-12)
    return min(max(torque, -limits.torque_limit), limits.torque_limit)


@inner
def td_error(
    limits: Record, forecast: Forecast, value: Surface, torque: float, horizon: float
) -> float:
    """Equation B.5 under `torque`; `horizon` is τ, s."""
    reward = forecast.reward - 0.5 * limits.torque_cost * torque * torque
    acceleration = forecast.acceleration + forecast.gain * torque
    change = value.by_angle * forecast.velocity + value.by_speed * acceleration
    return reward - value.value / horizon + change


@hot
def select_by_td_error(state: State) -> None:
    """Equations 2.7 and 2.8 under the temporal prior of C.1, C.2 and the usage prior of C.4."""
    tuning, dt = state.planner.tuning, state.limits.period
    set_usage_prior(state.control, state.reward.modules, state.forward.modules)
    for module in state.control.modules:
        fit = (
            -0.5 * (module.td_error / state.planner.progress.reward_size) ** 2 / tuning.td_variance
        )
        module.log_likelihood = fit * dt
        module.log_prior *= tuning.usage_power
        module.log_prior += fit * (1 - dt) * tuning.present_weight
    update_responsibilities(state.control.modules, tuning.td_memory**dt, _FLOOR)


@inner
def select_by_ties(control: Array, reward: Array, forward: Array) -> None:
    """Flat RL, MMRL and CD-RL: by the summed errors of the models that a module is tied to."""
    for module in control:
        share = 1.0 if module.reward == NONE else reward[module.reward].responsibility
        share *= 1.0 if module.forward == NONE else forward[module.forward].responsibility
        module.log_likelihood = math.log(share + 1e-300)
    update_responsibilities(control, 0.0, _FLOOR)


@inner
def extend_trace(critic: Critic, dt: float) -> None:
    """Equation D.6, integrated exactly over the tick."""
    trace, at, time = critic.trace, critic.progress, critic.tuning.trace_time
    kept = math.exp(-dt / time)
    for row in range(trace.shape[0]):
        for column in range(trace.shape[1]):
            trace[row, column] = kept * trace[row, column] if trace[row, column] > _FADED else 0.0
    for a in range(TAPS):
        height = (1 - kept) * time * at.by_row[a]
        for b in range(TAPS):
            trace[at.rows[a], at.column + b] += height * at.by_column[b]


@inner
def update_values(critic: Critic, control: Array, dt: float) -> None:
    """Equation D.5, with η annealed by each module's own experience."""
    tuning, lowest, highest = critic.tuning, critic.progress.lowest, critic.progress.highest
    for k in range(len(control)):
        if control[k].responsibility > NEGLIGIBLE:
            rate = tuning.learning_rate / (1 + critic.experience[k] / tuning.rate_halving)
            change = rate * control[k].responsibility * control[k].td_error * dt
            for row in range(critic.trace.shape[0]):
                for column in range(critic.trace.shape[1]):
                    weight = critic.values[k, row, column] + change * critic.trace[row, column]
                    critic.values[k, row, column] = min(max(weight, lowest), highest)
            critic.experience[k] += control[k].responsibility * dt


@kernel
def split_shared_module(critic: Critic, control: ControlBank) -> None:
    """If one module leads two pairs of contexts and another leads none, make the idle one a copy.

    This is not in the paper. An idle module's ignorance makes a larger TD error than wind does, so
    without it one module keeps both winds. The copy takes over one pair's usage counts; from then
    on it holds that pair only as long as equation 2.7 grants it.
    """
    modules, usage, _ = control
    served = np.zeros((CONTEXTS * CONTEXTS, len(modules)))
    for i in range(MODULES):
        for j in range(MODULES):
            for k in range(len(modules)):
                served[_pair(i, j), k] += usage[i, j, k]
    leads, shared = np.zeros(len(modules)), NONE
    for pair in range(len(served)):
        leader = served[pair].argmax()
        if served[pair, leader] > critic.tuning.split_after:
            leads[leader] += 1
            if leads[leader] > 1:
                shared = pair
    if shared == NONE:
        return
    source, idle = int(served[shared].argmax()), int(leads.argmin())
    copy_module(critic.values, source, idle)
    modules[idle].evidence = modules[source].evidence
    critic.experience[idle] = served[shared, source]
    for i in range(MODULES):
        for j in range(MODULES):
            usage[i, j, idle] = 0.0
            if _pair(i, j) == shared:
                usage[i, j, idle], usage[i, j, source] = usage[i, j, source], 0.0


@inner
def _pair(reward: int, forward: int) -> int:
    return reward // REGIONS * CONTEXTS + forward // REGIONS
