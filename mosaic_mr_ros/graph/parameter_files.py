"""Which sections of a ROS parameter file speak to which node."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

# Every node has these beside `use_sim_time`, so a dump has them too.
OWNED_BY_ROS = ("start_type_description_service", "qos_overrides")
_WILDCARDS = {"**": r"(/\w+)*", "*": r"/\w+"}


def sections(tree: Mapping[Any, Any], *path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each heading and its values. A namespace may be a heading of its own, above its nodes."""
    for key, branch in tree.items():
        if isinstance(branch, dict) and key == "ros__parameters":
            yield "/".join(path), branch
        elif isinstance(branch, dict):
            yield from sections(branch, *path, str(key))


def addresses(heading: str, full_name: str) -> bool:
    parts = filter(None, heading.split("/"))
    pattern = "".join(_WILDCARDS.get(part, f"/{re.escape(part)}") for part in parts)
    return bool(re.fullmatch(pattern, full_name))
