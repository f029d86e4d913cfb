"""The node of a command, which asks other nodes and waits for their answers."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from mosaic_mr_ros.graph.spinner import Spinner


class Caller(Node):
    """It runs its callbacks only within `spin`, which `interrupt` may end by raising."""

    def __init__(
        self, name: str, namespace: str, timeout: float, interrupt: Callable[[], None]
    ) -> None:
        super().__init__(name, namespace=namespace)
        self.timeout, self._interrupt = timeout, interrupt
        self._spinner = Spinner(self)
        self._asked: dict[str, Any] = {}  # clients by service

    def neighbours(self) -> set[str]:
        """The nodes in this namespace."""
        here = self.get_namespace()
        return {
            name for name, namespace in self.get_node_names_and_namespaces() if namespace == here
        }

    def call(self, kind: Any, service: str, request: Any) -> Any:
        """The answer, or None if none comes."""
        if service not in self._asked:
            self._asked[service] = self.create_client(kind, service)
        client = self._asked[service]
        if not self.spin(self.timeout, until=client.service_is_ready):
            return None
        future = client.call_async(request)
        return future.result() if self.spin(self.timeout, until=future.done) else None

    def spin(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self._spinner.spin_once(min(left, 0.05))  # so that Ctrl-C is seen soon
            self._interrupt()
        return bool(until())
