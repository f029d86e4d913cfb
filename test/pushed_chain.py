"""A simulated chain that is shaken by its motors, learnt alone, and then pushed."""

from functools import cache

import numpy as np

from mosaic_mr_ros.core.chain.inverse import WINDOW
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.recordings.chain import model
from mosaic_mr_ros.recordings.chain.fit import HORIZONS
from mosaic_mr_ros.recordings.chain.runs import Run
from mosaic_mr_ros.recordings.chain.trials import trials
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.presets import preset

STEP = 0.005
LATE = round(WINDOW / 2 / STEP)  # steps


def shaken(name, seconds, seed=0, **values):
    """Arrays of positions, velocities and the commands that led to them."""
    world, random = (
        ChainWorld(name, rate=1 / STEP, seed=seed, **values),
        np.random.default_rng(seed),
    )
    plant, rows = world.plant, []
    links = [plant.links[k] for k in plant.driven]
    limits, speeds = np.array([(link.torque_limit, link.max_speed) for link in links]).T
    for step in range(round(seconds / STEP)):
        if step % 20 == 0:
            wish = random.uniform(-0.3, 0.3, len(links))
        away = (world.positions - plant.start)[plant.driven]
        command = limits * np.clip(
            wish - 0.15 * away - 0.4 * world.velocities[plant.driven] / speeds, -1, 1
        )
        reading = world.step(command, STEP)
        rows.append((reading.positions, reading.velocities, command))
    return [np.array(column) for column in zip(*rows, strict=True)]


@cache
def solo(name, payload=0.0, seconds=6.0):
    """An agent with one forward module, as `fit` makes it."""
    plant = preset(name)
    settings = ChainSettings.parse({"joints": plant.joints, "period": plant.period})
    positions, velocities, commands = shaken(
        name, seconds, plugins=["payload"], payload={"mass": payload}
    )
    run = (np.arange(len(commands)) * STEP, positions, velocities, commands.cumsum(axis=0) * STEP)
    ticks = Run(*(each[:: round(plant.period / STEP)] for each in run))
    agent = model.learn(settings, model.examples(settings, [ticks]))
    model.refine(agent, trials([ticks], max(HORIZONS)))
    return agent


@cache
def pushed(name, joint, torque, **noise):
    """As `shaken`, with a second of a sine wave from 1 s on, and then its mean in each step."""
    push = {"at": 1.0, "duration": 1.0, "shape": "sine", "torque": torque, "joint": joint}
    sensors = {plugin: {"sd": sd} for plugin, sd in noise.items()}
    motion = shaken(name, 2.5, seed=1, plugins=["push", *sensors], push=push, **sensors)
    time = np.arange(len(motion[0])) * STEP - 1.0
    wave = torque * np.sin(2 * np.pi * time) * ((time >= 0) & (time < 1))
    return *motion, np.outer(wave, [each == joint for each in preset(name).names])


def rmse(estimates, truth):
    """For each joint, of an estimate that is half a window late, once it has begun."""
    return np.sqrt(np.mean((np.array(estimates)[LATE:] - truth[:-LATE])[100:] ** 2, axis=0))
