"""The controller's parameters for goals that come from someone else."""

from typing import Literal

from pydantic import Field

from mosaic_mr_ros.core.schema import TOPIC_PATTERN, Schema
from mosaic_mr_ros.signals.joint import JointSettings


class Demonstrator(JointSettings):
    topic: str = Field(
        "demonstrator/joint_states",
        pattern=TOPIC_PATTERN,
        description="The sensor_msgs/JointState topic to imitate. Only positions are read.",
    )


class GoalSettings(Schema):
    goal_source: Literal["reward", "partner", "demonstrator"] = Field(
        "reward",
        description="What sets the goal: the reward topic, a partner's push or a demonstrator's "
        "motion. The last two choose among the goals in the checkpoint.",
    )
    push_threshold: float | None = Field(
        None, gt=0, description="Smallest push that steers, Nm. Unset: 0.05·torque_limit."
    )
    demonstrator: Demonstrator = Demonstrator()
