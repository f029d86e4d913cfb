"""The public topics, and reading the joint and its torque from them."""

import math
import time
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES
from mosaic_mr_ros.graph.names import GUARD_STATUS as GUARD_STATUS
from mosaic_mr_ros.graph.names import PARTNER_TORQUE as PARTNER_TORQUE
from mosaic_mr_ros.graph.names import REWARD as REWARD
from mosaic_mr_ros.graph.names import TORQUE_COMMAND as TORQUE_COMMAND
from mosaic_mr_ros.graph.spinner import time_queued
from mosaic_mr_ros.safety.joint import JointTracker, Sample
from mosaic_mr_ros.safety.rivals import RivalDetector
from mosaic_mr_ros.safety.timeline import HeldSignal

# Best effort connects to any publisher. The depth keeps other joints from crowding ours out.
SENSOR_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
# Only the newest torque matters.
COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)


def nanoseconds(stamp: Time) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def ros_seconds(node: Node) -> Callable[[], float]:
    """A function that reads the node's clock, which may be simulated."""
    clock = node.get_clock()
    return lambda: clock.now().nanoseconds * 1e-9


def publish_arrays(publishers: Iterable[Publisher], rows: Iterable[Any]) -> None:
    """One NumPy array of floats on each topic."""
    for publisher, row in zip(publishers, rows, strict=True):
        publisher.publish(Float64MultiArray(data=array("d", row.tobytes())))


def subscribe_joint(
    node: Node,
    tracker: JointTracker,
    clock: Callable[[], float],
    on_sample: Callable[[Sample, JointState], None] | None = None,
    qos: QoSProfile = SENSOR_QOS,
    then: Callable[[float], None] | None = None,
) -> Subscription:
    """Feed `tracker`. Each accepted sample goes to `on_sample`, and its time queued to `then`."""

    def receive(message: JointState, info: Mapping[str, Any]) -> None:
        columns = (message.position, message.velocity, message.effort)
        sample = tracker.update(message.name, columns, nanoseconds(message.header.stamp), clock())
        if sample and on_sample:
            on_sample(sample, message)
        if sample and then:
            then(time_queued(info))

    return node.create_subscription(JointState, JOINT_STATES, receive, qos)


def subscribe_torque(
    node: Node,
    topic: str,
    on_values: Callable[[Sequence[float], float], None],
    reliable: bool = False,
) -> RivalDetector:
    """Subscribe to a topic that must have one publisher; the result runs on time.monotonic.

    `on_values` gets each message's values and the time for which it was queued.
    """
    rivals = RivalDetector()

    def receive(message: Float64MultiArray, info: Mapping[str, Any]) -> None:
        number = info["publication_sequence_number"]
        if number is not None:
            rivals.observe(number, time.monotonic())
        elif node.count_publishers(topic) > 1:  # this middleware does not number its messages
            rivals.mark(time.monotonic())
        on_values(message.data, time_queued(info))

    node.create_subscription(Float64MultiArray, topic, receive, 10 if reliable else SENSOR_QOS)
    return rivals


def follow_torque(
    node: Node, signal: HeldSignal, direction: int, clock: Callable[[], float]
) -> RivalDetector:
    """Keep `signal` at the torque that the guard lets through, in the agent's frame."""

    def hold(values: Sequence[float], queued: float) -> None:
        if len(values) == 1 and math.isfinite(values[0]):
            # The echo of a torque waits while the agent learns, but the motor did not.
            signal.set(direction * values[0], clock(), queued)

    return subscribe_torque(node, EFFORT_COMMANDS, hold)
