"""Private topics with what the controller must not know."""

import math
from collections.abc import Mapping

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import Float64, Float64MultiArray

from mosaic_mr_ros.nodes.support.topics import DEPTH

type Truth = Mapping[str, float | tuple[float, ...]]

_REPEAT = 0.05  # s: as often as the controller's topics, beside which it is plotted


class TruthPublisher:
    """Sends each value on ~/NAME when it changes, and repeats it for plots and late listeners."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: dict[str, Publisher] = {}
        self._sent: Truth = {}
        self._repeated_at = -math.inf

    def publish(self, values: Truth, time: float) -> None:
        if time - self._repeated_at >= _REPEAT:
            self._sent, self._repeated_at = {}, time
        for name, value in values.items():
            kind = Float64MultiArray if isinstance(value, tuple) else Float64
            if name not in self._publishers:
                self._publishers[name] = self._node.create_publisher(kind, f"~/{name}", DEPTH)
            if value != self._sent.get(name):
                data = value if isinstance(value, tuple) else float(value)
                self._publishers[name].publish(kind(data=data))
        self._sent = values
