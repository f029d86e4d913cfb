"""A bank of reward or forward modules, and how an example judges them."""

import math
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import BELIEF, heavy_tailed
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import GAIN
from mosaic_mr_ros.core.models.regression import (
    FEATURES,
    REGRESSION,
    VECTOR,
    Basis,
    Features,
    predict,
    uncertainty,
)
from mosaic_mr_ros.core.state import Array, Record, layout, record

EVIDENCE_FLOOR = 7.0  # nats: a known context takes over within two or three examples
MOST_WAITING = 24  # examples that can wait while the context is in doubt
CANDIDATE, OLDER, NEWER = range(3)  # drafts: a possible new context, and the leader's earlier fits
_USUAL_JITTER = 3.0**2  # ms², of a ROS loop
_FIRST_NOISE = 25  # times less variance than the most, until the first examples show it

MODEL = layout(
    BELIEF,
    REGRESSION,
    error=float,  # of the latest prediction
    variance=float,  # of that error
    doubt=float,  # the part of that variance that is due to the weights
    centre=float,  # of a local model's region, rad
    width=float,
    on_trial=bool,  # explored around, and dropped if it stops predicting
    age=int,  # examples in the lead while on trial
    merit=float,  # nats gained over the other modules while on trial
    planned=VECTOR,  # the weights that plans are made for
    version=int,  # of `planned`
)
_EXAMPLE = layout(
    features=VECTOR,
    target=float,
    misfit=float,  # variance allowed for what no model of this basis captures
    torque_steps=float,  # as in window.MOTION
    moving=bool,  # fast, or under a step of torque
    still=bool,
)
_LEARNER = layout(
    latest=_EXAMPLE,
    duration=float,  # of a forward example
    speed=float,  # its mean
    pending=bool,  # the latest has not been offered to the modules yet
    initial=bool,  # the first module is still being fitted to all its examples at once
    most_noise=float,
    noise=float,  # the sensors' variance
    misfit_gain=float,  # learnt factor on an example's misfit
    jitter=float,  # variance of the moment at which a torque takes effect, ms²
    quiet=int,  # examples in a row with far less error than `noise`
    leader=int,  # the most responsible module at the last example, or -1
    tenure=int,  # examples since it took the lead
    waiting=int,  # examples since the candidate was started; 0 when there is none
    novelty=float,  # the candidate's log likelihood ratio against the best module
    last_error=float,
    drift=float,  # running mean of whether the leader's errors keep their sign
    full=bool,
    mixture=VECTOR,  # the responsibility-weighted model
    magnitude=float,  # of the mixture's predictions
    prior=VECTOR,  # these three are the columns of the basis
    change=VECTOR,
    typical=VECTOR,
)


class Bank(NamedTuple):
    modules: Array  # MODEL, as long as the bank's cap
    learner: Record  # what the bank as a whole has learnt, and how far it has got
    drafts: Array  # MODEL: fits that are not in use
    examples: Any  # those that wait to be learnt from


def make_bank(cap: int, basis: Basis, scale: float, most_noise: float, usable: Array) -> Bank:
    """An empty bank that learns online. Terms that are not `usable` keep a weight of 0."""
    learner = record(_LEARNER, misfit_gain=1.0, jitter=1.0, leader=-1, most_noise=most_noise)
    learner.noise, learner.prior = most_noise / _FIRST_NOISE, scale * basis.column("prior") * usable
    learner.change, learner.typical = (basis.column(f) * usable for f in ("change", "typical"))
    drafts, examples = np.zeros(NEWER + 1, MODEL), np.zeros(MOST_WAITING, _EXAMPLE)
    return Bank(np.zeros(cap, MODEL), learner, drafts, examples)


@inner
def magnitude(learner: Record, weights: Array) -> float:
    """The typical size of a model's predictions."""
    total = 0.0
    for i in range(FEATURES):
        total += (learner.typical[i] * weights[i]) ** 2
    return math.sqrt(total)


@inner
def mix(bank: Bank) -> None:
    """Update the responsibility-weighted model of equations B.6 and B.7."""
    learner = bank.learner
    for i in range(FEATURES):
        learner.mixture[i] = 0.0
    for module in bank.modules:
        if module.active:
            for i in range(FEATURES):
                learner.mixture[i] += module.responsibility * module.weights[i]
    learner.magnitude = magnitude(learner, learner.mixture)


@inner
def timing_variance(learner: Record, example: Record) -> float:
    """The variance that a millisecond of doubt about when the torque changed gives an example."""
    return (1e-3 * learner.mixture[GAIN]) ** 2 * example.torque_steps


@inner
def scatter(learner: Record, example: Record) -> float:
    """The variance of an example about the right model."""
    timing = learner.jitter * timing_variance(learner, example)
    return learner.noise + learner.misfit_gain * example.misfit + timing


@inner
def score(model: Record, features: Features, target: float, noise: float) -> None:
    """A model's error on an example, and its likelihood (equations 2.2 and 2.5)."""
    model.error = target - predict(model.weights, features)
    model.doubt = uncertainty(model, features)
    model.variance = noise + model.doubt
    model.log_likelihood = heavy_tailed(model.error, model.variance)


@inner
def judge(learner: Record, example: Record, model: Record) -> None:
    """`score` under the learnt noise. However exact the signals were, a usual error is no news."""
    tolerance = max(learner.misfit_gain, 1.0) * example.misfit
    tolerance += max(learner.jitter, _USUAL_JITTER) * timing_variance(learner, example)
    score(model, example.features, example.target, learner.noise + tolerance)
