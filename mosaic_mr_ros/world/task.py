"""The paper's task: four contexts, met in shuffled rounds."""

import math
from collections.abc import Sequence

import numpy as np

from mosaic_mr_ros.world.laws import GOAL, WIND
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind
from mosaic_mr_ros.world.rollout import Context

PAPER_LIMITS = {"torque_limit": 15.0, "torque_cost": 0.005, "max_speed": 4 * math.pi}  # section 3.1
CASES = {
    f"{weather}-{side}": Context(in_wind(Pendulum(), wind), goal)
    for weather, wind in (("calm", 0.0), ("wind", WIND))
    for side, goal in (("left", -GOAL), ("right", GOAL))
}


def shuffled(
    contexts: Sequence[Context], rounds: int, random: np.random.Generator
) -> list[Context]:
    """Each context once a round, and none twice running."""
    order: list[Context] = []
    while len(order) < rounds * len(contexts):
        drawn = [contexts[index] for index in random.permutation(len(contexts))]
        if len(contexts) == 1 or drawn[:1] != order[-1:]:
            order += drawn
    return order
