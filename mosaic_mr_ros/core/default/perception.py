"""Judges the reward and forward modules by each new sample."""

import math

from mosaic_mr_ros.core.default.features import (
    COULOMB,
    GAIN,
    SIN,
    reward_features,
    size,
)
from mosaic_mr_ros.core.default.motion import restart
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.regression import mix, predict, uncertainty
from mosaic_mr_ros.core.responsibility import heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.samples import Sample
from mosaic_mr_ros.core.state import FEATURES, Array, Record

EVIDENCE_FLOOR = 7.0  # nats
_USUAL_JITTER = 3.0**2  # ms²
_MOVING = 0.4  # rad/s
_STILL = 0.02  # rad/s
_WINDOW_NOISE = 0.05  # a window closes when its noise is this share of its signal
_LONGEST_WINDOW = 0.2  # s


@kernel
def jolt(learner: Record, observation: Record) -> float:
    """The variance that a millisecond of doubt about when the torque changed gives a sample."""
    return (1e-3 * learner.mixture[GAIN]) ** 2 * observation.jolts


@kernel
def scatter(learner: Record, observation: Record) -> float:
    """The variance of a sample about the right model."""
    return (
        learner.noise
        + learner.looseness * observation.slack
        + learner.jitter * jolt(learner, observation)
    )


@kernel
def judge(learner: Record, observation: Record, model: Record) -> None:
    """One model's error on a sample, and its likelihood (equations 2.2 and 2.5)."""
    model.error = observation.target - predict(model.weights, observation.features)
    model.doubt = uncertainty(model, observation.features)
    # However exact the signals have been so far, an error within the slack is no news.
    tolerance = max(learner.looseness, 1.0) * observation.slack
    tolerance += max(learner.jitter, _USUAL_JITTER) * jolt(learner, observation)
    model.variance = learner.noise + tolerance + model.doubt
    model.log_likelihood = heavy_tailed(model.error, model.variance)


@kernel
def _judge_bank(learner: Record, modules: Array) -> None:
    for module in modules:
        if module.active:
            judge(learner, learner.latest, module)
    update_responsibilities(modules, 1.0, EVIDENCE_FLOOR)
    learner.pending = True


@kernel
def blend_bank(learner: Record, modules: Array) -> None:
    mix(modules, learner.mixture)
    learner.size = size(learner, learner.mixture)


@kernel
def perceive_reward(limits: Record, learner: Record, modules: Array, sample: Sample) -> None:
    features = reward_features(limits, sample.reward_angle, sample.velocity)
    for i in range(len(features)):
        learner.latest.features[i] = features[i]
    learner.latest.target = sample.reward
    learner.latest.moving = abs(sample.velocity) > _MOVING
    largest = 0.0
    for module in modules:
        if module.active:
            largest = max(largest, size(learner, module.weights))
    # A reward that is a few milliseconds off its state errs in proportion to speed.
    learner.latest.slack = largest**2 * (0.003**2 + (0.002 * sample.velocity) ** 2)
    _judge_bank(learner, modules)


@kernel
def perceive_motion(
    limits: Record, learner: Record, modules: Array, motion: Record, sample: Sample
) -> None:
    """For a window that `sample` has just extended."""
    if not _window_is_long_enough(learner, motion):
        return
    for i in range(FEATURES):
        learner.latest.features[i] = motion.integral[i]
    learner.latest.target = motion.change
    learner.duration = motion.duration
    learner.latest.jolts = motion.jolts
    learner.latest.moving = motion.jolts > 0.02 or abs(sample.velocity) > _MOVING
    learner.speed = abs(motion.turn) / motion.duration
    learner.latest.still = learner.speed < _STILL + 3 * math.sqrt(learner.noise)
    learner.latest.slack = _motion_slack(limits, learner, motion.duration)
    restart(motion)
    _judge_bank(learner, modules)


@kernel
def _window_is_long_enough(learner: Record, motion: Record) -> bool:
    if learner.founding or not learner.size:
        return motion.duration > 0.04
    signal = _WINDOW_NOISE * max(learner.size, 1.0) * motion.duration
    return motion.duration > 0.04 and (
        signal * signal > learner.noise or motion.duration > _LONGEST_WINDOW - 0.01
    )


@kernel
def _motion_slack(limits: Record, learner: Record, duration: float) -> float:
    """Errors too small to be called another context."""
    weights, features = learner.mixture, learner.latest.features
    anywhere = (0.05 if limits.partnered else 0.01) * learner.size * duration
    under_load = 0.01 * (abs(weights[SIN] * features[SIN]) + abs(weights[GAIN] * features[GAIN]))
    # Near rest, friction is anything up to its size, which itself may not be known yet.
    friction = abs(weights[COULOMB]) + 0.025 * learner.size
    stiction = friction * (duration - abs(features[COULOMB]))
    return anywhere**2 + under_load**2 + stiction**2
