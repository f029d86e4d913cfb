"""The rows in which a pole or a double pendulum swings up and stays there."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.mechanisms.learner import Learner, film, settling
from mosaic_mr_ros.world.chain_rollout import Trace
from mosaic_mr_ros.world.chain_task import Task, height, preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld

UP = 0.9  # of the tip's greatest height: DFKI's line, and 26° for a single pole
DURATION = 12.0  # s: twice the target, so that "for good" means at least 6 s
_FILMED_AFTER = 0.5  # s after it is up, to show that it stays


def _noise(position: float, velocity: float) -> dict[str, Any]:
    sizes = {"position_noise": {"sd": position}, "velocity_noise": {"sd": velocity}}
    return {"plugins": list(sizes), **sizes}


_QUBE = {"plugins": ["encoder"], "encoder": {"step": math.tau / 2048}, "positions_only": True}
SENSORS: dict[str, dict[str, Any]] = {
    "cart_pole": _noise(0.01, 0.01),  # MC-PILCO's
    "rotary": _QUBE,
    "pendubot": _noise(0.002, 0.05),
    "acrobot": _noise(0.002, 0.05),
}
# Half a period late, which the world resolves at 200 Hz.
LATE_QUBE = {**_QUBE, "plugins": ["delay", "encoder"], "delay": {"state": 0.01}, "rate": 200}


def _heights(task: Task, trace: Trace) -> Array:
    return np.array([height(task, positions) for positions in trace.positions])


def _film(task: Task, trace: Trace) -> dict[str, Array]:
    up = settling(_heights(task, trace) > UP)
    last = min(up + round(_FILMED_AFTER / trace.dt), len(trace.commands))
    return film(lambda row: task.plant.points(trace.positions[row]), last, trace.dt)


def swing_up(task: Task, sensors: dict[str, Any], seed: int) -> dict[str, Any]:
    """One run from hanging. An `up_time` above `DURATION` means that it did not end up."""
    plant = task.plant
    learner = Learner(plant.joints, plant.period, seed)
    trace = learner.run(ChainWorld(plant, **sensors, seed=seed), task.reward, DURATION)
    heights = _heights(task, trace)
    result = {"up_time": settling(heights > UP) * trace.dt, "curve": heights}
    return {**result, **_film(task, trace), **learner.summary()}


# MC-PILCO's protocol (Amadio et al., 2022).
PILCO_TRIALS, _PILCO_JUDGED, _PILCO_DURATION = 5, 2, 3.0  # the third trial is judged
_PILCO_START = 0.01  # standard deviation of each position and velocity
_PILCO_BOUNDS = 0.1, math.radians(10)  # of the cart and the pole, through the last second


def _pilco_reward(positions: Array) -> float:
    """One less its cost, but the same in every turn: its angle is not wrapped."""
    cart, pole = positions.tolist()
    return math.exp(-((math.remainder(pole - math.pi, math.tau) / 3) ** 2) - cart**2)


def mc_pilco(seed: int) -> dict[str, Any]:
    """Trials of 3 s. The first is the one that MC-PILCO spends on exploration."""
    task = replace(preset_task("cart_pole"), effort=0.0)  # its cost has no term in the force
    learner, random = Learner(task.joints, task.plant.period, seed), np.random.default_rng(seed)
    world, successes = ChainWorld(task.plant, **SENSORS["cart_pole"], seed=seed), []
    for _ in range(PILCO_TRIALS):
        world.reset(*random.normal(0, _PILCO_START, (2, 2)))
        learner.agent.reset()
        trace = learner.run(world, _pilco_reward, _PILCO_DURATION)
        cart, pole = trace.positions[-round(1 / trace.dt) - 1 :].T
        errors = np.abs([cart, wrapped(pole - math.pi)]).max(axis=1)
        successes.append(float((errors < _PILCO_BOUNDS).all()))
    result = {"success": successes[_PILCO_JUDGED], "curve": np.array(successes)}
    return {**result, **_film(task, learner.traces[_PILCO_JUDGED]), **learner.summary()}


# DFKI's simulation leaderboard, version 2.
REALAI_TRIALS = 4  # the last is judged
_REALAI_DT, _REALAI_DURATION = 0.002, 10.0
# The score charges for torque and speed, so the agent is given less than the 6 Nm that it allows.
_REALAI_DRIVE, _REALAI_SPEED = {"torque_limit": 1.5, "torque_cost": 1.0}, 12.0
_REALAI_SCALES = np.array([20, 60, 20, 0.1, 400])  # of the criteria, in their order below


def realai_criteria(trace: Trace, driven: Array, up: Array) -> Array:
    """Swing-up time, energy, torque cost, torque smoothness and velocity cost."""
    torques, moves = trace.commands, np.diff(trace.positions[:, driven], axis=0)
    return np.array(
        [
            settling(up) * trace.dt,
            np.abs(torques * moves).sum(),
            np.square(torques).sum() * trace.dt,
            np.diff(torques, axis=0).std(axis=0).sum(),
            np.square(trace.velocities[:-1]).sum() * trace.dt,
        ]
    )


def realai_score(criteria: Array) -> float:
    if criteria[0] >= _REALAI_DURATION:
        return 0.0
    return float(1 - np.tanh(math.pi * criteria / _REALAI_SCALES).mean())


def realai(name: str, seed: int) -> dict[str, Any]:
    """Trials from exactly hanging, with exact signals. Each command is held for its period."""
    task = preset_task(name)
    plant, criteria = task.plant, []
    joints = {
        name: {
            **joint,
            "max_speed": _REALAI_SPEED,
            **(_REALAI_DRIVE if "torque_limit" in joint else {}),
        }
        for name, joint in plant.joints.items()
    }
    learner, world = Learner(joints, plant.period, seed), ChainWorld(plant)
    for _ in range(REALAI_TRIALS):
        world.reset()
        learner.agent.reset()
        trace = learner.run(world, task.reward, _REALAI_DURATION, round(plant.period / _REALAI_DT))
        criteria.append(realai_criteria(trace, plant.driven, _heights(task, trace) > UP))
    scores = np.array([realai_score(each) for each in criteria])
    names = "up_time", "energy", "torque_cost", "torque_smoothness", "velocity_cost"
    result = {"score": scores[-1], **dict(zip(names, criteria[-1], strict=True)), "curve": scores}
    return {**result, **_film(task, trace), **learner.summary()}


STAYS, STAY = 6, 3.0  # after the swing-up, the change comes and goes; each lasts 3 s
_LEAD_IN = 8.0  # s for the swing-up
# A steady torque on the passive joint, about 7% of what its link weighs when horizontal, Nm.
_PUSHES = {"cart_pole": 0.08, "rotary": 0.001, "pendubot": 0.1, "acrobot": 0.1}
_PAYLOAD = 0.2  # of the last link's mass


def returning(name: str, change: str, seed: int) -> dict[str, Any]:
    """While it balances, a `push`, a `payload` or a second `goal` comes and goes."""
    task, sensors = preset_task(name), SENSORS[name]
    plant = task.plant
    [passive] = [link.name for link in plant.links if link.torque_limit is None]
    push = {"joint": passive, "torque": 0, "duration": _LEAD_IN + STAYS * STAY}
    settings = {**sensors, "plugins": ["push", "payload", *sensors["plugins"]], "push": push}
    world, learner = (
        ChainWorld(plant, **settings, seed=seed),
        Learner(plant.joints, plant.period, seed),
    )
    contexts = [index % 2 for index in range(STAYS + 1)]
    for index, present in enumerate(contexts):
        world.set("push", torque=(change == "push") * present * _PUSHES[name])
        world.set("payload", mass=(change == "payload") * present * _PAYLOAD * plant.links[-1].mass)
        reward = partial(task.reward, goal=(change == "goal") * present)
        learner.run(world, reward, STAY if index else _LEAD_IN)
    heights = np.concatenate([_heights(task, trace)[1:] for trace in learner.traces[1:]])
    return {
        "recognition": learner.recognition("reward" if change == "goal" else "forward", contexts),
        "lowest_when_new": heights[: len(heights) // STAYS].min(),
        "lowest_height": heights[len(heights) // STAYS :].min(),
        "curve": heights,
        **learner.summary(),
    }
