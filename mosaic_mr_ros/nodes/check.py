"""`mosaic-mr check`: a pre-flight of a rig's signals. It moves the motor only with --move."""

import argparse
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from rclpy.client import Client
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.names import GUARD
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.runner import deferred_interrupts
from mosaic_mr_ros.safety import preflight
from mosaic_mr_ros.safety.joint import JointSettings, JointTracker
from mosaic_mr_ros.safety.nudge import FARTHEST, LARGEST_SHARE, Nudge
from mosaic_mr_ros.safety.preflight import Finding, Trace
from mosaic_mr_ros.safety.response import response

_PERIOD = 0.01  # s between commands
_GUARD_PATIENCE = 2.0  # s for a guard to be heard, where none is needed
_LONGEST = 600.0  # s
_SHORTEST_MOTION = 1.0  # s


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
        self._guard: dict[str, str] = {}
        self._guard_says = ""
        self._rows: list[tuple[float, ...]] = []
        self._torques: list[tuple[float, float]] = []
        self._counts: Counter[str] = Counter()
        self.create_subscription(DiagnosticStatus, topics.GUARD_STATUS, self._hear_guard, 1)

    def findings(self) -> Iterator[Finding]:
        arguments = self._arguments
        patience = arguments.timeout if arguments.move else min(arguments.timeout, _GUARD_PATIENCE)
        self._spin(patience, until=lambda: self._guard)
        joint = self._listen()
        if len(self._rows) < preflight.FEWEST_STATES:
            few = f"only {len(self._rows)} in {arguments.seconds:g} s: the controller needs 20 Hz"
            yield Finding(
                "FAIL", "joint states", few if self._rows else self._tracker.fault(time.monotonic())
            )
            return
        trace = self._trace()
        found = [*self._graph(), *preflight.signals(trace)]
        valid = trace.valid()
        usable = len(valid.position) >= preflight.FEWEST_STATES
        if usable:
            found += preflight.rest(valid, joint)
        yield from found
        if not usable:
            return
        refusal = arguments.move and self._refusal(found, valid)
        if arguments.move and not refusal:
            yield from self._move(float(valid.position.mean()))
            return
        yield from preflight.motion(valid)
        if refusal:
            yield Finding("FAIL", "torque", f"nothing was moved: {refusal}")
        else:
            yield Finding("skip", "torque", "its sign and the loop's delay need --move")

    def _listen(self) -> JointSettings:
        guard: dict[str, object] = {}
        if self._guard:
            guard = {name: self._guard[name] for name in JointSettings.model_fields}
            guard["direction"] = int(self._guard["direction"])
        joint = JointSettings.parse(guard | self._given)
        self._tracker = JointTracker(joint)
        self.create_subscription(
            JointState, topics.JOINT_STATES, self._hear_state, topics.SENSOR_QOS
        )
        topics.subscribe_torque(self, topics.EFFORT_COMMANDS, self._hear_torque)
        for kind, topic in (
            (Float64MultiArray, topics.TORQUE_COMMAND),
            (Vector3Stamped, topics.REWARD),
        ):
            self.create_subscription(kind, topic, self._counter(topic), topics.SENSOR_QOS)
        if self._spin(self._arguments.timeout, until=lambda: self._rows):
            # Discovery holds the first messages back, and they would pass for gaps.
            self._spin(0.5)
            self._rows.clear()
            self._counts.clear()
            self._spin(self._arguments.seconds)
        return joint

    def _graph(self) -> Iterator[Finding]:
        if not self._guard:
            yield Finding("warn", "guard", "not heard: start it before anything commands torque")
        else:
            text = f"torque_limit {self._guard['torque_limit']} Nm; {self._guard_says}"
            yield Finding("ok", "guard", text)
            if self._guard["joint"] != self._tracker.settings.joint:
                yield Finding("FAIL", "guard", f"it watches the joint {self._guard['joint']!r}")
        others = (topics.EFFORT_COMMANDS, topics.TORQUE_COMMAND, topics.REWARD)
        rates = (f"{name} {self._counts[name] / self._arguments.seconds:.0f} Hz" for name in others)
        yield Finding("ok", "other topics", ", ".join(rates))
        if self.count_publishers(topics.EFFORT_COMMANDS) > 1:
            yield Finding(
                "FAIL", "commands", f"only the guard may publish {topics.EFFORT_COMMANDS}"
            )
        if self._tracker.glitches:
            text = f"{self._tracker.glitches} states in which position and velocity disagree"
            yield Finding("warn", "glitches", text)

    def _refusal(self, found: Sequence[Finding], trace: Trace) -> str:
        if not self._guard:
            return "there is no guard"
        if self._counts[topics.TORQUE_COMMAND]:
            return "something else commands torque: deactivate the controller"
        if not preflight.at_rest(trace):
            return "the rod must hang still"
        return "mend the failures above" if any(f.level == "FAIL" for f in found) else ""

    def _move(self, position: float) -> Iterator[Finding]:
        latched = self._guard["latched"] == "True"
        publisher = self.create_publisher(
            Float64MultiArray, topics.TORQUE_COMMAND, topics.COMMAND_QOS
        )
        # One subscription is this node's own.
        self._spin(self._arguments.timeout, until=lambda: publisher.get_subscription_count() > 1)
        try:
            problem = self._call_guard("clear") or self._rock(publisher.publish, position)
        finally:
            publisher.publish(Float64MultiArray(data=[0.0]))
            if latched or self._guard["autostart"] == "False":
                self._call_guard("stop")
            self._spin(0.1)
        if problem:
            yield Finding("FAIL", "motion", f"stopped early: {problem}")
        sent, torque = np.array(self._torques).reshape(-1, 2).T
        driven = sent[torque != 0]
        if len(driven) and np.ptp(driven) > _SHORTEST_MOTION:
            trace = self._trace().valid()
            yield from preflight.motion(trace)
            yield from response(trace, sent, torque)
        elif not problem:
            yield Finding("FAIL", "torque", "the guard passed no torque")

    def _rock(self, publish: Callable[[Float64MultiArray], None], position: float) -> str:
        """Why it ended early; empty if it did not."""
        self._spin(self._arguments.timeout, until=lambda: self._guard["blocked"] == "False")
        nudge = Nudge(float(self._guard["torque_limit"]), position, time.monotonic())
        while not nudge.done:
            if self._guard["blocked"] == "True":
                return f"guard: {self._guard_says}"
            now = time.monotonic()
            arrival, _, position, velocity, _ = self._rows[-1]
            torque = nudge.torque(position, velocity, now)
            publish(
                Float64MultiArray(data=[torque if now - arrival < self._tracker.timeout else 0.0])
            )
            self._spin(_PERIOD)
        return nudge.problem

    def _call_guard(self, service: str) -> str:
        """The guard's refusal; empty if it agreed."""
        client: Client = self.create_client(Trigger, f"{GUARD}/{service}")
        if self._spin(self._arguments.timeout, until=client.service_is_ready):
            future = client.call_async(Trigger.Request())
            if self._spin(self._arguments.timeout, until=future.done) and (
                answer := future.result()
            ):
                return "" if answer.success else f"guard: {answer.message}"
        return f"no answer from {GUARD}/{service}"

    def _spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self._spinner.spin_once(min(left, 0.05))
            self._interrupt()
        return bool(until())

    def _trace(self) -> Trace:
        return Trace(*np.array(self._rows).T)

    def _counter(self, topic: str) -> Callable[[object], None]:
        return lambda _: self._counts.update([topic])

    def _hear_guard(self, status: DiagnosticStatus) -> None:
        self._guard = {pair.key: pair.value for pair in status.values}
        self._guard_says = status.message

    def _hear_torque(self, values: Sequence[float], _queued: float) -> None:
        self._counts[topics.EFFORT_COMMANDS] += 1
        if len(values) == 1 and math.isfinite(values[0]):
            self._torques.append((time.monotonic(), values[0]))

    def _hear_state(self, message: JointState) -> None:
        """Keep the state as it came; the tracker tells what the nodes would make of it."""
        now, names, joint = time.monotonic(), message.name, self._tracker.settings.joint
        columns = (message.position, message.velocity, message.effort)
        stamp = topics.nanoseconds(message.header.stamp)
        self._tracker.update(names, columns, stamp, now)
        if joint in names:
            index = names.index(joint)
            values = (
                column[index] if len(column) == len(names) else math.nan for column in columns
            )
            self._rows.append((now, stamp * 1e-9, *values))
