"""ROS parameters declared from a Schema."""

from collections.abc import Callable, Collection, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.graph.parameter_files import assign, declared, is_limit
from mosaic_mr_ros.nodes.support.overrides import given_parameters, value_of

_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def constraints(field: FieldInfo) -> str:
    """A field's bounds as text, such as `> 0, <= 5`."""
    return ", ".join(
        f"{sign} {getattr(bound, word)}"
        for bound in field.metadata
        for word, sign in _BOUNDS.items()
        if hasattr(bound, word)
    )


class Parameters[SchemaT: Schema]:
    """Validates a node's parameters, declares them, logs its limits, and keeps `.settings` current.

    A nested schema or mapping becomes dotted names. Only names that match a pattern in `live` can
    change while running; the others take their present value, so that a dump can be loaded.
    `on_change` gets the new settings, and may refuse them by raising InputError. `given` stands in
    for `given_parameters(node)`.
    """

    def __init__(
        self,
        node: Node,
        schema: type[SchemaT],
        live: Collection[str] = (),
        on_change: Callable[[SchemaT], None] | None = None,
        given: dict[str, Any] | None = None,
    ) -> None:
        self._values = given_parameters(node) if given is None else given
        self._live, self._on_change, self._log = live, on_change, node.get_logger()
        self.settings = schema.parse(self._values)
        self._declared = {}
        for name, value, descriptor in _declarations(self.settings):
            # Dynamic typing lets `1` stand for `1.0`; the schema checks the type.
            descriptor.dynamic_typing = True
            node.declare_parameter(name, value, descriptor, ignore_override=True)
            self._declared[name] = value
        node.add_on_set_parameters_callback(self._set)
        if limits := [
            f"{k} {value}" for k, value in self._declared.items() if is_limit(k) and value
        ]:
            self._log.info(f"limits: {', '.join(limits)}")

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        ours = [parameter for parameter in parameters if parameter.name in self._declared]
        values = dict(self._values)
        try:
            for parameter in ours:
                assign(values, parameter.name, value_of(parameter))
            settings = type(self.settings).parse(values)
            for name, value, _ in _declarations(settings):
                live = any(fnmatchcase(name, pattern) for pattern in self._live)
                if not live and value != self._declared.get(name):
                    raise InputError(f"{name} is fixed while the node runs: start it again")
            if self._on_change and dict(settings) != dict(self.settings):
                self._on_change(settings)
        except InputError as error:
            self._log.warning(f"refused: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        self._values, self.settings = values, settings
        return SetParametersResult(successful=True)


def _declarations(
    group: Schema | Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any, ParameterDescriptor]]:
    fields = type(group).model_fields if isinstance(group, Schema) else {}
    for key, value in dict(group).items():
        if key in getattr(group, "unused", ()):
            continue
        if isinstance(value, Schema | Mapping):
            yield from _declarations(value, f"{prefix}{key}.")
            continue
        descriptor = ParameterDescriptor()
        if key in fields:
            descriptor.description = fields[key].description or ""
            descriptor.additional_constraints = constraints(fields[key])
        if isinstance(value, tuple | list):
            value = list(value)
        elif not isinstance(value, bool | int | float | None):
            value = str(value)
        yield f"{prefix}{key}", declared(key, value), descriptor
