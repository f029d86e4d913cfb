"""The experiment's node, which hears the controller's ticks and asks the other nodes."""

import json
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.exceptions import InvalidNamespaceException
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.observing import with_partner
from mosaic_mr_ros.experiments.session import Stopped
from mosaic_mr_ros.experiments.tables import Row
from mosaic_mr_ros.graph import names
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.parameter_files import OWNED_BY_ROS, assign
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.caller import Caller
from mosaic_mr_ros.nodes.support.overrides import value_of
from mosaic_mr_ros.nodes.support.runner import steady_timer
from mosaic_mr_ros.safety.interlock import GuardState
from mosaic_mr_ros.safety.keep_alive import BEAT
from mosaic_mr_ros.signals.limits import Limits

PATIENCE = 15.0  # s for an answer: several rounds of discovery, on a busy computer
_FRESH = 500_000_000  # ns between a tick's state and the newest estimate, if the observer runs


@contextmanager
def experiment_node(namespace: str, interrupt: Callable[[], None]) -> Iterator["ExperimentNode"]:
    use_dds_profile()
    # rclpy's own handlers would shut the context down before the controller is deactivated.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield ExperimentNode(namespace, interrupt)
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from None
    finally:
        rclpy.try_shutdown()


class ExperimentNode(Caller):
    """It publishes no torque."""

    def __init__(self, namespace: str, interrupt: Callable[[], None]) -> None:
        super().__init__(f"mosaic_experiment_{os.getpid()}", namespace, PATIENCE, interrupt)
        self.ticks: deque[Row] = deque()
        self.mode = ""  # of the controller's newest tick
        self.guard: GuardState | None = None
        self.message = ""  # the controller's newest diagnostics
        self.values: dict[str, str] = {}
        self.reporting: set[str] = set()  # the nodes that have sent diagnostics
        self._prefix = f"{self.get_namespace().rstrip('/')}/"
        self._estimate = JointState()
        self._limits: Limits | None = None
        self._setters: dict[str, Any] = {
            node: self.create_client(SetParametersAtomically, f"{node}/set_parameters_atomically")
            for node in (names.TASK, names.CONTROLLER, names.SIMULATOR)
        }
        self.create_subscription(String, names.TICKS, self._hear_tick, topics.TICKS_DEPTH)
        self.create_subscription(String, names.GUARD_STATE, self._hear_guard, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._hear_status, topics.DEPTH)

    def follow_observer(self, limits: Limits) -> None:
        """Add the newest estimate of a partner's torque on these joints to each tick."""
        self._limits, qos = limits, topics.SENSOR_QOS
        self.create_subscription(JointState, names.PARTNER_TORQUE, self._hear_estimate, qos)

    def take_charge(self) -> None:
        """From now on, the controller deactivates itself if this node stops spinning."""
        alive = self.create_publisher(Empty, names.KEEP_ALIVE, 1)
        steady_timer(self, BEAT, lambda: alive.publish(Empty()))
        self.values = {}
        self.expect(self.is_kept_alive, "the controller to hear it")

    def is_kept_alive(self) -> bool:
        return self.values.get("keep_alive") == "True"

    def expect(self, condition: Callable[[], object], what: str, seconds: float = PATIENCE) -> None:
        if not self.spin(seconds, condition):
            raise Stopped(f"waited {seconds:g} s in vain for {what}")

    def ask(self, kind: Any, service: str, **fields: Any) -> Any:
        if (answer := self.call(kind, service, kind.Request(**fields))) is None:
            raise Stopped(f"no answer from {service}")
        return answer

    def trigger(self, service: str) -> str:
        """Why it failed; empty if it did not."""
        answer = self.ask(Trigger, service)
        return "" if answer.success else answer.message

    def state(self) -> str:
        return str(self.ask(GetState, f"{names.CONTROLLER}/get_state").current_state.label)

    def transition(self, label: str) -> bool:
        transition = ChangeState.Request().transition
        transition.label = label
        service = f"{names.CONTROLLER}/change_state"
        return bool(self.ask(ChangeState, service, transition=transition).success)

    def read_parameters(self, node: str) -> dict[str, Any]:
        listed = self.ask(ListParameters, f"{node}/list_parameters").result.names
        keys = [key for key in listed if key.split(".")[0] not in OWNED_BY_ROS]
        values: dict[str, Any] = {}
        for key, value in self.read_values(node, keys).items():
            assign(values, key, value)
        return values

    def read_values(self, node: str, keys: list[str]) -> dict[str, Any]:
        answer = self.ask(GetParameters, f"{node}/get_parameters", names=keys)
        pairs = zip(keys, answer.values, strict=False)
        messages = (ParameterMessage(name=key, value=value) for key, value in pairs)
        return {each.name: value_of(Parameter.from_parameter_msg(each)) for each in messages}

    def write_parameters(self, nodes: Mapping[str, Mapping[str, Any]]) -> None:
        """All at once, so that a trial's goal and load begin together."""
        answers = {}
        for node, values in nodes.items():
            given = [Parameter(key, value=each).to_parameter_msg() for key, each in values.items()]
            self.expect(self._setters[node].service_is_ready, node, self.timeout)
            request = SetParametersAtomically.Request(parameters=given)
            answers[node] = self._setters[node].call_async(request)
        for node, answer in answers.items():
            self.expect(answer.done, f"an answer from {node}", self.timeout)
            if not (result := answer.result().result).successful:
                raise Stopped(f"{node} refused a parameter: {result.reason}")

    def drain(self) -> None:
        """Take the messages that have arrived."""
        while self._spinner.spin_once(0.0):
            self._interrupt()

    @contextmanager
    def uninterrupted(self, timeout: float) -> Iterator[None]:
        """For the calls on the way out, which the cause of leaving must not cut short."""
        usual = self._interrupt, self.timeout
        self._interrupt, self.timeout = lambda: None, timeout
        try:
            yield
        finally:
            self._interrupt, self.timeout = usual

    def controller_identity(self) -> str:
        """It differs for each start of the controller."""
        ends = self.get_publishers_info_by_topic(self.resolve_topic_name(names.TICKS))
        return "".join(bytes(end.endpoint_gid).hex() for end in ends)

    def _hear_tick(self, message: String) -> None:
        tick = json.loads(message.data)
        if self._limits:
            estimate, chain, torques = self._estimate, self._limits.chain, {}
            if abs(topics.nanoseconds(estimate.header.stamp) - tick["stamp_ns"]) < _FRESH:
                pairs = zip(estimate.name, estimate.effort, strict=False)
                torques = {n: chain[n].direction * u for n, u in pairs if n in chain}
            tick = with_partner(tick, self._limits, torques)
        self.ticks.append(tick)
        self.mode = tick["mode"]

    def _hear_estimate(self, message: JointState) -> None:
        self._estimate = message

    def _hear_guard(self, message: String) -> None:
        self.guard = GuardState.model_validate_json(message.data)

    def _hear_status(self, message: DiagnosticArray) -> None:
        for status in message.status:
            self.reporting.add(node := status.name.removeprefix(self._prefix))
            if node == names.CONTROLLER:
                self.message = status.message
                self.values = {pair.key: pair.value for pair in status.values}
