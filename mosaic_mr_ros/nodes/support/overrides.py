"""What the user passed to a node, and whether its limits are those that the user meant."""

import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.node import Node
from rclpy.parameter import Parameter

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.parameter_files import OWNED_BY_ROS, addresses, assign, limits_in, sections


def given_parameters(node: Node, arguments: Sequence[str] | None = None) -> dict[str, Any]:
    """With dotted names as nested mappings. `arguments` are by default the process's own.

    ROS ranks its sources by their node patterns as well as by their order, so a limit can lose
    unnoticed. Here one from `-p` always wins, and one from a file never loses to a looser one.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    values = _resolve(node, arguments)
    typed = [word for pair in pairwise(arguments) if pair[0] in ("-p", "--param") for word in pair]
    direct = limits_in(_resolve(node, ["--ros-args", *typed])) if typed else {}
    acting = limits_in(values)
    for path, key, value in _limits_in_files(node, arguments):
        if key not in direct and _is_stricter(value, acting.get(key)):
            raise InputError(
                f"{path} sets {key} to {value}, but {acting[key]} from another section or file "
                f"would act: set it once, or pass -p {key}:=VALUE"
            )
    for key, value in direct.items():
        assign(values, key, value)
    return values


def value_of(parameter: Parameter) -> Any:
    return list(parameter.value) if parameter.type_.name.endswith("ARRAY") else parameter.value


def _resolve(node: Node, arguments: Sequence[str]) -> dict[str, Any]:
    """rclpy lists overrides only by declaring them all, so a namesake does that."""
    reader = rclpy.create_node(
        node.get_name(),
        namespace=node.get_namespace(),
        context=node.context,
        cli_args=list(arguments),
        use_global_arguments=False,
        enable_rosout=False,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
        automatically_declare_parameters_from_overrides=True,
    )
    try:
        values: dict[str, Any] = {}
        for name, parameter in reader.get_parameters_by_prefix("").items():
            if name.split(".")[0] not in ("use_sim_time", *OWNED_BY_ROS):
                assign(values, name, value_of(parameter))
        return values
    finally:
        reader.destroy_node()


def _limits_in_files(node: Node, arguments: Sequence[str]) -> Iterator[tuple[str, str, Any]]:
    for option, path in pairwise(arguments):
        if option == "--params-file":
            # As text, like ROS, which has read this file already and allows no aliases.
            tree = yaml.load(Path(path).read_bytes(), yaml.BaseLoader)
            for heading, values in sections(tree):
                if addresses(heading, node.get_fully_qualified_name()):
                    yield from ((path, *limit) for limit in limits_in(values).items())


def _is_stricter(written: Any, acting: Any) -> bool:
    try:
        if not isinstance(written, list):
            return float(written) < float(acting)
        lower, upper = map(float, written)
        return not isinstance(acting, list) or lower > acting[0] or upper < acting[1]
    except (TypeError, ValueError, IndexError):
        return False  # `continuous`, or a value that the schema refuses
