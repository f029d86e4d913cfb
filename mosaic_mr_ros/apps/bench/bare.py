"""Nodes that do no work: the floor that rclpy and the middleware set."""

import sys
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES, TORQUE_COMMAND
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.diagnostics import OK, Diagnostics
from mosaic_mr_ros.nodes.support.loop_health import LoopHealth

_PERIOD = 0.05  # s, the controller's default


class Ticker(Node):
    """In the controller's place, and timed alike. A listener sends minus the velocity."""

    def __init__(self, listens: bool) -> None:
        super().__init__("ticker")
        self._now, self._health = topics.ros_seconds(self), LoopHealth(_PERIOD)
        self._torque = Float64MultiArray(data=[0.0])
        self._commands = self.create_publisher(
            Float64MultiArray, TORQUE_COMMAND, topics.COMMAND_QOS
        )
        if listens:
            self.create_subscription(JointState, JOINT_STATES, self._hear, topics.SENSOR_QOS)
        Diagnostics(self, lambda: (OK, "active", self._health.values()))
        self._timer = self.create_timer(_PERIOD, self._tick)

    def _hear(self, state: JointState) -> None:
        self._torque.data[0] = -state.velocity[0]

    def _tick(self) -> None:
        self._commands.publish(self._torque)
        sent = self._now()
        self._health.add(sent + (self._timer.time_until_next_call() or 0) * 1e-9 - _PERIOD, sent)


class Relay(Node):
    """In the guard's place."""

    def __init__(self) -> None:
        super().__init__("relay")
        kind, qos = Float64MultiArray, topics.COMMAND_QOS
        output = self.create_publisher(kind, EFFORT_COMMANDS, qos)
        self.create_subscription(kind, TORQUE_COMMAND, output.publish, qos)


if __name__ == "__main__":
    role = sys.argv[1]
    rclpy.init()
    with suppress(ExternalShutdownException):
        rclpy.spin(Relay() if role == "relay" else Ticker(listens=role == "listener"))
