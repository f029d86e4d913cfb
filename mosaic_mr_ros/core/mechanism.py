"""The joints that an agent controls, and their limits as kernels take them."""

import math
from typing import Literal, NamedTuple

import numpy as np

from mosaic_mr_ros.core.state import Record, layout

MAX_JOINTS = 3  # a fourth would need some 600 weights in each forward module

LIMITS = layout(
    torque_limit=float,
    torque_cost=float,
    max_speed=float,
    lower=float,  # travel; infinite when continuous
    upper=float,
    period=float,
    partnered=bool,
)


class Joint(NamedTuple):
    name: str | None
    kind: Literal["revolute", "prismatic"]
    driven: bool
    torque_limit: float
    torque_cost: float
    max_speed: float
    travel: tuple[float, float] | None


class Mechanism(NamedTuple):
    """The joints in chain order from the base, and the time between commands."""

    joints: tuple[Joint, ...]
    period: float

    def limits(self, partnered: bool = False) -> Record:
        """The `LIMITS` of a mechanism with one joint."""
        [joint] = self.joints
        lower, upper = joint.travel or (-math.inf, math.inf)
        given = joint.torque_limit, joint.torque_cost, joint.max_speed, lower, upper
        return np.array([(*given, self.period, partnered)], LIMITS)[0]
