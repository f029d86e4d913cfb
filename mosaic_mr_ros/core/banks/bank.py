"""A bank of reward or forward modules, and how an example judges them."""

from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import BELIEF, heavy_tailed
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.regression import (
    FEATURES,
    Features,
    predict,
    regression_layout,
    uncertainty,
)
from mosaic_mr_ros.core.state import Array, Record, layout, record

EVIDENCE_FLOOR = 7.0  # nats: a known context takes over within two or three examples
MOST_WAITING = 24  # examples that can wait while the context is in doubt
# Drafts: two earlier fits of the leader; a possible new context, and the leader that races it;
# two that are scratch; and the forward bank's rival to a partner.
OLDER, NEWER, CANDIDATE, REFINED, SIMPLIFIED, SCRATCH, RIVAL = range(7)
USUAL_JITTER = 3.0**2  # ms², of a ROS loop
_FIRST_NOISE = 25  # times less variance than the most, until the first examples show it


def model_layout(terms: int, **fields: Any) -> np.dtype:
    return layout(
        BELIEF,
        regression_layout(terms),
        error=float,  # of the latest prediction
        variance=float,  # of that error
        doubt=float,  # the part of that variance that is due to the weights
        on_trial=bool,  # explored around, and dropped if it stops predicting
        age=int,  # examples in the lead while on trial
        merit=float,  # nats gained over the other modules while on trial
        recalls=float,  # times that it has taken the lead and held it, fading as others are born
        expected=(float, terms),  # the weights that are acted on
        planned=(float, terms),  # the weights that plans are made for
        version=int,  # of `planned`
        **fields,
    )


MODEL = model_layout(FEATURES, centre=float, width=float)  # a local one, with its region in rad


def example_layout(terms: int, **fields: Any) -> np.dtype:
    return layout(
        features=(float, terms),
        target=float,
        misfit=float,  # variance allowed for what no model of this basis captures
        timing=float,  # variance that 1 ms of doubt about a moment adds, over `sensitivity`²
        moving=bool,  # it can show the misfit and the jitter
        **fields,
    )


def learner_layout(example: np.dtype, **fields: Any) -> np.dtype:
    return layout(
        latest=example,
        duration=float,  # s that it covers
        pending=bool,  # the latest has not been offered to the modules yet
        initial=bool,  # the first module is still being fitted to all its examples at once
        most_noise=float,
        noise=float,  # the sensors' variance
        misfit_gain=float,  # learnt factor on an example's misfit
        jitter=float,  # variance of the moment at which a torque or a reward takes effect, ms²
        sensitivity=float,
        quiet=int,  # examples in a row with far less error than `noise`
        leader=int,  # the most responsible module at the last example, or -1
        tenure=int,  # examples since it took the lead
        waiting=int,  # examples that are held back while the context is in doubt
        novelty=float,  # evidence for a new context
        last_error=float,
        drift=float,  # running mean of whether the leader's errors keep their sign
        full=bool,  # a module had to be recycled
        mixture=(float, example["features"].shape),  # the responsibility-weighted model
        magnitude=float,  # of the mixture's predictions
        **fields,
    )


class Bank(NamedTuple):
    modules: Array  # as long as the bank's cap
    learner: Record  # what the bank as a whole has learnt, and how far it has got
    drafts: Array  # fits that are not in use
    examples: Any  # those that wait to be learnt from


def make_bank(cap: int, drafts: int, model: np.dtype, learner: np.dtype, most_noise: float) -> Bank:
    """An empty bank that learns online."""
    first = record(learner, misfit_gain=1.0, jitter=1.0, sensitivity=1.0, leader=-1)
    first.noise, first.most_noise = most_noise / _FIRST_NOISE, most_noise
    examples = np.zeros(MOST_WAITING, layout(learner["latest"]))
    return Bank(np.zeros(cap, model), first, np.zeros(drafts, model), examples)


@inner
def timing_variance(learner: Record, example: Record) -> float:
    return learner.sensitivity**2 * example.timing


@inner
def scatter(learner: Record, example: Record) -> float:
    """The variance of an example about the right model."""
    timing = learner.jitter * timing_variance(learner, example)
    return learner.noise + learner.misfit_gain * example.misfit + timing


@inner
def score(model: Record, features: Features, target: float, noise: float) -> None:
    """A model's error on an example, and its likelihood (equations 2.2 and 2.5)."""
    error = target - predict(model.weights, features)
    weigh(model, error, uncertainty(model.covariance, features), noise)


@inner
def weigh(model: Record, error: float, doubt: float, noise: float) -> None:
    model.error, model.doubt, model.variance = error, doubt, noise + doubt
    model.log_likelihood = heavy_tailed(error, model.variance)


@inner
def tolerance(learner: Record, example: Record) -> float:
    """At least the `scatter`: however exact the signals were, a usual error is no news."""
    timing = max(learner.jitter, USUAL_JITTER) * timing_variance(learner, example)
    return learner.noise + max(learner.misfit_gain, 1.0) * example.misfit + timing


@inner
def judge(learner: Record, example: Record, model: Record) -> None:
    score(model, example.features, example.target, tolerance(learner, example))
