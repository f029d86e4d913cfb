"""ROS parameters declared from a Schema."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema

_OWNED_BY_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides")
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def given_parameters(node: Node) -> dict[str, Any]:
    """What the user passed to a node, with dotted names as nested mappings."""
    values: dict[str, Any] = {}
    # rclpy has no public way to list the overrides that nothing has declared.
    for name, parameter in node._parameter_overrides.items():
        if name.split(".")[0] not in _OWNED_BY_ROS:
            _assign(values, name, parameter)
    return values


def constraints(field: FieldInfo) -> str:
    """A field's bounds as text, such as `> 0, <= 5`."""
    return ", ".join(
        f"{sign} {getattr(bound, word)}"
        for bound in field.metadata
        for word, sign in _BOUNDS.items()
        if hasattr(bound, word)
    )


class Parameters[SchemaT: Schema]:
    """Validates a node's parameters, declares them, and keeps `.settings` current.

    A nested schema or mapping becomes dotted names. Only the names in `live` can be set while
    running. `on_change` gets the new settings, and may refuse them by raising InputError.
    `defaults` stand in for what the user left unset.
    """

    def __init__(
        self,
        node: Node,
        schema: type[SchemaT],
        live: Collection[str] = (),
        on_change: Callable[[SchemaT], None] | None = None,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        self._values = {**(defaults or {}), **given_parameters(node)}
        self._on_change = on_change
        self.settings = schema.parse(self._values)
        self._names = set()
        for name, value, descriptor in _declarations(self.settings):
            # Dynamic typing lets `1` stand for `1.0`; the schema checks the type.
            descriptor.dynamic_typing = True
            descriptor.read_only = name not in live
            node.declare_parameter(name, value, descriptor, ignore_override=True)
            self._names.add(name)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in parameters if parameter.name in self._names]
        if not ours:
            return SetParametersResult(successful=True)
        values = dict(self._values)
        try:
            for parameter in ours:
                _assign(values, parameter.name, parameter)
            settings = type(self.settings).parse(values)
            if self._on_change:
                self._on_change(settings)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values, self.settings = values, settings
        return SetParametersResult(successful=True)


def _assign(values: dict[str, Any], name: str, parameter: Parameter) -> None:
    key, _, rest = name.partition(".")
    if not rest:
        array = parameter.type_.name.endswith("ARRAY")
        values[key] = list(parameter.value) if array else parameter.value
        return
    if not isinstance(values.get(key, {}), dict):
        raise InputError(f"{key} is given both as a value and as a group")
    values[key] = dict(values.get(key, {}))
    _assign(values[key], rest, parameter)


def _declarations(
    group: Schema | Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any, ParameterDescriptor]]:
    fields = type(group).model_fields if isinstance(group, Schema) else {}
    for key, value in dict(group).items():
        if isinstance(value, Schema | Mapping):
            yield from _declarations(value, f"{prefix}{key}.")
            continue
        descriptor = ParameterDescriptor()
        if key in fields:
            descriptor.description = fields[key].description or ""
            descriptor.additional_constraints = constraints(fields[key])
        if isinstance(value, tuple | list):
            value = list(value) or None
        elif not isinstance(value, bool | int | float | None):
            value = str(value)
        yield f"{prefix}{key}", value, descriptor
