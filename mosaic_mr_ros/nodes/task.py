"""mosaic_task: the reward for each joint state, by default that of equation 3.1."""

import math

from geometry_msgs.msg import Vector3Stamped
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from mosaic_mr_ros.core.schema import TOPIC_PATTERN
from mosaic_mr_ros.graph.names import REWARD, TASK
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run
from mosaic_mr_ros.nodes.support.topics import DEPTH, ros_seconds, subscribe_joint
from mosaic_mr_ros.nodes.support.truth import TruthPublisher
from mosaic_mr_ros.signals.joint import JointSample, JointSettings, JointTracker
from mosaic_mr_ros.world.objective import Objective

_LIVE = (*Objective.model_fields, "upright_position")


class TaskSettings(Objective, JointSettings):
    """All but `joint`, `direction` and `goal_topic` can be set while it runs."""

    goal_topic: str | None = Field(
        None,
        pattern=TOPIC_PATTERN,
        description="A std_msgs/Float64 topic to take the goal from, in place of `goal`.",
    )


class Task(Node):
    def __init__(self) -> None:
        super().__init__(TASK)
        self._configuration = Parameters(self, TaskSettings, _LIVE, self._reconfigure)
        settings = self._configuration.settings
        self._goal = math.nan
        self._now = ros_seconds(self)
        self._tracker = JointTracker(settings)
        self._rewards = self.create_publisher(Vector3Stamped, REWARD, DEPTH)
        self._truth = TruthPublisher(self)
        if settings.goal_topic:
            self.create_subscription(Float64, settings.goal_topic, self._follow, 1)
        subscribe_joint(self, self._tracker, self._now, self._judge)
        Diagnostics(self, self._report, settings.joint)

    def _reconfigure(self, settings: TaskSettings) -> None:
        if settings.upright_position != self._tracker.settings.upright_position:
            self._tracker.rezero(settings)

    def _follow(self, message: Float64) -> None:
        self._goal = message.data

    def _judge(self, sample: JointSample, state: JointState) -> None:
        settings = self._configuration.settings
        if not settings.goal_topic:
            self._goal = settings.goal_at(sample.time)
        if math.isfinite(self._goal):
            reward = Vector3Stamped(header=state.header)
            reward.vector.x = settings.reward(sample.angle - self._goal, sample.velocity)
            self._rewards.publish(reward)
            self._truth.publish({"goal": self._goal}, sample.time)

    def _report(self) -> Report:
        fault = self._tracker.fault(self._now())
        if not fault and not math.isfinite(self._goal):
            fault = f"no reward: no goal on {self._configuration.settings.goal_topic}"
        return WARN if fault else OK, fault or "rewarding", {"goal": self._goal}


def main() -> int:
    return run(Task, Spinner)
