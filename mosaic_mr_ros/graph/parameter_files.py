"""Which sections of a ROS parameter file speak to which node, and which keys are limits."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mosaic_mr_ros.core.errors import InputError

# Every node has these beside `use_sim_time`, so a dump has them too.
OWNED_BY_ROS = ("start_type_description_service", "qos_overrides")
_LIMIT = re.compile(r"(mechanism\.[^.]+\.)?(torque_limit|rms_torque_limit|max_speed|travel)")
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


def sections(tree: Mapping[Any, Any], *path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each heading and its values. A namespace may be a heading of its own, above its nodes."""
    for key, branch in tree.items():
        if isinstance(branch, dict) and key == "ros__parameters":
            yield "/".join(path), branch
        elif isinstance(branch, dict):
            yield from sections(branch, *path, str(key))


def is_limit(name: str) -> bool:
    return bool(_LIMIT.fullmatch(name))


def limits_in(values: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """By dotted name, whether the groups were written nested or with dots."""
    found: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            found |= limits_in(value, f"{prefix}{key}.")
        elif is_limit(f"{prefix}{key}"):
            found[f"{prefix}{key}"] = value
    return found


def declared(key: str, value: Any) -> Any:
    """ROS has no null."""
    if value is not None:
        return value
    return "continuous" if key == "travel" else ""


def assign(values: dict[str, Any], name: str, value: Any) -> None:
    """Set a dotted name in nested mappings, which are copied on the way."""
    key, _, rest = name.partition(".")
    if not rest:
        values[key] = value
        return
    if not isinstance(values.get(key, {}), dict):
        raise InputError(f"{key} is given both as a value and as a group")
    values[key] = dict(values.get(key, {}))
    assign(values[key], rest, value)


def addresses(heading: str, full_name: str) -> bool:
    parts = filter(None, heading.split("/"))
    pattern = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts)
    return bool(re.fullmatch(pattern, full_name))
