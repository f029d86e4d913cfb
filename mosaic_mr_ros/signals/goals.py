"""What a task pays for with several joints: a pose, the tip's height, or a place for the tip."""

import math
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.signals.model import ModelSettings
from mosaic_mr_ros.signals.urdf import read_text
from mosaic_mr_ros.world import chain_task
from mosaic_mr_ros.world.chain_task import Task
from mosaic_mr_ros.world.schedule import Dwell, Schedule, scheduled
from mosaic_mr_ros.world.skeleton import Skeleton

_REWARDS: dict[object, str] = {
    chain_task.balance: "pose",
    chain_task.height: "height",
    chain_task.reach: "reach",
}
_LEAST_RISE = 1e-3  # m from the start to a goal's height, by which the reward is divided


class ChainTaskSettings(ModelSettings):
    """`goals`, `weights`, `tip_goal`, `reward`, `every` and the zeros can be set while it runs."""

    reward: Literal["pose", "height", "reach"] | None = Field(
        None, description="What is paid for. Unset: `reach` with `tip_goal`, else the model's."
    )
    goals: dict[str, Schedule] = Field(
        {}, description="A joint's goal position: one value, or a list to cycle."
    )
    weights: dict[str, Annotated[float, Field(ge=0, le=1e4)]] = Field(
        {}, description="Weight of a joint's term. Unset: 1 if it is continuous, else 0.1."
    )
    tip_goal: Schedule | None = Field(
        None,
        description="[x, y, z] of the tip, m, or several in a row to cycle. Unset: at `goals`.",
    )
    every: Dwell = 10.0

    @model_validator(mode="before")
    @classmethod
    def _has_no_rods_goal(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and "goal" in values:
            raise ValueError("`goal` is for one joint alone. With several, set goals.NAME")
        return values

    @model_validator(mode="after")
    def _fits_the_joints(self) -> Self:
        if not self.joints:
            raise ValueError("goals needs `joints`, `urdf` or `model`")
        for group in ("goals", "weights"):
            if unknown := [name for name in getattr(self, group) if name not in self.joints]:
                valid = ", ".join(self.joints)
                raise ValueError(f"{group}.{unknown[0]} is none of the joints: {valid}")
        for name, goals in self.goals.items():
            lower, upper = self.mechanism[name].travel or (-math.tau, math.tau)
            if not lower <= min(goals) <= max(goals) <= upper:
                raise ValueError(f"goals.{name} must be from {lower:.4g} to {upper:.4g}, m or rad")
        if self.tip_goal and (len(self.tip_goal) % 3 or self.reward not in (None, "reach")):
            raise ValueError("tip_goal takes x, y and z for each goal, and needs reward: reach")
        if not (self.model or self.urdf) and self._pays_the_tip:
            raise ValueError(
                "a reward for the tip needs `model` or `urdf`, to say where the tip is"
            )
        if not (self.model or self.goals or self.tip_goal or self._swinging):
            raise ValueError(
                "there is no goal. Set goals.NAME or tip_goal, or give a continuous joint a "
                "hanging_position to have it swung up. For your own reward, launch with task:=false"
            )
        return self

    @property
    def _pays_the_tip(self) -> bool:
        return bool(self.tip_goal) or self.reward not in (None, "pose")

    @property
    def _swinging(self) -> list[str]:
        """The joints that hang, and can go round."""
        joints = self.mechanism.items()
        return [name for name, it in joints if it.hanging_position is not None and not it.travel]

    @property
    def resting_pose(self) -> dict[str, float]:
        """Without a model: each joint where it hangs, or else in the middle of its travel."""
        return {
            name: fmean(it.travel or (0.0,)) if it.hanging_position is None else it.hanging_position
            for name, it in self.mechanism.items()
        }

    def _usual_goals(self, usual: Task | None) -> dict[str, tuple[float, ...]]:
        """The model's. On a rig, the first joint that swings is raised, and the others rest."""
        if usual:
            poses = (usual.plant.zeros + np.array(usual.goals)).T.tolist()
            return dict(zip(self.joints, map(tuple, poses), strict=True))
        if self.goals and not self._pays_the_tip:
            return {}
        pose = self.resting_pose
        for name in self._swinging[:1]:
            pose[name] = (pose[name] + math.pi) % math.tau
        return {name: (position,) for name, position in pose.items()}

    def completed(self, usual: Task | None) -> dict[str, object]:
        """`goals` and `weights` for every joint that has a goal, so that each can be set."""
        goals = self._usual_goals(usual) | self.goals
        if idle := [name for name in self.weights if name not in goals]:
            raise InputError(f"weights.{idle[0]} would have no effect without goals.{idle[0]}")
        weights = {name: chain_task.usual_weight(not self.mechanism[name].travel) for name in goals}
        return {"goals": goals, "weights": weights | self.weights}


class Goals:
    """The reward of a pose at a time. `usual` is the model's task, if there is a model."""

    def __init__(self, settings: ChainTaskSettings, usual: Task | None) -> None:
        self._settings = settings = settings.model_copy(update=settings.completed(usual))
        inferred = "reach" if settings.tip_goal else _REWARDS[usual.shape] if usual else "pose"
        self._kind = settings.reward or inferred
        self._pose: tuple[float, ...] = ()
        self._target = np.zeros(3)
        if self._kind == "pose":
            return
        self.tip_at = usual.plant.tip_at if usual else _tip_by_urdf(settings)
        self._start = self.tip_at(usual.plant.start if usual else [*settings.resting_pose.values()])
        if self._kind == "height":
            turns = max(map(len, settings.goals.values()))
            tips = (self._tip_goal(turn * settings.every) for turn in range(turns))
            if min(tip[2] for tip in tips) - self._start[2] < _LEAST_RISE:
                raise InputError("reward: height needs goals at which the tip is above its start")

    def truth(self, time: float) -> Mapping[str, tuple[float, ...]]:
        """The goal of each joint, NaN where it has none, and of the tip if that is paid for."""
        pose = (math.nan,) * len(self._settings.joints) if self._settings.tip_goal else None
        truth = {"goals": pose or self._pose_at(time)}
        if self._kind != "pose":
            truth["tip_goal"] = tuple(self._tip_goal(time).tolist())
        return truth

    def reward(self, positions: Sequence[float], time: float) -> float:
        """The state's part of the reward."""
        settings = self._settings
        if self._kind == "reach":
            return chain_task.reach_reward(self.tip_at(positions), self._tip_goal(time))
        terms = [
            (position - goal, not settings.mechanism[name].travel, settings.weights[name])
            for name, position, goal in zip(
                settings.joints, positions, self._pose_at(time), strict=True
            )
            if name in settings.goals
        ]
        if self._kind == "height":
            tip, target = self.tip_at(positions), self._tip_goal(time)
            centring = chain_task.joint_reward(term for term in terms if not term[1])
            return chain_task.height_reward(tip, self._start, target) + centring
        return chain_task.joint_reward(terms)

    def _pose_at(self, time: float) -> tuple[float, ...]:
        settings = self._settings
        schedules = (settings.goals.get(name, (math.nan,)) for name in settings.joints)
        return tuple(scheduled(goals, settings.every, time) for goals in schedules)

    def _tip_goal(self, time: float) -> Array:
        if places := self._settings.tip_goal:
            return np.array([scheduled(places[i::3], self._settings.every, time) for i in range(3)])
        if (pose := self._pose_at(time)) != self._pose:
            self._pose, self._target = pose, self.tip_at(pose)
        return self._target


def _tip_by_urdf(settings: ChainTaskSettings) -> Callable[[ArrayLike], Array]:
    skeleton = Skeleton(read_text(settings.urdf), settings.joints)
    if not skeleton.tip.any():
        raise InputError(f"{settings.urdf}: fix a link named `tip` to the end of the last link")
    return lambda positions: skeleton.points(np.asarray(positions))[-1]
