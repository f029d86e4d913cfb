"""Local models: rewards quadratic in the angle and motion linear in the state and torque.

A bank is an array of `MODEL`s with an array of `REGION`s beside it. Angles enter a model as the
offset from its region's centre, so its seam lies opposite, where it has no responsibility.
"""

from typing import Any, NamedTuple

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.regression import predict
from mosaic_mr_ros.core.samples import Sample
from mosaic_mr_ros.core.state import FEATURES, Array, Record, layout

type Features = Any  # a tuple, which kernels take like an array but need not allocate

REGION = layout(centre=float, width=float)  # rad; a region spans all speeds

LEVEL, SLOPE, CURVATURE = range(3)  # weights of a reward model
TORQUE = 3  # the weight B of a forward model
_UNUSED = (0.0,) * (FEATURES - 4)


class Transition(NamedTuple):
    """What a forward model learns from: the middle of a tick, and the acceleration over it."""

    angle: float
    velocity: float
    torque: float
    acceleration: float


@kernel
def log_spatial_prior(region: Record, angle: float) -> float:
    """Equations A.3 and A.5 in logarithms, for regions of equal width."""
    return -0.5 * (wrap(angle - region.centre) / region.width) ** 2


@kernel
def reward_features(region: Record, angle: float) -> Features:
    """z of equation 3.4, expanded: 1, Δθ, Δθ²."""
    offset = wrap(angle - region.centre)
    return (1.0, offset, offset * offset, 0.0) + _UNUSED  # noqa: RUF005


@kernel
def forward_features(region: Record, angle: float, velocity: float, torque: float) -> Features:
    """z of equation 3.5, whose target is the acceleration: 1, Δθ, ω, T."""
    return (1.0, wrap(angle - region.centre), velocity, torque) + _UNUSED  # noqa: RUF005


@kernel
def transition(angle: float, velocity: float, sample: Sample) -> Transition:
    """The tick from the given state to `sample`, which must follow it (`samples.follows`)."""
    mean, change = 0.5 * (velocity + sample.velocity), sample.velocity - velocity
    middle = angle + (mean / 2 - change / 12) * sample.dt  # its mean over the tick
    torque = sample.applied_torque + sample.external_torque
    return Transition(middle, mean, torque, change / sample.dt)


@inlined
def predict_reward(modules: Array, regions: Array, angle: float) -> float:
    """The state's part of equation B.6."""
    total = 0.0
    for i in range(len(modules)):
        features = reward_features(regions[i], angle)
        total += modules[i].responsibility * predict(modules[i].weights, features)
    return total


@inlined
def predict_motion(
    modules: Array, regions: Array, angle: float, velocity: float
) -> tuple[float, float]:
    """Equation B.7: the acceleration without torque, and its gain B for each Nm."""
    acceleration = gain = 0.0
    for j in range(len(modules)):
        features = forward_features(regions[j], angle, velocity, 0.0)
        acceleration += modules[j].responsibility * predict(modules[j].weights, features)
        gain += modules[j].responsibility * modules[j].weights[TORQUE]
    return acceleration, gain
