"""The public topics, and reading the joints and their torques from them."""

import math
import time
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES
from mosaic_mr_ros.graph.queueing import time_queued
from mosaic_mr_ros.signals.joint import Columns, JointSample, JointTracker
from mosaic_mr_ros.signals.mechanism import MechanismSample, MechanismTracker
from mosaic_mr_ros.signals.publishers import PublisherWatch
from mosaic_mr_ros.signals.timeline import HeldSignal

DEPTH = 10  # of a queue with no need of its own: ROS's default
TICKS_DEPTH = 500  # 10 s at 50 Hz, so that a reader that is held up loses none
# Best effort connects to any publisher. The depth keeps other joints from crowding ours out.
SENSOR_QOS = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
# Only the newest torque matters.
COMMAND_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.RELIABLE)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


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


class _Tracker[Sample](Protocol):
    def update(
        self, names: Sequence[str], columns: Columns, stamp: int, now: float
    ) -> Sample | None: ...


def subscribe_joint[Sample: (JointSample, MechanismSample)](
    node: Node,
    tracker: _Tracker[Sample],
    clock: Callable[[], float],
    on_sample: Callable[[Sample, JointState], None] | None = None,
    qos: QoSProfile = SENSOR_QOS,
    then: Callable[[float, float], None] | None = None,
) -> Subscription:
    """Feed `tracker`. A sample goes to `on_sample`, and its time and time queued to `then`."""
    assert isinstance(tracker, JointTracker | MechanismTracker)
    joints = tracker.joints.values() if isinstance(tracker, MechanismTracker) else [tracker]
    watches = [(joint, PublisherWatch()) for joint in joints]

    def receive(message: JointState, info: Mapping[str, Any]) -> None:
        for joint, watch in watches:
            if joint.settings.joint in message.name:
                watch.hear(info, message.position, now := time.monotonic())
                joint.conflict = watch.present(now)
        columns = (message.position, message.velocity, message.effort)
        sample = tracker.update(message.name, columns, nanoseconds(message.header.stamp), clock())
        if sample and on_sample:
            on_sample(sample, message)
        if sample and then:
            then(sample.time, time_queued(info))

    return node.create_subscription(JointState, JOINT_STATES, receive, qos)


def watch_torque(
    node: Node, topic: str, on_values: Callable[[Sequence[float], float], None] | None = None
) -> PublisherWatch:
    """Subscribe to a topic that must have one sender; the result runs on time.monotonic.

    `on_values` gets each message's values and the time for which it was queued.
    """
    watch = PublisherWatch()

    def receive(message: Float64MultiArray, info: Mapping[str, Any]) -> None:
        now = time.monotonic()
        if not watch.hear(info, message.data, now):
            watch.count([each.node_name for each in node.get_publishers_info_by_topic(topic)], now)
        if on_values:
            on_values(message.data, time_queued(info))

    node.create_subscription(Float64MultiArray, topic, receive, DEPTH if on_values else SENSOR_QOS)
    return watch


def follow_torques(
    node: Node, signals: Sequence[HeldSignal], directions: Sequence[int], clock: Callable[[], float]
) -> None:
    """Keep `signals` at the torques that the guard lets through, in the agent's frame."""

    def hold(message: Float64MultiArray, info: Mapping[str, Any]) -> None:
        if len(message.data) == len(signals) and all(map(math.isfinite, message.data)):
            # The echo of a torque waits while the agent learns, but the motor did not.
            now, queued = clock(), time_queued(info)
            for signal, direction, torque in zip(signals, directions, message.data, strict=True):
                signal.set(direction * torque, now, queued)

    node.create_subscription(Float64MultiArray, EFFORT_COMMANDS, hold, SENSOR_QOS)
