"""Angles on the circle."""

import math

from mosaic_mr_ros.core.jit import kernel


@kernel
def wrap(angle: float) -> float:
    """The same direction in [-π, π)."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)
