"""Fits a model to the samples that are its own, and estimates their noise."""

import math

from mosaic_mr_ros.core.default.features import COULOMB, DAMPING
from mosaic_mr_ros.core.default.perception import jolt, judge, scatter
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.regression import absorb, loosen, set_prior
from mosaic_mr_ros.core.responsibility import heavy_tailed
from mosaic_mr_ros.core.state import FEATURES, Array, Record

_OUTLIER = 5.0  # standard deviations
_INFORMATIVE = 0.01  # a sample that would remove less of its variance is skipped
_BIASED = 0.6  # of `drift`
_FOLLOWING = 0.005  # variance that a biased model gains with each sample, over the noise
_NOISE_RATE = 0.04
_RUNGS = 10  # levels of noise that the first model tries
_JITTERS = (0.1**2, 2.0**2, 12.0**2)  # ms²


@kernel
def teach(learner: Record, observation: Record, model: Record, young: bool) -> bool:
    """True if the model changed."""
    judge(learner, observation, model)
    noise = scatter(learner, observation)
    update_noise(learner, observation, model)
    deviations = model.error / math.sqrt(model.variance)
    # A rod that hardly moves may be stuck or held, and there feedback makes the torque a function
    # of the sensor's noise, which would bias the fit.
    if abs(deviations) > _OUTLIER or (observation.still and not young):
        return False
    if observation.moving and learner.drift > _BIASED and model.error**2 > 0.1 * observation.slack:
        # Noise changes sign and these errors do not. They are too small for a new module.
        loosen(model, learner.change_spread, observation.features, _FOLLOWING * noise)
    elif model.doubt < _INFORMATIVE * noise:
        return False
    _absorb_warily(model, observation, noise)
    return True


@kernel
def forbid_driving_friction(model: Record, tolerance: float) -> None:
    """Move a forward model to the likeliest weights at which friction only brakes.

    Until the rod has moved both ways, friction and a constant torque can cancel at any size.
    """
    for term in (COULOMB, DAMPING):
        excess = model.weights[term] - tolerance
        if excess > 0:
            for i in range(FEATURES):
                model.weights[i] -= (
                    excess * model.covariance[i, term] / model.covariance[term, term]
                )


@kernel
def _absorb_warily(model: Record, observation: Record, noise: float) -> None:
    """A sample that the model has just been judged on, weighted down if it is wild."""
    wary = max(noise, model.error**2 / 6 - model.doubt)
    absorb(model, observation.features, observation.target, wary)


@kernel
def update_noise(learner: Record, observation: Record, model: Record) -> None:
    """Move each part of the scatter towards a judged model's squared error, by its share."""
    if observation.target == 0:
        return  # an encoder at a standstill shows none of the noise that it has in motion
    square, variance = model.error**2, scatter(learner, observation) + model.doubt
    step = _NOISE_RATE * (min(square / variance, 9.0) - 1) / variance
    # A bad start, such as on a busy computer, must not leave the bank insensitive for long.
    learner.quiet = learner.quiet + 1 if square < 0.02 * learner.noise else 0
    factor = 0.5 if learner.quiet >= 3 else 1 + step * learner.noise
    learner.drift += 0.08 * (math.copysign(1.0, model.error * learner.last_error) - learner.drift)
    learner.last_error = model.error
    if factor < 1 or learner.drift < _BIASED / 2:
        learner.noise = max(learner.noise * factor, 1e-12)
    if observation.moving:
        factor = 1 + step * learner.jitter * jolt(learner, observation)
        learner.jitter = _bounded(learner.jitter * factor)
        factor = 1 + step * learner.looseness * observation.slack
        learner.looseness = _bounded(learner.looseness * factor)


@kernel
def _bounded(factor: float) -> float:
    return min(max(factor, 0.01), 900.0)


@kernel
def fit_first(learner: Record, held: Array, model: Record) -> None:
    """Fit a bank's first model afresh to all its samples, under the likeliest noise and jitter."""
    # Nothing says how a user scales the reward.
    scale = max(1.0, abs(held[0].target) / learner.first_spread[0])
    chosen, most = (0.0, 0.0), -math.inf
    learner.looseness = 0.0
    for jitter in _JITTERS:
        for rung in range(_RUNGS):
            learner.noise, learner.jitter = scale**2 * learner.most_noise * 0.15**rung, jitter
            # Until there are more samples than weights any level fits, and the larger is the safer.
            likelihood = _replay(learner, held, model, scale) - 0.3 * abs(rung - 2)
            if likelihood > most:
                chosen, most = (learner.noise, jitter), likelihood
    learner.noise, learner.jitter = chosen
    _replay(learner, held, model, scale)
    learner.looseness = _bounded(min(learner.noise / (held[learner.held - 1].slack + 1e-18), 1.0))


@kernel
def _replay(learner: Record, held: Array, model: Record, scale: float) -> float:
    """Returns the marginal log likelihood."""
    set_prior(model, learner.first_spread, scale)
    total = 0.0
    for index in range(learner.held):
        noise = scatter(learner, held[index])
        judge(learner, held[index], model)
        total += heavy_tailed(model.error, noise + model.doubt)
        _absorb_warily(model, held[index], noise)
    return total
