"""Trials of a policy on a plant with several joints."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.plugin import ChainReading

type Policy = Callable[[ChainReading], Array]


class Trace(NamedTuple):
    """The true motion, with a row for each sample: one more state than commands."""

    dt: float
    positions: Array
    velocities: Array
    commands: Array


def roll_out(world: ChainWorld, policy: Policy, duration: float, samples: int = 1) -> Trace:
    """From where the mechanism is. The policy acts once in a period, which has `samples` rows."""
    plant = world.plant
    dt, rows = plant.period / samples, round(duration / plant.period) * samples
    positions, velocities = np.empty((2, rows + 1, len(plant.links)))
    commands = np.empty((rows, len(plant.driven)))
    positions[0], velocities[0], reading = world.positions, world.velocities, world.read()
    for row in range(rows):
        if row % samples == 0:
            assert reading is not None, "these trials take no plugin that loses readings"
            command = plant.limited(policy(reading))
        reading = world.step(command, dt)
        commands[row] = command
        positions[row + 1], velocities[row + 1] = world.positions, world.velocities
    return Trace(dt, positions, velocities, commands)


def excursions(
    joints: Mapping[str, Mapping[str, Any]], positions: Array, velocities: Array
) -> tuple[float, float]:
    """The furthest past any travel, in m or rad, and past any `max_speed`, as a share of it."""
    travels: Sequence[Any] = [joint.get("travel", (-np.inf, np.inf)) for joint in joints.values()]
    lower, upper = np.transpose(travels)
    beyond = np.maximum(lower - positions, positions - upper)
    faster = np.abs(velocities) / [joint["max_speed"] for joint in joints.values()] - 1
    return float(beyond.max(initial=0)), float(faster.max(initial=0))
