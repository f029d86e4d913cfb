"""`mosaic-mr demo`: the real nodes in simulation, watched from the terminal."""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from rich.console import Console
from rich.live import Live

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration, shipped
from mosaic_mr_ros.apps.demo import terminal
from mosaic_mr_ros.apps.modelled import usual_config
from mosaic_mr_ros.apps.overrides import Overrides
from mosaic_mr_ros.apps.processes import Processes
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import require
from mosaic_mr_ros.graph.claim import TAKEN, claim_simulator
from mosaic_mr_ros.graph.discovery import keep_discovery_local
from mosaic_mr_ros.graph.lifetime import noted_signals
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, SIM_NAMESPACE, TASK
from mosaic_mr_ros.monitor.connection import Connection
from mosaic_mr_ros.monitor.display import require_display
from mosaic_mr_ros.monitor.history import LONGEST_SPAN, History

_POLL = 0.02  # s, several times a frame, so that the short queues lose little
_FRAME = 1 / 15  # s, about the rate at which the controller ticks
_PLAIN_FRAME = 2.5  # s between lines where there is no terminal
_PATIENCE = 120.0  # s, far beyond any discovery; time spent compiling does not count
_DISCOVERY = 1.0  # s in which another simulation's nodes are usually found


def configure(parser: argparse.ArgumentParser) -> None:
    scene = parser.add_mutually_exclusive_group()
    scene.add_argument("--partner", action="store_true", help="work with a simulated partner")
    scene.add_argument("--config", help="a parameter file, or a shipped one such as realai.yaml")
    parser.add_argument(
        "--mechanism",
        default="",
        help="cart_pole, rotary, pendubot, acrobot, arm, three_link_arm, or a URDF or MJCF file",
    )
    parser.add_argument("--monitor", action="store_true", help="open the MOSAIC monitor too")
    parser.add_argument("--duration", type=float, default=60.0, help="seconds (default: 60)")
    parser.add_argument(
        "--out", type=Path, default=Path("results"), help="folder for demo.png (default: results)"
    )


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    usual = shipped("collaborate.yaml") if arguments.partner else usual_config(arguments.mechanism)
    overrides = Overrides({"mechanism": arguments.mechanism})
    configuration = Configuration(arguments.config or usual, overrides)
    keep_discovery_local()

    console = Console(markup=False, highlight=False, emoji=False)
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mosaic-mr-")))
        nodes = stack.simulation(configuration, folder)
        if not all(parameters.get("autostart", True) for parameters in nodes.values()):
            raise configuration.error("the demo needs autostart, as it has nobody to arm it")
        arguments.out.expanduser().mkdir(parents=True, exist_ok=True)
        session = _Session(
            cleanup.enter_context(noted_signals()),
            cleanup.enter_context(closing(Connection(SIM_NAMESPACE))),
            cleanup.enter_context(closing(Processes(folder))),
            console,
        )
        session.start(nodes, arguments.monitor)
        start, end = session.watch(arguments.duration)
    if end - start >= 1:
        _report(console, session.history, start, end, arguments.out.expanduser() / "demo.png")
    return session.exit_status


class _Session:
    def __init__(
        self, signals: list[int], connection: Connection, processes: Processes, console: Console
    ) -> None:
        self._connection, self._processes, self._console = connection, processes, console
        self._signals, self.history = signals, connection.history

    @property
    def exit_status(self) -> int:
        return 128 + self._signals[0] if self._signals else 0  # as a shell reports a signal

    def start(self, nodes: stack.Stack, monitor: bool) -> None:
        """Return once the controller ticks on joint states."""
        # A second controller in the namespace would spoil what the first has learnt.
        claim_simulator(SIM_NAMESPACE).close()
        listened = time.monotonic() + _DISCOVERY
        while self._poll() and time.monotonic() < listened:
            if self._occupied():
                raise InputError(TAKEN)
        # These go first, so that the schedules do not run while they compile and find each other.
        first = {node: nodes[node] for node in (GUARD, CONTROLLER)}
        self._console.print("Starting the nodes. The first run compiles, for up to a minute.")
        self._processes.start_nodes(first, SIM_NAMESPACE)
        self._wait(self._has_loaded, busy=self._occupied)
        if self.history.series["angle"].newest > -math.inf:
            raise InputError(TAKEN)  # its joint states came later than the wait above
        if self.exit_status:
            return
        others = {node: values for node, values in nodes.items() if node not in first}
        self._processes.start_nodes(others, SIM_NAMESPACE)
        if monitor:
            options = ["monitor", "--namespace", SIM_NAMESPACE]
            self._processes.start("monitor", [sys.executable, "-m", "mosaic_mr_ros", *options])
        needed = [self.history.series[name] for name in ("angle", "control")]
        if TASK in nodes:
            needed.append(self.history.series["reward" if "joints" in nodes[TASK] else "goal"])
        self._wait(lambda now: all(math.isfinite(series.latest(now)) for series in needed))

    def watch(self, duration: float) -> tuple[float, float]:
        """Show the run, and return the times at which it began and ended."""
        console, load = self._console, "load" if self.history.joints else "wind"
        animated = console.is_interactive and console.encoding.startswith("utf")
        start = now = next_frame = time.monotonic()
        with Live(console=console, auto_refresh=False) if animated else ExitStack() as live:
            while self._poll() and (now := time.monotonic()) < start + duration:
                if now < next_frame:
                    continue
                next_frame = now + (_FRAME if animated else _PLAIN_FRAME)
                if isinstance(live, Live):
                    title = f"MOSAIC-MR is not told the {load} or the goal: {now - start:2.0f} s"
                    live.update(terminal.view(self.history, now, title), refresh=True)
                else:
                    console.print(terminal.line(self.history, now, now - start), soft_wrap=True)
        return start, min(now, start + duration)

    def _has_loaded(self, now: float) -> bool:
        status = self.history.statuses(now).get(CONTROLLER)
        return status is not None and "mode" in status.values

    def _occupied(self) -> bool:
        return f"/{SIM_NAMESPACE}" in self._connection.namespaces()

    def _wait(self, done: Callable[[float], bool], busy: Callable[[], bool] = bool) -> None:
        """Time during which `busy()` holds does not count against the patience."""
        deadline = time.monotonic() + _PATIENCE
        while self._poll() and not done(now := time.monotonic()):
            if busy():
                deadline = now + _PATIENCE
            elif now > deadline:
                statuses = self.history.statuses(now).items()
                said = "; ".join(f"{node}: {status.message}" for node, status in statuses)
                raise InputError(f"the nodes do not start. {said or 'None can be heard.'}")

    def _poll(self) -> bool:
        """Whether to go on."""
        time.sleep(_POLL)
        self._connection.poll()
        # Ctrl-C reaches the nodes too, so look at them first and at our own signal afterwards.
        failure = self._processes.failure(may_end=("monitor",))
        if failure and not self.exit_status:
            raise InputError(failure)
        return not self.exit_status


def _check(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.duration <= LONGEST_SPAN:
        raise InputError(
            f"--duration must be from 1 to {LONGEST_SPAN:.0f} s; sim.launch.py runs without end"
        )
    if arguments.partner and arguments.mechanism:
        raise InputError("--partner is for the one pendulum, and not for --mechanism")
    if arguments.monitor:
        require("monitor")
        require_display()


def _report(console: Console, history: History, start: float, end: float, plot: Path) -> None:
    from mosaic_mr_ros.apps.demo import summary as summaries  # matplotlib takes a second to import

    kind = summaries.MechanismSummary if history.joints else summaries.Summary
    summary = kind(history, start, end)
    summary.plot(plot)
    console.print(summary.table())
    controller = history.statuses(end).get(CONTROLLER)
    values = controller.values if controller else {}
    period = float(values.get("period_p50_ms", math.nan))
    if period > 0:
        console.print(
            f"Control at {1000 / period:.1f} Hz, {values['overruns']} overruns in "
            f"{values['ticks']} ticks. Modules: {values['reward_modules']} reward, "
            f"{values['forward_modules']} forward, {values['control_modules']} RL.",
            soft_wrap=True,
        )
    console.print(f"Plot: {plot}", soft_wrap=True)
