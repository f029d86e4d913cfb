"""The forward basis of `default`, on the whole circle. Given the limits, features are of order 1.

    θ̈ = harmonics(θ) + friction(θ, ω) + gain·u + bend(u) + earlier torques

The plain terms are those of a rod with a motor. The fine ones hold what a real rig adds to it,
such as a magnet, drag or saturation, which would otherwise pass for another context.
"""

import math

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.models.regression import Basis, Term, condition_on_zero, copy_fit
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.state import Array, Record

HARMONICS, BENDS, LAGS = 10, 10, 4  # the weights of earlier torques give the delay
SIN, COS = 0, 1  # the higher harmonics follow in pairs
ONE, DAMPING, COULOMB, DRAG, SPEED_SIN, SPEED_COS, GAIN, FIRST_BEND = (
    2 * HARMONICS + place for place in range(8)
)
FIRST_LAG = FIRST_BEND + BENDS
VELOCITY_LAG = FIRST_LAG + LAGS  # s by which the velocity trails the angle; it has no feature
TERMS = VELOCITY_LAG + 1
VECTOR = (float, TERMS)
STRAIGHT = np.zeros(TERMS)  # a model under which a torque is its own `effect`
MAX_DELAY = 0.1  # s
_SIGN_SPEED = 0.15  # rad/s over which the smooth sign turns: above a usual sensor's noise

BASIS = Basis(
    "harmonic-forward",
    (
        Term("sin θ", 1, 0.5, 1),
        Term("cos θ", 0.02, 0.1, 1),
        Term("sin 2θ", 0.01, 0.02, 1),
        Term("cos 2θ", 0.01, 0.02, 1),
        *(Term(f"{f} {k}θ", typical=1) for k in range(3, HARMONICS + 1) for f in ("sin", "cos")),
        Term("1", 0.02, 0.1, 1),
        Term("ω", 0.4, 0.3, 0.4, speeds=1),
        # Doubted, since a plan would creep along on friction that is only noise.
        Term("sign ω", 0.007, 0.02, 1),
        Term("ω |ω|", 0, 0, 0.2, speeds=2),
        Term("ω sin θ", 0, 0, 0.3, speeds=1),
        Term("ω cos θ", 0, 0, 0.3, speeds=1),
        Term("u", 5, 0.1, 0.5, torques=1),
        *(Term(f"bend {knot + 1}", typical=0.3) for knot in range(BENDS)),
        *(Term(f"u{lag + 1} − u", 1.5, 0.02, 0.05, torques=1) for lag in range(LAGS)),
        Term("velocity lag"),
    ),
)
# Deviations of the fine terms, as shares of a model's predictions.
_RIPPLE, _DRAG, _SKEW = 0.02, 0.5, 0.1
# And as shares of its gain: a change of slope at each knot, a dead band, and a knot on its own.
_KINK, _DEAD_BAND, _DENT = 0.12, 0.05, 0.005


def _fine_priors() -> Array:
    deviations = np.zeros(TERMS)
    deviations[2:ONE] = _RIPPLE * np.repeat(2 / np.arange(2, HARMONICS + 1), 2) ** 0.75
    deviations[[DRAG, SPEED_SIN, SPEED_COS]] = _DRAG, _SKEW / 3, _SKEW
    knots = np.arange(1, BENDS + 1) / BENDS
    ways = np.zeros((2 * BENDS + 2, TERMS))
    ways[:, FIRST_BEND:FIRST_LAG] = [
        *(_KINK * np.maximum(knots - start, 0) for start in knots),
        *(_DEAD_BAND * np.minimum(knots / width, 1) for width in knots[:2]),
        *_DENT * np.eye(BENDS),
    ]
    return np.diag(deviations**2) + ways.T @ ways


# Rounded, because NumPy's last digits depend on the processor, and learning would amplify them.
_FINE = _fine_priors().astype(np.float32).astype(float)
_GROUPS = (FIRST_BEND, FIRST_LAG), (2, ONE), (DRAG, GAIN)  # motor curve, ripple, drag
# The prior variance of each fine term, given those before it.
_CONDITIONAL = np.linalg.cholesky(_FINE + 1e-12 * np.eye(TERMS)).diagonal().astype(np.float32) ** 2
_SUPPORT = 10.0  # nats that keep a group: noise in the features alone can give it a few
# Shares of that variance: what a dropped term keeps against rounding, and what counts as none.
_LEFT, _CLOSED = 1e-8, 1e-4


@inner
def admit_fine_terms(covariance: Array, magnitude: float, gain: float) -> None:
    """Add the prior of those that have none. It is scaled by the plain terms."""
    for first, end in _GROUPS:
        square = (gain if first == FIRST_BEND else magnitude) ** 2
        while first < end and covariance[first, first] > _CLOSED * square * _CONDITIONAL[first]:
            first += 1
        for i in range(first, end):
            for j in range(first, end):
                covariance[i, j] += square * _FINE[i, j]


@kernel
def drop_unsupported(fit: Record, trial: Record, magnitude: float) -> None:
    """Condition a fit on zero for each group of fine terms that its data do not call for.

    On a plain rod they would only hold noise. `trial` is scratch.
    """
    for first, end in _GROUPS:
        copy_fit(fit, trial)
        scale, evidence = fit.weights[GAIN] if first == FIRST_BEND else magnitude, 0.0
        for term in range(first, end):
            features = np.zeros(TERMS)
            features[term], prior = 1.0, scale**2 * _CONDITIONAL[term] + 1e-18
            evidence += condition_on_zero(trial, features, prior, _LEFT)
        if evidence > -_SUPPORT:
            copy_fit(trial, fit)
            for term in range(first, end):
                fit.weights[term] = 0.0  # exactly, so that planning can skip the group


@hot
def _speed_features(limits: Record, sin: float, cos: float, velocity: float) -> tuple[float, ...]:
    """From ONE up to GAIN."""
    speed = velocity / limits.max_speed
    sign = velocity / math.sqrt(velocity * velocity + _SIGN_SPEED**2)
    return 1.0, speed, sign, speed * abs(speed), speed * sin, speed * cos


@inner
def add_passive(limits: Record, features: Array, angle: float, velocity: float, dt: float) -> None:
    """Add `dt` times the features before GAIN."""
    sin, cos = math.sin(angle), math.cos(angle)
    high_sin, high_cos = sin, cos
    for term in range(0, ONE, 2):
        features[term] += dt * high_sin
        features[term + 1] += dt * high_cos
        high_sin, high_cos = high_sin * cos + high_cos * sin, high_cos * cos - high_sin * sin
    for place, feature in enumerate(_speed_features(limits, sin, cos, velocity)):
        features[ONE + place] += dt * feature


@inner
def passive(limits: Record, forward: Array, angle: float, velocity: float) -> float:
    """The acceleration without torque. The harmonics are summed by Clenshaw's recurrence.

    Without the last of them, there are none past the second.
    """
    sin, cos = math.sin(angle), math.cos(angle)
    odd = even = last_odd = last_even = 0.0
    for term in range(ONE - 2 if forward[ONE - 1] else 2, -1, -2):
        odd, last_odd = forward[term] - last_odd + 2 * cos * odd, odd
        even, last_even = forward[term + 1] - last_even + 2 * cos * even, even
    total = 0.0
    for place, feature in enumerate(_speed_features(limits, sin, cos, velocity)):
        total += forward[ONE + place] * feature
    return total + odd * sin + even * cos - last_even


@hot
def _bend_at(share: float) -> tuple[int, float, float]:
    """The term of the knot above a torque, and the features of the one before it and of itself."""
    place = min(abs(share), 1.0) * BENDS
    knot, sign = min(int(place), BENDS - 1), math.copysign(1.0, share)
    return FIRST_BEND + knot, sign * (knot + 1 - place) * (knot > 0), sign * (place - knot)


@inner
def add_drive(features: Array, share: float, dt: float) -> None:
    """Add `dt` times the features of the motor's curve, which is odd and piecewise linear."""
    term, below, above = _bend_at(share)
    features[GAIN] += dt * share
    features[term - 1] += dt * below
    features[term] += dt * above


@hot
def effect(forward: Array, share: float) -> float:
    """What a share of the limit is worth to a straight motor with this model's gain."""
    if not forward[FIRST_LAG - 1]:  # a curve is dropped as a whole
        return share
    term, below, above = _bend_at(share)
    return share + (below * forward[term - 1] + above * forward[term]) / (forward[GAIN] + 1e-12)


@inner
def share_for(forward: Array, wanted: float) -> float:
    """The smallest share with this `effect`. It is beyond ±1 if the motor is too weak."""
    below, size = 0.0, abs(wanted)
    for knot in range(BENDS):
        above = (knot + 1) / BENDS + forward[FIRST_BEND + knot] / (forward[GAIN] + 1e-12)
        if above > size:
            return math.copysign(knot + (size - below) / (above - below), wanted) / BENDS
        below = above
    return math.copysign(1 + size - below, wanted)


@hot
def advance(
    limits: Record, forward: Array, angle: float, velocity: float, share: float, dt: float
) -> tuple[float, float]:
    """The state after `dt` with an `effect` of `share`, by the Runge-Kutta-Nyström method."""
    drive, lag = forward[GAIN] * share, forward[VELOCITY_LAG]
    first = drive + passive(limits, forward, angle, velocity)
    at = angle + dt / 2 * (velocity + (dt / 4 + lag) * first)
    middle = drive + passive(limits, forward, at, velocity + dt / 2 * first)
    at = angle + dt * (velocity + (dt / 2 + lag) * middle)
    last = drive + passive(limits, forward, at, velocity + dt * middle)
    change = dt / 6 * (first + 4 * middle + last)
    return angle + dt * (velocity + dt / 6 * (first + 2 * middle)) + lag * change, velocity + change


@inner
def lag_spacing(limits: Record) -> float:
    return max(limits.period, MAX_DELAY / LAGS)


def usable_terms(limits: Record) -> Array:
    """For each forward term, whether it is needed: a long period spans MAX_DELAY in fewer lags."""
    return (np.arange(TERMS) - FIRST_LAG) * lag_spacing(limits) < MAX_DELAY - 1e-9


@inner
def delay(limits: Record, weights: Array) -> float:
    """The mean lag with which a forward model answers torque, s."""
    moment = 0.0
    for lag in range(LAGS):
        moment += (lag + 1) * weights[FIRST_LAG + lag]
    lag_time = moment * lag_spacing(limits) * weights[GAIN] / (weights[GAIN] ** 2 + 1e-12)
    return min(max(lag_time, 0.0), MAX_DELAY)


@inner
def gain_precision(model: Record) -> float:
    """The motor's effect over its deviation, at the torque where that is best known.

    It is 0 for a negative gain, which is a motor wired backwards.
    """
    best, spread = 0.0, model.covariance
    for knot in range(BENDS if model.weights[GAIN] > 0 else 0):
        share, term = (knot + 1) / BENDS, FIRST_BEND + knot
        variance = share * (share * spread[GAIN, GAIN] + 2 * spread[GAIN, term])
        deviation = math.sqrt(abs(variance + spread[term, term])) + 1e-12
        best = max(best, (share * model.weights[GAIN] + model.weights[term]) / deviation)
    return best


@inner
def forbid_driving_friction(model: Record, tolerance: float) -> None:
    """Move a forward model to the likeliest weights at which friction only brakes.

    Until the rod has moved both ways, friction and a constant torque can cancel at any size.
    """
    for term in (COULOMB, DAMPING):
        excess, variance = model.weights[term] - tolerance, model.covariance[term, term]
        if excess > 0:
            for i in range(TERMS):
                model.weights[i] -= excess * model.covariance[i, term] / variance


def resample_curve(matrix: Array, ratio: float) -> None:
    """Fill the motor curve's part of a map of weights, for a torque limit `ratio` times as high.

    Beyond the old limit, the curve goes on at the slope of the gain.
    """
    knots = np.arange(BENDS + 1)
    hats = [np.interp(ratio * knots[1:], knots, knots == knot) for knot in knots[1:]]
    matrix[FIRST_BEND:FIRST_LAG, FIRST_BEND:FIRST_LAG] = np.transpose(hats)


def to_physical(limits: Record, weights: Array) -> Physical:
    inertia = limits.torque_limit / (weights[GAIN] or 1e-12)
    gravity, damping, coulomb, offset = inertia * weights[[SIN, DAMPING, COULOMB, ONE]]
    values = inertia, gravity, -damping / limits.max_speed, -coulomb, offset, delay(limits, weights)
    return Physical(*map(float, values))


def from_physical(limits: Record, model: Physical) -> Array:
    if not (np.isfinite(model).all() and model.inertia > 0):
        raise InputError(f"a forward model needs finite values and a positive inertia: {model}")
    if not 0 <= model.delay <= MAX_DELAY:
        raise InputError(f"delay must be from 0 to {MAX_DELAY} s, got {model.delay}")
    torques = np.zeros(TERMS)
    torques[[SIN, ONE, COULOMB]] = model.gravity, model.offset, -model.coulomb
    torques[[DAMPING, GAIN]] = -model.damping * limits.max_speed, limits.torque_limit
    # A delay between two lags is shared by them.
    distance = np.arange(1, LAGS + 1) - model.delay / lag_spacing(limits)
    torques[FIRST_LAG:VELOCITY_LAG] = limits.torque_limit * np.maximum(1 - abs(distance), 0)
    return torques / model.inertia
