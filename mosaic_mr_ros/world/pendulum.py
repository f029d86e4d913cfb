"""The true plant, stepped by the simulator node and by the studies alike."""

import math
from typing import NamedTuple

from mosaic_mr_ros.core.jit import kernel

GRAVITY = 9.81  # m/s², as in the paper's pendulum
ACCELERATION_NOISE = 0.01  # standard deviation in equation 3.3, rad/s²
STICTION_SPEED = 0.01  # rad/s over which Coulomb friction changes sign
_LONGEST_STEP = 0.05  # s, the paper's


class Pendulum(NamedTuple):
    """The defaults are those of Sugimoto et al. (2012), figure 2. Every field is a float."""

    inertia: float = 1.0  # kg m²
    gravity: float = 9.81  # torque of the weight when horizontal, Nm
    damping: float = 0.1  # Nm s/rad
    coulomb: float = 0.0  # Nm
    length: float = 1.0  # lever of the wind and of a payload, m


@kernel
def in_wind(pendulum: Pendulum, wind: float) -> Pendulum:
    """The pendulum under a downward wind in N (equation 3.3)."""
    inertia, gravity, damping, coulomb, length = pendulum
    return Pendulum(inertia, gravity + wind * length, damping, coulomb, length)


@kernel
def _acceleration(pendulum: Pendulum, angle: float, velocity: float, torque: float) -> float:
    friction = pendulum.damping * velocity
    if pendulum.coulomb:
        friction += pendulum.coulomb * math.tanh(velocity / STICTION_SPEED)
    return (pendulum.gravity * math.sin(angle) - friction + torque) / pendulum.inertia


@kernel
def step(
    pendulum: Pendulum, angle: float, velocity: float, torque: float, dt: float, noise: float
) -> tuple[float, float]:
    """Angle (unwrapped) and velocity after `dt` of equation 3.3 by RK4; `noise` is in rad/s²."""
    torque += noise * pendulum.inertia
    # Friction is stiff around rest, and RK4 is stable only on steps shorter than its time constant.
    stiffness = (pendulum.damping + pendulum.coulomb / STICTION_SPEED) / pendulum.inertia
    steps = max(1, math.ceil(dt * max(1 / _LONGEST_STEP, stiffness / 2) - 1e-9))
    h = dt / steps
    for _ in range(steps):
        a1 = _acceleration(pendulum, angle, velocity, torque)
        v2 = velocity + h / 2 * a1
        a2 = _acceleration(pendulum, angle + h / 2 * velocity, v2, torque)
        v3 = velocity + h / 2 * a2
        a3 = _acceleration(pendulum, angle + h / 2 * v2, v3, torque)
        v4 = velocity + h * a3
        a4 = _acceleration(pendulum, angle + h * v3, v4, torque)
        angle += h / 6 * (velocity + 2 * v2 + 2 * v3 + v4)
        velocity += h / 6 * (a1 + 2 * a2 + 2 * a3 + a4)
    return angle, velocity
