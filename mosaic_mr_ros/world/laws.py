"""The paper's reward and its partner's feedback law."""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import kernel

GOAL = math.radians(60)  # to either side, as in the paper's figure 2
WIND = 5.0  # N, the paper's in its windy cases
PARTNER_LIMIT = 5.0  # Nm, the paper's in section 3.2
FATIGUE = 5000.0  # Nm s of effort after which the partner flips its goal


@kernel
def state_reward(angle: float, goal: float) -> float:
    """The state's part of equation 3.1."""
    return math.cos(angle - goal)


@kernel
def partner_torque(angle: float, velocity: float, goal: float, limit: float) -> float:
    """Section 3.2.1: push away from hanging in the lower half, towards the goal in the upper."""
    if abs(wrap(angle)) > math.pi / 2:
        torque = 0.1 * (wrap(angle - math.pi) + velocity)
    else:
        torque = -(wrap(angle - goal) + velocity)
    return min(max(torque, -limit), limit)
