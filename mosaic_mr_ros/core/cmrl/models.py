"""Responsibilities and online learning of the two forward and six reward models."""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.cmrl.layout import RIVALS
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.local.caution import is_strained, rough_features
from mosaic_mr_ros.core.local.models import (
    TORQUE,
    Transition,
    forward_features,
    log_spatial_prior,
    reward_features,
)
from mosaic_mr_ros.core.regression import absorb, predict, uncertainty
from mosaic_mr_ros.core.responsibility import (
    heavy_tailed,
    most_responsible,
    normalise,
    update_responsibilities,
)
from mosaic_mr_ros.core.samples import reward_scale
from mosaic_mr_ros.core.state import Array, Record

# σ at a region's centre, and its growth with the cubed offset, which no local model captures.
# The growth makes each fit true where the rod balances, at some cost near the horizontal.
_REWARD_DEVIATION = (0.015, 0.04)  # in sizes of the reward
_MOTION_DEVIATION = (0.015, 0.15)  # in units of max_speed² / 4
_REWARD_FLOOR = 6.0  # nats
_DRIFT = 0.002  # of a reward model's weights in a tick that it wins, so that early mistakes fade
_RESTING = 0.1  # rad/s
_OVERLAP = 0.5  # |cos θ| within which both halves' reward models are informed
_LEARNS = 0.05  # share of the spatial prior from which a half learns


@kernel
def top_share(regions: Array, angle: float) -> float:
    """The spatial prior of the top half."""
    odds = log_spatial_prior(regions[-1], angle) - log_spatial_prior(regions[0], angle)
    return 1 / (1 + math.exp(odds))


@kernel
def localise(modules: Array, regions: Array, angle: float) -> None:
    """Responsibilities: each half's spatial prior, shared out by the evidence within it."""
    top, half = top_share(regions, angle), len(modules) // 2
    normalise(modules[:half])
    normalise(modules[half:])
    for index in range(len(modules)):
        modules[index].responsibility *= top if index < half else 1 - top


@kernel
def _variance(deviation: tuple[float, float], region: Record, angle: float) -> float:
    return (deviation[0] + deviation[1] * abs(wrap(angle - region.centre)) ** 3) ** 2


@kernel
def _reward_noise(limits: Record, region: Record, angle: float) -> float:
    return reward_scale(limits) ** 2 * _variance(_REWARD_DEVIATION, region, angle)


@kernel
def judge_reward(limits: Record, modules: Array, regions: Array, step: Record) -> None:
    """λʳ. An unused model predicts vaguely, so it wins only where the others are refuted."""
    top = top_share(regions, step.reward_angle)
    for first, share in ((0, top), (RIVALS, 1 - top)):
        if share > _LEARNS:
            features = reward_features(regions[first], step.reward_angle)
            noise = _reward_noise(limits, regions[first], step.reward_angle)
            rivals = modules[first : first + RIVALS]
            for model in rivals:
                model.error = step.reward - predict(model.weights, features)
                model.variance = noise + uncertainty(model, features)
                model.log_likelihood = heavy_tailed(model.error, model.variance)
            update_responsibilities(rivals, 1.0, _REWARD_FLOOR)


@kernel
def _motion_noise(limits: Record, region: Record, angle: float) -> float:
    return (limits.max_speed**2 / 4) ** 2 * _variance(_MOTION_DEVIATION, region, angle)


@kernel
def judge_motion(limits: Record, modules: Array, regions: Array, move: Transition) -> None:
    """λᶠ: weigh the spatial prior, which `localise` has set, by each model's error."""
    total = 0.0
    for j in range(len(modules)):
        model = modules[j]
        features = forward_features(regions[j], move.angle, move.velocity, move.torque)
        model.error = move.acceleration - predict(model.weights, features)
        model.variance = _motion_noise(limits, regions[j], move.angle) + uncertainty(
            model, features
        )
        model.responsibility *= math.exp(heavy_tailed(model.error, model.variance))
        total += model.responsibility
    for model in modules:
        model.responsibility /= total


@kernel
def is_held(limits: Record, caution: Record, move: Transition) -> bool:
    """Whether the rod rests where it should not. Only the governor's model holds at every angle."""
    features = rough_features(limits, move.angle, 0.0, move.torque)
    expected, gain = predict(caution.weights, features), caution.weights[TORQUE]
    doubt = uncertainty(caution, features)
    resting = abs(move.velocity) < _RESTING
    return resting and is_strained(limits, expected, gain / limits.torque_limit, doubt)


@kernel
def learn_reward(
    limits: Record, modules: Array, regions: Array, links: Array, step: Record
) -> None:
    """The leading model of each half that the sample lies in takes it."""
    angle = step.reward_angle
    top = top_share(regions, angle)
    upper, lower = most_responsible(modules[:RIVALS]), most_responsible(modules[RIVALS:])
    if abs(math.cos(angle)) < _OVERLAP:
        links[upper, lower] += 1
    for index, share in ((upper, top), (RIVALS + lower, 1 - top)):
        model = modules[index]
        # A sample that its own leader does not explain is a change not yet noticed, or a fault.
        if share > _LEARNS and model.error**2 < 9 * model.variance:
            for i in range(3):
                model.covariance[i, i] += (_DRIFT * reward_scale(limits)) ** 2
            noise = _reward_noise(limits, regions[index], angle) / share
            absorb(model, reward_features(regions[index], angle), step.reward, noise)


@kernel
def learn_motion(limits: Record, modules: Array, regions: Array, move: Transition) -> None:
    for j in range(len(modules)):
        model = modules[j]
        if model.responsibility > _LEARNS:
            features = forward_features(regions[j], move.angle, move.velocity, move.torque)
            noise = _motion_noise(limits, regions[j], move.angle) / model.responsibility
            outlying = max(1.0, model.error**2 / (4 * model.variance))
            absorb(model, features, move.acceleration, noise * outlying)
