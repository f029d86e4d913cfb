"""Robust regression of one load's acceleration, and its error bars.

θ'' = c₀ u + c₁ sin θ − c₂ ω − c₃ sign ω + c₄, with θ = 0 upright. Dividing by c₀ gives the
gravity torque, damping, Coulomb friction and torque offset.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy.optimize import nnls

from mosaic_mr_ros.recordings.recording import Floats, Ints
from mosaic_mr_ros.recordings.windows import STRIDE, WIDTH

TORQUE, GRAVITY, DAMPING, COULOMB, OFFSET = range(5)
_MAX_ROWS = 6000  # of one fit, five minutes' worth, so that a long recording takes little longer
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall into step with no period
_BLOCKS = 10  # of the jackknife: few, so that each is long beside the windows' overlap
_BRISK = 0.3  # of the largest speeds or accelerations
_TRIALS = 60  # with half of the rows spoilt, several still begin clean
_JUDGES = 200  # rows, enough for a median
FEWEST_ROWS = 10  # to fit a model: twice its five coefficients


def thin(count: int) -> Ints:
    """As many rows as are worth their time, spread so as not to lock on to a periodic torque."""
    if count <= _MAX_ROWS:
        return np.arange(count)
    rows = np.arange(_MAX_ROWS)
    return ((rows + rows * _GOLDEN % 1) * count / _MAX_ROWS).astype(np.intp)


def modelled(features: Floats, models: Sequence[Floats], labels: Ints) -> Floats:
    """Each row's acceleration under the model that its label names."""
    return np.sum(features * np.array(models)[labels], axis=1)


def _brisk(motion: Floats) -> Ints:
    """The rows that test a model: at rest every one is exact, and a hand pushes a slow rod."""
    size, rank = np.abs(motion), int(0.99 * (len(motion) - 1))  # the largest, spikes aside
    return np.flatnonzero(size >= _BRISK * np.partition(size, rank)[rank])


def deviation(errors: Floats) -> float:
    """The standard deviation of Gaussian errors, from their median size."""
    sizes = np.sort(np.abs(errors))  # quicker than np.median, which a fit would call 2,000 times
    return 1.48 * float(sizes[len(sizes) // 2] + sizes[(len(sizes) - 1) // 2]) / 2


def noise(residuals: Floats, target: Floats) -> float:
    """A robust scale, taken where the rod accelerates."""
    return _noise_of(target)(residuals)


def _noise_of(target: Floats) -> Callable[[Floats], float]:
    rows = _brisk(target)
    floor = max(0.003 * float(np.abs(target[rows]).mean()), 1e-9)  # for data without noise
    return lambda residuals: max(deviation(residuals[rows]), floor)


def loss(residuals: Floats, scale: float) -> Floats:
    """Cauchy's: an unlogged push costs little more than a bad sample."""
    return np.log1p((residuals / (2.4 * scale)) ** 2)  # 95% efficient on Gaussian noise


def solve(features: Floats, target: Floats, rounds: int = 8) -> Floats:
    """The coefficients that minimise `loss`, with friction that never drives the rod."""
    rows = thin(len(target))
    features, target = features[rows], target[rows]
    coefficients, scale = _start(features, target)
    noise_in = _noise_of(target)
    for _ in range(rounds):
        residuals = target - features @ coefficients
        scale = min(scale, noise_in(residuals))
        weights = np.exp(-loss(residuals, scale) / 2)
        coefficients = _least_squares(features * weights[:, None], target * weights)
    return coefficients


def _start(features: Floats, target: Floats) -> tuple[Floats, float]:
    """Least trimmed squares: the fit to the best half of the fast rows, and its noise.

    A push that the controller resists is a large torque without effect. Least squares on all rows
    would lean on those so hard that reweighting never recovers.
    """
    rows = _brisk(features[:, DAMPING])
    rows = rows[:: 1 + len(rows) // _JUDGES]
    x, y, size = features[rows], target[rows], features.shape[1]
    products = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    ridge = 1e-9 * np.diag(np.diag(_gram(x)))
    kept = _first_rows(len(x))
    for _ in range(3):
        grams = (kept @ products).reshape(-1, size, size) + ridge
        fits = np.linalg.solve(grams, ((kept * y) @ x)[..., None])[..., 0]
        misses = np.abs(y - fits @ x.T)
        medians = np.sort(misses, axis=1)[:, len(x) // 2]
        kept = (misses <= medians[:, None]).astype(float)
    best = fits[medians.argmin()]
    return best, noise(y - x @ best, y)


@lru_cache(maxsize=16)
def _first_rows(count: int) -> Floats:
    """Each trial begins with runs of neighbouring rows, which a push spoils or spares together."""
    firsts = np.random.default_rng(0).integers(count, size=(_TRIALS, 3, 1))
    kept = np.zeros((_TRIALS, count))
    np.put_along_axis(kept, (firsts + np.arange(4)).reshape(_TRIALS, -1) % count, 1.0, axis=1)
    return kept


def _least_squares(features: Floats, target: Floats) -> Floats:
    gram = _gram(features)
    moment = features.T @ target
    coefficients = np.linalg.solve(gram, moment)
    if coefficients[DAMPING] >= 0 and coefficients[COULOMB] >= 0:
        return coefficients
    # Eliminate the free coefficients, and solve for the two of friction under their bound.
    bound = np.zeros(len(gram), bool)
    bound[[DAMPING, COULOMB]] = True
    cross = gram[~bound][:, bound]
    free = np.linalg.solve(gram[~bound][:, ~bound], np.column_stack([moment[~bound], cross]))
    root = np.linalg.cholesky(gram[bound][:, bound] - cross.T @ free[:, 1:])
    friction = nnls(root.T, np.linalg.solve(root, moment[bound] - cross.T @ free[:, 0]))[0]
    coefficients[bound], coefficients[~bound] = friction, free[:, 0] - free[:, 1:] @ friction
    return coefficients


def _gram(features: Floats) -> Floats:
    gram = features.T @ features
    return gram + np.diag(1e-9 * np.diag(gram) + 1e-12)  # solvable with a column of zeros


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
