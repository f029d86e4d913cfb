"""The form of the `default` models. Every feature is of order one, given the limits."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import hot, inlined, kernel
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import FEATURES, Array, Record

# Both models begin with two harmonics of the angle and a constant.
SIN, COS, SIN2, COS2, ONE = range(5)
# Acceleration also depends on speed, its sign, torque, and earlier torques less the present one.
DAMPING, COULOMB, GAIN, FIRST_LAG = range(5, 9)
LAGS = FEATURES - FIRST_LAG

MAX_DELAY = 0.1  # s
_SIGN_SPEED = 0.15  # rad/s over which the smooth sign turns


class Priors(NamedTuple):
    most_noise: float  # variance
    first_spread: Array  # deviations of the first module's weights
    change_spread: Array  # how each weight differs between contexts, relative to `size`
    relevance: Array  # each feature's typical magnitude


def reward_priors(scale: float) -> Priors:
    spread = np.array([1, 1, 0.1, 0.1, 0.3, 0.1, 0.1, 0.1, 0, 0, 0, 0])
    relevance = np.array([1, 1, 1, 1, 0.5, 0.3, 0.3, 0.2, 0, 0, 0, 0])
    return Priors((0.5 * scale) ** 2, scale * spread, spread, relevance)


def forward_priors(settings: AgentSettings) -> Priors:
    # A fall from upright reaches max_speed under this gravity.
    scale = settings.max_speed**2 / 4
    spacing = lag_spacing(settings.period)
    lags = np.array([lag * spacing < MAX_DELAY - 1e-9 for lag in range(LAGS)])
    # Coulomb friction is doubted: a plan would creep along on friction that is only noise.
    return Priors(
        most_noise=1.0,
        first_spread=scale * np.array([1, 0.02, 0.01, 0.01, 0.02, 0.1, 0.007, 5, *1.5 * lags]),
        change_spread=np.array([0.5, 0.1, 0.02, 0.02, 0.1, 0.3, 0.02, 0.1, *0.02 * lags]),
        relevance=np.array([1, 1, 1, 1, 1, 0.4, 1, 0.5, *0.05 * lags]),
    )


@kernel
def lag_spacing(period: float) -> float:
    return max(period, MAX_DELAY / LAGS)


@kernel
def size(learner: Record, weights: Array) -> float:
    """The typical magnitude of a model's predictions."""
    total = 0.0
    for i in range(FEATURES):
        total += (learner.relevance[i] * weights[i]) ** 2
    return math.sqrt(total)


@inlined
def harmonics(angle: float) -> tuple[float, float, float, float, float]:
    sin, cos = math.sin(angle), math.cos(angle)
    return sin, cos, 2 * sin * cos, cos * cos - sin * sin, 1.0


@inlined
def passive_features(limits: Record, angle: float, velocity: float) -> tuple[float, ...]:
    """The forward features before GAIN."""
    sin, cos, sin2, cos2, one = harmonics(angle)
    sign = velocity / math.sqrt(velocity * velocity + _SIGN_SPEED**2)
    return sin, cos, sin2, cos2, one, velocity / limits.max_speed, sign


@inlined
def reward_features(limits: Record, angle: float, velocity: float) -> tuple[float, ...]:
    """Speed times the first harmonic absorbs a reward that judges a slightly different moment."""
    sin, cos, sin2, cos2, one = harmonics(angle)
    speed = velocity / limits.max_speed
    return sin, cos, sin2, cos2, one, speed * sin, speed * cos, speed * speed


@inlined
def _weigh(weights: Array, features: tuple[float, ...]) -> float:
    total = 0.0
    for i in range(len(features)):
        total += weights[i] * features[i]
    return total


@hot
def passive_acceleration(limits: Record, weights: Array, angle: float, velocity: float) -> float:
    """What a forward model predicts without torque."""
    return _weigh(weights, passive_features(limits, angle, velocity))


@hot
def predicted_reward(limits: Record, weights: Array, angle: float, velocity: float) -> float:
    return _weigh(weights, reward_features(limits, angle, velocity))


@kernel
def delay(limits: Record, weights: Array) -> float:
    """The mean lag with which a forward model answers torque, s."""
    moment = 0.0
    for lag in range(LAGS):
        moment += (lag + 1) * weights[FIRST_LAG + lag]
    lag_time = moment * lag_spacing(limits.period) * weights[GAIN] / (weights[GAIN] ** 2 + 1e-12)
    return min(max(lag_time, 0.0), MAX_DELAY)
