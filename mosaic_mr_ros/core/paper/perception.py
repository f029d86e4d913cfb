"""Responsibilities of the local models, under the temporal and spatial priors (A.1 to A.5).

The temporal prior belongs to a context, which is two regions. A module's own would hold its errors
outside its region against it each time that the rod came back.
"""

import math

from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.local.models import (
    Features,
    Transition,
    forward_features,
    log_spatial_prior,
    reward_features,
)
from mosaic_mr_ros.core.paper.layout import EXAMPLE_SPACING, MODULES, REGIONS
from mosaic_mr_ros.core.regression import predict
from mosaic_mr_ros.core.responsibility import update_responsibilities
from mosaic_mr_ros.core.state import Array, Record

_MEMORY = 0.5  # α of equation A.2, per second
_FLOOR = 30.0  # nats


@kernel
def features_of(is_forward: bool, region: Record, example: Transition) -> Features:
    """A reward's example is a `Transition` too, with the reward in place of the acceleration."""
    if is_forward:
        return forward_features(region, example.angle, example.velocity, example.torque)
    return reward_features(region, example.angle)


@kernel
def gate(first: Record, second: Record, angle: float) -> float:
    """The first region's share of a context, by the spatial prior."""
    return 1 / (1 + math.exp(log_spatial_prior(second, angle) - log_spatial_prior(first, angle)))


@inlined
def context_error(
    is_forward: bool, modules: Array, regions: Array, first: int, example: Transition
) -> float:
    """The error of the context whose first module is `first`."""
    near, far = regions[first], regions[first + 1]
    share = gate(near, far, example.angle)
    here = predict(modules[first].weights, features_of(is_forward, near, example))
    there = predict(modules[first + 1].weights, features_of(is_forward, far, example))
    return example.acceleration - share * here - (1 - share) * there


@kernel
def weigh(is_forward: bool, modules: Array, regions: Array, example: Transition, dt: float) -> None:
    """Equations 2.2 and 2.5, summed over time as in A.1, A.2 and A.4."""
    for first in range(0, MODULES, REGIONS):
        error = context_error(is_forward, modules, regions, first, example)
        for index in range(first, first + REGIONS):
            module = modules[index]
            module.error = error
            module.log_likelihood = -0.5 * error * error / module.variance * dt / EXAMPLE_SPACING
    update_responsibilities(modules, _MEMORY**dt, _FLOOR)


@kernel
def localise(modules: Array, regions: Array, angle: float) -> None:
    """Equations 2.1 and 2.4: the evidence times the spatial prior."""
    total = 0.0
    for first in range(0, MODULES, REGIONS):
        share = gate(regions[first], regions[first + 1], angle)
        modules[first].responsibility *= share
        modules[first + 1].responsibility *= 1 - share
        total += modules[first].responsibility + modules[first + 1].responsibility
    for module in modules:
        module.responsibility /= total + 1e-300
