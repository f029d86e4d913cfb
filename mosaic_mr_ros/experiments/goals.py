"""A trial's goal, as the task node is told it and as the error is measured from it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.entry import Entry
from mosaic_mr_ros.signals.goals import ChainTaskSettings, Goals
from mosaic_mr_ros.signals.limits import Limits
from mosaic_mr_ros.signals.task import TaskSettings

type Pose = Sequence[float]  # each joint's position, as the controller has it


class Goal(NamedTuple):
    label: float | str | None
    parameters: dict[str, Any]  # of the task, by dotted name
    reward: Callable[[Pose, Pose, float], float]  # of positions, velocities and the time
    error: Callable[[Pose], float] | None = None
    unit: str = ""  # of the error


def goal_reader(task: TaskSettings | ChainTaskSettings, limits: Limits) -> "RodGoals | ChainGoals":
    return RodGoals(task, limits) if isinstance(task, TaskSettings) else ChainGoals(task)


class RodGoals:
    """A goal is an angle from upright, although the rod may be one joint among several."""

    def __init__(self, task: TaskSettings, limits: Limits) -> None:
        if task.joint not in limits.chain:
            raise InputError(f"the task rewards the joint {task.joint}, which the controller lacks")
        self._task = task
        self._index, self._joint = list(limits.chain).index(task.joint), limits.chain[task.joint]

    def own(self) -> Goal:
        """For a protocol that leaves the goal to the task."""
        return Goal(None, {}, self._reward(self._task))

    def read(self, entry: Entry) -> Goal:
        if not isinstance(entry.value, str):
            raise entry.error("this task's goal is one angle from upright, in rad, such as 0.5")
        if moving := [key for key in ("goal_topic", "drift", "swing") if getattr(self._task, key)]:
            raise entry.error(f"the task's {moving[0]} would move this goal: leave one of them out")
        with entry.blamed():
            task = TaskSettings.parse(self._task.model_dump() | {"goal": entry.value})
        [goal] = task.goal
        lower, upper = sorted(map(self._angle, self._joint.travel or (-math.tau, math.tau)))
        if lower + (goal - lower) % math.tau > upper:
            raise entry.error(f"the goal {goal:g} is outside the travel [{lower:.3g}, {upper:.3g}]")

        def error(pose: Pose) -> float:
            return abs(math.remainder(self._angle(pose[self._index]) - goal, math.tau))

        return Goal(goal, {"goal": goal}, self._reward(task), error, "rad")

    def _angle(self, position: float) -> float:
        return self._task.angle(self._joint.zero_position + self._joint.direction * position)

    def _reward(self, task: TaskSettings) -> Callable[[Pose, Pose, float], float]:
        i = self._index
        return lambda pose, speeds, time: task.reward(
            self._angle(pose[i]) - task.goal_at(time), speeds[i]
        )


class ChainGoals:
    """A goal is a position for some joints, or `tip: [x, y, z]`."""

    def __init__(self, task: ChainTaskSettings) -> None:
        self._usual = task.usual_task() if task.model else None
        self._task = task.model_copy(update=task.completed(self._usual))

    def own(self) -> Goal:
        goals = Goals(self._task, self._usual)
        return Goal(None, {}, lambda pose, _, time: goals.reward(pose, time))

    def read(self, entry: Entry) -> Goal:
        names = self._task.goals
        if not (isinstance(entry.value, dict) and entry.value):
            example = ", ".join(f"{name}: 0.5" for name in names)
            raise entry.error(f"this task's goal is like {{{example}}}, or {{tip: [x, y, z]}}")
        members, given = entry.members([*names, "tip"]), entry.text()
        tip = given.pop("tip") if "tip" in given and "tip" not in names else None
        if tip is not None and (given or not isinstance(tip, list) or len(tip) != 3):
            raise members["tip"].error("tip takes [x, y, z] in m, and no joint's goal beside it")
        if several := [name for name in given if not isinstance(given[name], str)]:
            raise members[several[0]].error(f"{several[0]} takes one position")
        # A joint that is left out keeps its first goal, where the task would cycle through all.
        poses = {name: goals[0] for name, goals in names.items()} | given
        with entry.blamed():
            values = self._task.model_dump() | {"goals": poses, "tip_goal": tip}
            task = ChainTaskSettings.parse(values)
            goals = Goals(task, self._usual)
        pose = {name: positions[0] for name, positions in task.goals.items()}
        parameters: dict[str, Any] = {f"goals.{name}": value for name, value in pose.items()}
        parameters["tip_goal"] = list(task.tip_goal) if task.tip_goal else ""
        label = ", ".join(f"{name} {pose[name]:g}" for name in given)
        if task.tip_goal:
            label = "tip " + " ".join(f"{value:g}" for value in task.tip_goal)
        error, unit = self._error(goals.truth(0.0).get("tip_goal"), pose)
        return Goal(label, parameters, lambda pose, _, time: goals.reward(pose, time), error, unit)

    def _error(
        self, tip: Pose | None, goals: Mapping[str, float]
    ) -> tuple[Callable[[Pose], float], str]:
        """The distance of the tip if that is paid for, and else the distance in the joints."""
        if tip and self._usual:
            plant = self._usual.plant
            return lambda pose: math.dist(plant.tip_at(np.array(pose)), tip), "m"
        chain = self._task.chain
        aimed = [(i, chain[name], goals[name]) for i, name in enumerate(chain) if name in goals]

        def error(pose: Pose) -> float:
            misses = ((pose[i] - goal, joint.travel) for i, joint, goal in aimed)
            return math.hypot(*(e if ends else math.remainder(e, math.tau) for e, ends in misses))

        return error, " and ".join(sorted({joint.scale.unit for _, joint, _ in aimed}))
