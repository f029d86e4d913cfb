"""A simulation in a namespace of its own, and a probe that watches it."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration
from mosaic_mr_ros.apps.modelled import usual_config
from mosaic_mr_ros.apps.overrides import Overrides
from mosaic_mr_ros.apps.processes import Processes
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import keep_discovery_local, use_dds_profile
from mosaic_mr_ros.graph.names import CONTROLLER, SIM_NAMESPACE
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.runner import deferred_interrupts

_PATIENCE = 600.0  # s, for a first compilation on a slow computer


class MeasuredProcesses(Processes):
    def usage(self, name: str) -> tuple[float, float]:
        """A child's CPU time in s and resident memory in MB."""
        stat = Path(f"/proc/{self._children[name].pid}/stat").read_text()
        fields = stat.rpartition(")")[2].split()  # see proc(5): 11 and 12 are CPU ticks, 21 pages
        cpu = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        return cpu, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def end(self, name: str) -> None:
        child = self._children.pop(name)
        child.terminate()
        child.wait()


class Stage:
    """`nodes` holds the parameters of the mechanism's simulation, to be changed before `start`."""

    def __init__(
        self,
        node: Node,
        processes: MeasuredProcesses,
        folder: Path,
        interrupt: Callable[[], None],
        mechanism: str,
    ) -> None:
        self.processes, self.folder, self._interrupt = processes, folder, interrupt
        self.namespace = node.get_namespace()
        chosen = Configuration(usual_config(mechanism), Overrides({"mechanism": mechanism}))
        self.nodes = stack.simulation(chosen, folder)
        self.values: dict[str, dict[str, str]] = {}  # each node's last diagnostic
        self._node = node
        self._spinner = Spinner(node)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 20)

    def start(self, *names: str) -> None:
        self.processes.start_nodes({name: self.nodes[name] for name in names}, self.namespace[1:])

    def start_bare(self, name: str, role: str, *remappings: str) -> None:
        command = [sys.executable, "-m", "mosaic_mr_ros.apps.bench.bare", role, "--ros-args"]
        for rule in (f"__node:={name}", f"__ns:={self.namespace}", *remappings):
            command += ["-r", rule]
        self.processes.start(name, command)

    def listen(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self._node.create_subscription(kind, topic, callback, topics.SENSOR_QOS)

    def wait(self, condition: Callable[[], object], patience: float = _PATIENCE) -> None:
        deadline = time.monotonic() + patience
        while not condition():
            self._spinner.spin_once()
            self._interrupt()
            if failure := self.processes.failure():
                raise InputError(failure)
            if time.monotonic() > deadline:
                raise InputError(f"the nodes did not start in {patience:.0f} s")

    def wait_for_ticks(self) -> None:
        self.wait(lambda: "latency_p99_ms" in self.values.get(CONTROLLER, {}))

    def pass_time(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= end, seconds + _PATIENCE)

    def reported(self, node: str, key: str) -> float:
        return float(self.values[node][key])

    def _note(self, array: DiagnosticArray) -> None:
        for status in array.status:
            namespace, _, node = status.name.rpartition("/")
            if namespace == self.namespace:
                self.values[node] = {pair.key: pair.value for pair in status.values}


@contextmanager
def staged(mechanism: str = "") -> Iterator[Stage]:
    keep_discovery_local()
    use_dds_profile()
    with deferred_interrupts() as interrupt, ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mosaic_bench_")))
        context = rclpy.Context()
        context.init(args=[])
        cleanup.callback(context.try_shutdown)
        namespace = f"{SIM_NAMESPACE}_bench_{os.getpid()}"
        node = rclpy.create_node("probe", namespace=namespace, context=context)
        cleanup.callback(node.destroy_node)
        processes = cleanup.enter_context(closing(MeasuredProcesses(folder)))
        yield Stage(node, processes, folder, interrupt, mechanism)
