"""Fits a model to the samples that are its own, and estimates their noise."""

import math

from mosaic_mr_ros.core.default.perception import judge, scatter
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.regression import absorb, loosen, set_prior
from mosaic_mr_ros.core.responsibility import heavy_tailed
from mosaic_mr_ros.core.state import Array, Record

_OUTLIER = 5.0  # standard deviations
_INFORMATIVE = 0.01  # a sample that would remove less of its variance is skipped
_FOLLOWING = 0.005  # variance that a drifting model gains with each sample, over the noise
_LOOSENESS = (0.01, 400.0)
_NOISE_RATE = 0.04
_RUNGS = 12


@kernel
def teach(learner: Record, observation: Record, model: Record, young: bool) -> bool:
    """True if the model changed."""
    judge(learner, observation, model)
    noise = scatter(learner, observation)
    _update_noise(learner, observation, model.error**2, noise + model.doubt)
    deviations = model.error / math.sqrt(model.variance)
    # A rod that hardly moves may be stuck or held, and there feedback makes the torque a function
    # of the sensor's noise, which would bias the fit.
    if abs(deviations) > _OUTLIER or (observation.still and not young):
        return False
    if observation.moving:
        agrees = math.copysign(1.0, model.error * learner.last_error)
        learner.drift += 0.05 * (agrees - learner.drift)
        learner.last_error = model.error
    if learner.drift > 0.6 and observation.moving and model.error**2 > 0.1 * observation.slack:
        # Noise changes sign and these errors do not. They are too small for a new module.
        loosen(model, learner.change_spread, observation.features, _FOLLOWING * noise)
    elif model.doubt < _INFORMATIVE * noise:
        return False
    _absorb_warily(model, observation, noise)
    return True


@kernel
def _absorb_warily(model: Record, observation: Record, noise: float) -> None:
    """A sample that the model has just been judged on, weighted down if it is wild."""
    wary = max(noise, model.error**2 / 6 - model.doubt)
    absorb(model, observation.features, observation.target, wary)


@kernel
def _update_noise(learner: Record, observation: Record, square: float, variance: float) -> None:
    """Move each part of the variance towards the squared error, by its share of the whole."""
    step = _NOISE_RATE * (min(square / variance, 9.0) - 1) / variance
    learner.noise = max(learner.noise * (1 + step * learner.noise), 1e-12)
    if observation.moving:
        _set_looseness(
            learner, learner.looseness * (1 + step * learner.looseness * observation.slack)
        )


@kernel
def _set_looseness(learner: Record, looseness: float) -> None:
    learner.looseness = min(max(looseness, _LOOSENESS[0]), _LOOSENESS[1])


@kernel
def fit_first(learner: Record, held: Array, model: Record) -> None:
    """Fit a bank's first model afresh to all its samples, under the likeliest level of noise."""
    chosen, most = 0.0, -math.inf
    # Nothing says how a user scales the reward.
    scale = max(1.0, abs(held[0].target) / learner.first_spread[0])
    for rung in range(_RUNGS):
        noise = scale**2 * learner.most_noise * 0.2**rung
        # Until there are more samples than weights any level fits, and the larger is the safer.
        likelihood = _replay(learner, held, model, noise, scale) - 0.3 * abs(rung - 2)
        if likelihood > most:
            chosen, most = noise, likelihood
    _replay(learner, held, model, chosen, scale)
    _set_looseness(learner, min(chosen / (held[learner.held - 1].slack + 1e-18), 1.0))


@kernel
def _replay(learner: Record, held: Array, model: Record, noise: float, scale: float) -> float:
    """Returns the marginal log likelihood."""
    set_prior(model, learner.first_spread, scale)
    learner.noise, total = noise, 0.0
    for index in range(learner.held):
        judge(learner, held[index], model)
        total += heavy_tailed(model.error, noise + model.doubt)
        _absorb_warily(model, held[index], noise)
    return total
