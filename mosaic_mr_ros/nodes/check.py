"""`mosaic-mr check`: a pre-flight of a rig's signals. It moves the motor only with --move."""

import argparse
import math
import os
import time
from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Vector3Stamped
from rcl_interfaces.srv import GetParameters
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.names import (
    CONTROLLER,
    EFFORT_COMMANDS,
    GUARD,
    JOINT_STATES,
    REWARD,
    TORQUE_COMMAND,
)
from mosaic_mr_ros.graph.queueing import time_queued
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.guard_link import GuardLink
from mosaic_mr_ros.nodes.support.runner import deferred_interrupts
from mosaic_mr_ros.safety import preflight, ros2_control
from mosaic_mr_ros.safety.nudge import FARTHEST, LARGEST_SHARE, Nudge
from mosaic_mr_ros.safety.preflight import Finding, Link, Trace
from mosaic_mr_ros.safety.response import effort, response
from mosaic_mr_ros.signals.joint import JointSettings

_PERIOD = 0.01  # s between commands, well within the shortest part of a pulse
_GUARD_PATIENCE = 2.0  # s for a guard to be heard, where none is needed
_LONGEST = 600.0  # s, since every state that it hears is kept in memory
_FEWEST_COMMANDS = 100  # a second of torque, to judge its effect by
_FREE_SWING = 1.5  # s of listening after a motion that ended early
_FORWARDER, _MANAGER = "effort_controller", "controller_manager"  # ros2_control's nodes
# Deep, so that what arrives while this process is held up is no gap in the rig's signals.
_RECORDING_QOS = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)
_DESCRIPTION_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # sent once


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--move",
        action="store_true",
        help=f"clear the guard and rock the hanging rod, with at most {LARGEST_SHARE * 100:.0f}%% "
        f"of the torque limit and within {FARTHEST} rad",
    )
    add("--namespace", default="/", help="of the rig's nodes (default: /)")
    add("--seconds", type=float, default=3.0, help="how long to listen (default: 3)")
    add("--timeout", type=float, default=10.0, help="how long to wait for the rig (default: 10)")
    add("--joint", help="the joint's name (default: the guard's)")
    add("--upright-position", type=float, metavar="RAD", help="default: the guard's")
    add("--direction", type=int, choices=(1, -1), help="default: the guard's")


def run(arguments: argparse.Namespace) -> int:
    """1 if any finding is a failure."""
    if not (1 <= arguments.seconds <= _LONGEST and 0 < arguments.timeout <= _LONGEST):
        raise InputError(f"--seconds must be from 1 to {_LONGEST:g}, and --timeout within that")
    given = {k: v for k in JointSettings.model_fields if (v := getattr(arguments, k)) is not None}
    JointSettings.parse(given)
    use_dds_profile()
    # rclpy's own handlers would shut the context down before the last zero is sent.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    levels: Counter[str] = Counter()
    try:
        with deferred_interrupts() as interrupt:
            for level, name, text in _Check(arguments, given, interrupt).findings():
                levels[level] += 1
                printable = "".join(c if c.isprintable() else "?" for c in text)
                print(f"{level:<6}{name:<14}{printable}", flush=True)
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from None
    finally:
        rclpy.try_shutdown()
    print(f"\n{levels['FAIL']} failed, {levels['warn']} to look at, {levels['skip']} not checked")
    return int(levels["FAIL"] > 0)


class _Check(Node):
    def __init__(
        self, arguments: argparse.Namespace, given: dict[str, object], interrupt: Callable[[], None]
    ) -> None:
        super().__init__(f"mosaic_check_{os.getpid()}", namespace=arguments.namespace)
        self._arguments, self._given, self._interrupt = arguments, given, interrupt
        self._spinner = Spinner(self)
        self._guard = GuardLink(self)
        self._torques: list[tuple[float, float]] = []
        self._asked: dict[str, Any] = {}  # clients by service
        self._arrival = -math.inf  # of the last state
        self._counts: Counter[str] = Counter()

    def findings(self) -> Iterator[Finding]:
        arguments = self._arguments
        patience = arguments.timeout if arguments.move else min(arguments.timeout, _GUARD_PATIENCE)
        self._spin(patience, until=lambda: self._guard.state)
        joint = self._listen()
        link = self._link
        if len(link.states) < preflight.FEWEST_STATES:
            few = f"only {len(link.states)} in {arguments.seconds:g} s: the controller needs 20 Hz"
            cause = few if link.states else link.tracker.fault(time.monotonic())
            yield Finding("FAIL", "joint states", cause)
            return
        found = [*preflight.signals(link), *self._graph()]
        if len(link.samples) < preflight.FEWEST_STATES:
            yield from (*found, *preflight.motion(link))
            return
        trace = link.trace()
        found += preflight.rest(trace, joint)
        try:
            found.extend(self._ros2_control(joint))
        except TimeoutError as error:
            found.append(Finding("skip", "limits", str(error)))
        yield from found
        if not arguments.move:
            yield Finding("skip", "torque", "its sign and the loop's delay need --move")
        elif refusal := self._refusal(found, trace):
            yield Finding("FAIL", "torque", f"nothing was moved: {refusal}")
        else:
            yield from self._move(trace)
        yield from preflight.motion(link)
        if self._torques:
            yield from effort(link.trace(), *np.array(self._torques).T)

    def _listen(self) -> JointSettings:
        guard = self._guard.state
        known = guard.limits.model_dump(include=set(JointSettings.model_fields)) if guard else {}
        joint = JointSettings.parse(known | self._given)
        self._link = Link(joint.joint)
        self.create_subscription(JointState, JOINT_STATES, self._hear_state, _RECORDING_QOS)
        self.create_subscription(
            Float64MultiArray, EFFORT_COMMANDS, self._hear_torque, _RECORDING_QOS
        )
        for kind, topic in (
            (Float64MultiArray, TORQUE_COMMAND),
            (Vector3Stamped, REWARD),
        ):
            self.create_subscription(kind, topic, self._counter(topic), topics.SENSOR_QOS)
        if self._spin(self._arguments.timeout, until=lambda: self._link.states):
            # Discovery holds the first messages back, and they would pass for gaps.
            self._spin(0.5)
            self._link.clear()
            self._counts.clear()
            self._spin(self._arguments.seconds)
        return joint

    def _graph(self) -> Iterator[Finding]:
        if not (guard := self._guard.state):
            yield Finding("warn", "guard", "not heard: start it before anything commands torque")
        else:
            text = f"torque_limit {guard.limits.torque_limit} Nm; {guard.cause or 'ready'}"
            yield Finding("ok", "guard", text)
            if guard.limits.joint != self._link.tracker.settings.joint:
                yield Finding("FAIL", "guard", f"it watches the joint {guard.limits.joint!r}")
        others = (EFFORT_COMMANDS, TORQUE_COMMAND, REWARD)
        rates = (f"{name} {self._counts[name] / self._arguments.seconds:.0f} Hz" for name in others)
        yield Finding("ok", "other topics", ", ".join(rates))
        # The controller's publisher and this node's send only zeros, while the guard is silent.
        publishers = self.get_publishers_info_by_topic(self.resolve_topic_name(EFFORT_COMMANDS))
        if sum(each.node_name not in (CONTROLLER, self.get_name()) for each in publishers) > 1:
            yield Finding("FAIL", "commands", f"only the guard may publish {EFFORT_COMMANDS}")

    def _ros2_control(self, joint: JointSettings) -> Iterator[Finding]:
        """What its nodes will do to a command. A rig without them gets no line."""
        nodes = {n for n, ns in self.get_node_names_and_namespaces() if ns == self.get_namespace()}
        if _FORWARDER in nodes:
            names = ros2_control.PARAMETERS
            parameters = {name: self._parameter(_FORWARDER, name) for name in names}
            yield ros2_control.interfaces(parameters, joint.joint)
        if _MANAGER not in nodes:
            if _FORWARDER in nodes:
                yield Finding("skip", "limits", f"no {_MANAGER} in this namespace to ask")
        elif not self._parameter(_MANAGER, "enforce_command_limits"):
            yield Finding("ok", "limits", f"{_MANAGER} does not enforce the URDF's limits")
        elif not (guard := self._guard.state):
            yield Finding("skip", "limits", "the URDF's are enforced; start the guard to compare")
        else:
            limits = guard.limits.model_copy(update=dict(joint))
            position = next(s[0] for s in reversed(self._link.states) if math.isfinite(s[0]))
            yield from ros2_control.clipping(self._description(), limits, position)

    def _parameter(self, node: str, name: str) -> Any:
        """None if it has none. One at a time, since one unknown name empties the whole answer."""
        request = GetParameters.Request(names=[name])
        answer = self._call(GetParameters, f"{node}/get_parameters", request)
        if answer is None:
            raise TimeoutError(f"no answer from {node}/get_parameters")
        return next(map(parameter_value_to_python, answer.values), None)

    def _description(self) -> str:
        """The URDF, from the topic that the manager reads it on, which is often remapped."""
        heard: list[String] = []
        listened = self.get_subscriber_names_and_types_by_node(_MANAGER, self.get_namespace())
        found = (topic for topic, types in listened if "std_msgs/msg/String" in types)
        topic = next(found, "robot_description")
        self.create_subscription(String, topic, lambda urdf: heard.append(urdf), _DESCRIPTION_QOS)
        return heard[0].data if self._spin(self._arguments.timeout, until=lambda: heard) else ""

    def _refusal(self, found: Sequence[Finding], trace: Trace) -> str:
        if not self._guard.state:
            return "there is no guard"
        if self._counts[TORQUE_COMMAND]:
            return "something else commands torque: deactivate the controller"
        if not preflight.at_rest(trace):
            return "the rod must hang still"
        return "mend the failures above" if any(f.level == "FAIL" for f in found) else ""

    def _move(self, rest: Trace) -> Iterator[Finding]:
        commands, before = self._guard.commands, self._guard.state
        assert before
        # One subscription is this node's own.
        self._spin(self._arguments.timeout, until=lambda: commands.get_subscription_count() > 1)
        try:
            problem = self._call_guard("clear") or self._rock(before.limits.torque_limit, rest)
        finally:
            self._guard.send(0.0)
            if before.latched or not before.autostart:
                self._call_guard("stop")
            self._spin(0.1)  # lets the zero get out
        sent, torque = np.array(self._torques).reshape(-1, 2).T
        if problem:
            yield Finding("FAIL", "motion", f"stopped early: {problem}")
            self._spin(_FREE_SWING / rest.pace)  # it may show that velocity was the cause
        if np.count_nonzero(torque) > _FEWEST_COMMANDS:
            yield from response(self._link.trace(), sent, torque)
        elif not problem:
            yield Finding("FAIL", "torque", "the guard passed no torque")

    def _rock(self, limit: float, rest: Trace) -> str:
        """Why it ended early; empty if it did not."""
        self._spin(self._arguments.timeout, until=lambda: not self._guard.fault)
        link, pace = self._link, rest.pace
        nudge = Nudge(limit, float(rest.position.mean()), pace * time.monotonic())
        while not nudge.done:
            if self._guard.fault:
                return self._guard.fault
            now = time.monotonic()
            torque = nudge.torque(*link.state(), pace * now)
            fresh = pace * (now - link.samples[-1].arrival) < link.tracker.timeout
            self._guard.send(torque if fresh else 0.0)
            self._spin(_PERIOD)
        return nudge.problem

    def _call_guard(self, service: str) -> str:
        """The guard's refusal; empty if it agreed."""
        if answer := self._call(Trigger, f"{GUARD}/{service}", Trigger.Request()):
            return "" if answer.success else f"guard: {answer.message}"
        return f"no answer from {GUARD}/{service}"

    def _call(self, kind: Any, service: str, request: Any) -> Any:
        """The answer, or None if none comes."""
        if service not in self._asked:
            self._asked[service] = self.create_client(kind, service)
        client = self._asked[service]
        if not self._spin(self._arguments.timeout, until=client.service_is_ready):
            return None
        future = client.call_async(request)
        return future.result() if self._spin(self._arguments.timeout, until=future.done) else None

    def _spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self._spinner.spin_once(min(left, 0.05))  # so that Ctrl-C is seen soon
            self._interrupt()
        return bool(until())

    def _counter(self, topic: str) -> Callable[[object], None]:
        return lambda _: self._counts.update([topic])

    def _hear_torque(self, message: Float64MultiArray, info: Mapping[str, Any]) -> None:
        self._counts[EFFORT_COMMANDS] += 1
        if len(message.data) == 1 and math.isfinite(message.data[0]):
            insort(self._torques, (_received(info), message.data[0]))

    def _hear_state(self, message: JointState, info: Mapping[str, Any]) -> None:
        self._arrival = max(self._arrival, _received(info))
        columns = (message.position, message.velocity, message.effort)
        stamp = topics.nanoseconds(message.header.stamp)
        self._link.hear(message.name, columns, stamp, self._arrival)


def _received(info: Mapping[str, Any]) -> float:
    """When the middleware got a message: its callback may run much later."""
    return time.monotonic() - time_queued(info)
