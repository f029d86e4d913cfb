"""Responsibilities and online learning of the two forward and six reward models of `cmrl`.

Each bank's first modules are for the top half of the circle and the rest for the bottom. Within a
half the reward models compete.
"""

import math

import numpy as np

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.banks.bank import Bank, score
from mosaic_mr_ros.core.banks.responsibility import (
    most_responsible,
    normalise,
    update_responsibilities,
)
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import local
from mosaic_mr_ros.core.models.regression import absorb, set_prior
from mosaic_mr_ros.core.published.local import local_models
from mosaic_mr_ros.core.sample import acceleration_scale, reward_scale
from mosaic_mr_ros.core.state import Array, Record, layout, record

GOALS = 3  # reward models in each half
_HALVES, _REGION_WIDTH = (0.0, math.pi), 0.5  # rad
# Deviations of the weights before any sample, in the scales of the reward and the acceleration.
_REWARD_PRIOR, _MOTION_PRIOR = (1.0, 1.0, 0.5), (0.1, 1.0, 0.1, 2.0)
# σ at a region's centre, and its growth with the cubed offset, which no local model captures.
# The growth makes each fit true where the rod balances, at some cost near the horizontal.
_REWARD_DEVIATION, _MOTION_DEVIATION = (0.015, 0.04), (0.015, 0.15)
_REWARD_FLOOR = 6.0  # nats
_DRIFT = 0.002  # of a reward model's weights in a tick that it wins, so that early mistakes fade
_OVERLAP = 0.5  # |cos θ| within which both halves' reward models are informed
_LEARNS = 0.05  # share of the spatial prior from which a half learns
_UNEXPLAINED, _OUTLYING = 9, 4  # variances from which a reward is dropped, and a move discounted

# [top, bottom]: ticks near the horizontal at which both reward models led.
_LINKS = layout(links=(float, (GOALS, GOALS)))


def make_banks(limits: Record) -> tuple[Bank, Bank]:
    """Their drafts are the models after the last trial: [controller, half] and [half]."""
    reward = local_models(np.repeat(_HALVES, GOALS), _REGION_WIDTH)
    forward = local_models(_HALVES, _REGION_WIDTH)
    for model in reward:
        set_prior(model, _REWARD_PRIOR, reward_scale(limits))
    units = (1.0, 1.0, limits.max_speed, limits.torque_limit)
    for model in forward:
        set_prior(model, np.divide(_MOTION_PRIOR, units), acceleration_scale(limits))
    reward["active"] = forward["active"] = True
    # Optimism, so that a half that it has never reached is worth reaching.
    reward["weights"][:, local.LEVEL] = reward_scale(limits)
    pairs = local_models([_HALVES] * GOALS, _REGION_WIDTH)
    return Bank(reward, record(_LINKS), pairs, None), Bank(forward, None, forward.copy(), None)


@inner
def _top_share(modules: Array, angle: float) -> float:
    return local.spatial_prior(modules[0], modules[-1], angle)


@inner
def localise(modules: Array, angle: float) -> None:
    """Responsibilities: each half's spatial prior, shared out by the evidence within it."""
    top, half = _top_share(modules, angle), len(modules) // 2
    normalise(modules[:half])
    normalise(modules[half:])
    for index in range(len(modules)):
        modules[index].responsibility *= top if index < half else 1 - top


@inner
def _noise(scale: float, deviation: tuple[float, float], model: Record, angle: float) -> float:
    return scale**2 * (deviation[0] + deviation[1] * abs(wrap(angle - model.centre)) ** 3) ** 2


@inner
def judge_reward(limits: Record, modules: Array, example: Record) -> None:
    """λʳ. An unused model predicts vaguely, so it wins only where the others are refuted."""
    top = _top_share(modules, example.angle)
    for half, share in ((modules[:GOALS], top), (modules[GOALS:], 1 - top)):
        if share > _LEARNS:
            features = local.reward_features(half[0], example.angle)
            noise = _noise(reward_scale(limits), _REWARD_DEVIATION, half[0], example.angle)
            for model in half:
                score(model, features, example.target, noise)
            update_responsibilities(half, 1.0, _REWARD_FLOOR)


@inner
def judge_motion(limits: Record, modules: Array, move: Record) -> None:
    """λᶠ: weigh the spatial prior, which `localise` has set, by each model's error."""
    total = 0.0
    for model in modules:
        features = local.forward_features(model, move.angle, move.velocity, move.torque)
        noise = _noise(acceleration_scale(limits), _MOTION_DEVIATION, model, move.angle)
        score(model, features, move.target, noise)
        model.responsibility *= math.exp(model.log_likelihood)
        total += model.responsibility
    for model in modules:
        model.responsibility /= total


@inner
def learn_reward(limits: Record, bank: Bank, example: Record) -> None:
    """The leading model of each half that the example lies in takes it."""
    modules, angle, scale = bank.modules, example.angle, reward_scale(limits)
    top = _top_share(modules, angle)
    upper, lower = most_responsible(modules[:GOALS]), most_responsible(modules[GOALS:])
    if abs(math.cos(angle)) < _OVERLAP:
        bank.learner.links[upper, lower] += 1
    for model, share in ((modules[upper], top), (modules[GOALS + lower], 1 - top)):
        # An example that its own leader does not explain is a change not yet noticed, or a fault.
        if share > _LEARNS and model.error**2 < _UNEXPLAINED * model.variance:
            for i in range(len(_REWARD_PRIOR)):
                model.covariance[i, i] += (_DRIFT * scale) ** 2
            noise = _noise(scale, _REWARD_DEVIATION, model, angle) / share
            absorb(model, local.reward_features(model, angle), example.target, noise)


@inner
def learn_motion(limits: Record, modules: Array, move: Record) -> None:
    for model in modules:
        if model.responsibility > _LEARNS:
            features = local.forward_features(model, move.angle, move.velocity, move.torque)
            noise = _noise(acceleration_scale(limits), _MOTION_DEVIATION, model, move.angle)
            outlying = max(1.0, model.error**2 / (_OUTLYING * model.variance))
            absorb(model, features, move.target, noise / model.responsibility * outlying)
