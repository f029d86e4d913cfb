"""The public topics, and reading the joint from them."""

from collections.abc import Callable

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from mosaic_mr_ros.safety.joint import JointTracker, Sample

JOINT_STATES = "joint_states"
REWARD = "reward"
TORQUE_COMMAND = "torque_command"
EFFORT_COMMANDS = "effort_controller/commands"
PARTNER_TORQUE = "partner_torque"
GUARD_STATUS = "guard_status"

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


def subscribe_joint(
    node: Node,
    tracker: JointTracker,
    clock: Callable[[], float],
    on_sample: Callable[[Sample, JointState], None] | None = None,
    topic: str = JOINT_STATES,
) -> None:
    """Feed `tracker`, and call `on_sample` with each sample that it accepts."""

    def receive(message: JointState) -> None:
        columns = (message.position, message.velocity, message.effort)
        sample = tracker.update(message.name, columns, nanoseconds(message.header.stamp), clock())
        if sample and on_sample:
            on_sample(sample, message)

    node.create_subscription(JointState, topic, receive, SENSOR_QOS)
