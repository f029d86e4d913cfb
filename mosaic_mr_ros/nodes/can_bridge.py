"""`mosaic_can_bridge`: the guard's torque to an MIT-mode drive, and its replies to joint states."""

import time

from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from mosaic_mr_ros.drives.bridge import Bridge, open_bus
from mosaic_mr_ros.drives.settings import BridgeSettings
from mosaic_mr_ros.drives.watchdog import Watchdog
from mosaic_mr_ros.graph.names import CAN_BRIDGE, EFFORT_COMMANDS, JOINT_STATES
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import ERROR, OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run, steady_timer
from mosaic_mr_ros.nodes.support.topics import COMMAND_QOS, DEPTH

_WARM = 10.0  # °C under max_temperature: a warning while there is still time to stop


class CanBridge(Node):
    def __init__(self) -> None:
        super().__init__(CAN_BRIDGE)
        self._settings = settings = Parameters(self, BridgeSettings).settings
        self._states = self.create_publisher(JointState, JOINT_STATES, DEPTH)
        self.create_subscription(Float64MultiArray, EFFORT_COMMANDS, self._command, COMMAND_QOS)
        self.create_service(Trigger, "~/clear", self._clear)
        Diagnostics(self, self._report, f"{settings.channel} id {settings.can_id}")
        steady_timer(self, 1 / settings.rate, self._tick)
        self._bridge = Bridge(settings, open_bus(settings))
        self._watchdog, self._watched = Watchdog(settings), True

    def close(self) -> None:
        if not self._bridge.close() and self._bridge.replies:
            self.get_logger().error("the drive did not confirm that it is disabled: cut its power")
        self._watchdog.close()

    def _command(self, message: Float64MultiArray) -> None:
        self._bridge.command(list(message.data), time.monotonic())

    def _tick(self) -> None:
        state = self._bridge.tick(time.monotonic())
        self._watched = self._watchdog.feed(self._bridge.enabled)
        if state:
            message = JointState(
                name=[self._settings.joint],
                position=[state.position],
                velocity=[state.velocity],
                effort=[state.effort],
            )
            # A reply that waited while this process was held up is older than it looks.
            age = round((time.monotonic() - state.time) * 1e9)
            stamp = max(self.get_clock().now().nanoseconds - age, 0)
            message.header.stamp = Time(nanoseconds=stamp).to_msg()
            self._states.publish(message)

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.message = self._bridge.clear()
        response.success = not response.message
        return response

    def _report(self) -> Report:
        bridge, temperature = self._bridge, self._bridge.temperature
        values = {
            "enabled": bridge.enabled,
            "torque": bridge.torque,
            "temperature": "not reported" if temperature is None else temperature,
            "fault": bridge.fault or "none",
            "frames": bridge.frames,
            "replies": bridge.replies,
        }
        if problem := bridge.problem():
            return WARN if bridge.enabled else ERROR, problem, values
        if not self._watched:
            return WARN, "the watchdog process has ended: restart the bridge", values
        if temperature is not None and temperature > self._settings.max_temperature - _WARM:
            return WARN, "the drive is close to max_temperature", values
        if bridge.idle(time.monotonic()):
            return WARN, f"zero torque: no recent command on {EFFORT_COMMANDS}", values
        return OK, "enabled", values


def main() -> int:
    return run(CanBridge, Spinner)
