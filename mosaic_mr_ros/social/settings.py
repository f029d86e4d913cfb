"""The controller's parameters for goals that come from someone else."""

from typing import Literal

from pydantic import Field

from mosaic_mr_ros.core.schema import TOPIC_PATTERN, Schema
from mosaic_mr_ros.signals.joint import JointSettings

TRIAL_TIME = 10.0  # s, the paper's: long beside a change of goal


class Demonstrator(JointSettings):
    topic: str = Field(
        "demonstrator/joint_states",
        pattern=TOPIC_PATTERN,
        description="The sensor_msgs/JointState topic to imitate. Only positions are read.",
    )


class GoalSettings(Schema):
    goal_source: Literal["reward", "partner", "demonstrator", "cooperation"] = Field(
        "reward",
        description="What sets the goal: the reward topic, a partner's push, a demonstrator's "
        "motion, or what has paid beside the partner's goal. All but the first choose among the "
        "goals in the checkpoint.",
    )
    push_threshold: float | None = Field(
        None, gt=0, description="Smallest push that steers, Nm. Unset: 0.05·torque_limit."
    )
    trial_time: float = Field(
        TRIAL_TIME, ge=1, le=3600, description="Time after which cooperation is paid, s."
    )
    demonstrator: Demonstrator = Demonstrator()
