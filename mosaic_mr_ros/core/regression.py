"""Bayesian recursive least squares, for reward and forward models of either kind."""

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
def set_prior(model: Record, deviations: Array) -> None:
    """Forget everything: zero weights, with these standard deviations."""
    model.samples = 0.0
    for i in range(FEATURES):
        model.weights[i] = 0.0
        for j in range(FEATURES):
            model.covariance[i, j] = deviations[i] ** 2 if i == j else 0.0


@kernel
def absorb(model: Record, features: Array, target: float, noise: float) -> None:
    """Condition on one sample whose noise has the variance `noise`.

    To weight a sample by a responsibility, divide `noise` by it.
    """
    gain = model.covariance[0].copy()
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
def mix(modules: Array, weights: Array) -> None:
    """Write the responsibility-weighted model of equations B.6 and B.7 into `weights`."""
    for i in range(FEATURES):
        weights[i] = 0.0
    for module in modules:
        if module.active:
            for i in range(FEATURES):
                weights[i] += module.responsibility * module.weights[i]
