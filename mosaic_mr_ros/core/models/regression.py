"""A basis, and Bayesian recursive least squares on its features."""

import math
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.state import Array, Record, layout

type Features = Any  # an array, or a tuple, which kernels need not allocate


def regression_layout(terms: int) -> np.dtype:
    """A fit. `visits` is how much of the data has fallen on each term, for a local basis."""
    vector = (float, terms)
    return layout(weights=vector, covariance=(float, (terms, terms)), samples=float, visits=vector)


FEATURES = 12  # room in a small model; a smaller basis leaves the last weights at 0
REGRESSION = regression_layout(FEATURES)


class Term(NamedTuple):
    """One feature of a basis."""

    name: str
    prior: float = 0.0  # deviation of its weight before any sample, in the bank's scale
    change: float = 0.0  # how its weight differs between contexts, relative to the predictions
    typical: float = 0.0  # its usual magnitude
    speeds: int = 0  # the power of `max_speed` that it is divided by
    torques: int = 0  # the same for `torque_limit`


class Basis(NamedTuple):
    """The terms of a model, in the order of its weights. Checkpoints hold it by name."""

    name: str
    terms: tuple[Term, ...]

    def column(self, field: str) -> Array:
        """One field of every term."""
        return np.array([getattr(term, field) for term in self.terms])

    def units(self, limits: Record) -> Array:
        """What each feature is divided by. A weight is proportional to this."""
        by_speed = limits.max_speed ** self.column("speeds")
        return by_speed * limits.torque_limit ** self.column("torques")


@hot
def predict(weights: Array, features: Features) -> float:
    """Equations 2.3 and 2.6."""
    total = 0.0
    for i in range(len(features)):
        total += weights[i] * features[i]
    return total


@hot
def uncertainty(covariance: Array, features: Features) -> float:
    """The variance of a prediction that comes from not knowing the weights."""
    total = 0.0
    for i in range(len(features)):
        for j in range(len(features) if features[i] else 0):
            if features[j]:
                total += features[i] * covariance[i, j] * features[j]
    return max(total, 0.0)


@inner
def set_prior(model: Record, deviations: Features, scale: float) -> None:
    """Forget everything: zero weights, with `scale` times these standard deviations."""
    model.samples = 0.0
    for i in range(len(deviations)):
        model.weights[i] = 0.0
        for j in range(len(deviations)):
            model.covariance[i, j] = (scale * deviations[i]) ** 2 if i == j else 0.0


@kernel
def absorb(model: Record, features: Features, target: float, noise: float) -> float:
    """Condition on one sample whose noise has the variance `noise`. Returns that of its error.

    To weight a sample by a responsibility, divide `noise` by it.
    """
    gain = np.zeros(len(features))
    for j in range(len(features)):
        for i in range(len(features) if features[j] else 0):
            gain[i] += model.covariance[j, i] * features[j]
    variance = noise + max(predict(gain, features), 0.0)
    step = (target - predict(model.weights, features)) / variance
    for i in range(len(features)):
        model.weights[i] += gain[i] * step
        row, own = model.covariance[i], gain[i]
        for j in range(len(features)):
            row[j] -= own * gain[j] / variance
    model.samples += 1
    return variance


@inner
def condition_on_zero(model: Record, features: Array, prior: float, left: float) -> float:
    """Take a sum of weights for zero, but for the share `left` of its `prior` variance.

    Returns the evidence for that in nats: how much likelier the data have made it (Savage-Dickey).
    """
    size, variance = predict(model.weights, features), absorb(model, features, 0.0, left * prior)
    return -(size**2 / variance + math.log(min(variance / prior, 1.0))) / 2


@inner
def add_process_noise(model: Record, spread: Array, features: Array, variance: float) -> None:
    """Add `variance` to the prediction at `features`, shared out by `spread`."""
    total = 1e-300
    for i in range(len(spread)):
        total += (spread[i] * features[i]) ** 2
    for i in range(len(spread)):
        model.covariance[i, i] += variance * spread[i] ** 2 / total


@inner
def copy_fit(source: Record, target: Record) -> None:
    target.samples = source.samples
    for i in range(len(source.weights)):
        target.weights[i], target.visits[i] = source.weights[i], source.visits[i]
        old, new = source.covariance[i], target.covariance[i]
        for j in range(len(old)):
            new[j] = old[j]


@kernel
def separation(one: Record, other: Record, tolerances: Array) -> float:
    """The squared Mahalanobis distance between two fits, granting each weight its tolerance."""
    terms = len(tolerances)
    gap, spread = np.empty(terms), np.empty((terms, terms))
    for i in range(terms):
        gap[i] = one.weights[i] - other.weights[i]
        for j in range(terms):
            spread[i, j] = one.covariance[i, j] + other.covariance[i, j]
        spread[i, i] += tolerances[i] ** 2
    # By elimination: numba's own solver loads LAPACK and takes seconds to compile.
    total = 0.0
    for pivot in range(terms):
        total += gap[pivot] ** 2 / spread[pivot, pivot]
        for i in range(pivot + 1, terms):
            factor = spread[i, pivot] / spread[pivot, pivot]
            gap[i] -= factor * gap[pivot]
            for j in range(pivot + 1, terms):
                spread[i, j] -= factor * spread[pivot, j]
    return total
