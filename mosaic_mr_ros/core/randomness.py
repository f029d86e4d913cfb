"""Random numbers whose state is a record, so that a checkpoint holds it."""

import math

import numpy as np

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Record


@kernel
def uniform(random: Record) -> float:
    """In [0, 1), by SplitMix64."""
    random.state += np.uint64(0x9E3779B97F4A7C15)
    bits = random.state
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def normal(random: Record) -> float:
    """Standard normal, by Box and Muller's transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(random)))
    return radius * math.cos(math.tau * uniform(random))
