"""Gathers examples under random actions, then fits a bank to them by EM, a slice at a time.

Each short segment of the run has one hidden context. With a hidden module for each example instead,
EM divides a bank by angle alone and never finds the wind.
"""

import math

import numpy as np

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.local.models import CURVATURE, SLOPE, Transition
from mosaic_mr_ros.core.paper.layout import (
    EXAMPLE_SPACING,
    EXAMPLES,
    MODULES,
    REGIONS,
    LocalBank,
)
from mosaic_mr_ros.core.paper.perception import context_error, features_of, gate
from mosaic_mr_ros.core.randomness import uniform
from mosaic_mr_ros.core.regression import absorb, set_prior
from mosaic_mr_ros.core.state import FEATURES, Array, Record

_SEGMENT = 50  # examples
_SLICE = 8  # segments
_PASSES = 20
_FIXED_PASSES = 5  # before the reward regions move
_FIT_WIDTH = 0.8  # rad: a model is fitted best near its centre, where the rod is held
_PRIOR = 1e3  # deviation of the weights, where an example's noise counts as 1
_OUTLYING = 3.0  # times the variance: a segment beyond it holds a glitch or a change of context


@kernel
def gather(limits: Record, bank: LocalBank, example: Transition) -> None:
    progress = bank.progress
    progress.wait -= limits.period
    if progress.count < EXAMPLES and progress.wait < 1e-9:
        kept = bank.examples[progress.count]
        kept.angle, kept.velocity, kept.torque, kept.target = example
        kept.first = progress.run == 0
        progress.count += 1
        progress.run, progress.wait = (progress.run + 1) % _SEGMENT, EXAMPLE_SPACING


@kernel
def fit_slice(bank: LocalBank, modules: Array, random: Record) -> None:
    progress = bank.progress
    if progress.cursor == 0:
        _begin_pass(bank, modules)
    for _ in range(_SLICE):
        start = end = progress.cursor
        while end < EXAMPLES and (end == start or not bank.examples[end].first):
            end += 1
        _fit_segment(bank, modules, bank.examples[start:end], random)
        progress.cursor = end % EXAMPLES
        if end == EXAMPLES:
            _end_pass(bank, modules)
            return


@kernel
def _begin_pass(bank: LocalBank, modules: Array) -> None:
    progress = bank.progress
    progress.squares = progress.weight = 0.0
    deviations = np.full(FEATURES, _PRIOR)
    for index in range(MODULES):
        draft, region = bank.drafts[index], bank.regions[index]
        set_prior(draft, deviations)
        draft.centre, draft.width = region.centre, region.width
        if not progress.is_forward and progress.passes >= _FIXED_PASSES:
            # Towards the peak and the trough, which are θʳ of equation 3.4.
            first = index - index % REGIONS
            top, bottom = modules[first].weights, modules[first + 1].weights
            slope, curvature = top[SLOPE] - bottom[SLOPE], top[CURVATURE] - bottom[CURVATURE]
            draft.centre = wrap(region.centre + math.atan2(slope, -2 * curvature))


@kernel
def _fit_segment(bank: LocalBank, modules: Array, segment: Array, random: Record) -> None:
    progress, drafts = bank.progress, bank.drafts
    is_forward = progress.is_forward
    one = other = 0.0
    for kept in segment:
        example = Transition(kept.angle, kept.velocity, kept.torque, kept.target)
        one += context_error(is_forward, modules, bank.regions, 0, example) ** 2
        other += context_error(is_forward, modules, bank.regions, REGIONS, example) ** 2
    if progress.passes == 0:
        posterior, trust = np.floor(2 * uniform(random)), 1.0
    else:
        variance = modules[0].variance
        posterior = 1 / (1 + math.exp(min((one - other) / (2 * variance), 50.0)))
        trust = min(_OUTLYING * variance * len(segment) / (min(one, other) + 1e-300), 1.0) ** 2
    progress.squares += trust * (posterior * one + (1 - posterior) * other)
    progress.weight += trust * len(segment)

    for kept in segment:
        example = Transition(kept.angle, kept.velocity, kept.torque, kept.target)
        for index in range(MODULES):
            draft = drafts[index]
            weight = trust * (posterior if index < REGIONS else 1 - posterior)
            weight *= gate(draft, drafts[index ^ 1], kept.angle)
            weight *= math.exp(-0.5 * (wrap(kept.angle - draft.centre) / _FIT_WIDTH) ** 2)
            if weight > 1e-3:
                absorb(draft, features_of(is_forward, draft, example), kept.target, 1 / weight)


@kernel
def _end_pass(bank: LocalBank, modules: Array) -> None:
    progress = bank.progress
    for index in range(MODULES):
        module, draft = modules[index], bank.drafts[index]
        for i in range(FEATURES):
            module.weights[i] = draft.weights[i]
        module.samples, bank.regions[index].centre = draft.samples, draft.centre
        module.variance = progress.squares / progress.weight + 1e-12
    progress.passes += 1
    progress.fitted = progress.passes == _PASSES
