"""The bases of the published methods: rewards quadratic in the angle, and linear motion.

A local model takes the angle as an offset from the centre of its region, so its seam lies
opposite, where it has no responsibility.
"""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.models.regression import Basis, Features, Term, predict
from mosaic_mr_ros.core.state import Array, Record

LEVEL, SLOPE, CURVATURE, TORQUE = range(4)  # TORQUE is the weight B of a forward model
REWARD_BASIS = Basis("local-quadratic", tuple(map(Term, ("1", "Δθ", "Δθ²"))))
FORWARD_BASIS = Basis("local-linear", tuple(map(Term, ("1", "Δθ", "ω", "u"))))
GOVERNOR_BASIS = Basis(
    "governor", (Term("1"), Term("sin θ"), Term("ω", speeds=1), Term("u", torques=1))
)


@hot
def reward_features(model: Record, angle: float) -> Features:
    """z of equation 3.4, expanded, and padded to the length of a forward model's."""
    offset = wrap(angle - model.centre)
    return 1.0, offset, offset * offset, 0.0


@hot
def forward_features(model: Record, angle: float, velocity: float, torque: float) -> Features:
    """z of equation 3.5, whose target is the acceleration."""
    return 1.0, wrap(angle - model.centre), velocity, torque


@hot
def governor_features(limits: Record, angle: float, velocity: float, torque: float) -> Features:
    """For one rough model of the acceleration on the whole circle."""
    return 1.0, math.sin(angle), velocity / limits.max_speed, torque / limits.torque_limit


@inner
def spatial_prior(model: Record, other: Record, angle: float) -> float:
    """Equations A.3 and A.5: a model's share against another whose region is as wide."""
    near = -0.5 * (wrap(angle - model.centre) / model.width) ** 2
    far = -0.5 * (wrap(angle - other.centre) / other.width) ** 2
    return 1 / (1 + math.exp(far - near))


@hot
def predict_reward(modules: Array, angle: float) -> float:
    """The state's part of equation B.6."""
    total = 0.0
    for model in modules:
        total += model.responsibility * predict(model.weights, reward_features(model, angle))
    return total


@hot
def predict_motion(modules: Array, angle: float, velocity: float) -> tuple[float, float]:
    """Equation B.7: the acceleration without torque, and its gain B for each Nm."""
    acceleration = gain = 0.0
    for model in modules:
        features = forward_features(model, angle, velocity, 0.0)
        acceleration += model.responsibility * predict(model.weights, features)
        gain += model.responsibility * model.weights[TORQUE]
    return acceleration, gain
