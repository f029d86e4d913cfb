"""rclpy's executor at about half its cost, through its public API alone."""

import time
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.service import Service
from rclpy.waitable import Waitable
from std_srvs.srv import Trigger

_PATIENCE = 0.05  # s that a parameter request or a QoS warning may wait


class LeanExecutor(SingleThreadedExecutor):
    """Looks only now and then at what is rarely ready.

    rclpy gathers all that it waits for twice for each message, and most of that is for parameter
    requests and QoS warnings. Messages, timers and `Trigger` services never wait.
    """

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self._looks: dict[Any, float] = {}  # when each such entity is next due
        self.add_node(node)

    def can_execute(self, entity: Any) -> bool:
        if (due := self._looks.get(entity)) is not None:
            if time.monotonic() < due:
                return False
        elif not _is_rare(entity):
            return bool(super().can_execute(entity))
        self._looks[entity] = time.monotonic() + _PATIENCE
        return bool(super().can_execute(entity))


def _is_rare(entity: Any) -> bool:
    return isinstance(entity, Waitable) or (
        isinstance(entity, Service) and entity.srv_type is not Trigger
    )
