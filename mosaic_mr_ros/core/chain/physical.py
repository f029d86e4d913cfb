"""A forward module in the user's units. Its own scale is free, and only a drive's gain fixes it."""

import numpy as np

from mosaic_mr_ros.core.chain.dynamics import FRICTION, gain
from mosaic_mr_ros.core.chain.terms import FUNCTIONS, LINEAR, SIGN
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record


def nearest_drives(chain: Record) -> Array:
    """The input whose unit each joint takes: its own, else the last before it, or the first."""
    before = np.cumsum(chain["driven"][: chain["joints"]])
    return np.maximum(before - 1, 0)


def torque_units(chain: Record, basis: Record, weights: Array) -> Array:
    """The torque, in the drive's unit, that 1 stands for in each joint's row."""
    inputs = nearest_drives(chain)
    gains = np.abs([gain(basis, weights, index) for index in inputs])
    work = chain["torque_limit"][inputs] * chain["unit"][chain["drives"][inputs]]
    return work / gains / chain["unit"][: chain["joints"]]


def parameters(chain: Record, basis: Record, fit: Record) -> dict[str, Array]:
    """Each joint's mean inertia with the others locked, and its viscous and Coulomb friction."""
    count, weights = chain["joints"], fit["weights"]
    torque, length = torque_units(chain, basis, weights), chain["unit"][:count]

    def friction(function: int) -> Array:
        speeds = basis["factors"][:, MAX_JOINTS].astype(int) - MAX_JOINTS * FUNCTIONS
        terms = [slice(*basis["first"][FRICTION + joint :][:2]) for joint in range(count)]
        return np.array(
            [
                weights[own] @ (speeds[own] == j * FUNCTIONS + function)
                for j, own in enumerate(terms)
            ]
        )

    return {
        "inertia": torque * fit["scale"][:count] / length,
        "damping": torque * friction(LINEAR) / basis["max_speed"][:count] / length,
        "coulomb": torque * friction(SIGN),
    }
