"""The node with which `mosaic-mr check` listens to a rig, and asks its nodes."""

import math
import os
import time
from bisect import insort
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

from geometry_msgs.msg import Vector3Stamped
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES, REWARD, TORQUE_COMMAND
from mosaic_mr_ros.graph.queueing import time_queued
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.caller import Caller
from mosaic_mr_ros.nodes.support.guard_link import GuardLink
from mosaic_mr_ros.safety.link import Link
from mosaic_mr_ros.signals.publishers import UNKNOWN_NODE

# Deep, so that what arrives while this process is held up is no gap in the rig's signals.
_RECORDING_QOS = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)
_DESCRIPTION_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # sent once
_DISCOVERY = 0.5  # s in which it holds the first messages back, which would pass for gaps
_NAMING = 5.0  # s, beyond a round of discovery; a program that is not ROS never gets a name


class Probe(Caller):
    def __init__(self, namespace: str, timeout: float, interrupt: Callable[[], None]) -> None:
        super().__init__(f"mosaic_check_{os.getpid()}", namespace, timeout, interrupt)
        self.guard = GuardLink(self)
        self.torques: list[tuple[float, ...]] = []  # the time of each command, and its elements
        self.counts: Counter[str] = Counter()  # of messages, by topic
        self._arrival = -math.inf  # of the last state

    def listen(self, links: Collection[Link], driven: int, seconds: float) -> None:
        """Feed `links` from now on, and wait for them to hold that many seconds."""
        self._links, self._driven = links, driven
        self.create_subscription(JointState, JOINT_STATES, self._hear_state, _RECORDING_QOS)
        self.create_subscription(
            Float64MultiArray, EFFORT_COMMANDS, self._hear_torques, _RECORDING_QOS
        )
        for kind, topic in ((Float64MultiArray, TORQUE_COMMAND), (Vector3Stamped, REWARD)):
            self.create_subscription(kind, topic, self._counter(topic), topics.SENSOR_QOS)
        self.spin(self.timeout, until=lambda: all(link.states for link in links))
        if any(link.states for link in links):
            self.spin(_DISCOVERY)
            for link in links:
                link.clear()
            self.counts.clear()
            self.spin(seconds)

    def await_names(self, topic: str) -> None:
        """A node's name is discovered later than its ends of a topic."""
        topic = self.resolve_topic_name(topic)

        def named() -> bool:
            ends = self.get_publishers_info_by_topic(topic)
            ends += self.get_subscriptions_info_by_topic(topic)
            return all(end.node_name != UNKNOWN_NODE for end in ends)

        self.spin(min(self.timeout, _NAMING), until=named)

    def parameter(self, node: str, name: str) -> Any:
        """None if it has none. One at a time, since one unknown name empties the whole answer."""
        request = GetParameters.Request(names=[name])
        answer = self.call(GetParameters, f"{node}/get_parameters", request)
        if answer is None:
            raise TimeoutError(f"no answer from {node}/get_parameters")
        return next(map(parameter_value_to_python, answer.values), None)

    def description(self, node: str) -> str:
        """The URDF, from the topic that `node` reads it on, which is often remapped."""
        heard: list[String] = []
        listened = self.get_subscriber_names_and_types_by_node(node, self.get_namespace())
        found = (topic for topic, types in listened if "std_msgs/msg/String" in types)
        topic = next(found, "robot_description")
        self.create_subscription(String, topic, lambda urdf: heard.append(urdf), _DESCRIPTION_QOS)
        return heard[0].data if self.spin(self.timeout, until=lambda: heard) else ""

    def _counter(self, topic: str) -> Callable[[object], None]:
        return lambda _: self.counts.update([topic])

    def _hear_torques(self, message: Float64MultiArray, info: Mapping[str, Any]) -> None:
        self.counts[EFFORT_COMMANDS] += 1
        if len(message.data) == self._driven and all(map(math.isfinite, message.data)):
            insort(self.torques, (_received(info), *message.data))

    def _hear_state(self, message: JointState, info: Mapping[str, Any]) -> None:
        self._arrival = max(self._arrival, _received(info))
        columns = (message.position, message.velocity, message.effort)
        stamp = topics.nanoseconds(message.header.stamp)
        for link in self._links:
            link.hear(message.name, columns, stamp, self._arrival)


def _received(info: Mapping[str, Any]) -> float:
    """When the middleware got a message: its callback may run much later."""
    return time.monotonic() - time_queued(info)
