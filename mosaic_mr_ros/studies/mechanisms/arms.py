"""The rows in which an arm reaches for goals that recur, while its load changes."""

from functools import partial
from typing import Any

import numpy as np

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.mechanisms.informed import informed
from mosaic_mr_ros.studies.mechanisms.learner import Learner
from mosaic_mr_ros.world.chain import Load
from mosaic_mr_ros.world.chain_rollout import Trace, roll_out
from mosaic_mr_ros.world.chain_task import Task
from mosaic_mr_ros.world.chain_world import ChainWorld

REACHES, _REACH = 24, 1.5  # and the length of each, s
_REACHES_A_LOAD = 4  # no multiple of the three goals, so that a goal never tells the load
_LEARNING = 2 * _REACHES_A_LOAD  # reaches that are not judged: the first stay with each load
_FIELDS = 13.0, -13.0  # N s/m, the size of Shadmehr and Mussa-Ivaldi's
_PAYLOADS = 0.0, 0.5  # kg: a sixth of the three-link arm's mass


def _schedule(task: Task, loads: tuple[float, float]) -> list[tuple[int, float]]:
    """The goal and the load of each reach. A curl field shows only in motion, so both change."""
    goals = len(task.goals)
    return [(reach % goals, loads[reach // _REACHES_A_LOAD % 2]) for reach in range(REACHES)]


def _distances(task: Task, trace: Trace, goal: int) -> Array:
    tips = np.array([task.plant.tip_at(positions) for positions in trace.positions])
    return np.linalg.norm(tips - task.targets[goal], axis=1)


def _learn(
    task: Task, plugin: str, setting: str, loads: tuple[float, float], seed: int
) -> dict[str, Any]:
    learner = Learner(task.joints, task.plant.period, seed)
    world, schedule = ChainWorld(task.plant, plugins=[plugin]), _schedule(task, loads)
    distances = []
    for goal, load in schedule:
        world.set(plugin, **{setting: load})
        trace = learner.run(world, partial(task.reward, goal=goal), _REACH)
        distances.append(_distances(task, trace, goal))
    goals, loaded = zip(*schedule, strict=True)
    judged = np.array(distances[_LEARNING:])
    return {
        "error": judged.mean(),
        "final_error": judged[:, -1].max(),
        "recognition": learner.recognition("forward", loaded),
        "goal_recognition": learner.recognition("reward", goals),
        "curve": np.mean(distances, axis=1),
        **learner.summary(),
    }


def informed_error(task: Task) -> float:
    """The mean distance from the goal of a controller that knows the field, on the same reaches."""
    world, distances = ChainWorld(task.plant, plugins=["curl_field"]), []
    for goal, field in _schedule(task, _FIELDS):
        world.set("curl_field", viscosity=field)
        trace = roll_out(world, informed(task, Load(curl=field), goal), _REACH)
        distances.append(_distances(task, trace, goal))
    return float(np.mean(distances[_LEARNING:]))


def curl_fields(task: Task, seed: int) -> dict[str, Any]:
    result, best = _learn(task, "curl_field", "viscosity", _FIELDS, seed), informed_error(task)
    return {"error_ratio": result["error"] / best, "informed_error": best, **result}


def payloads(task: Task, seed: int) -> dict[str, Any]:
    return _learn(task, "payload", "mass", _PAYLOADS, seed)
