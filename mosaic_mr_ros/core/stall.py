"""Notices a rod that does not answer torque. The agent then gives none for a second."""

import math

from mosaic_mr_ros.core.banks.life import interrupt, retire
from mosaic_mr_ros.core.banks.selection import prune
from mosaic_mr_ros.core.control.exploration import LARGEST
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.models.harmonic import GAIN, SIN
from mosaic_mr_ros.core.models.local import TORQUE, governor_features
from mosaic_mr_ros.core.models.regression import FEATURES, VECTOR, predict, uncertainty
from mosaic_mr_ros.core.state import Record, State, layout

_PAUSE = 1.0  # s of zero torque before it tries a stalled rod again
_STILL = 0.005  # rad: about one count of a coarse encoder
_PATIENCE, _IGNORED = 0.4, 0.48  # s for which a rod may stay still, and contradict its model
_CREEP, _RESTING = 0.12, 0.1  # rad/s under which `default` and `cmrl` take the rod to be at rest
_LARGE, _UNANSWERED = 0.5, 0.3  # shares of the limit that must move it, in `default` and the rest
_ANSWER = 0.3  # share of the predicted change of speed that counts as an answer
_DEAF = 0.15  # of the trusted gain, or else of gravity
# Seconds of first exploration without a sign of the gain. Stiction hides it from small torques.
_BLIND_IF_FEEBLE, _BLINDEST = 1.2, 8.0

STALL = layout(
    pause=float,  # s of zero torque still to go
    anchor=float,  # the angle at which the rod has stayed
    unanswered=float,  # s there in which it should have moved
    trusted=VECTOR,  # `default`: the forward mixture when its leader was last not on trial
    ignored=float,  # `default`: s for which the motion has contradicted a large torque
    still=float,  # published methods: s at `anchor`, under torques from `least` to `most`
    least=float,
    most=float,
    strained=bool,  # published methods: the last error took a large torque to explain
)


@inner
def is_paused(limits: Record, stall: Record) -> bool:
    """Count one tick off a pause."""
    stall.pause = max(stall.pause - limits.period, 0.0)
    return stall.pause > 0


@inner
def clear(stall: Record) -> None:
    stall.pause = stall.unanswered = stall.ignored = stall.still = 0.0
    stall.strained = False


@inner
def _declare(stall: Record, explorer: Record) -> None:
    stall.pause = _PAUSE
    stall.unanswered = stall.ignored = stall.still = explorer.amplitude = explorer.blind = 0.0


@hot
def is_ignored(state: State, on_trial: bool, push: float, frozen: bool) -> bool:
    """For `default`: whether large torques have had no effect for a while. This needs no learning.

    A held rod does not speed up although the model says so; with a dead motor it swings freely.
    """
    stall, learner = state.stall, state.forward.learner
    weights, features, change = stall.trusted, learner.latest.features, learner.latest.target
    if not on_trial:
        for i in range(FEATURES):
            weights[i] = learner.mixture[i]
    if not (learner.pending and weights[GAIN]):
        return False
    predicted, passive = predict(weights, features) - weights[GAIN] * push * learner.duration, 0.0
    for i in range(GAIN):
        passive += weights[i] * features[i]
    large = max(_LARGE * abs(weights[GAIN]) * learner.duration, 5 * math.sqrt(learner.noise))
    driven = abs(predicted - passive)
    held = abs(predicted) > large and abs(change) < _ANSWER * abs(predicted)
    dead = driven > large and abs(change - passive) < _ANSWER * driven
    # While it learns, a new load can look like a dead motor until the torque has been varied.
    if (held and learner.speed < _CREEP) or (dead and frozen):
        stall.ignored += learner.duration
    else:
        stall.ignored = max(stall.ignored - learner.duration / 2, 0.0)
    if stall.ignored > _IGNORED:
        _declare(stall, state.explorer)
        interrupt(learner)
    return stall.pause > 0


@hot
def drop_if_deaf(state: State, leader: int) -> None:
    """For `default`: a module on trial that describes a rod which ignores torque is a stall."""
    model = state.forward.modules[leader]
    if model.on_trial and _is_deaf(state, model):
        _declare(state.stall, state.explorer)
    if model.on_trial and state.stall.pause:
        retire(state.forward, leader)


@inner
def _is_deaf(state: State, model: Record) -> bool:
    stall, explorer = state.stall, state.explorer
    most_gain = abs(model.weights[GAIN]) + math.sqrt(abs(model.covariance[GAIN, GAIN]))
    if stall.trusted[GAIN]:
        return most_gain < _DEAF * abs(stall.trusted[GAIN])
    # With no motor to compare with, the rod's own weight gives the scale.
    gravity = abs(model.weights[SIN]) - math.sqrt(abs(model.covariance[SIN, SIN]))
    if explorer.blind > (_BLIND_IF_FEEBLE if most_gain < _DEAF * gravity else _BLINDEST):
        return True
    if abs(state.intake.angle - stall.anchor) > _STILL:
        stall.anchor, stall.unanswered = state.intake.angle, 0.0
    elif explorer.amplitude >= LARGEST:
        stall.unanswered += state.limits.period
    return stall.unanswered > _PATIENCE


def discard_young(state: State) -> None:
    """For `default`: drop the forward modules on trial."""
    for slot in state.forward.modules["on_trial"].nonzero()[0]:
        retire(state.forward, slot)
    prune(state.control, state.reward.modules, state.forward.modules)
    state.planner.progress.idle = False


@hot
def stays_still(state: State, angle: float, torque: float) -> bool:
    """For the published methods: whether the rod stays still under strain or a varying torque."""
    stall, limits = state.stall, state.limits
    if abs(angle - stall.anchor) > _STILL:
        stall.anchor, stall.still, stall.unanswered = angle, 0.0, 0.0
        return False
    if not stall.still:
        stall.least = stall.most = torque
    stall.still += limits.period
    stall.least, stall.most = min(stall.least, torque), max(stall.most, torque)
    if stall.strained or stall.most - stall.least > _UNANSWERED * limits.torque_limit:
        stall.unanswered += limits.period
    if stall.unanswered > _PATIENCE:
        _declare(stall, state.explorer)
    return stall.pause > 0


@inner
def is_strained(limits: Record, error: float, gain: float, variance: float) -> bool:
    """Whether a local forward model's error takes a large torque to explain."""
    return abs(error) > 3 * math.sqrt(variance) + _UNANSWERED * abs(gain) * limits.torque_limit


@inner
def is_held(limits: Record, governor: Record, move: Record) -> bool:
    """For `cmrl`: whether the rod rests where the governor's model says that it should not."""
    features = governor_features(limits, move.angle, 0.0, move.torque)
    expected, doubt = predict(governor.weights, features), uncertainty(governor, features)
    gain = governor.weights[TORQUE] / limits.torque_limit
    return abs(move.velocity) < _RESTING and is_strained(limits, expected, gain, doubt)
