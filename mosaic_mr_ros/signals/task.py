"""The task node's parameters, in either form."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from mosaic_mr_ros.core.schema import TOPIC_PATTERN
from mosaic_mr_ros.signals.goals import ChainTaskSettings
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.world.objective import Objective


class TaskSettings(Objective, JointSettings):
    """All but `joint`, `direction` and `goal_topic` can be set while it runs."""

    goal_topic: str | None = Field(
        None,
        pattern=TOPIC_PATTERN,
        description="A std_msgs/Float64 topic to take the goal from, in place of `goal`.",
    )


def task_schema(values: Mapping[str, Any]) -> type[TaskSettings] | type[ChainTaskSettings]:
    several = any(values.get(key) for key in ("model", "goals", "joints", "urdf"))
    return ChainTaskSettings if several else TaskSettings
