"""What a launch is given besides its parameter file: arguments, and a parent's parameters."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import yaml

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.graph.parameter_files import addresses, assign, sections
from mosaic_mr_ros.signals.limits import LIMITS

Values = dict[str, Any]

OF_A_JOINT = "mechanism."  # begins the arguments that a launch file cannot declare
_LIMIT_WORDS = re.compile(r"torque|effort|speed|veloc|_vel|travel|limit|max_temp", re.IGNORECASE)
_LIMIT_VALUE = re.compile(r"[-+.\[(\d]|continuous")
_TYPO = 0.75  # difflib's ratio, which two swapped letters in `travel` stay above


def refuse_stray_limits(unused: Mapping[str, Any], kind: str) -> None:
    """A parent's other names are not our business, but one that passes for a limit is."""
    for name, value in unused.items():
        similar = _LIMIT_WORDS.search(name) or difflib.get_close_matches(name, LIMITS, 1, _TYPO)
        if similar and _LIMIT_VALUE.match(str(value)):
            raise InputError(
                f"the {kind} {name} looks like a limit, but would have no effect. A launch takes "
                f"{', '.join(LIMITS)} and mechanism.NAME.KEY; any other goes in the parameter file"
            )


class Overrides:
    """`parent` is launch_ros's list of (name, value) pairs and parameter files, oldest first."""

    def __init__(
        self, arguments: Mapping[str, str], parent: Sequence[Any] = (), namespace: str = "/"
    ) -> None:
        self.arguments: Values = {}
        for key, text in arguments.items():
            if text and (
                key in (*LIMITS, "checkpoint", "goal_source") or key.startswith(OF_A_JOINT)
            ):
                pair = key.endswith("travel") and "," in text
                assign(self.arguments, key, text.strip("[] ").split(",") if pair else text)
        if arguments.get("mechanism"):  # as a parameter, that name is the group of the joints'
            self.arguments["model"] = arguments["mechanism"]
        self._namespace = namespace.rstrip("/")
        self._sections: list[tuple[str, str, Values]] = []  # source, heading, values
        for entry in parent:
            if isinstance(entry, str):
                self._sections += [(entry, *section) for section in sections(read_yaml(entry))]
                continue
            name, value = entry
            if isinstance(value, str):
                with suppress(yaml.YAMLError):  # as ROS reads `-p name:=value`
                    value = yaml.safe_load(value)
            self._sections.append(("SetParameter", "/**", {name: value}))

    def inherited(self, node: str, fields: Collection[str]) -> Iterator[tuple[str, Values]]:
        """Each source of the parent's that speaks to a node, and what it says."""
        for source, heading, values in self._sections:
            if heading == node or addresses(heading, f"{self._namespace}/{node}"):
                named = heading.endswith(node)  # then a key that it lacks is a mistake
                keys = [key for key in values if named or str(key).split(".")[0] in fields]
                yield source, {key: values[key] for key in keys}

    def shared(self) -> Values:
        """What the parent says to nodes that it does not name."""
        said = (values for _, heading, values in self._sections if heading.endswith("*"))
        return {str(key): value for values in said for key, value in values.items()}
