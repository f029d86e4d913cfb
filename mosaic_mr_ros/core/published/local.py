"""What both papers' methods share: their state, their intake of samples, and a speed governor.

Their local models cannot keep the rod under its speed limit, so one rough model of the whole circle
does that.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core import stall, undo
from mosaic_mr_ros.core.banks.bank import MODEL, Bank
from mosaic_mr_ros.core.banks.selection import make_control_bank
from mosaic_mr_ros.core.control.exploration import EXPLORER
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.models.local import GOVERNOR_BASIS, TORQUE, governor_features
from mosaic_mr_ros.core.models.regression import absorb, predict, set_prior
from mosaic_mr_ros.core.sample import INTAKE, Sample, follows, reward_is_credible, state_is_credible
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array, Banks, Record, State, layout, record

FLAT_PRIOR = (1e3,) * len(GOVERNOR_BASIS.terms)  # deviations, where an example's noise counts as 1
_SLIVER = 5  # over so many times less than a tick, any step in speed is an enormous acceleration
_SPEED_SHARE = 0.8  # of `max_speed`, which leaves room for the governor's errors
_STILL = 0.005  # rad from where it came to rest: about one count of a coarse encoder
_SINE, _CALIBRATED = 1, 0.05  # the governor's term of gravity; relative deviation of a sure gain
_FORESIGHT = 0.15  # s, and at least two ticks

# A reward at an angle, or the acceleration over a tick with the state in its middle.
EXAMPLE = layout(angle=float, velocity=float, torque=float, target=float, first=bool)
_INTAKE = layout(
    INTAKE, moved=bool, move=EXAMPLE, rewarded=bool, reward=EXAMPLE, still=bool, anchor=float
)


class Forecast(NamedTuple):
    """What reward and forward models, single or weighted, predict at one state."""

    reward: float  # the state's part
    velocity: float
    acceleration: float  # without the agent's torque
    gain: float  # acceleration for each Nm


def local_models(centres: Any, width: float) -> Array:
    models = np.zeros(np.shape(centres), MODEL)
    models["centre"], models["width"] = centres, width
    return models


def make_state(settings: AgentSettings, reward: Bank, forward: Bank, planner: Any) -> State:
    if settings.travel is not None:
        raise InputError(f"method {settings.method} needs continuous travel: it explores at random")
    limits, governor = settings.mechanism().limits(settings.partnered), record(MODEL)
    set_prior(governor, FLAT_PRIOR, 1.0)
    sizes = Banks(len(reward.modules), len(forward.modules), len(planner.values))
    records = record(_INTAKE), record(EXPLORER, random=settings.seed), record(stall.STALL)
    control = make_control_bank(sizes)
    learnt = (*reward[:-1], *forward[:-1], governor, control.modules)  # examples only ever append
    history = undo.make_history(*(part for part in learnt if part is not None))
    return State(limits, reward, forward, control, planner, *records, history, governor)


@hot
def take_in(state: State, sample: Sample) -> bool:
    """Keep what can be true of a sample as examples. False if the rod must get no torque."""
    limits, intake, move = state.limits, state.intake, state.intake.move
    intake.moved = intake.rewarded = False
    weights = state.governor.weights
    if state.governor.covariance[TORQUE, TORQUE] < (_CALIBRATED * weights[TORQUE]) ** 2:
        stall.suggest(state.stall, weights[TORQUE], weights[_SINE])
    if not state_is_credible(limits, sample.angle, sample.velocity) or stall.watch(state, sample):
        intake.known = False
        return False
    if sample.dt > limits.period / _SLIVER and follows(limits, intake, sample):
        intake.still = abs(sample.angle - intake.anchor) <= _STILL
        intake.anchor = intake.anchor if intake.still else sample.angle
        mean, change = 0.5 * (intake.velocity + sample.velocity), sample.velocity - intake.velocity
        move.angle = intake.angle + (mean / 2 - change / 12) * sample.dt  # its mean over the tick
        move.velocity, move.torque = mean, sample.applied_torque + sample.external_torque
        move.target, intake.moved = change / sample.dt, True
    intake.known, intake.angle, intake.velocity = True, sample.angle, sample.velocity
    if reward_is_credible(limits, sample):
        intake.rewarded = intake.has_goal = True
        intake.reward.angle, intake.reward.target = sample.reward_angle, sample.reward
    return True


@inner
def break_off(state: State) -> None:
    """The trajectory broke."""
    state.intake.known = state.intake.moved = state.intake.rewarded = False
    stall.restart(state.stall)
    undo.commit(state)


@inner
def teach_governor(limits: Record, governor: Record, move: Record) -> None:
    features = governor_features(limits, move.angle, move.velocity, move.torque)
    absorb(governor, features, move.target, 1.0)


@inner
def govern(limits: Record, governor: Record, sample: Sample, torque: float) -> float:
    """The nearest torque within the limit that keeps the speed well under `max_speed`."""
    gain = governor.weights[TORQUE]
    if gain * gain > 4 * governor.covariance[TORQUE, TORQUE]:  # its sign is known
        ahead = max(_FORESIGHT, 2 * limits.period)
        features = governor_features(limits, sample.angle, sample.velocity, torque)
        speed = sample.velocity + ahead * predict(governor.weights, features)
        excess = max(abs(speed) - _SPEED_SHARE * limits.max_speed, 0.0)
        torque -= math.copysign(excess, speed) / (ahead * gain) * limits.torque_limit
    if not math.isfinite(torque):
        return 0.0
    return min(max(torque, -limits.torque_limit), limits.torque_limit)
