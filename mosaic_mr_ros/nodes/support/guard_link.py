"""A commanding node's way to the motor: through the guard, and past it only with zero."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from pydantic import ValidationError
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, String

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, GUARD_STATE, TORQUE_COMMAND
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.runner import steady_timer
from mosaic_mr_ros.safety.interlock import BEAT, GuardState, Interlock


class GuardLink(Interlock):
    """Calls `on_trip` when the guard has tripped, or has fallen silent, without `autostart`."""

    def __init__(self, node: Node, on_trip: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._on_trip = on_trip
        self.commands, self._bypass = (
            node.create_publisher(Float64MultiArray, topic, topics.COMMAND_QOS)
            for topic in (TORQUE_COMMAND, EFFORT_COMMANDS)
        )
        node.create_subscription(String, GUARD_STATE, self._hear, 1)
        steady_timer(node, BEAT, self._beat)

    def send(self, torques: Sequence[float]) -> None:
        self.commands.publish(Float64MultiArray(data=torques))

    def flush(self) -> None:
        self.commands.wait_for_all_acked(Duration(seconds=0.5))  # a dead reader never acks

    def _hear(self, message: String) -> None:
        with suppress(ValidationError):  # a guard that cannot be understood counts as silent
            if self.hear(GuardState.model_validate_json(message.data)):
                self._on_trip()

    def _beat(self) -> None:
        if self.beat() and self.state:
            # As long as the guard's, since a driver ignores a command of another length.
            self._bypass.publish(Float64MultiArray(data=[0.0] * len(self.state.limits.driven)))
            if not self.state.autostart:
                self._on_trip()
