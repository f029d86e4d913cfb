"""One status a node on /diagnostics, named after the node."""

from collections.abc import Callable, Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from mosaic_mr_ros.nodes.support.runner import steady_timer
from mosaic_mr_ros.nodes.support.topics import DEPTH

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

Report = tuple[bytes, str, Mapping[str, object]]  # level, message, values


class Diagnostics:
    """Publishes `report()` once a second of real time, and logs each new message."""

    def __init__(self, node: Node, report: Callable[[], Report], hardware_id: str = "") -> None:
        self._node, self._report, self._hardware_id = node, report, hardware_id
        self._logged = ""
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        steady_timer(node, 1.0, self.publish)

    def status(self) -> DiagnosticStatus:
        level, message, values = self._report()
        return DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=message,
            hardware_id=self._hardware_id,
            values=[
                KeyValue(key=key, value=f"{value:.6g}" if isinstance(value, float) else str(value))
                for key, value in values.items()
            ],
        )

    def publish(self) -> None:
        """Report now, for news that should not wait."""
        status = self.status()
        message = status.message
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
        if message != self._logged:
            self._logged = message
            if status.level == OK:
                self._node.get_logger().info(message)
            else:
                self._node.get_logger().warning(message)
