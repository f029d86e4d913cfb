"""The reward bank: how a reward weighs the modules, and what each tells the planner to expect."""

import math

import numpy as np

from mosaic_mr_ros.core.banks.bank import (
    EVIDENCE_FLOOR,
    NEWER,
    Bank,
    example_layout,
    judge,
    learner_layout,
    make_bank,
    model_layout,
)
from mosaic_mr_ros.core.banks.responsibility import update_responsibilities
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.spline import KNOTS, LAG, RATE, SHIFT, SQUARE, TERMS, wrapped
from mosaic_mr_ros.core.sample import Sample, reward_scale
from mosaic_mr_ros.core.state import Record

_MOST_NOISE = 0.5  # deviation, as a share of the reward's scale
_MISFIT = 0.003  # error too small to be called another context, as a share of the reward's size
_CORNER = 0.2  # share of the shape's roughness by which a spline may miss it
_CONFIDENCE = 1.5  # deviations that optimism adds to a shape
_NOT_WORTH_A_LOOK = 0.05  # of the reward's size: less optimism is dropped, so that the rod rests
_VISITED, _WIDE_GAP = 0.1, 24  # a knot's `visits`; knots from one at which the hope is greatest
_REPLAN, _REPLAN_DEVIATIONS = 0.015, 1.0  # a knot's move, in sizes and in its own deviations

_KNOTS = (float, KNOTS)
_MODEL = model_layout(
    TERMS,
    scale=float,  # of its prior
    mobility=float,  # RMS rate of the goal, rad/s, which sets the process noise
    variances=_KNOTS,  # of the shape; these three follow from the fit
    expected=(float, TERMS),  # the weights with optimism added and the shift taken out
    size=float,
)
_LEARNER = learner_layout(
    example_layout(TERMS, angle=float, velocity=float, reward=float),
    elapsed=float,  # s since the last reward
    shifts=_KNOTS,  # nats for the leader's shape at each whole shift, against the leader
)


def make_reward_bank(limits: Record, cap: int) -> Bank:
    bank = make_bank(cap, NEWER + 1, _MODEL, _LEARNER, (_MOST_NOISE * reward_scale(limits)) ** 2)
    bank.learner["shifts"] = -EVIDENCE_FLOOR
    return bank


@inner
def perceive(limits: Record, bank: Bank, sample: Sample) -> None:
    learner, latest = bank.learner, bank.learner.latest
    latest.angle, latest.velocity = sample.reward_angle, sample.velocity
    latest.reward, latest.moving = sample.reward, True
    learner.duration, learner.elapsed = learner.elapsed, 0.0
    for module in bank.modules:
        if module.active:
            appraise(limits, learner, latest, module)
    update_responsibilities(bank.modules, 1.0, EVIDENCE_FLOOR)


@inner
def place(example: Record, model: Record) -> tuple[int, float]:
    """Where on a model's shape an example lies, as `spline.locate` gives it."""
    weights = model.weights
    return spline.locate(example.angle - weights[SHIFT] - weights[LAG] * example.velocity)


@inner
def appraise(limits: Record, learner: Record, example: Record, model: Record) -> None:
    """Linearise a model at an example, which takes the features, and judge it."""
    weights, features, (first, offset) = model.weights, example.features, place(example, model)
    for i in range(KNOTS):
        features[i] = 0.0
    for tap, share in enumerate(spline.taps(offset)):
        features[wrapped(first + tap)] = share
    for term, feature in enumerate(spline.speed_features(limits, example.velocity)):
        features[SQUARE + term] = feature
    slope = spline.blend(weights, first, spline.slope_taps(offset))
    features[LAG], features[SHIFT] = -slope * example.velocity, -slope
    example.target = example.reward + features[LAG] * weights[LAG] - slope * weights[SHIFT]
    # The angle's own error counts as that of a timing, at 1 rad/s.
    example.timing = (1e-3 * slope) ** 2 * (1 + example.velocity**2)
    example.misfit = misfit(learner, model, first)
    judge(learner, example, model)


@inner
def misfit(learner: Record, model: Record, first: int) -> float:
    corner = _CORNER * spline.roughness(model.weights, first)
    return (_MISFIT * learner.magnitude) ** 2 + corner**2


@inner
def mix(bank: Bank) -> None:
    """Update the responsibility-weighted model of equation B.6."""
    learner = bank.learner
    learner.magnitude = 0.0
    for i in range(TERMS):
        learner.mixture[i] = 0.0
    for module in bank.modules:
        if module.active:
            learner.magnitude += module.responsibility * module.size
            for i in range(TERMS):
                learner.mixture[i] += module.responsibility * module.expected[i]


@kernel
def expect(limits: Record, model: Record) -> None:
    """Bring up to date what follows from a fit.

    Optimism has two parts. A shape is raised where it is uncertain. And while the reward has
    varied less than its scale, the rest is hoped for in the gaps between the places visited.
    """
    weights, hopeful, gap = model.weights, np.empty(KNOTS), float(_WIDE_GAP)
    for step in range(2 * KNOTS):
        gap = 0.0 if model.visits[wrapped(step)] > _VISITED else min(gap + 1, _WIDE_GAP)
        hopeful[wrapped(step)] = gap
    for step in range(2 * KNOTS, 0, -1):
        gap = hopeful[wrapped(step)] = min(gap + 1, hopeful[wrapped(step)])
    size = spline.size(limits, weights)
    missing = max(reward_scale(limits) - 2.5 * spline.half_range(weights), 0.0)
    for knot in range(KNOTS):
        model.variances[knot] = spline.shape_variance(model, knot)
        doubt = _CONFIDENCE * math.sqrt(model.variances[knot]) - _NOT_WORTH_A_LOOK * size
        hope = missing * math.sqrt(hopeful[knot] / _WIDE_GAP)
        hopeful[knot] = weights[knot] + max(min(doubt, model.scale), hope)
    spline.unshift(hopeful, weights[SHIFT], model.expected)
    for term in range(KNOTS, TERMS):
        model.expected[term] = weights[term] if term < LAG or term == RATE else 0.0
    model.size = spline.size(limits, model.expected)


@inner
def publish(bank: Bank) -> bool:
    """Hand the planner what each module expects, if that has moved. True if any has."""
    moved = False
    for module in bank.modules:
        distance = 0.0
        for i in range(LAG if module.active else 0):
            share = 1.0 if i < KNOTS else spline.USUAL_SPEED**2
            distance = max(distance, share * abs(module.expected[i] - module.planned[i]))
        if distance > _REPLAN * module.size + _REPLAN_DEVIATIONS * math.sqrt(bank.learner.noise) / 4:
            for i in range(TERMS):
                module.planned[i] = module.expected[i]
            module.version += 1
            moved = True
    return moved
