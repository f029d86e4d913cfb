"""The reward basis of `default`: a shape, a shift, and terms in speed.

    r(θ, ω) = shape(θ − shift) + a·ω² + b·|ω| + c·ω

The shape is a periodic cubic B-spline. The shift, its rate and the reward's lag are weights too,
so one extended Kalman filter learns the shape and follows the goal.
"""

import math

import numpy as np

from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.models.regression import Basis, Term, condition_on_zero
from mosaic_mr_ros.core.state import Array, Record

KNOTS = 128  # 2.8° apart; a power of two, so that a mask wraps an index
SPACING = math.tau / KNOTS
SQUARE, ABSOLUTE, SIGNED, LAG, SHIFT, RATE, TERMS = range(KNOTS, KNOTS + 7)
BASIS = Basis(
    "spline-reward",
    (
        *(Term(f"knot {knot}") for knot in range(KNOTS)),
        Term("ω²", 1.0, speeds=2),
        Term("|ω|", 0.1, speeds=1),
        Term("ω", 0.03, speeds=1),
        Term("lag"),
        Term("shift"),
        Term("rate"),
    ),
)
# The shape's prior, as deviations of its harmonics: mostly one hill, with a Matérn tail.
_LEVEL, _HILL, _DETAIL, _SMOOTHNESS = 2.0, 2.0, 0.1, 1.5
_LEFT = 0.02**2  # share of its detail's variance that a plain hill keeps
_STEP, _RINGING = 0.7, 0.3  # in half ranges: a step across four knots, and its largest overshoot
_USUAL_LAG = 0.005  # s by which a reward may be older than its angle
USUAL_SPEED = 0.45  # share of `max_speed`
_LEAST_SIZE = 0.05  # share of the cost of full torque: a flat reward must not level the limits

type Taps = tuple[float, float, float, float]


# Not with NumPy, whose last digits depend on the processor: learning would amplify them.
_ORDERS = np.arange(2, KNOTS // 2)
_COSINES = np.array([math.cos(knot * SPACING) for knot in range(KNOTS)])
_VARIANCES = np.array([(_DETAIL * (2 / order) ** _SMOOTHNESS) ** 2 for order in _ORDERS.tolist()])


def _prior(detail: float) -> Array:
    """The covariance of all weights, for a reward of size 1."""
    knots = np.arange(KNOTS)
    waves = (_VARIANCES[:, None] * _COSINES[np.outer(_ORDERS, knots) % KNOTS]).sum(axis=0)
    by_distance = _LEVEL**2 + _HILL**2 * _COSINES + detail * waves
    prior = np.diag(BASIS.column("prior") ** 2)
    prior[:KNOTS, :KNOTS] = by_distance[abs(knots[:, None] - knots)]
    return prior


PRIOR, PLAIN_PRIOR = _prior(1.0), _prior(_LEFT)


@inner
def set_prior(model: Record, prior: Array, scale: float) -> None:
    """Forget everything. `prior` is PRIOR or PLAIN_PRIOR."""
    model.samples = 0.0
    for i in range(TERMS):
        model.weights[i] = model.visits[i] = 0.0
        for j in range(TERMS):
            model.covariance[i, j] = scale * scale * prior[i, j]
    model.covariance[LAG, LAG] = _USUAL_LAG**2


@kernel
def remove_detail(model: Record, scale: float) -> float:
    """Condition a fit on being one plain hill. Returns the evidence for that, in nats."""
    features, evidence = np.zeros(TERMS), 0.0
    for index in range(len(_ORDERS)):
        for phase in (0, KNOTS // 4):
            for knot in range(KNOTS):
                features[knot] = _COSINES[wrapped(_ORDERS[index] * knot + phase)] * (2 / KNOTS)
            evidence += condition_on_zero(model, features, scale**2 * _VARIANCES[index], _LEFT)
    return evidence


@hot
def wrapped(knot: int) -> int:
    return knot & (KNOTS - 1)


@hot
def locate(angle: float) -> tuple[int, float]:
    """The first of the four knots that reach an angle, and its offset from the second."""
    place = angle * (1 / SPACING)
    whole = math.floor(place)
    return int(whole) - 1, place - whole


@hot
def taps(offset: float) -> Taps:
    rest = 1 - offset
    first, last = rest * rest * rest * (1 / 6), offset * offset * offset * (1 / 6)
    return first, rest - 2 * first + last, offset - 2 * last + first, last


@hot
def slope_taps(offset: float) -> Taps:
    """The derivative of `taps` by the angle."""
    first, last = (1 - offset) ** 2 * (-0.5 / SPACING), offset**2 * (0.5 / SPACING)
    return first, last - 2 * first - 1 / SPACING, first - 2 * last + 1 / SPACING, last


@hot
def blend(knots: Array, first: int, shares: Taps) -> float:
    near = shares[0] * knots[wrapped(first)] + shares[1] * knots[wrapped(first + 1)]
    return near + shares[2] * knots[wrapped(first + 2)] + shares[3] * knots[wrapped(first + 3)]


@hot
def speed_features(limits: Record, velocity: float) -> tuple[float, float, float]:
    speed = velocity / limits.max_speed
    return speed * speed, abs(speed), speed


@hot
def speed_reward(limits: Record, weights: Array, velocity: float) -> float:
    square, absolute, signed = speed_features(limits, velocity)
    return weights[SQUARE] * square + weights[ABSOLUTE] * absolute + weights[SIGNED] * signed


@hot
def predicted_reward(limits: Record, weights: Array, angle: float, velocity: float) -> float:
    first, offset = locate(angle - weights[SHIFT])
    return blend(weights, first, taps(offset)) + speed_reward(limits, weights, velocity)


def resting_rewards(limits: Record, weights: Array, angles: Array) -> Array:
    return np.array([predicted_reward(limits, weights, angle, 0.0) for angle in angles])


@inner
def bounds(weights: Array) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for knot in range(KNOTS):
        low, high = min(low, weights[knot]), max(high, weights[knot])
    return low, high


@inner
def peak(weights: Array) -> float:
    """The angle of the shape's top before its shift, by a parabola through three knots."""
    top = 0
    for knot in range(KNOTS):
        top = knot if weights[knot] > weights[top] else top
    left, right = weights[wrapped(top - 1)], weights[wrapped(top + 1)]
    return (top + (right - left) / (4 * weights[top] - 2 * (left + right) + 1e-12)) * SPACING


@inner
def highest_reward(limits: Record, weights: Array) -> float:
    """At rest, or at a usual speed."""
    speed = USUAL_SPEED * limits.max_speed
    by_speed = max(speed_reward(limits, weights, speed), speed_reward(limits, weights, -speed))
    return bounds(weights)[1] + max(by_speed, 0.0)


@inner
def half_range(weights: Array) -> float:
    low, high = bounds(weights)
    return (high - low) / 2


@inner
def size(limits: Record, weights: Array) -> float:
    """How much the reward varies: 1 for a cosine."""
    by_speed = USUAL_SPEED * (abs(weights[ABSOLUTE]) + abs(weights[SIGNED]))
    by_speed += USUAL_SPEED**2 * abs(weights[SQUARE])
    least = _LEAST_SIZE * 0.5 * limits.torque_cost * limits.torque_limit**2 + 1e-6
    return max(math.sqrt(half_range(weights) ** 2 + by_speed**2), least)


@hot
def roughness(weights: Array, middle: int) -> float:
    """The largest second difference around a knot. The spline misses a corner by a part of it."""
    largest = 0.0
    for knot in range(middle - 2, middle + 3):
        bend = weights[wrapped(knot - 1)] - 2 * weights[wrapped(knot)] + weights[wrapped(knot + 1)]
        largest = max(largest, abs(bend))
    return largest


@hot
def without_ringing(weights: Array, knot: int, extent: float) -> float:
    """A knot's weight, held to the level of a plateau that it overshoots beside a step."""
    before, after = weights[wrapped(knot - 2)], weights[wrapped(knot + 2)]
    plateau = max(before, after)
    beside_step = plateau - min(before, after) > _STEP * extent
    rings = beside_step and 0 < weights[knot] - plateau < _RINGING * extent
    return plateau if rings else weights[knot]


@inner
def shape_variance(model: Record, knot: int) -> float:
    """Of the shape at a knot, if the shift were known."""
    shares, total, with_shift = taps(0.0), 0.0, 0.0
    for a in range(3):
        row = model.covariance[wrapped(knot - 1 + a)]
        total += shares[a] * blend(row, knot - 1, shares)
        with_shift += shares[a] * row[SHIFT]
    return max(total - with_shift**2 / (model.covariance[SHIFT, SHIFT] + 1e-12), 0.0)


@kernel
def unshift(knots: Array, shift: float, moved: Array) -> None:
    """Fill `moved` with the knots of the shifted shape, by Lagrange's cubic."""
    first, x = locate(-shift)
    outer, middle = x * (x - 1) / 6, (x + 1) * (x - 2) / 2
    shares = outer * (2 - x), middle * (x - 1), -middle * x, outer * (x + 1)
    for knot in range(KNOTS):
        moved[knot] = blend(knots, first + knot, shares)
