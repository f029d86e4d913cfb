"""`mosaic_can_bridge`: the guard's torques to MIT-mode drives, and joint states from them."""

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
        ids = ", ".join(str(drive.can_id) for drive in settings.drive_of.values())
        Diagnostics(self, self._report, f"{settings.channel} id {ids}")
        steady_timer(self, 1 / settings.rate, self._tick)
        self._bridge = Bridge(settings, open_bus(settings))
        self._watchdog, self._watched = Watchdog(settings), True

    def close(self) -> None:
        if not self._bridge.close() and any(d.replies for d in self._bridge.drives.values()):
            self.get_logger().error("a drive did not confirm that it is disabled: cut its power")
        self._watchdog.close()

    def _command(self, message: Float64MultiArray) -> None:
        self._bridge.command(list(message.data), time.monotonic())

    def _tick(self) -> None:
        states = self._bridge.tick(time.monotonic())
        self._watched = self._watchdog.feed(any(d.enabled for d in self._bridge.drives.values()))
        # A reply that came late, or waited while this process was held up, is older than it looks.
        for asked_at in sorted({state.time for state in states}):
            rows = (state[:4] for state in states if state.time == asked_at)
            names, positions, velocities, efforts = map(list, zip(*rows, strict=True))
            message = JointState(
                name=names, position=positions, velocity=velocities, effort=efforts
            )
            age = round((time.monotonic() - asked_at) * 1e9)
            stamp = max(self.get_clock().now().nanoseconds - age, 0)
            message.header.stamp = Time(nanoseconds=stamp).to_msg()
            self._states.publish(message)

    def _clear(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.message = self._bridge.clear()
        response.success = not response.message
        return response

    def _report(self) -> Report:
        bridge = self._bridge
        values: dict[str, object] = {"enabled": bridge.enabled, "fault": bridge.fault or "none"}
        for name, drive in bridge.drives.items():
            own = {
                "torque": drive.torque,
                "temperature": "not reported" if drive.temperature is None else drive.temperature,
                "frames": drive.frames,
                "replies": drive.replies,
            }
            values |= {self._settings.about(name, key): value for key, value in own.items()}
        if problem := bridge.problem():
            return WARN if bridge.enabled else ERROR, problem, values
        if not self._watched:
            return WARN, "the watchdog process has ended: restart the bridge", values
        for name, drive in bridge.drives.items():
            if (drive.temperature or 0.0) > drive.settings.max_temperature - _WARM:
                return WARN, self._settings.about(name, "close to max_temperature"), values
        if bridge.idle(time.monotonic()):
            return WARN, f"zero torque: no recent command on {EFFORT_COMMANDS}", values
        return OK, "enabled", values


def main() -> int:
    return run(CanBridge, Spinner)
