"""The bases of `default`, valid on the whole circle. Given the limits, features are of order 1."""

import math

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.models.regression import FEATURES, Basis, Features, Term, predict
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.state import Array, Record

SIN, COS, SIN2, COS2, ONE, DAMPING, COULOMB, GAIN, FIRST_LAG = range(9)
LAGS = FEATURES - FIRST_LAG  # earlier torques, whose weights give the delay
MAX_DELAY = 0.1  # s
_SIGN_SPEED = 0.15  # rad/s over which the smooth sign turns: above a usual sensor's noise

REWARD_BASIS = Basis(
    "harmonic-reward",
    (
        Term("sin θ", 1, 1, 1),
        Term("cos θ", 1, 1, 1),
        Term("sin 2θ", 0.1, 0.1, 1),
        Term("cos 2θ", 0.1, 0.1, 1),
        Term("1", 0.3, 0.3, 0.5),
        # These two absorb a reward that judges a slightly different moment.
        Term("ω sin θ", 0.1, 0.1, 0.3, speeds=1),
        Term("ω cos θ", 0.1, 0.1, 0.3, speeds=1),
        Term("ω²", 0.1, 0.1, 0.2, speeds=2),
    ),
)
FORWARD_BASIS = Basis(
    "harmonic-forward",
    (
        Term("sin θ", 1, 0.5, 1),
        Term("cos θ", 0.02, 0.1, 1),
        Term("sin 2θ", 0.01, 0.02, 1),
        Term("cos 2θ", 0.01, 0.02, 1),
        Term("1", 0.02, 0.1, 1),
        Term("ω", 0.1, 0.3, 0.4, speeds=1),
        # Doubted, since a plan would creep along on friction that is only noise.
        Term("sign ω", 0.007, 0.02, 1),
        Term("u", 5, 0.1, 0.5, torques=1),
        *(Term(f"u{lag + 1} − u", 1.5, 0.02, 0.05, torques=1) for lag in range(LAGS)),
    ),
)


@hot
def _harmonics(angle: float) -> tuple[float, float, float, float, float]:
    sin, cos = math.sin(angle), math.cos(angle)
    return sin, cos, 2 * sin * cos, cos * cos - sin * sin, 1.0


@hot
def reward_features(limits: Record, angle: float, velocity: float) -> Features:
    sin, cos, sin2, cos2, one = _harmonics(angle)
    speed = velocity / limits.max_speed
    return sin, cos, sin2, cos2, one, speed * sin, speed * cos, speed * speed


@hot
def passive_features(limits: Record, angle: float, velocity: float) -> Features:
    """The forward features before GAIN. `window.extend` adds those of the torque."""
    sin, cos, sin2, cos2, one = _harmonics(angle)
    sign = velocity / math.sqrt(velocity * velocity + _SIGN_SPEED**2)
    return sin, cos, sin2, cos2, one, velocity / limits.max_speed, sign


@hot
def predicted_reward(limits: Record, weights: Array, angle: float, velocity: float) -> float:
    return predict(weights, reward_features(limits, angle, velocity))


def resting_rewards(limits: Record, weights: Array, angles: Array) -> Array:
    return np.array([predicted_reward(limits, weights, angle, 0.0) for angle in angles])


@hot
def advance(
    limits: Record, forward: Array, angle: float, velocity: float, share: float, dt: float
) -> tuple[float, float]:
    """The state after `dt` under a forward model, by the Runge-Kutta-Nyström method."""
    drive = forward[GAIN] * share
    first = drive + predict(forward, passive_features(limits, angle, velocity))
    at = angle + dt / 2 * (velocity + dt / 4 * first)
    middle = drive + predict(forward, passive_features(limits, at, velocity + dt / 2 * first))
    at = angle + dt * (velocity + dt / 2 * middle)
    last = drive + predict(forward, passive_features(limits, at, velocity + dt * middle))
    return (
        angle + dt * (velocity + dt / 6 * (first + 2 * middle)),
        velocity + dt / 6 * (first + 4 * middle + last),
    )


@inner
def lag_spacing(limits: Record) -> float:
    return max(limits.period, MAX_DELAY / LAGS)


def usable_terms(limits: Record) -> Array:
    """For each forward term, whether it is needed: a long period spans MAX_DELAY in fewer lags."""
    return (np.arange(FEATURES) - FIRST_LAG) * lag_spacing(limits) < MAX_DELAY - 1e-9


@inner
def delay(limits: Record, weights: Array) -> float:
    """The mean lag with which a forward model answers torque, s."""
    moment = 0.0
    for lag in range(LAGS):
        moment += (lag + 1) * weights[FIRST_LAG + lag]
    lag_time = moment * lag_spacing(limits) * weights[GAIN] / (weights[GAIN] ** 2 + 1e-12)
    return min(max(lag_time, 0.0), MAX_DELAY)


@inner
def gain_is_known(model: Record, precision: float) -> bool:
    """And positive: a negative one is a motor wired backwards."""
    return math.sqrt(abs(model.covariance[GAIN, GAIN])) < precision * model.weights[GAIN]


@inner
def forbid_driving_friction(model: Record, tolerance: float) -> None:
    """Move a forward model to the likeliest weights at which friction only brakes.

    Until the rod has moved both ways, friction and a constant torque can cancel at any size.
    """
    for term in (COULOMB, DAMPING):
        excess, variance = model.weights[term] - tolerance, model.covariance[term, term]
        if excess > 0:
            for i in range(FEATURES):
                model.weights[i] -= excess * model.covariance[i, term] / variance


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
    torques = np.zeros(FEATURES)
    torques[[SIN, ONE, COULOMB]] = model.gravity, model.offset, -model.coulomb
    torques[[DAMPING, GAIN]] = -model.damping * limits.max_speed, limits.torque_limit
    # A delay between two lags is shared by them.
    distance = np.arange(1, LAGS + 1) - model.delay / lag_spacing(limits)
    torques[FIRST_LAG:] = limits.torque_limit * np.maximum(1 - abs(distance), 0)
    return torques / model.inertia
