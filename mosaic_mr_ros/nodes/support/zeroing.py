"""The controller's zero service: "the rod hangs here"."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import GUARD, OBSERVER, TASK

_READERS = (GUARD, TASK, OBSERVER)


class Zeroing:
    """Sets `upright_position` to `measure()` here, and on the other nodes that read the joint."""

    def __init__(self, node: Node, measure: Callable[[], float]) -> None:
        self._node, self._measure = node, measure
        self._clients: dict[str, Any] = {
            name: node.create_client(SetParameters, f"{name}/set_parameters") for name in _READERS
        }
        node.create_service(Trigger, "~/zero", self._zero)

    def _zero(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            parameter = Parameter("upright_position", value=self._measure())
        except InputError as error:
            response.message = str(error)
            return response
        (result,) = self._node.set_parameters([parameter])
        if not result.successful:
            response.message = result.reason
            return response
        request = SetParameters.Request(parameters=[parameter.to_parameter_msg()])
        told = [name for name, client in self._clients.items() if client.service_is_ready()]
        for name in told:
            self._clients[name].call_async(request).add_done_callback(partial(self._check, name))
        response.success = True
        response.message = (
            f"upright_position: {parameter.value:.4f}. Put it in your configuration to keep it. "
            f"Sent to {', '.join(told) or 'no other node'}."
        )
        return response

    def _check(self, name: str, answer: Any) -> None:
        (result,) = answer.result().results
        if not result.successful:
            self._node.get_logger().error(f"{name} kept its upright_position: {result.reason}")
