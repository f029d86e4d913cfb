"""Bayesian recursive least squares, for reward and forward models of either kind."""

import numpy as np

from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.state import FEATURES, Array, Record


@inlined
def predict(weights: Array, features: Array) -> float:
    """Equations 2.3 and 2.6."""
    total = 0.0
    for i in range(FEATURES):
        total += weights[i] * features[i]
    return total


@kernel
def uncertainty(model: Record, features: Array) -> float:
    """The variance of a prediction that comes from not knowing the weights."""
    total = 0.0
    for i in range(FEATURES):
        for j in range(FEATURES):
            total += features[i] * model.covariance[i, j] * features[j]
    return max(total, 0.0)


@kernel
def set_prior(model: Record, deviations: Array, scale: float = 1.0) -> None:
    """Forget everything: zero weights, with these standard deviations."""
    model.samples = 0.0
    for i in range(FEATURES):
        model.weights[i] = 0.0
        for j in range(FEATURES):
            model.covariance[i, j] = (scale * deviations[i]) ** 2 if i == j else 0.0


@kernel
def absorb(model: Record, features: Array, target: float, noise: float) -> None:
    """Condition on one sample whose noise has the variance `noise`.

    To weight a sample by a responsibility, divide `noise` by it.
    """
    gain = np.empty(FEATURES)
    for i in range(FEATURES):
        gain[i] = predict(model.covariance[i], features)
    variance = noise + max(predict(gain, features), 0.0)
    step = (target - predict(model.weights, features)) / variance
    for i in range(FEATURES):
        model.weights[i] += gain[i] * step
        for j in range(i + 1):
            model.covariance[i, j] -= gain[i] * gain[j] / variance
            model.covariance[j, i] = model.covariance[i, j]
    model.samples += 1


@kernel
def loosen(model: Record, spread: Array, features: Array, variance: float) -> None:
    """Add `variance` to the prediction at `features`, shared out by `spread`."""
    total = 1e-300
    for i in range(FEATURES):
        total += (spread[i] * features[i]) ** 2
    for i in range(FEATURES):
        model.covariance[i, i] += variance * spread[i] ** 2 / total


@kernel
def copy_fit(source: Record, target: Record) -> None:
    target.samples = source.samples
    for i in range(FEATURES):
        target.weights[i] = source.weights[i]
        for j in range(FEATURES):
            target.covariance[i, j] = source.covariance[i, j]


@kernel
def separation(one: Record, other: Record, tolerances: Array) -> float:
    """The squared Mahalanobis distance between two fits, granting each weight its tolerance."""
    gap, spread = np.empty(FEATURES), np.empty((FEATURES, FEATURES))
    for i in range(FEATURES):
        gap[i] = one.weights[i] - other.weights[i]
        for j in range(FEATURES):
            spread[i, j] = one.covariance[i, j] + other.covariance[i, j]
        spread[i, i] += tolerances[i] ** 2
    # By elimination: numba's own solver loads LAPACK and takes seconds to compile.
    total = 0.0
    for pivot in range(FEATURES):
        total += gap[pivot] ** 2 / spread[pivot, pivot]
        for i in range(pivot + 1, FEATURES):
            factor = spread[i, pivot] / spread[pivot, pivot]
            gap[i] -= factor * gap[pivot]
            for j in range(pivot + 1, FEATURES):
                spread[i, j] -= factor * spread[pivot, j]
    return total


@kernel
def mix(modules: Array, weights: Array) -> None:
    """Write the responsibility-weighted model of equations B.6 and B.7 into `weights`."""
    for i in range(FEATURES):
        weights[i] = 0.0
    for module in modules:
        if module.active:
            for i in range(FEATURES):
                weights[i] += module.responsibility * module.weights[i]
