"""A trial's goal, as the task node is told it and as the error is measured from it."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.experiments.entry import Entry
from mosaic_mr_ros.signals.goals import ChainTaskSettings, Goals
from mosaic_mr_ros.signals.task import TaskSettings

type Pose = Sequence[float]  # each joint's position

_POSES = 2000  # drawn at random, whose tips outline the workspace
_BEYOND = 0.05  # of the workspace's size: more than those poses can miss of it


class Goal(NamedTuple):
    label: float | str | None
    parameters: dict[str, Any]  # of the task, by dotted name
    reward: Callable[[Pose, Pose, float], float]  # of positions, velocities and the time
    error: Callable[[Pose], float] | None = None
    unit: str = ""  # of the error


class RodGoals:
    """A goal is an angle from upright."""

    def __init__(self, task: TaskSettings, travel: tuple[float, float] | None) -> None:
        self._task, self._travel = task, travel or (-math.pi, math.pi)

    def own(self) -> Goal:
        """For a protocol that leaves the goal to the task."""
        return Goal(None, {}, _rod_reward(self._task))

    def read(self, entry: Entry) -> Goal:
        if not isinstance(entry.value, str):
            raise entry.error("a pendulum's goal is one angle from upright, in rad, such as 0.5")
        if moving := [key for key in ("goal_topic", "drift", "swing") if getattr(self._task, key)]:
            raise entry.error(f"the task's {moving[0]} would move this goal: leave one of them out")
        with entry.blamed():
            task = TaskSettings.parse(self._task.model_dump() | {"goal": entry.value})
        [goal], (lower, upper) = task.goal, self._travel
        if lower + (goal - lower) % math.tau > upper:
            raise entry.error(f"the goal {goal:g} is outside the travel [{lower:.3g}, {upper:.3g}]")

        def error(pose: Pose) -> float:
            return abs(math.remainder(pose[0] - goal, math.tau))

        return Goal(goal, {"goal": goal}, _rod_reward(task), error, "rad")


def _rod_reward(task: TaskSettings) -> Callable[[Pose, Pose, float], float]:
    return lambda pose, speeds, time: task.reward(pose[0] - task.goal_at(time), speeds[0])


class ChainGoals:
    """A goal is a position for some joints, or `tip: [x, y, z]`."""

    def __init__(self, task: ChainTaskSettings) -> None:
        self._usual = task.usual_task() if task.model else None
        self._task = task.model_copy(update=task.completed(self._usual))
        self._tips: Array | None = None

    def own(self) -> Goal:
        goals = Goals(self._task, self._usual)
        return Goal(None, {}, lambda pose, _, time: goals.reward(pose, time))

    def read(self, entry: Entry) -> Goal:
        names = self._task.goals
        if not (isinstance(entry.value, dict) and entry.value):
            example = ", ".join(f"{name}: 0.5" for name in names)
            raise entry.error(f"this mechanism's goal is like {{{example}}} or {{tip: [x, y, z]}}")
        members, given = entry.members([*names, "tip"]), entry.text()
        tip = given.pop("tip") if "tip" in given and "tip" not in names else None
        if tip is not None and (given or not isinstance(tip, list) or len(tip) != 3):
            raise members["tip"].error("tip takes [x, y, z] in m, and no joint's goal beside it")
        if several := [name for name in given if not isinstance(given[name], str)]:
            raise members[several[0]].error(f"{several[0]} takes one position")
        # A joint that is left out keeps its first goal, where the task would cycle through all.
        poses = {name: goals[0] for name, goals in names.items()} | given
        with entry.blamed():
            values = {"urdf": self._task.urdf, "goals": poses, "tip_goal": tip}
            task = ChainTaskSettings.parse(self._task.model_dump() | values)
            goals = Goals(task, self._usual)
        pose = {name: positions[0] for name, positions in task.goals.items()}
        parameters: dict[str, Any] = {f"goals.{name}": value for name, value in pose.items()}
        parameters["tip_goal"] = list(task.tip_goal) if task.tip_goal else ""
        label = ", ".join(f"{name} {pose[name]:g}" for name in given)
        if task.tip_goal:
            self._check_reach(entry, goals, task.tip_goal)
            label = "tip " + " ".join(f"{value:g}" for value in task.tip_goal)
        error, unit = self._error(goals, pose)
        return Goal(label, parameters, lambda pose, _, time: goals.reward(pose, time), error, unit)

    def _check_reach(self, entry: Entry, goals: Goals, tip: Pose) -> None:
        """A goal in cm, or off the arm's plane, would drive it to the ends of its travel."""
        if self._tips is None:
            ends = [joint.travel or (-math.pi, math.pi) for joint in self._task.chain.values()]
            least, most = np.transpose(ends)
            poses = np.random.default_rng(0).uniform(least, most, (_POSES, len(ends)))
            self._tips = np.array([goals.tip_at(pose) for pose in poses])
        lower, upper = self._tips.min(axis=0), self._tips.max(axis=0)
        if np.maximum(lower - tip, tip - upper).max() > _BEYOND * (upper - lower).max():
            spans = (
                f"{n} {a:z.2f} to {b:z.2f}" for n, a, b in zip("xyz", lower, upper, strict=True)
            )
            raise entry.error(f"the tip cannot get there: it stays within {', '.join(spans)} m")

    def _error(self, goals: Goals, aim: Mapping[str, float]) -> tuple[Callable[[Pose], float], str]:
        """The distance of the tip if that is paid for, and else the distance in the joints."""
        if tip := goals.truth(0.0).get("tip_goal"):
            return lambda pose: math.dist(goals.tip_at(pose), tip), "m"
        chain = self._task.chain
        aimed = [(i, chain[name], aim[name]) for i, name in enumerate(chain) if name in aim]

        def error(pose: Pose) -> float:
            misses = ((pose[i] - goal, joint.travel) for i, joint, goal in aimed)
            return math.hypot(*(e if ends else math.remainder(e, math.tau) for e, ends in misses))

        return error, " and ".join(sorted({joint.scale.unit for _, joint, _ in aimed}))
