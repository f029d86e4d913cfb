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


def swing_up(rig=RIG, seconds=10.0, rate=200, limit=1.5, pushes=(), jitter=0.0, shake=0.0, seed=0):
    """A swing-up and balance as a real drive logs it: its measured torque, one row late.

    Torque follows the sign of velocity, so inertia and friction are hard to tell apart. `pushes`
    are (start, seconds, Nm) and go unlogged. `shake` is a vibration of the motor's shaft at 29 Hz
    in rad/s, which the controller feeds back.
    """
    random = np.random.default_rng(seed)
    rows, time, angle, speed, torque = [], 0.0, math.pi, 0.0, 0.0
    frequency = math.sqrt(rig.gravity / rig.inertia)
    while time < seconds:
        phase, size = math.tau * 29 * time, shake * (1 + 0.5 * math.sin(1.3 * time))
        position = round((angle - math.pi + size * math.sin(phase) / 182) / 0.0029) * 0.0029
        velocity = speed + size * math.cos(phase) + random.normal(0, 0.1)
        spike = 3 * limit * (random.random() < 0.002 * shake) * random.choice([-1, 1])
        rows.append((time, position, velocity, torque + random.normal(0, 0.02) + spike))
        error = position % math.tau - math.pi
        lacking = rig.gravity * (1.03 - math.cos(error)) - rig.inertia * velocity**2 / 2
        wish = 2 * lacking * (velocity if time > 0.3 else 1.0)
        if abs(error) < 0.4:
            wish = -rig.gravity * (3 * error + 2 * velocity / frequency)
        torque = min(max(wish, -limit), limit)
        push = sum(size for start, length, size in pushes if 0 <= time - start < length)
        dt = (1 + jitter * random.uniform(-1, 1)) / rate
        # Stiction holds a slow rod against any torque below the Coulomb friction.
        held = abs(rig.gravity * math.sin(angle) + torque + push) < rig.coulomb
        if held and abs(speed) < rig.coulomb / rig.inertia * dt:
            speed = 0.0
        else:
            angle, speed = step(rig, angle, speed, torque + push, dt, 0.0)
        time += dt
    return np.array(rows).T


def samples(table):
    return Samples("made", *np.array(table))


def csv_text(table, header="time,position,velocity,torque"):
    return "\n".join([header, *(",".join(f"{x:.9f}" for x in row) for row in table.T)]) + "\n"
