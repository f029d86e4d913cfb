"""Fits a module to the examples that are its own, and estimates their noise."""

import math

from mosaic_mr_ros.core.banks.bank import Bank, judge, scatter, timing_variance
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.regression import absorb, add_process_noise, set_prior
from mosaic_mr_ros.core.state import Record

_OUTLIER = 5.0  # standard deviations from which an example is dropped
_WILD = 6  # variances from which it is weighted down
_INFORMATIVE = 0.01  # an example that would remove less of its variance is skipped
_BIASED, _DRIFT_RATE = (
    0.6,
    0.08,
)  # of `drift`: four errors in five, of the last dozen, agree in sign
_VISIBLE_BIAS = 0.1  # share of the misfit below which a bias is not worth following
_PROCESS_NOISE = 0.005  # variance that a biased model gains with each example, over the noise
_NOISE_RATE = 0.04  # the noise is a mean over some 25 examples
_MOST_SURPRISE = 9.0  # variances that one example may count for in it
_QUIET, _QUIET_RUN = 0.02, 3  # so many errors in a row under this share of the noise halve it
_LEAST_NOISE = 1e-12
_LEAST_FACTOR, _MOST_FACTOR = 0.01, 900.0  # of jitter and misfit: a tenth to thirty deviations
# The first module tries each jitter (ms²) with a ladder of noises, down from the most.
_JITTERS = (0.1**2, 2.0**2, 12.0**2)
_RUNGS, _RUNG_RATIO = 10, 0.15
# Until there are more examples than weights any rung fits, so a high one is favoured, in nats.
_SAFE_RUNG, _RUNG_COST = 2, 0.3


@inner
def teach(learner: Record, example: Record, model: Record) -> bool:
    """True if the model changed."""
    judge(learner, example, model)
    noise = scatter(learner, example)
    update_noise(learner, example, model)
    deviations = model.error / math.sqrt(model.variance)
    # A rod that hardly moves may be stuck or held, and there feedback makes the torque a function
    # of the sensor's noise, which would bias the fit.
    if abs(deviations) > _OUTLIER or (example.still and not model.on_trial):
        return False
    biased = learner.drift > _BIASED and model.error**2 > _VISIBLE_BIAS * example.misfit
    if example.moving and biased:
        # Noise changes sign and these errors do not. They are too small for a new module.
        add_process_noise(model, learner.change, example.features, _PROCESS_NOISE * noise)
    elif model.doubt < _INFORMATIVE * noise:
        return False
    _absorb_robustly(model, example, noise)
    return True


@inner
def _absorb_robustly(model: Record, example: Record, noise: float) -> None:
    """For an example that the model has just been judged on."""
    noise = max(noise, model.error**2 / _WILD - model.doubt)
    absorb(model, example.features, example.target, noise)


@inner
def update_noise(learner: Record, example: Record, model: Record) -> None:
    """Move each part of the scatter towards a judged model's squared error, by its share."""
    if example.target == 0:
        return  # an encoder at a standstill shows none of the noise that it has in motion
    square, variance = model.error**2, scatter(learner, example) + model.doubt
    step = _NOISE_RATE * (min(square / variance, _MOST_SURPRISE) - 1) / variance
    # A bad start, such as on a busy computer, must not leave the bank insensitive for long.
    learner.quiet = learner.quiet + 1 if square < _QUIET * learner.noise else 0
    factor = 0.5 if learner.quiet >= _QUIET_RUN else 1 + step * learner.noise
    same_sign = math.copysign(1.0, model.error * learner.last_error)
    learner.drift += _DRIFT_RATE * (same_sign - learner.drift)
    learner.last_error = model.error
    if factor < 1 or learner.drift < _BIASED / 2:
        learner.noise = max(learner.noise * factor, _LEAST_NOISE)
    if example.moving:
        factor = 1 + step * learner.jitter * timing_variance(learner, example)
        learner.jitter = _bounded(learner.jitter * factor)
        factor = 1 + step * learner.misfit_gain * example.misfit
        learner.misfit_gain = _bounded(learner.misfit_gain * factor)


@inner
def _bounded(factor: float) -> float:
    return min(max(factor, _LEAST_FACTOR), _MOST_FACTOR)


@inner
def fit_first(bank: Bank, model: Record) -> None:
    """Fit a bank's first model afresh to all its examples, under the likeliest noise and jitter."""
    learner = bank.learner
    # Nothing says how a user scales the reward.
    scale = max(1.0, abs(bank.examples[0].target) / learner.prior[0])
    chosen, most = (0.0, 0.0), -math.inf
    learner.misfit_gain = 0.0
    for jitter in _JITTERS:
        for rung in range(_RUNGS):
            learner.noise, learner.jitter = (
                scale**2 * learner.most_noise * _RUNG_RATIO**rung,
                jitter,
            )
            likelihood = _replay(bank, model, scale) - _RUNG_COST * abs(rung - _SAFE_RUNG)
            if likelihood > most:
                chosen, most = (learner.noise, jitter), likelihood
    learner.noise, learner.jitter = chosen
    _replay(bank, model, scale)
    learner.misfit_gain = _bounded(min(learner.noise / (learner.latest.misfit + 1e-18), 1.0))


@inner
def _replay(bank: Bank, model: Record, scale: float) -> float:
    """Returns the marginal log likelihood."""
    set_prior(model, bank.learner.prior, scale)
    total = 0.0
    for index in range(bank.learner.waiting):
        example = bank.examples[index]
        noise = scatter(bank.learner, example)
        judge(bank.learner, example, model)
        total += heavy_tailed(model.error, noise + model.doubt)
        _absorb_robustly(model, example, noise)
    return total
