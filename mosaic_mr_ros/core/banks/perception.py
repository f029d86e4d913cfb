"""Makes each sample an example for the reward and forward banks, and weighs the modules by it."""

import math

from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, Bank, judge, magnitude
from mosaic_mr_ros.core.banks.responsibility import update_responsibilities
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import COULOMB, GAIN, SIN, reward_features
from mosaic_mr_ros.core.models.regression import FEATURES
from mosaic_mr_ros.core.models.window import restart
from mosaic_mr_ros.core.sample import Sample
from mosaic_mr_ros.core.state import Record

_MOVING = 0.4  # rad/s: well clear of stiction
_STEPPING = 0.02  # squared share of the limit: a step of torque that shakes the rod loose
_STILL, _STILL_DEVIATIONS = 0.02, 3  # rad/s, plus so many deviations of the noise
_WINDOW_NOISE = 0.05  # a window closes when its noise is this share of its signal
_SHORTEST, _LONGEST = 0.04, 0.19  # s: just under one and four ticks at 20 Hz
# Errors too small to be called another context, as shares of the predictions.
_REWARD_MISFIT, _FORWARD_MISFIT = 0.003, 0.01
_PARTNER_MISFIT = 0.05  # the error of the observer's estimate
_REWARD_LAG = 0.002  # s by which a reward may be off its state, an error that grows with speed
_UNKNOWN_FRICTION = 0.025


@inner
def perceive_reward(limits: Record, bank: Bank, sample: Sample) -> None:
    latest = bank.learner.latest
    features = reward_features(limits, sample.reward_angle, sample.velocity)
    for i in range(len(features)):
        latest.features[i] = features[i]
    latest.target, latest.moving = sample.reward, abs(sample.velocity) > _MOVING
    largest = 0.0
    for module in bank.modules:
        if module.active:
            largest = max(largest, magnitude(bank.learner, module.weights))
    latest.misfit = largest**2 * (_REWARD_MISFIT**2 + (_REWARD_LAG * sample.velocity) ** 2)
    _weigh(bank)


@inner
def perceive_motion(limits: Record, bank: Bank, motion: Record) -> None:
    """For a window that has just been extended. It is closed once its signal is clear."""
    learner, latest, duration = bank.learner, bank.learner.latest, motion.duration
    signal = _WINDOW_NOISE * max(learner.magnitude, 1.0) * duration
    clear = learner.initial or not learner.magnitude or signal * signal > learner.noise
    if duration <= (_SHORTEST if clear else _LONGEST):
        return
    for i in range(FEATURES):
        latest.features[i] = motion.integral[i]
    latest.target, latest.torque_steps = motion.change, motion.torque_steps
    learner.duration, learner.speed = duration, abs(motion.turn) / duration
    latest.moving = motion.torque_steps > _STEPPING or abs(motion.velocity) > _MOVING
    latest.still = learner.speed < _STILL + _STILL_DEVIATIONS * math.sqrt(learner.noise)
    latest.misfit = _motion_misfit(limits, learner)
    restart(motion)
    _weigh(bank)


@inner
def _motion_misfit(limits: Record, learner: Record) -> float:
    weights, features, duration = learner.mixture, learner.latest.features, learner.duration
    share = _PARTNER_MISFIT if limits.partnered else _FORWARD_MISFIT
    anywhere = share * learner.magnitude * duration
    load = abs(weights[SIN] * features[SIN]) + abs(weights[GAIN] * features[GAIN])
    # Near rest, friction is anything up to its size, which itself may not be known yet.
    friction = abs(weights[COULOMB]) + _UNKNOWN_FRICTION * learner.magnitude
    stiction = friction * (duration - abs(features[COULOMB]))
    return anywhere**2 + (_FORWARD_MISFIT * load) ** 2 + stiction**2


@inner
def _weigh(bank: Bank) -> None:
    for module in bank.modules:
        if module.active:
            judge(bank.learner, bank.learner.latest, module)
    update_responsibilities(bank.modules, 1.0, EVIDENCE_FLOOR)
    bank.learner.pending = True
