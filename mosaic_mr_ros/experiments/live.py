"""Runs a plan on live nodes. A simulation's take its loads, and a rig's experimenter does."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress

from mosaic_mr_ros.apps.stack import Stack
from mosaic_mr_ros.experiments.experimenter import Experimenter
from mosaic_mr_ros.experiments.node import PATIENCE, ExperimentNode
from mosaic_mr_ros.experiments.plan import Plan, Step
from mosaic_mr_ros.experiments.session import Stopped, Trials, say, tick_count
from mosaic_mr_ros.experiments.tables import Row
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, KEEP_ALIVE, SIMULATOR, TASK
from mosaic_mr_ros.safety.interlock import describe_limits

_UNARMED = ("lowering", "idle", "tripped")
_SETTLING = 60.0  # s that a swinging rod gets to hang still, before the run gives up
_FIRST_TORQUE = 5.0  # s, beyond a round of discovery
_RETRY = 0.5  # s between attempts to arm it
_FAREWELL = 2.0  # s for an answer on the way out. Without one, the keep-alive lapses.


class Live:
    """It never calls the guard's `clear`: only a person ends the latch of a trip or a stop."""

    def __init__(self, node: ExperimentNode, plan: Plan) -> None:
        self._node, self._plan = node, plan
        self._experimenter = None if plan.simulated else Experimenter(node)
        self._slowness = 1 / plan.settings[SIMULATOR].real_time_factor if plan.simulated else 1.0
        self._driving = False
        self._found: Stack = {}  # the parameters that it changes, as they were
        self._written: Stack = {}

    def trials(self, done: int) -> Trials:
        node, steps = self._node, self._plan.steps[done:]
        node.follow_observer(self._plan.controller)
        self._take_over()
        try:
            self._found = {
                name: node.read_values(name, list(values))
                for name, values in self._parameters(steps[0]).items()
                if values
            }
            self._written = dict(self._found)
            for before, step, after in zip([None, *steps], steps, [*steps[1:], None], strict=False):
                step = step._replace(from_rest=not self._driving)
                self._begin(step, before)
                # The motor is off whenever the experimenter has to come near.
                stops = not after or bool(step.trial.rest) or self._asks(after, step)
                yield step, self._ticks(step, stops)
                if stops:
                    self._rest(step, step.trial.rest if after else 0.0)
        finally:
            self._leave()

    def _take_over(self) -> None:
        """A launched simulation drives already. A rig that does is left as it is."""
        node, active = self._node, self._node.state() == "active"
        if node.count_publishers(node.resolve_topic_name(KEEP_ALIVE)) and node.is_kept_alive():
            raise Stopped("another experiment is running on these nodes")
        if active and self._experimenter:
            raise Stopped("the controller is active: deactivate it first")
        node.take_charge()
        if active:
            node.transition("deactivate")
        elif node.values.get("mode") != "lowering":
            node.mode = "idle"  # a trip from before this run is the guard's to report
        self._await_lowering()

    def _asks(self, step: Step, before: Step | None) -> bool:
        return bool(self._experimenter and self._experimenter.is_needed(step, before))

    def _begin(self, step: Step, before: Step | None) -> None:
        node = self._node
        if self._experimenter and self._asks(step, before):
            if not before:
                limits = describe_limits(self._plan.controller).items()
                say(f"The rig's limits: {', '.join(f'{key} {value}' for key, value in limits)}")
            self._experimenter.confirm(step, arming=not before)
        node.drain()
        if self._driving:
            self._check_ticks(*node.ticks)  # which belong to neither trial
        node.ticks.clear()
        self._write(self._parameters(step))
        if not self._driving:
            self._activate(after_rest=before is not None)

    def _activate(self, after_rest: bool) -> None:
        node = self._node
        if self._experimenter and after_rest:
            if cause := node.trigger(f"{GUARD}/clear_timeout"):
                raise Stopped(f"guard: {cause}")
            node.guard = None
            node.expect(lambda: node.guard and not node.guard.latched, "the guard to be clear")
        deadline, told = time.monotonic() + _SETTLING, False
        while True:
            self._check_guard()
            self._driving = True  # it may be, even if no answer comes
            if node.transition("activate"):
                break
            if node.state() == "active":
                raise Stopped("the controller was activated from elsewhere")
            self._driving = False
            node.spin(_RETRY)
            if time.monotonic() > deadline or not self._experimenter:
                raise Stopped(f"the controller does not start: {node.message}")
            if not told:
                told = True
                say(f"Stay clear: the trial starts as soon as it can. Now {node.message}")
        # The trial begins once the agent drives, which takes a reward and a guard that passes.
        node.spin(_FIRST_TORQUE, lambda: node.ticks and node.ticks[-1]["mode"] != "waiting")
        while len(node.ticks) > 1 and node.ticks[0]["mode"] == "waiting":
            node.ticks.popleft()

    def _ticks(self, step: Step, stops: bool) -> Iterator[Row]:
        """A trial lasts for its number of ticks, or for its time if some ticks were skipped."""
        node, period = self._node, self._plan.controller.period
        start, driven = math.nan, False
        for _ in range(tick_count(step, period)):
            node.expect(lambda: node.ticks, "a tick of the controller")
            yield (tick := node.ticks.popleft())
            self._check_ticks(tick)
            start = tick["time"] if math.isnan(start) else start
            driven |= not tick["trip"]
            if tick["time"] - start > step.trial.duration - 1.5 * period:
                break
        if not driven:
            raise Stopped(f"the agent never drove: {tick['trip']}")
        if stops:
            node.transition("deactivate")
            self._driving = False

    def _check_ticks(self, *ticks: Row) -> None:
        for tick in ticks:
            if tick["mode"] in _UNARMED:
                tripped = tick["mode"] == "tripped"
                raise Stopped(tick["trip"] if tripped else "the controller was deactivated")
        self._check_guard()

    def _check_guard(self) -> None:
        if (guard := self._node.guard) and guard.latched:
            raise Stopped(f"guard: {guard.cause}")

    def _rest(self, step: Step, seconds: float) -> None:
        node = self._node
        self._write(self._parameters(step, resting=True))
        self._await_lowering()
        began = time.monotonic()
        if self._experimenter:
            # The guard latches once the commands have ended. Until then, a clear would be early.
            node.expect(lambda: node.guard and node.guard.latched, "the guard to latch")
        node.spin(began + seconds * self._slowness - time.monotonic())

    def _await_lowering(self) -> None:
        """A simulated mechanism is then put back at its start, however the lowering ended."""
        node = self._node
        longest = self._plan.controller.lowering_time * self._slowness + PATIENCE
        node.expect(lambda: node.mode in ("idle", "tripped"), "the lowering to end", longest)
        if self._plan.simulated:
            node.trigger(f"{SIMULATOR}/reset")
        elif node.mode == "tripped":
            raise Stopped(node.ticks[-1]["trip"] if node.ticks else node.message)

    def _parameters(self, step: Step, resting: bool = False) -> Stack:
        parameters = {TASK: step.goal.parameters, CONTROLLER: {"learning": step.trial.learning}}
        if self._plan.simulated:
            imposed = self._plan.imposed(step, resting)
            parameters[SIMULATOR] = {
                "imposed": imposed.model_dump_json() if imposed.plugins else ""
            }
        return parameters

    def _write(self, parameters: Stack) -> None:
        news = {k: v for k, v in parameters.items() if v and v != self._written.get(k)}
        self._written |= news
        self._node.write_parameters(news)

    def _leave(self) -> None:
        """Stop the agent, and only then give the nodes their own parameters back."""
        node = self._node
        with node.uninterrupted(_FAREWELL), suppress(Stopped):
            if self._driving:
                node.transition("deactivate")
            self._write(self._found)
