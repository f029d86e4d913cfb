"""The local models of Sugimoto et al. (2012): their responsibilities, and their fit by EM.

Modules 2c and 2c + 1 of a bank are the two regions of context c. The temporal prior belongs to a
context: a module's own would hold its errors outside its region against it on each return. In EM
each short segment of the run has one hidden context. With a hidden module for each example instead,
EM divides a bank by angle alone and never finds the wind.
"""

import math

import numpy as np

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.banks.bank import Bank
from mosaic_mr_ros.core.banks.responsibility import update_responsibilities
from mosaic_mr_ros.core.control.exploration import uniform
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.models import local
from mosaic_mr_ros.core.models.local import CURVATURE, SLOPE, spatial_prior
from mosaic_mr_ros.core.models.regression import Features, absorb, copy_fit, predict, set_prior
from mosaic_mr_ros.core.published.local import EXAMPLE, FLAT_PRIOR, local_models
from mosaic_mr_ros.core.state import Array, Record, layout, record

CONTEXTS, REGIONS = 2, 2
MODULES = CONTEXTS * REGIONS
EXAMPLES, _SPACING = 4000, 0.05  # the random actions last 200 s
PASSES, _FIXED_PASSES = 20, 5  # of EM; in the first ones the reward regions do not move yet
_REGION_WIDTH = 0.4  # rad
_MEMORY = 0.5  # α of equation A.2, per second
_FLOOR = 30.0  # nats
_SEGMENT = 50  # examples: 2.5 s, in which a change of context is rare
_SLICE = 8  # segments in one call of `learn`
_FIT_WIDTH = 0.8  # rad: a model is fitted best near its centre, where the rod is held
_OUTLYING = 3.0  # times the variance: a segment beyond it holds a glitch or a change of context
_LEAST_WEIGHT = 1e-3  # of an example that is worth its time
_MOST_ODDS = 50.0  # nats, short of an overflow

_LEARNER = layout(
    is_forward=bool,
    gathered=int,  # examples
    run=int,  # of them in the open segment
    wait=float,  # s until the next is taken
    cursor=int,
    passes=int,
    squares=float,
    weight=float,
)


def make_bank(is_forward: bool) -> Bank:
    """Its drafts are the models of the EM pass under way."""
    modules = local_models([0.0, math.pi] * CONTEXTS, _REGION_WIDTH)
    learner = record(_LEARNER, is_forward=is_forward)
    return Bank(modules, learner, modules.copy(), np.zeros(EXAMPLES, EXAMPLE))


@hot
def _features(bank: Bank, model: Record, example: Record) -> Features:
    if bank.learner.is_forward:
        return local.forward_features(model, example.angle, example.velocity, example.torque)
    return local.reward_features(model, example.angle)


@hot
def context_error(bank: Bank, context: int, example: Record) -> float:
    near, far = bank.modules[REGIONS * context], bank.modules[REGIONS * context + 1]
    share = spatial_prior(near, far, example.angle)
    here = predict(near.weights, _features(bank, near, example))
    there = predict(far.weights, _features(bank, far, example))
    return example.target - share * here - (1 - share) * there


@inner
def weigh(bank: Bank, example: Record, dt: float) -> None:
    """Equations 2.2 and 2.5, summed over time as in A.1, A.2 and A.4."""
    for context in range(CONTEXTS):
        error = context_error(bank, context, example)
        for region in range(REGIONS):
            module = bank.modules[REGIONS * context + region]
            module.error = error
            module.log_likelihood = -0.5 * error * error / module.variance * dt / _SPACING
    update_responsibilities(bank.modules, _MEMORY**dt, _FLOOR)


@inner
def localise(modules: Array, angle: float) -> None:
    """Equations 2.1 and 2.4: the evidence times the spatial prior."""
    total = 0.0
    for first in range(0, MODULES, REGIONS):
        share = spatial_prior(modules[first], modules[first + 1], angle)
        modules[first].responsibility *= share
        modules[first + 1].responsibility *= 1 - share
        total += modules[first].responsibility + modules[first + 1].responsibility
    for module in modules:
        module.responsibility /= total + 1e-300


@inner
def gather(limits: Record, bank: Bank, example: Record) -> None:
    learner = bank.learner
    learner.wait -= limits.period
    if learner.gathered < EXAMPLES and learner.wait < 1e-9:
        example.first = learner.run == 0
        bank.examples[learner.gathered] = example
        learner.gathered += 1
        learner.run, learner.wait = (learner.run + 1) % _SEGMENT, _SPACING


@inner
def fit_slice(bank: Bank, explorer: Record) -> None:
    """A bounded part of one pass of EM."""
    learner = bank.learner
    if learner.cursor == 0:
        _begin_pass(bank)
    for _ in range(_SLICE):
        start = end = learner.cursor
        while end < EXAMPLES and (end == start or not bank.examples[end].first):
            end += 1
        _fit_segment(bank, bank.examples[start:end], explorer)
        learner.cursor = end % EXAMPLES
        if end == EXAMPLES:
            for index in range(MODULES):
                module, draft = bank.modules[index], bank.drafts[index]
                copy_fit(draft, module)
                module.centre = draft.centre
                module.variance = learner.squares / learner.weight + 1e-12
            learner.passes += 1
            return


@inner
def _begin_pass(bank: Bank) -> None:
    learner = bank.learner
    learner.squares = learner.weight = 0.0
    for index in range(MODULES):
        draft, first = bank.drafts[index], index - index % REGIONS
        set_prior(draft, FLAT_PRIOR, 1.0)
        draft.centre = bank.modules[index].centre
        if not learner.is_forward and learner.passes >= _FIXED_PASSES:
            # Towards the peak and the trough, which are θʳ of equation 3.4.
            top, bottom = bank.modules[first].weights, bank.modules[first + 1].weights
            slope, curvature = top[SLOPE] - bottom[SLOPE], top[CURVATURE] - bottom[CURVATURE]
            draft.centre = wrap(draft.centre + math.atan2(slope, -2 * curvature))


@inner
def _fit_segment(bank: Bank, segment: Array, explorer: Record) -> None:
    learner, drafts = bank.learner, bank.drafts
    one = other = 0.0
    for example in segment:
        one += context_error(bank, 0, example) ** 2
        other += context_error(bank, 1, example) ** 2
    if learner.passes == 0:
        posterior, trust = np.floor(2 * uniform(explorer)), 1.0
    else:
        variance = bank.modules[0].variance
        posterior = 1 / (1 + math.exp(min((one - other) / (2 * variance), _MOST_ODDS)))
        trust = min(_OUTLYING * variance * len(segment) / (min(one, other) + 1e-300), 1.0) ** 2
    learner.squares += trust * (posterior * one + (1 - posterior) * other)
    learner.weight += trust * len(segment)

    for example in segment:
        for index in range(MODULES):
            draft = drafts[index]
            weight = trust * (posterior if index < REGIONS else 1 - posterior)
            weight *= spatial_prior(draft, drafts[index ^ 1], example.angle)
            weight *= math.exp(-0.5 * (wrap(example.angle - draft.centre) / _FIT_WIDTH) ** 2)
            if weight > _LEAST_WEIGHT:
                absorb(draft, _features(bank, draft, example), example.target, 1 / weight)
