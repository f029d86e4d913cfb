"""Nodes as plain child processes, for where there is no `ros2 launch`."""

import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from mosaic_mr_ros.apps.stack import Stack, write_parameters
from mosaic_mr_ros.graph.lifetime import END_WITH_PARENT

_GRACE = 10.0  # s to save and exit, as the launch files allow
_LAST_WORDS = 1500  # characters: the end of a traceback, on one screen


def node_command(node: str, parameters: Path, namespace: str) -> list[str]:
    """Start a node with this Python, wherever the installer put the executables."""
    module = f"mosaic_mr_ros.nodes.{node.removeprefix('mosaic_')}"
    code = f"import sys, {module} as node; sys.argv[0] = '{node}'; sys.exit(node.main())"
    ros_arguments = ["--ros-args", "-r", f"__ns:=/{namespace}", "--params-file", str(parameters)]
    return [sys.executable, "-c", code, *ros_arguments]


class Processes:
    """Children that never outlive this process. Their output goes to files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._children: dict[str, subprocess.Popen[bytes]] = {}

    def start_nodes(self, nodes: Stack, namespace: str) -> None:
        for node, parameters in nodes.items():
            file = write_parameters(parameters, self._folder / f"{node}.yaml")
            self.start(node, node_command(node, file, namespace))

    def start(self, name: str, command: list[str]) -> None:
        with self._log(name).open("wb") as log:
            self._children[name] = subprocess.Popen(
                [*END_WITH_PARENT, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def failure(self, may_end: Collection[str] = ()) -> str:
        """Which child has ended, and its last words; empty if none has."""
        for name, child in self._children.items():
            status = child.poll()
            if status is not None and (status or name not in may_end):
                words = self._log(name).read_text(errors="replace")[-_LAST_WORDS:]
                return f"{name} ended with status {status}\n{words}".strip()
        return ""

    def close(self) -> None:
        """End them one by one, the last started first."""
        for child in reversed(self._children.values()):
            child.terminate()
            try:
                child.wait(_GRACE)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def _log(self, name: str) -> Path:
        return self._folder / f"{name}.log"
