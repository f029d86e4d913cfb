"""Forward modules of the `default` method in physical terms."""

from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.default import features
from mosaic_mr_ros.core.default.features import COULOMB, DAMPING, FIRST_LAG, GAIN, LAGS, ONE, SIN
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import FEATURES, Array, Record


class Physical(NamedTuple):
    """inertia·θ̈ = gravity·sin θ − damping·θ̇ − coulomb·sign θ̇ + offset + torque(t − delay)."""

    inertia: float  # kg m²
    gravity: float  # Nm
    damping: float = 0.0  # Nm s/rad
    coulomb: float = 0.0  # Nm
    offset: float = 0.0  # Nm
    delay: float = 0.0  # s


def to_physical(limits: Record, weights: Array) -> Physical:
    inertia = float(limits.torque_limit / (weights[GAIN] or 1e-12))
    return Physical(
        inertia=inertia,
        gravity=float(inertia * weights[SIN]),
        damping=float(-inertia * weights[DAMPING] / limits.max_speed),
        coulomb=float(-inertia * weights[COULOMB]),
        offset=float(inertia * weights[ONE]),
        delay=features.delay(limits, weights),
    )


def to_weights(limits: Record, model: Physical) -> Array:
    if not (np.isfinite(model).all() and model.inertia > 0):
        raise InputError(f"a forward model needs finite values and a positive inertia: {model}")
    if not 0 <= model.delay <= features.MAX_DELAY:
        raise InputError(f"delay must be from 0 to {features.MAX_DELAY} s, got {model.delay}")
    torques = np.zeros(FEATURES)
    torques[[SIN, ONE, COULOMB]] = model.gravity, model.offset, -model.coulomb
    torques[[DAMPING, GAIN]] = -model.damping * limits.max_speed, limits.torque_limit
    # A delay between two lags is shared by them.
    distance = np.arange(1, LAGS + 1) - model.delay / features.lag_spacing(limits.period)
    torques[FIRST_LAG:] = limits.torque_limit * np.maximum(1 - abs(distance), 0)
    return torques / model.inertia
