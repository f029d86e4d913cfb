"""What both banks do to fit a module, and to estimate the noise of its examples."""

import math
from typing import Any

from mosaic_mr_ros.core.banks.bank import Bank, scatter, timing_variance
from mosaic_mr_ros.core.jit import inlined, inner
from mosaic_mr_ros.core.models.regression import absorb
from mosaic_mr_ros.core.state import Record

OUTLIER = 5.0  # standard deviations from which an example is dropped
INFORMATIVE = 0.01  # an example that would remove less of its variance is skipped
BIASED = 0.6  # of `drift`: four errors in five agree in sign
_DRIFT_RATE = 0.08  # over the last dozen
_WILD = 6  # variances from which an example is weighted down
_NOISE_RATE = 0.04  # the noise is a mean over some 25 examples
_MOST_SURPRISE = 9.0  # variances that one example may count for in it
_QUIET, _QUIET_RUN = 0.02, 3  # so many errors in a row under this share of the noise halve it
_LEAST_NOISE = 1e-12
_LEAST_FACTOR, _MOST_FACTOR = 0.01, 900.0  # of jitter and misfit: a tenth to thirty deviations
_RUNGS, _RUNG_RATIO = 10, 0.15  # of the ladder of noises that a first module tries
# Until there are more examples than weights any rung fits, so a high one is favoured, in nats.
_SAFE_RUNG, _RUNG_COST = 2, 0.3


@inner
def absorb_robustly(model: Record, example: Record, noise: float) -> None:
    """For an example that the model has just been judged on."""
    noise = max(noise, model.error**2 / _WILD - model.doubt)
    absorb(model, example.features, example.target, noise)


@inner
def update_noise(learner: Record, example: Record, model: Record) -> None:
    """Move each part of the scatter towards a judged model's squared error, by its share."""
    square, variance = model.error**2, scatter(learner, example) + model.doubt
    step = _NOISE_RATE * (min(square / variance, _MOST_SURPRISE) - 1) / variance
    # A bad start, such as on a busy computer, must not leave the bank insensitive for long.
    learner.quiet = learner.quiet + 1 if square < _QUIET * learner.noise else 0
    factor = 0.5 if learner.quiet >= _QUIET_RUN else 1 + step * learner.noise
    same_sign = math.copysign(1.0, model.error * learner.last_error)
    learner.drift += _DRIFT_RATE * (same_sign - learner.drift)
    learner.last_error = model.error
    if factor < 1 or learner.drift < BIASED / 2:
        learner.noise = max(learner.noise * factor, _LEAST_NOISE)
    if example.moving:
        factor = 1 + step * learner.jitter * timing_variance(learner, example)
        learner.jitter = bounded(learner.jitter * factor)
        factor = 1 + step * learner.misfit_gain * example.misfit
        learner.misfit_gain = bounded(learner.misfit_gain * factor)


@inner
def bounded(factor: float) -> float:
    return min(max(factor, _LEAST_FACTOR), _MOST_FACTOR)


@inlined
def choose_noise(replay: Any, bank: Bank, given: Any, most: float, jitters: Any) -> None:
    """Set the likeliest noise and jitter for a bank's first examples.

    `replay(bank, given)` fits them afresh, and returns their marginal log likelihood.
    """
    learner, noise, chosen, best = bank.learner, most, 0.0, -math.inf
    for jitter in jitters:
        for rung in range(_RUNGS):
            learner.noise, learner.jitter = most * _RUNG_RATIO**rung, jitter
            likelihood = replay(bank, given) - _RUNG_COST * abs(rung - _SAFE_RUNG)
            if likelihood > best:
                noise, chosen, best = learner.noise, jitter, likelihood
    learner.noise, learner.jitter = noise, chosen
