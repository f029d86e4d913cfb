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
from mosaic_mr_ros.graph.parameter_files import OWNED_BY_ROS, addresses, sections

LIMITS = ("torque_limit", "rms_torque_limit", "max_speed", "travel")


def given_parameters(node: Node, arguments: Sequence[str] | None = None) -> dict[str, Any]:
    """With dotted names as nested mappings. `arguments` are by default the process's own.

    ROS ranks its sources by their node patterns as well as by their order, so a limit can lose
    unnoticed. Here one from `-p` always wins, and one from a file never loses to a looser one.
    """
    arguments = sys.argv[1:] if arguments is None else arguments
    values = _resolve(node, arguments)
    typed = [word for pair in pairwise(arguments) if pair[0] in ("-p", "--param") for word in pair]
    direct = _resolve(node, ["--ros-args", *typed]) if typed else {}
    for path, key, value in _limits_in_files(node, arguments):
        if key not in direct and _is_stricter(value, values.get(key)):
            raise InputError(
                f"{path} sets {key} to {value}, but {values[key]} from another section or file "
                f"would act: set it once, or pass -p {key}:=VALUE"
            )
    return values | {key: direct[key] for key in LIMITS if key in direct}


def assign(values: dict[str, Any], name: str, parameter: Parameter) -> None:
    key, _, rest = name.partition(".")
    if not rest:
        array = parameter.type_.name.endswith("ARRAY")
        values[key] = list(parameter.value) if array else parameter.value
        return
    if not isinstance(values.get(key, {}), dict):
        raise InputError(f"{key} is given both as a value and as a group")
    values[key] = dict(values.get(key, {}))
    assign(values[key], rest, parameter)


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
                assign(values, name, parameter)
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
                    yield from ((path, key, values[key]) for key in LIMITS if key in values)


def _is_stricter(written: Any, acting: Any) -> bool:
    try:
        if not isinstance(written, list):
            return float(written) < float(acting)
        lower, upper = map(float, written)
        return not isinstance(acting, list) or lower > acting[0] or upper < acting[1]
    except (TypeError, ValueError, IndexError):
        return False  # `continuous`, or a value that the schema refuses
