"""mosaic_task: the reward of equation 3.1 for each joint state."""

import math

from geometry_msgs.msg import Vector3Stamped
from pydantic import Field
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from mosaic_mr_ros.core.schema import TOPIC_PATTERN, Goal
from mosaic_mr_ros.graph.names import REWARD, TASK
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run
from mosaic_mr_ros.nodes.support.topics import DEPTH, ros_seconds, subscribe_joint
from mosaic_mr_ros.nodes.support.truth import TruthPublisher
from mosaic_mr_ros.signals.joint import JointSample, JointSettings, JointTracker
from mosaic_mr_ros.world.laws import GOAL, state_reward
from mosaic_mr_ros.world.schedule import Dwell, Schedule, scheduled

_LIVE = ("goal", "every", "upright_position")


class TaskSettings(JointSettings):
    """`goal`, `every` and `upright_position` can be set while it runs."""

    goal: Goal[Schedule] = Field(
        (GOAL,), description="Angle from upright, rad: one value, or a list to cycle."
    )
    every: Dwell = 10.0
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
            self._goal = scheduled(settings.goal, settings.every, sample.time)
        if math.isfinite(self._goal):
            reward = Vector3Stamped(header=state.header)
            reward.vector.x = state_reward(sample.angle, self._goal)
            self._rewards.publish(reward)
            self._truth.publish({"goal": self._goal}, sample.time)

    def _report(self) -> Report:
        fault = self._tracker.fault(self._now())
        if not fault and not math.isfinite(self._goal):
            fault = f"no reward: no goal on {self._configuration.settings.goal_topic}"
        return WARN if fault else OK, fault or "rewarding", {"goal": self._goal}


def main() -> int:
    state_reward(0.0, 0.0)  # compile before any state waits for it
    return run(Task, Spinner)
