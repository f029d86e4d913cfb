"""mosaic_task: the reward for each joint state, by default that of equation 3.1."""

import math
from typing import Any

from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String

from mosaic_mr_ros.graph.names import REWARD, ROBOT_DESCRIPTION, TASK
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.overrides import given_parameters
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run
from mosaic_mr_ros.nodes.support.topics import DEPTH, LATCHED_QOS, ros_seconds, subscribe_joint
from mosaic_mr_ros.nodes.support.truth import Truth, TruthPublisher
from mosaic_mr_ros.signals.goals import ChainTaskSettings, Goals
from mosaic_mr_ros.signals.joint import JointSample, JointTracker
from mosaic_mr_ros.signals.limits import ZEROS
from mosaic_mr_ros.signals.mechanism import MechanismSample, MechanismTracker
from mosaic_mr_ros.signals.task import TaskSettings, task_schema
from mosaic_mr_ros.signals.urdf import read_text
from mosaic_mr_ros.world.objective import Objective

_LIVE = (*Objective.model_fields, *ZEROS, "reward", "goals.*", "weights.*", "tip_goal")


class _Rod:
    """Judges one joint."""

    def __init__(self, node: Node, given: dict[str, Any]) -> None:
        self._configuration = Parameters(node, TaskSettings, _LIVE, self._reconfigure, given)
        settings = self._configuration.settings
        self.tracker, self.names, self._goal = JointTracker(settings), settings.joint, math.nan
        if settings.goal_topic:
            node.create_subscription(Float64, settings.goal_topic, self._follow, 1)

    def _reconfigure(self, settings: TaskSettings) -> None:
        if settings.upright_position != self.tracker.settings.upright_position:
            self.tracker.rezero(settings)

    def _follow(self, message: Float64) -> None:
        self._goal = message.data

    def judge(self, sample: JointSample) -> tuple[float, Truth] | None:
        settings = self._configuration.settings
        if not settings.goal_topic:
            self._goal = settings.goal_at(sample.time)
        if not math.isfinite(self._goal):
            return None
        return settings.reward(sample.angle - self._goal, sample.velocity), {"goal": self._goal}

    def status(self) -> tuple[str, Truth]:
        missing = f"no reward: no goal on {self._configuration.settings.goal_topic}"
        return "" if math.isfinite(self._goal) else missing, {"goal": self._goal}


class _Chain:
    """Judges several joints."""

    def __init__(self, node: Node, given: dict[str, Any]) -> None:
        settings = ChainTaskSettings.parse(given)
        self._usual = settings.usual_task() if settings.model else None
        given = given | settings.completed(self._usual)
        Parameters(node, ChainTaskSettings, _LIVE, self._reconfigure, given)
        self.tracker, self.names = MechanismTracker(settings), ", ".join(settings.joints)
        self._goals, self._zeros = Goals(settings, self._usual), settings.zeros
        self._truth: Truth = {}
        self._goals.reward([0.0] * len(settings.joints), 0.0)  # compile before time starts
        if settings.urdf:  # for the monitor, on a rig that has no robot_state_publisher
            description = node.create_publisher(String, f"~/{ROBOT_DESCRIPTION}", LATCHED_QOS)
            description.publish(String(data=read_text(settings.urdf)))

    def _reconfigure(self, settings: ChainTaskSettings) -> None:
        self._goals = Goals(settings, self._usual)
        if settings.zeros != self._zeros:
            self._zeros = settings.zeros
            self.tracker.rezero(settings)

    def judge(self, sample: MechanismSample) -> tuple[float, Truth]:
        self._truth = self._goals.truth(sample.time)
        return self._goals.reward(sample.positions, sample.time), self._truth

    def status(self) -> tuple[str, Truth]:
        return "", self._truth


class Task(Node):
    def __init__(self) -> None:
        super().__init__(TASK)
        given = given_parameters(self)
        self._form: Any = (_Rod if task_schema(given) is TaskSettings else _Chain)(self, given)
        self._now = ros_seconds(self)
        self._rewards = self.create_publisher(Vector3Stamped, REWARD, DEPTH)
        self._truth = TruthPublisher(self)
        subscribe_joint(self, self._form.tracker, self._now, self._judge)  # type: ignore[type-var]
        Diagnostics(self, self._report, self._form.names)

    def _judge(self, sample: Any, state: JointState) -> None:
        if judged := self._form.judge(sample):
            reward = Vector3Stamped(header=state.header)
            reward.vector.x, truth = judged
            self._rewards.publish(reward)
            self._truth.publish(truth, sample.time)

    def _report(self) -> Report:
        problem, values = self._form.status()
        fault = self._form.tracker.fault(self._now()) or problem
        return WARN if fault else OK, fault or "rewarding", values


def main() -> int:
    return run(Task, Spinner)
