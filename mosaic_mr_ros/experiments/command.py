"""`mosaic-mr experiment`: one protocol, offline, in the ROS simulation, or on a rig."""

import argparse
import hashlib
import json
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from mosaic_mr_ros.apps.processes import Processes
from mosaic_mr_ros.apps.stack import Stack
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import require
from mosaic_mr_ros.experiments.offline import Offline
from mosaic_mr_ros.experiments.plan import Plan
from mosaic_mr_ros.experiments.protocol import Protocol
from mosaic_mr_ros.experiments.record import Record, new_folder
from mosaic_mr_ros.experiments.session import AGENT, Stopped, first_agent, record_trials, say
from mosaic_mr_ros.experiments.simulation import simulated_plan
from mosaic_mr_ros.graph.claim import claim_simulator
from mosaic_mr_ros.graph.discovery import keep_discovery_local
from mosaic_mr_ros.graph.lifetime import noted_signals
from mosaic_mr_ros.graph.names import SIM_NAMESPACE

_PLACES = {
    "sim": "start the ROS simulation, and run it there",
    "join": "run it on a simulation that has been launched",
    "rig": "run it on a rig that has been launched",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("protocol", help="a YAML file, or the example aba.yaml or curl_field.yaml")
    places = parser.add_argument_group("where (default: offline, without ROS)")
    place = places.add_mutually_exclusive_group()
    for name, summary in _PLACES.items():
        place.add_argument(
            f"--{name}", dest="place", action="store_const", const=name, help=summary
        )
    places.add_argument("--namespace", help="with --join (default: sim) or --rig (default: /)")
    parser.set_defaults(place="offline")
    out = parser.add_mutually_exclusive_group()
    out.add_argument("--out", type=Path, help="a new folder (default: results/PROTOCOL)")
    out.add_argument("--resume", type=Path, metavar="FOLDER", help="go on with the run in it")
    out.add_argument("--check", action="store_true", help="only check the protocol")


def run(arguments: argparse.Namespace) -> int:
    """1 if the run stopped early, and 128 more than its number if a signal stopped it."""
    if arguments.namespace and arguments.place not in ("join", "rig"):
        raise InputError("--namespace is for --join and --rig")
    if arguments.place != "offline":
        require("ros")
    this = _Run(arguments, Protocol(arguments.protocol))
    try:
        with ExitStack() as cleanup:
            getattr(this, arguments.place)(cleanup)
    except Stopped as cause:
        with suppress(OSError):
            print(f"mosaic-mr experiment: stopped: {cause}", file=sys.stderr)
        return 128 + this.signals[0] if this.signals else 1
    finally:
        this.report()
    return 0


class _Run:
    """Each place checks the whole protocol first, and makes the folder only then."""

    def __init__(self, arguments: argparse.Namespace, protocol: Protocol) -> None:
        self._arguments, self._protocol = arguments, protocol
        self.signals: list[int] = []
        self._record: Record | None = None
        self._failure: Callable[[], str] = str

    def offline(self, cleanup: ExitStack) -> None:
        plan, scratch = self._simulated(cleanup)
        offline = Offline(plan, self._interrupt)
        if record := self._open(cleanup, plan, simulation=_digest(plan.nodes, scratch)):
            offline.warm_up()  # which Ctrl-C must be able to end
            self.signals = cleanup.enter_context(noted_signals())
            record_trials(offline.trials(record.folder, record.done), record, plan)

    def sim(self, cleanup: ExitStack) -> None:
        from mosaic_mr_ros.experiments import joining, live, node  # these need ROS

        plan, scratch = self._simulated(cleanup)
        agent = first_agent(plan)
        claim_simulator(SIM_NAMESPACE).close()
        if not (record := self._open(cleanup, plan, simulation=_digest(plan.nodes, scratch))):
            return
        if not record.done and plan.controller.checkpoint:
            agent.save(record.folder / AGENT)
        elif not record.done:
            (record.folder / AGENT).unlink(missing_ok=True)
        elif not (record.folder / AGENT).is_file():
            raise InputError(f"cannot resume: {record.folder / AGENT} is missing")
        if record.done < len(plan.steps):
            keep_discovery_local()
            self.signals = cleanup.enter_context(noted_signals())
            ours = cleanup.enter_context(node.experiment_node(SIM_NAMESPACE, self._interrupt))
            processes = cleanup.enter_context(closing(Processes(scratch)))
            self._failure = processes.failure
            joining.start(ours, processes, plan.nodes, record.folder / AGENT)
            record_trials(live.Live(ours, plan).trials(record.done), record, plan)

    def join(self, cleanup: ExitStack) -> None:
        keep_discovery_local()
        self._launched(cleanup, self._arguments.namespace or SIM_NAMESPACE, simulated=True)

    def rig(self, cleanup: ExitStack) -> None:
        self._launched(cleanup, self._arguments.namespace or "/", simulated=False)

    def report(self) -> None:
        if not (record := self._record):
            return
        from mosaic_mr_ros.experiments.figure import draw  # matplotlib takes a second to import

        total, arguments = len(self._protocol.trials), self._arguments
        if record.done:
            draw(record.rows(), self._protocol.name, record.folder / "curves.png")
            files = "trials.csv, ticks.csv and curves.png"
            say(f"Trials finished: {record.done} of {total}. See {files} in {record.folder}")
        if record.done < total:
            words = [arguments.protocol]
            words += [f"--{arguments.place}"] if arguments.place in _PLACES else []
            words += [f"--namespace={arguments.namespace}"] if arguments.namespace else []
            words.append(f"--resume={record.folder}")
            say(f"To go on, run: mosaic-mr experiment {shlex.join(words)}")

    def _launched(self, cleanup: ExitStack, namespace: str, simulated: bool) -> None:
        from mosaic_mr_ros.experiments import joining, live, node  # these need ROS

        self.signals = cleanup.enter_context(noted_signals())
        ours = cleanup.enter_context(node.experiment_node(namespace, self._interrupt))
        plan = Plan(self._protocol, joining.join(ours, simulated))
        if self._protocol.keys.keys() & {"simulation", "mechanism"}:
            say("The launched nodes keep their settings: `simulation` and `mechanism` are unused.")
        record = self._open(cleanup, plan, agent=joining.agent_of(ours, plan.controller))
        if record and record.done < len(plan.steps):
            record_trials(live.Live(ours, plan).trials(record.done), record, plan)

    def _simulated(self, cleanup: ExitStack) -> tuple[Plan, Path]:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mosaic-mr-")))
        return simulated_plan(self._protocol, scratch), scratch

    def _open(self, cleanup: ExitStack, plan: Plan, **identity: str) -> Record | None:
        """None if the protocol was only to be checked."""
        arguments, trials = self._arguments, self._protocol.trials
        seconds = sum(trial.duration + trial.rest for trial in trials)
        plural = "s" * (len(trials) > 1)
        say(f"{self._protocol.name}: {len(trials)} trial{plural}, {seconds:.0f} s with the rests.")
        if arguments.check:
            return None
        resumed, wanted = (path and path.expanduser() for path in (arguments.resume, arguments.out))
        folder = resumed or new_folder(wanted, self._protocol.path.stem)
        record = Record(folder, plan, {"place": arguments.place, **identity}, bool(resumed))
        self._record = cleanup.enter_context(closing(record))
        return record

    def _interrupt(self) -> None:
        # Ctrl-C reaches the nodes too, so look at them first and at our own signal afterwards.
        failure = self._failure()
        if self.signals or failure:
            raise Stopped(f"by {signal.Signals(self.signals[0]).name}" if self.signals else failure)


def _digest(nodes: Stack, scratch: Path) -> str:
    """Without the name of the temporary folder, which may hold a checkpoint."""
    text = json.dumps(nodes, sort_keys=True).replace(scratch.name, "")
    return hashlib.sha256(text.encode()).hexdigest()
