"""The controller's zero service: "the mechanism rests here"."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import GUARD, OBSERVER, TASK


class Zeroing:
    """Sets the zeros to `measure()` here, and on the other nodes that read the joints."""

    def __init__(self, node: Node, measure: Callable[[], dict[str, float]]) -> None:
        self._node, self._measure = node, measure
        self._clients: dict[str, Any] = {
            name: node.create_client(SetParametersAtomically, f"{name}/set_parameters_atomically")
            for name in (GUARD, TASK, OBSERVER)
        }
        node.create_service(Trigger, "~/zero", self._zero)

    def _zero(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            zeros = self._measure()
        except InputError as error:
            response.message = str(error)
            return response
        result = self._node.set_parameters_atomically(_parameters(zeros))
        if not result.successful:
            response.message = result.reason
            return response
        messages = [parameter.to_parameter_msg() for parameter in _parameters(zeros)]
        told = [name for name, client in self._clients.items() if client.service_is_ready()]
        for name in told:
            answer = self._clients[name].call_async(
                SetParametersAtomically.Request(parameters=messages)
            )
            answer.add_done_callback(partial(self._check, name))
        shown = ", ".join(f"{name}: {value:.4f}" for name, value in zeros.items())
        response.success = True
        response.message = (
            f"{shown}. Put it in your configuration to keep it. "
            f"Sent to {', '.join(told) or 'no other node'}."
        )
        return response

    def _check(self, name: str, answer: Any) -> None:
        if not (result := answer.result().result).successful:
            self._node.get_logger().error(f"{name} kept its zero: {result.reason}")


def _parameters(values: dict[str, float]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]
