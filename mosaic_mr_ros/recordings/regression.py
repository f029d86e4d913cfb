"""Robust regression of one load's acceleration, and its error bars.

θ'' = c₀ u + c₁ sin θ − c₂ ω − c₃ sign ω + c₄, with θ = 0 upright. Dividing by c₀ gives the
gravity torque, damping, Coulomb friction and torque offset.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import nnls

from mosaic_mr_ros.recordings.recording import Floats, Ints
from mosaic_mr_ros.recordings.windows import STRIDE, WIDTH

TORQUE, GRAVITY, DAMPING, COULOMB, OFFSET = range(5)
_MAX_ROWS = 6000
_GOLDEN = (5**0.5 - 1) / 2
_BLOCKS = 10


def thin(count: int) -> Ints:
    """As many rows as are worth their time, spread so as not to lock on to a periodic torque."""
    if count <= _MAX_ROWS:
        return np.arange(count)
    rows = np.arange(_MAX_ROWS)
    return ((rows + rows * _GOLDEN % 1) * count / _MAX_ROWS).astype(np.intp)


def noise(residuals: Floats, target: Floats) -> float:
    """A robust scale, taken where the rod moves: at rest every model is exact."""
    size = np.abs(target)
    moving = size >= 0.1 * np.percentile(size, 99)
    return max(
        1.48 * float(np.median(np.abs(residuals[moving]))), 0.003 * size[moving].mean(), 1e-9
    )


def loss(residuals: Floats, scale: float) -> Floats:
    """Cauchy's: an unlogged push costs little more than a bad sample."""
    return np.log1p((residuals / (2.4 * scale)) ** 2)


def solve(features: Floats, target: Floats, rounds: int = 8) -> Floats:
    """The coefficients that minimise `loss`, with friction that never drives the rod."""
    rows = thin(len(target))
    features, target = features[rows], target[rows]
    weights = np.ones(len(target))
    for _ in range(rounds):
        coefficients = _least_squares(features * weights[:, None], target * weights)
        residuals = target - features @ coefficients
        weights = np.exp(-loss(residuals, noise(residuals, target)) / 2)
    return coefficients


def _least_squares(features: Floats, target: Floats) -> Floats:
    gram = _gram(features)
    moment = features.T @ target
    # Eliminate the free coefficients, and solve for the two of friction under their bound.
    bound = np.isin(np.arange(len(gram)), (DAMPING, COULOMB))
    cross = gram[~bound][:, bound]
    free = np.linalg.solve(gram[~bound][:, ~bound], np.column_stack([moment[~bound], cross]))
    root = np.linalg.cholesky(gram[bound][:, bound] - cross.T @ free[:, 1:])
    friction = nnls(root.T, np.linalg.solve(root, moment[bound] - cross.T @ free[:, 0]))[0]
    coefficients = np.empty(len(gram))
    coefficients[bound], coefficients[~bound] = friction, free[:, 0] - free[:, 1:] @ friction
    return coefficients


def _gram(features: Floats) -> Floats:
    gram = features.T @ features
    return gram + np.diag(1e-9 * np.diag(gram) + 1e-12)


def covariance(features: Floats, target: Floats, coefficients: Floats) -> Floats:
    """The block jackknife sees a model that is wrong; the textbook term, one left undetermined."""
    refits = np.array([solve(*part) for part in _without_each_block(features, target)])
    scale = noise(target - features @ coefficients, target)
    overlap = WIDTH / STRIDE / 2
    textbook = overlap * scale**2 * np.linalg.inv(_gram(features))
    return textbook + (_BLOCKS - 1) * np.cov(refits.T, bias=True)


def _without_each_block(features: Floats, target: Floats) -> Iterator[tuple[Floats, Floats]]:
    for block in np.array_split(np.arange(len(target)), _BLOCKS):
        yield np.delete(features, block, axis=0), np.delete(target, block)
