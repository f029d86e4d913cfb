"""The controller's goal sources other than the reward topic."""

import math

from geometry_msgs.msg import Vector3Stamped
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array, Banks
from mosaic_mr_ros.graph.names import JOINT_STATES, REWARD
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.social.cooperation import Cooperation
from mosaic_mr_ros.social.imitation import Imitator
from mosaic_mr_ros.social.settings import Demonstrator, GoalSettings
from mosaic_mr_ros.social.steering import Steering

_SILENCE = 1.0  # s after which a demonstrator or a reward counts as gone


class Pushed:
    """The goal that a partner's pushes ask for."""

    def __init__(self, threshold: float | None) -> None:
        self._threshold = threshold

    def attach(self, agent: Agent) -> None:
        self._steering = Steering(agent, self._threshold)

    def prior(self, sample: JointSample, push: float, dt: float) -> Array:
        self._steering.feel(sample.angle, sample.velocity, push, dt)
        return self._steering.goal

    def problem(self) -> str:
        return ""


class Cooperating:
    """The goal that has earned most beside the partner's, by the reward topic."""

    def __init__(self, node: Node, settings: GoalSettings) -> None:
        self._settings, self._now = settings, topics.ros_seconds(node)
        self._team: Cooperation | None = None
        self._reward, self._arrival = math.nan, -math.inf
        node.create_subscription(Vector3Stamped, REWARD, self._hear, topics.SENSOR_QOS)

    def attach(self, agent: Agent) -> None:
        self._team = Cooperation(agent, self._settings.push_threshold, self._settings.trial_time)

    def prior(self, sample: JointSample, push: float, dt: float) -> Array:
        assert self._team
        self._team.steering.feel(sample.angle, sample.velocity, push, dt)
        prior = self._team.choose(self._team.steering.goal, dt)
        if not self.problem():
            self._team.earn(self._reward)
        return prior

    def problem(self) -> str:
        silent = self._now() - self._arrival > _SILENCE
        return "the reward is missing: cooperation learns nothing" if silent else ""

    def _hear(self, message: Vector3Stamped) -> None:
        self._reward, self._arrival = message.vector.x, self._now()


class Demonstrated:
    """The goal that a demonstrator's motion shows. It publishes what it infers."""

    def __init__(self, node: Node, settings: Demonstrator) -> None:
        if node.resolve_topic_name(settings.topic) == node.resolve_topic_name(JOINT_STATES) and (
            settings.joint == node.get_parameter("joint").value
        ):
            raise InputError("demonstrator.topic and demonstrator.joint name the controlled joint")
        self._settings, self._now = settings, topics.ros_seconds(node)
        self._imitator: Imitator | None = None
        self._stamp, self._arrival = 0, -math.inf
        self._shares = [
            node.create_publisher(Float64MultiArray, f"inferred/{bank}", topics.DEPTH)
            for bank in Banks._fields
        ]
        node.create_subscription(JointState, settings.topic, self._watch, topics.SENSOR_QOS)

    def attach(self, agent: Agent) -> None:
        self._imitator = Imitator(agent)

    def prior(self, sample: JointSample, push: float, dt: float) -> Array | None:
        return self._imitator.goal if self._imitator else None

    def problem(self) -> str:
        if self._now() - self._arrival > _SILENCE:
            settings = self._settings
            return f"no demonstrator: no position of joint {settings.joint!r} on {settings.topic}"
        if self._imitator is None or self._imitator.goal is None:
            return "the demonstrator has shown no known goal yet"
        return ""

    def _watch(self, message: JointState) -> None:
        position = dict(zip(message.name, message.position, strict=False)).get(
            self._settings.joint, math.nan
        )
        if not math.isfinite(position):
            return
        stamp, now = topics.nanoseconds(message.header.stamp), self._now()
        by_stamp = (stamp - self._stamp) * 1e-9
        dt = by_stamp if 0 < by_stamp < _SILENCE else now - self._arrival
        self._stamp, self._arrival = stamp, now
        if self._imitator and self._imitator.watch(self._settings.angle(position), dt):
            topics.publish_arrays(self._shares, self._imitator.responsibilities)


def goal_source(node: Node, settings: GoalSettings) -> Pushed | Cooperating | Demonstrated | None:
    """None when the reward topic sets the goal."""
    if settings.goal_source == "partner":
        return Pushed(settings.push_threshold)
    if settings.goal_source == "cooperation":
        return Cooperating(node, settings)
    if settings.goal_source == "demonstrator":
        return Demonstrated(node, settings.demonstrator)
    return None
