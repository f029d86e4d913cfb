"""For each preset, a plain smooth reward of the kind that a user would write, and its goals."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.plant import Plant
from mosaic_mr_ros.world.presets import preset, variant

CENTRING = 0.1  # reward lost for each m² or rad²: the end of the travel costs less than a fall
_UP = math.pi
_NANOMETRES = 9  # digits of a height, beyond which two poses differ only by rounding
_OFF_CENTRE = 0.5  # m or rad: a second goal, well within the travel
_SWING_EFFORT, _REACH_EFFORT = 0.1, 0.02  # small beside what a swing-up and a reach gain


@dataclass(frozen=True)
class Task:
    """A goal is a pose, measured from the joints' zeros, so any variant can reach it."""

    plant: Plant
    shape: Callable[["Task", Array, int], float]
    goals: tuple[tuple[float, ...], ...]
    effort: float  # the reward that a drive costs at its limit

    def reward(self, positions: Array, goal: int = 0) -> float:
        """The state's part of the reward, for the goal with that index."""
        return self.shape(self, positions, goal)

    @cached_property
    def targets(self) -> Array:
        """Where the tip is at each goal."""
        return np.array([self.plant.tip_at(self.plant.zeros + goal) for goal in self.goals])

    @cached_property
    def torque_costs(self) -> Array:
        """c in ½·c·u², for each driven joint."""
        return 2 * self.effort / self.plant.torque_limits**2

    @property
    def joints(self) -> dict[str, dict[str, Any]]:
        """The plant's `joints`, with this task's torque costs."""
        joints = self.plant.joints
        for index, cost in zip(self.plant.driven, self.torque_costs.tolist(), strict=True):
            joints[self.plant.names[index]]["torque_cost"] = cost
        return joints

    def variant(self, seed: int) -> "Task":
        return replace(self, plant=variant(self.plant, seed))


def usual_weight(continuous: bool) -> float:
    return 1.0 if continuous else CENTRING


def joint_reward(terms: Iterable[tuple[float, bool, float]]) -> float:
    """Of each (error, continuous, weight): a cosine if it is continuous, else minus a square."""
    return sum(
        weight * (math.cos(error) if continuous else -(error**2))
        for error, continuous, weight in terms
    )


def height_reward(tip: Array, start: Array, target: Array) -> float:
    """The tip's height: −1 at the start's and 1 at the target's."""
    middle = round(float(start[2] + target[2]) / 2, _NANOMETRES)
    return float((tip[2] - middle) / (target[2] - middle))


def reach_reward(tip: Array, target: Array) -> float:
    """Minus the square of the tip's distance from the target, m²."""
    error = tip - target
    return -float(error.dot(error))


def balance(task: Task, positions: Array, goal: int) -> float:
    """The cosine of the pole from upright, less a small square of what carries it."""
    errors = (positions - task.plant.zeros - task.goals[goal]).tolist()
    turning = task.plant.continuous.tolist()
    return joint_reward(zip(errors, turning, map(usual_weight, turning), strict=True))


def height(task: Task, positions: Array, goal: int = 0) -> float:
    return height_reward(task.plant.tip_at(positions), task.plant.start_tip, task.targets[goal])


def reach(task: Task, positions: Array, goal: int) -> float:
    return reach_reward(task.plant.tip_at(positions), task.targets[goal])


_POLE_GOALS = ((0.0, _UP), (_OFF_CENTRE, _UP))
_TASKS = {
    "cart_pole": (balance, _POLE_GOALS, _SWING_EFFORT),
    "rotary": (balance, _POLE_GOALS, _SWING_EFFORT),
    "pendubot": (height, ((_UP, 0.0),), _SWING_EFFORT),
    "acrobot": (height, ((_UP, 0.0),), _SWING_EFFORT),
    # The tip's goals are 0.18 to 0.36 m apart, and no goal is near the end of a joint's travel.
    "arm": (reach, ((0.4, 1.5), (0.6, 2.0), (1.1, 1.3)), _REACH_EFFORT),
    "three_link_arm": (reach, ((0.2, 0.9, 0.3), (0.5, 1.4, 0.4), (-0.3, 1.7, 0.5)), _REACH_EFFORT),
}


def preset_task(name: str) -> Task:
    return Task(preset(name), *_TASKS[name])


def usual_task(plant: Plant, upright: Array) -> Task:
    """For any plant: to get from its start to the pose `upright`, and to stay there."""
    raised = np.count_nonzero(upright != plant.start)
    # The cosines of a pendulum with several links have a second top, where it hangs straight.
    several = raised and np.count_nonzero(plant.continuous[np.argmax(upright != plant.start) :]) > 1
    shape = height if several else balance if plant.continuous.any() else reach
    return Task(plant, shape, (tuple((upright - plant.zeros).tolist()),), _SWING_EFFORT)
