"""The guard: the only node that lets torque reach the motor.

It must start fast and outlast ROS releases, so it loads no numba and uses rclpy's public API only.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import (
    EFFORT_COMMANDS,
    GUARD,
    GUARD_STATE,
    GUARD_STATUS,
    TORQUE_COMMAND,
)
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.diagnostics import ERROR, OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run, steady_timer
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.interlock import describe_limits
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.limits import ZEROS

_WATCH_PERIOD = 0.02  # s by which a timeout may be noticed late: small beside the timeouts
_STATUS_PERIOD = 0.1  # s: the interlock takes four missed reports for a lost guard
# Counted in watch periods, so that time in which the guard is held up does not count.
_SHORTEST_FAREWELL, _LONGEST_FAREWELL = 25, 250
_SIGNS_OF_LIFE = 10  # periods with a joint state, after which the driver has had its zero


class Guard(Node):
    def __init__(self) -> None:
        super().__init__(GUARD)
        settings = Parameters(self, GuardSettings, ZEROS, self._rezero).settings
        self._gate = Gate(settings)
        self._reported = self._gate.cause
        self._output = self.create_publisher(Float64MultiArray, EFFORT_COMMANDS, topics.COMMAND_QOS)
        self._state = self.create_publisher(String, GUARD_STATE, 1)
        self._status = self.create_publisher(DiagnosticStatus, GUARD_STATUS, 1)
        self._diagnostics = Diagnostics(self, self._report, ", ".join(settings.chain))
        self._states = topics.subscribe_joint(
            self, self._gate.tracker, time.monotonic, lambda *_: self._check()
        )
        self._watches = {
            TORQUE_COMMAND: topics.watch_torque(self, TORQUE_COMMAND, self._command),
            EFFORT_COMMANDS: topics.watch_torque(self, EFFORT_COMMANDS),
        }
        self.create_service(Trigger, "~/stop", self._stop)
        self._clearing = self.create_service(Trigger, "~/clear", partial(self._clear, Gate.clear))
        self.create_service(Trigger, "~/clear_timeout", partial(self._clear, Gate.clear_timeout))
        # Repeating the output also reaches a driver that starts, or restarts, after the guard.
        steady_timer(self, _WATCH_PERIOD, self._send)
        steady_timer(self, _STATUS_PERIOD, self._publish_status)

    def close(self) -> None:
        """Send zero until the driver must have it.

        A subscriber that is held up while its publisher leaves never gets the last messages.
        """
        zero, joints = Float64MultiArray(data=self._gate.zero), self._gate.tracker.joints
        motors = [joints[name] for name in self._gate.settings.driven]
        self._output.publish(zero)
        self._gate.stop("the guard has exited")
        self.destroy_service(self._clearing)
        signs = 0
        for period in range(_LONGEST_FAREWELL):
            began = time.monotonic()
            while self.executor and (left := began + _WATCH_PERIOD - time.monotonic()) > 0:
                with suppress(Exception):  # a callback's error may be why it exits
                    self.executor.spin_once(left)
            self._output.publish(zero)
            signs += all(motor.heard_at > began for motor in motors)
            if period >= _SHORTEST_FAREWELL and (signs >= _SIGNS_OF_LIFE or not self._has_driver()):
                break
        else:
            self.get_logger().error("the driver is silent and may hold its torque: cut its power")
        self._output.wait_for_all_acked(Duration(seconds=0.5))  # a dead reader never acks

    def _has_driver(self) -> bool:
        return bool(self._gate.tracker.latest and self.count_publishers(self._states.topic_name))

    def _command(self, values: Sequence[float], queued: float) -> None:
        if queued <= self._gate.settings.command_timeout:
            self._gate.command(values, time.monotonic())
        self._send()

    def _check(self) -> None:
        """Trip on a state at once, without repeating the output at the states' rate."""
        torques = self._gate.torques
        if self._gate.update(time.monotonic()) != torques:
            self._send()

    def _send(self) -> None:
        gate, now = self._gate, time.monotonic()
        gate.conflict = next(
            (name for name, seen in self._watches.items() if seen.present(now)), ""
        )
        self._output.publish(Float64MultiArray(data=gate.update(now)))
        if gate.cause != self._reported:
            self._reported = gate.cause
            self._publish_status()
            self._diagnostics.publish()

    def _stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._gate.stop("the stop service was called")
        self._send()
        response.success, response.message = True, "stopped until clear is called"
        return response

    def _clear(
        self, clear: Callable[[Gate, float], str], _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        hazard = clear(self._gate, time.monotonic())
        self._send()
        response.success, response.message = not hazard, hazard or "cleared"
        return response

    def _rezero(self, settings: GuardSettings) -> None:
        if self._gate.running:
            raise InputError("a joint's zero cannot change while commands pass: stop first")
        self._gate.rezero(settings)

    def _publish_status(self) -> None:
        self._state.publish(String(data=self._gate.state().model_dump_json()))
        self._status.publish(self._diagnostics.status())

    def _report(self) -> Report:
        gate = self._gate
        values = {
            **describe_limits(gate.settings),
            "autostart": gate.settings.autostart,
            "blocked": bool(gate.cause),
            "latched": bool(gate.latched),
            "trips": gate.trips,
            "rms_torque": ", ".join(f"{torque:.6g}" for torque in gate.rms_torques),
            "glitches": gate.tracker.glitches,
        }
        if not gate.cause:
            return OK, "passing commands" if gate.running else "ready: no command yet", values
        # A latch keeps its first cause, which must not hide a missing state.
        fault = gate.tracker.fault(time.monotonic())
        message = gate.cause if fault in gate.cause else f"{gate.cause}; {fault}"
        return ERROR if gate.trips else WARN, message, values


def main() -> int:
    return run(Guard)
