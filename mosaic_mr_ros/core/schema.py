"""The base of every typed configuration, and the one reader of YAML files."""

import difflib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from mosaic_mr_ros.core.errors import InputError

MAX_YAML_BYTES = 256_000
MAX_YAML_DEPTH = 20
TOPIC_PATTERN = r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$"
_MAX_CAUSES = 10  # in one message


def _in_radians(goals: float | tuple[float, ...]) -> float | tuple[float, ...]:
    if any(abs(goal) > math.tau for goal in (goals if isinstance(goals, tuple) else [goals])):
        raise ValueError("must be in radians, not degrees, and within one turn of upright")
    return goals


_Angles = TypeVar("_Angles")
Goal = Annotated[_Angles, AfterValidator(_in_radians)]  # as Goal[float] or Goal[tuple[float, ...]]


class Schema(BaseModel):
    """One declaration gives validation, ROS parameter descriptors and the manual's tables."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        # YAML reads `on` and `yes` as true, which would otherwise pass for 1.
        if isinstance(value, bool) and "bool" not in str(
            cls.model_fields[str(info.field_name)].annotation
        ):
            raise ValueError("true or false is not a valid value here")
        return value

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any, info: ValidationInfo) -> Any:
        # ROS has no null, so that is how a node declares, and dumps, what is unset.
        blank = isinstance(value, str) and not value
        return None if blank and cls.model_fields[str(info.field_name)].default is None else value

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object = None) -> Self:
        """Validate `values`, or raise an InputError that names each bad key and `source`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = error.errors()[:_MAX_CAUSES]
            # A list whose only item is wrong is reported as too short as well.
            lists = {problem["loc"][:-1] for problem in problems}
            causes = "; ".join(
                cls._explain(problem)
                for problem in problems
                if problem["type"] != "too_short" or problem["loc"] not in lists
            )
            raise InputError(f"{source}: {causes}" if source else causes) from None

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            return f"{key} is required"
        if problem["type"] == "extra_forbidden":
            if len(problem["loc"]) > 1:
                return f"unknown key {key}"
            close = difflib.get_close_matches(key, cls.model_fields, n=1)
            hint = f"did you mean {close[0]}?" if close else f"valid: {', '.join(cls.model_fields)}"
            return f"unknown key {key} ({hint})"
        message = problem["msg"].removeprefix("Value error, ")
        return f"{key}: {message}, got {problem['input']!r:.60}" if key else message


class _Loader(yaml.SafeLoader):
    """Holds the limits with aliases expanded, and refuses a repeated key: PyYAML keeps the last."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = self._deepest = self._size = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # the size and depth of each

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, size, deepest = self.peek_event(), self._size, self._deepest
        line = f"line {event.start_mark.line + 1}"
        extent = (1 + len(getattr(event, "value", "")), 1)
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            if self.anchors[event.anchor] not in self._extents:
                raise yaml.YAMLError(
                    f"{line}: an alias inside its own anchor is nested over {MAX_YAML_DEPTH} levels"
                )
            extent = self._extents[self.anchors[event.anchor]]
        self._size, self._deepest = size + extent[0], self._depth + extent[1]
        if self._deepest > MAX_YAML_DEPTH:
            raise yaml.YAMLError(f"{line}: nested deeper than {MAX_YAML_DEPTH} levels")
        if self._size > MAX_YAML_BYTES:
            raise yaml.YAMLError(f"{line}: aliases expand past the limit of {MAX_YAML_BYTES} bytes")
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        self._extents[node] = (self._size - size, self._deepest - self._depth)
        self._deepest = max(deepest, self._deepest)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
            seen.add(str(key.value))
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
            str(value)  # Python refuses to print an enormous integer, as a message would.
        # Each constructor lets through whatever its conversion raises.
        except (ValueError, LookupError, AttributeError, TypeError, ArithmeticError):
            raise yaml.YAMLError(
                f"line {node.start_mark.line + 1}: {node.value!r:.60} is not a valid "
                f"{node.tag.rpartition(':')[2]}. If it is text, put it in quotes"
            ) from None
        return value


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty mapping."""
    values = _read(path, yaml.load)
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, found {values!r:.60}")
    return values or {}


def compose_yaml(path: str | Path) -> yaml.Node | None:
    """The same file as nodes, whose values are still text and know their lines."""
    return _read(path, yaml.compose)


def _read(path: str | Path, parse: Callable[[bytes, Any], Any]) -> Any:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
        if len(content) > MAX_YAML_BYTES:
            raise yaml.YAMLError(f"larger than the limit of {MAX_YAML_BYTES} bytes")
        # Text pasted from a web page has no-break spaces, which look like any other.
        return parse(content.replace("\u00a0".encode(), b" "), _Loader)
    # The last two come from an escape that is no character, such as "\UFFFFFFFF".
    except (OSError, yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
