"""Recordings of the simulated pendulum, whose true parameters are known."""

import math
from functools import cache

import numpy as np

from mosaic_mr_ros.recordings.recording import Samples
from mosaic_mr_ros.world.pendulum import Pendulum, step

RIG = Pendulum(inertia=0.19, gravity=3.7, damping=0.03, coulomb=0.12)
LOADED = RIG._replace(inertia=0.26, gravity=5.2)


@cache
def swings(loads=(RIG,), seconds=20.0, rate=200, limit=2.0, delay=0.0, noisy=True, seed=0):
    """Columns of time, position (0 hanging), velocity and the torque commanded from then on."""
    random = np.random.default_rng(seed)
    count, late = round(seconds * rate), round(delay * rate)
    hold = max(1, rate // 5)
    torque = random.uniform(-limit, limit, count * len(loads)).repeat(hold)[: count * len(loads)]
    states, state = [], (math.pi + 1.0, 0.0)
    for k in range(len(torque)):
        states.append(state)
        state = step(
            loads[k // count], *state, torque[k - late] if k >= late else 0.0, 1 / rate, 0.0
        )
    angle, velocity = np.array(states).T
    position = angle - math.pi
    if noisy:
        position = np.round(position / 0.003) * 0.003
        velocity = velocity + random.normal(0, 0.1, len(velocity))
    table = np.array([np.arange(len(torque)) / rate, position, velocity, torque])
    table.flags.writeable = False
    return table


def samples(table):
    return Samples("made", *np.array(table))


def csv_text(table, header="time,position,velocity,torque"):
    return "\n".join([header, *(",".join(f"{x:.9f}" for x in row) for row in table.T)]) + "\n"
