"""The monitor's side of the ROS graph: topics into a History, and the buttons' services."""

import math
import os
import time
from collections.abc import Callable, Sequence
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Vector3Stamped
from lifecycle_msgs.srv import ChangeState
from rclpy.exceptions import InvalidNamespaceException
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_namespace import validate_namespace
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph import names
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, SIMULATOR, TASK
from mosaic_mr_ros.graph.queueing import time_queued
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.monitor.history import LONGEST_SPAN, STALE_AFTER, History, Status
from mosaic_mr_ros.monitor.joints import Joint, reported

_ANSWER_TIMEOUT = 3.0  # s: a node that is alive answers well within it
_MAX_ROUNDS = 30  # of the topics in one poll, so that a flood cannot freeze the buttons
_MAX_TEXT = 300  # characters, so that a faulty node cannot flood the window
_MAX_VALUES = 128  # of one diagnostic status, for the same reason
_SERVICES = {
    "activate": (ChangeState, f"{CONTROLLER}/change_state"),
    "deactivate": (ChangeState, f"{CONTROLLER}/change_state"),
    "stop": (Trigger, f"{GUARD}/stop"),
    "clear": (Trigger, f"{GUARD}/clear"),
}
_TICK_TOPICS = {
    "reward_bank": "responsibility/reward",
    "forward": "responsibility/forward",
    "control": "responsibility/control",
    "td_error": "td_error",
    "goals": f"{TASK}/goals",
    "tip_goal": f"{TASK}/tip_goal",
}
_NUMBER_TOPICS = {
    "rest": names.RESTING_ANGLE,
    "goal": f"{TASK}/goal",
    "wind": f"{SIMULATOR}/wind",
    "payload": f"{SIMULATOR}/payload",
    "curl_field": f"{SIMULATOR}/curl_field",
    "true_partner": f"{SIMULATOR}/partner_torque",
}


def absolute(namespace: str) -> str:
    """`sim`, `/sim` and `/sim/` are all `/sim`."""
    name = "/" + namespace.strip().strip("/")
    try:
        validate_namespace(name)
    except (InvalidNamespaceException, ValueError):
        raise InputError(
            f"{namespace!r:.60} is no ROS namespace: use letters, digits, _ and /"
        ) from None
    return name


class Connection:
    """Listens to one namespace. Nothing happens but in `poll`, so there is no thread and no lock.

    It publishes nothing, and follows signals best effort, so no node ever waits for it. Short
    queues let the middleware drop what comes faster than it can be drawn.
    """

    def __init__(self, namespace: str) -> None:
        self.namespace = absolute(namespace)
        self.history = History()
        self.notice = ""  # the outcome of the last command
        self._joints: tuple[Joint, ...] = (Joint("pendulum"),)  # until a node says
        self._heard: dict[str, tuple[float, float]] = {}  # each joint's position, and when
        self._urdf = ""
        self._pending: tuple[str, Any, float] | None = None
        use_dds_profile()
        # A context of its own: rqt spins its shared node on another thread.
        self._context = rclpy.Context()
        self._context.init(args=[])
        self._node = rclpy.create_node(
            f"mosaic_monitor_{os.getpid()}",
            namespace=self.namespace,
            context=self._context,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._clients: dict[str, Any] = {
            name: self._node.create_client(*_SERVICES[name]) for name in _SERVICES
        }
        self._subscribe_all()
        self._spinner = Spinner(self._node)

    def poll(self) -> None:
        """Take what has arrived."""
        for _ in range(_MAX_ROUNDS):
            if not self._spinner.spin_once(0):
                break
        self._check_answer()

    def namespaces(self) -> list[str]:
        """Those that hold a controller or a guard."""
        nodes = self._node.get_node_names_and_namespaces()
        return sorted({namespace for name, namespace in nodes if name in (CONTROLLER, GUARD)})

    def command(self, name: str) -> None:
        """Send activate, deactivate, stop or clear. It is never kept for a node that is absent."""
        client = self._clients[name]
        if not client.service_is_ready():
            self._pending = None
            self._conclude(name, False, f"nobody offers {_SERVICES[name][1]} in {self.namespace}")
            return
        request = client.srv_type.Request()
        if client.srv_type is ChangeState:
            request.transition.label = name
        self._pending = (name, client.call_async(request), time.monotonic())
        self.notice = f"{name}: sent"

    def close(self) -> None:
        self._node.destroy_node()
        self._context.try_shutdown()

    def _check_answer(self) -> None:
        if self._pending is None:
            return
        name, future, sent = self._pending
        if future.done():
            answer = future.result()
            reason = "" if answer.success else "see the controller's status"
            self._conclude(name, answer.success, getattr(answer, "message", reason))
            self._pending = None
        elif time.monotonic() - sent > _ANSWER_TIMEOUT:
            self._conclude(name, False, "no answer so far")

    def _conclude(self, name: str, success: bool, detail: str) -> None:
        self.notice = f"{name}: {'done' if success else 'FAILED'}"
        if detail:
            self.notice += f" ({detail[:_MAX_TEXT]})"
        if name == "stop" and not success:
            self.notice += ". Use the hardware stop."

    def _subscribe_all(self) -> None:
        for name, topic in _TICK_TOPICS.items():
            self._record(name, Float64MultiArray, topic, 10, lambda message: message.data)
        for name, topic in _NUMBER_TOPICS.items():
            self._record(name, Float64, topic, 1, lambda message: [message.data])
        self._record(
            "torque", Float64MultiArray, names.EFFORT_COMMANDS, 4, lambda m: self._torque(m.data)
        )
        self._record("reward", Vector3Stamped, names.REWARD, 1, lambda message: [message.vector.x])
        self._record(
            "partner", JointState, names.PARTNER_TORQUE, 1, lambda m: self._torque(m.effort)
        )
        self._record("angle", JointState, names.JOINT_STATES, 4, self._angle)
        self._subscribe(DiagnosticArray, "/diagnostics", 20, self._note_statuses)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic in (names.ROBOT_DESCRIPTION, f"{TASK}/{names.ROBOT_DESCRIPTION}"):
            self._node.create_subscription(String, topic, self._note_urdf, latched)

    def _record(
        self, name: str, kind: type, topic: str, depth: int, read: Callable[[Any], Sequence[float]]
    ) -> None:
        series = self.history.series[name]
        self._subscribe(kind, topic, depth, lambda message, when: series.add(when, read(message)))

    def _subscribe(
        self, kind: type, topic: str, depth: int, handle: Callable[[Any, float], None]
    ) -> None:
        def receive(message: Any, info: Any) -> None:
            handle(message, time.monotonic() - time_queued(info, LONGEST_SPAN))

        qos = QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._node.create_subscription(kind, topic, receive, qos)

    def _angle(self, message: JointState) -> list[float]:
        """The joints may come in several messages."""
        readings, now = dict(zip(message.name, message.position, strict=False)), time.monotonic()
        news = [joint for joint in self._joints if joint.name in readings]
        for joint in news:
            self._heard[joint.name] = joint.direction * (readings[joint.name] - joint.zero), now
        heard = (self._heard.get(joint.name, (math.nan, now)) for joint in self._joints)
        return [at if now - when <= STALE_AFTER else math.nan for at, when in heard] if news else []

    def _torque(self, torques: Sequence[float]) -> list[float]:
        driven = (joint for joint in self._joints if joint.driven)
        return [joint.direction * torque for joint, torque in zip(driven, torques, strict=False)]

    def _note_urdf(self, message: String) -> None:
        self._urdf = message.data
        self.history.describe(self.history.joints, self._urdf)

    def _note_statuses(self, array: DiagnosticArray, when: float) -> None:
        for status in array.status:
            namespace, slash, node = status.name.rpartition("/")
            if not slash or (namespace or "/") != self.namespace:
                continue
            values = {p.key[:_MAX_TEXT]: p.value[:_MAX_TEXT] for p in status.values[:_MAX_VALUES]}
            level = min(ord(status.level), 3)
            self.history.report(node, Status(when, level, status.message[:_MAX_TEXT], values))
            if node in (CONTROLLER, GUARD) and (joints := reported(values)):
                self._joints = joints
                if (chain := joints if "joints" in values else ()) != self.history.joints:
                    self.history.describe(chain, self._urdf)
