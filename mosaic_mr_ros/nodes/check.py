"""`mosaic-mr check`: a pre-flight of a rig's signals. It moves motors only with --move."""

import argparse
import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.names import CONTROLLER, EFFORT_COMMANDS, GUARD, REWARD, TORQUE_COMMAND
from mosaic_mr_ros.nodes.support.probe import Probe
from mosaic_mr_ros.nodes.support.runner import deferred_interrupts
from mosaic_mr_ros.safety import preflight, ros2_control
from mosaic_mr_ros.safety.link import Link, Trace
from mosaic_mr_ros.safety.nudge import FARTHEST, LARGEST_SHARE, Nudge
from mosaic_mr_ros.safety.preflight import Finding
from mosaic_mr_ros.safety.response import effort, response
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.limits import Limits

_PERIOD = 0.01  # s between commands, well within the shortest part of a pulse
_GUARD_PATIENCE = 5.0  # s to hear a guard, where none is needed: discovery can take 3 s
_LONGEST = 600.0  # s, since every state that it hears is kept in memory
_FEWEST_COMMANDS = 100  # a second of torque, to judge its effect by
_FREE_SWING = 1.5  # s of listening after a motion that ended early
_FORWARDER, _MANAGER = "effort_controller", "controller_manager"  # ros2_control's nodes


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--move",
        action="store_true",
        help=f"clear the guard and rock each motor, with at most {LARGEST_SHARE * 100:.0f}%% "
        f"of the torque limit and within {FARTHEST} rad",
    )
    add("--namespace", default="/", help="of the rig's nodes (default: /)")
    add("--seconds", type=float, default=3.0, help="how long to listen (default: 3)")
    add("--timeout", type=float, default=10.0, help="how long to wait for the rig (default: 10)")
    add("--joint", help="a single joint's name (default: the guard's)")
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
            probe = Probe(arguments.namespace, arguments.timeout, interrupt)
            for level, name, text in _Check(probe, arguments, given).findings():
                levels[level] += 1
                printable = "".join(c if c.isprintable() else "?" for c in text)
                print(f"{level:<6}{name:<14}{printable}", flush=True)
    except InvalidNamespaceException as error:
        raise InputError(str(error)) from None
    finally:
        rclpy.try_shutdown()
    print(f"\n{levels['FAIL']} failed, {levels['warn']} to look at, {levels['skip']} not checked")
    return int(levels["FAIL"] > 0)


class _Check:
    def __init__(
        self, probe: Probe, arguments: argparse.Namespace, given: dict[str, object]
    ) -> None:
        self._probe, self._guard, self._arguments = probe, probe.guard, arguments
        patience = arguments.timeout if arguments.move else min(arguments.timeout, _GUARD_PATIENCE)
        probe.spin(patience, until=lambda: probe.guard.state)
        self._given = given
        self._limits = self._known_limits()
        self._links = {name: Link(name, joint.scale) for name, joint in self._limits.chain.items()}

    def findings(self) -> Iterator[Finding]:
        links, limits, seconds = self._links, self._limits, self._arguments.seconds
        self._probe.listen(links.values(), len(limits.driven), seconds)
        if unheard := [
            n for n, link in links.items() if len(link.states) < preflight.FEWEST_STATES
        ]:
            for name in unheard:
                count, fault = len(links[name].states), links[name].tracker.fault(time.monotonic())
                few = f"only {count} in {seconds:g} s: the controller needs 20 Hz"
                yield Finding("FAIL", "joint states", limits.about(name, few if count else fault))
            return
        if self._known_limits() != limits:
            yield Finding("FAIL", "guard", "it came late, or changed: run the check again")
            return
        found = [
            f
            for name in links
            for f in self._of(name, preflight.signals(links[name], name in limits.driven))
        ]
        self._probe.await_names(EFFORT_COMMANDS)
        found += self._graph()
        if any(len(link.samples) < preflight.FEWEST_STATES for link in links.values()):
            yield from (*found, *self._motion())
            return
        traces = {name: link.trace() for name, link in links.items()}
        for name, joint in limits.chain.items():
            found += self._of(
                name, preflight.rest(traces[name], joint, limits.zero_parameter(name))
            )
        try:
            found.extend(self._ros2_control())
        except TimeoutError as error:
            found.append(Finding("skip", "limits", str(error)))
        yield from found
        if not self._arguments.move:
            yield Finding("skip", "torque", "its sign and the loop's delay need --move")
        elif refusal := self._refusal(found, traces):
            yield Finding("FAIL", "torque", f"nothing was moved: {refusal}")
        else:
            yield from self._move(traces)
        yield from self._motion()
        if self._probe.torques:
            sent, *torques = np.array(self._probe.torques).T
            for name, torque in zip(limits.driven, torques, strict=True):
                yield from self._of(name, effort(links[name].trace(), sent, torque))

    def _known_limits(self) -> Limits:
        """Without a guard nothing is commanded, so any torque limit will do."""
        guard = self._guard.state
        known = guard.limits.model_dump() if guard else {"torque_limit": 1}
        return Limits.parse(known | self._given)

    def _of(self, joint: str, findings: Iterable[Finding]) -> list[Finding]:
        return [each._replace(text=self._limits.about(joint, each.text)) for each in findings]

    def _motion(self) -> Iterator[Finding]:
        for name, link in self._links.items():
            yield from self._of(name, preflight.motion(link))

    def _graph(self) -> Iterator[Finding]:
        probe = self._probe
        if not (guard := self._guard.state):
            yield Finding("warn", "guard", "not heard: start it before anything commands torque")
        else:
            limits = (
                guard.limits.about(
                    name, f"torque_limit {joint.torque_limit} {joint.scale.torque_unit}"
                )
                for name, joint in guard.limits.driven.items()
            )
            yield Finding("ok", "guard", "; ".join([*limits, guard.cause or "ready"]))
            if guard.limits.joint != self._limits.joint:
                yield Finding("FAIL", "guard", f"it watches the joint {guard.limits.joint!r}")
        others = (EFFORT_COMMANDS, TORQUE_COMMAND, REWARD)
        rates = (f"{name} {probe.counts[name] / self._arguments.seconds:.0f} Hz" for name in others)
        yield Finding("ok", "other topics", ", ".join(rates))
        # The controller's publisher and this node's send only zeros, while the guard is silent.
        publishers = probe.get_publishers_info_by_topic(probe.resolve_topic_name(EFFORT_COMMANDS))
        if sum(each.node_name not in (CONTROLLER, probe.get_name()) for each in publishers) > 1:
            yield Finding("FAIL", "commands", f"only the guard may publish {EFFORT_COMMANDS}")

    def _ros2_control(self) -> Iterator[Finding]:
        """What its nodes will do to a command. A rig without them gets no line."""
        probe = self._probe
        nodes = probe.neighbours()
        if _FORWARDER in nodes:
            names = ros2_control.PARAMETERS
            parameters = {name: probe.parameter(_FORWARDER, name) for name in names}
            yield ros2_control.interfaces(parameters, list(self._limits.driven))
        if _MANAGER not in nodes:
            if _FORWARDER in nodes:
                yield Finding("skip", "limits", f"no {_MANAGER} in this namespace to ask")
        elif not probe.parameter(_MANAGER, "enforce_command_limits"):
            yield Finding("ok", "limits", f"{_MANAGER} does not enforce the URDF's limits")
        elif not self._guard.state:
            yield Finding("skip", "limits", "the URDF's are enforced; start the guard to compare")
        else:
            positions = {
                name: next(state[0] for state in reversed(link.states) if math.isfinite(state[0]))
                for name, link in self._links.items()
            }
            yield from ros2_control.clipping(probe.description(_MANAGER), self._limits, positions)

    def _refusal(self, found: Sequence[Finding], traces: dict[str, Trace]) -> str:
        if not self._guard.state:
            return "there is no guard"
        if self._probe.counts[TORQUE_COMMAND]:
            return "something else commands torque: deactivate the controller"
        if moving := [name for name, trace in traces.items() if not preflight.at_rest(trace)]:
            return f"{moving[0]} must hang still"
        return "mend the failures above" if any(f.level == "FAIL" for f in found) else ""

    def _move(self, rests: dict[str, Trace]) -> Iterator[Finding]:
        """Each driven joint in turn. The fits wait until the torque is off."""
        probe, driven, before = self._probe, list(self._limits.driven), self._guard.state
        assert before
        # One subscription is this node's own.
        probe.spin(probe.timeout, until=lambda: self._guard.commands.get_subscription_count() > 1)
        turns = [-math.inf]  # when each began
        try:
            problem = self._call_guard("clear")
            for name in driven:
                if not problem:
                    problem = self._rock(name, rests)
                    turns.append(time.monotonic())
        finally:
            self._guard.send([0.0] * len(driven))
            if before.latched or not before.autostart:
                self._call_guard("stop")
            probe.spin(0.1)  # lets the zero get out
        sent, *torques = np.array(probe.torques).reshape(-1, 1 + len(driven)).T
        if problem:
            yield Finding("FAIL", "motion", f"stopped early: {problem}")
            probe.spin(
                _FREE_SWING / rests[driven[0]].pace
            )  # it may show that velocity was the cause
        turns[-1] = math.inf
        for name, torque, turn in zip(driven, torques, pairwise(turns), strict=False):
            if np.count_nonzero(torque) > _FEWEST_COMMANDS:
                traces = {each: link.trace(*turn) for each, link in self._links.items()}
                yield from self._of(
                    name, response(traces.pop(name), sent, torque, [*traces.values()])
                )
            elif not problem:
                yield Finding("FAIL", "torque", "the guard passed no torque")
        if not problem:
            for name in self._links.keys() - driven:
                yield from self._of(name, preflight.carried(self._links[name].trace()))

    def _rock(self, joint: str, rests: dict[str, Trace]) -> str:
        """Why it ended early; empty if it did not."""
        self._probe.spin(self._probe.timeout, until=lambda: not self._guard.fault)
        links, driven, pace = self._links.values(), self._limits.driven, rests[joint].pace
        places = {name: (float(rest.position.mean()), rest.scale) for name, rest in rests.items()}
        nudge = Nudge(joint, driven[joint].torque_limit, places, pace * time.monotonic())
        while not nudge.done:
            if self._guard.fault:
                return self._guard.fault
            now = time.monotonic()
            torque = nudge.torque([link.state() for link in links], pace * now)
            fresh = all(pace * (now - k.samples[-1].arrival) < k.tracker.timeout for k in links)
            self._guard.send([torque if fresh and name == joint else 0.0 for name in driven])
            self._probe.spin(_PERIOD)
        return nudge.problem

    def _call_guard(self, service: str) -> str:
        """The guard's refusal; empty if it agreed."""
        if answer := self._probe.call(Trigger, f"{GUARD}/{service}", Trigger.Request()):
            return "" if answer.success else f"guard: {answer.message}"
        return f"no answer from {GUARD}/{service}"
