"""The base of every typed configuration, and the one reader of YAML files."""

import difflib
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from mosaic_mr_ros.core.errors import InputError

MAX_YAML_BYTES = 256_000
MAX_YAML_DEPTH = 20
TOPIC_PATTERN = r"^/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*$"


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
            causes = "; ".join(cls._explain(problem) for problem in error.errors())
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
    """Refuses a repeated key, where PyYAML would silently keep the last, and deep nesting."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MAX_YAML_DEPTH:
            raise yaml.YAMLError(f"nested deeper than {MAX_YAML_DEPTH} levels")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file; an empty file is an empty mapping."""
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_YAML_BYTES + 1)
        if len(content) > MAX_YAML_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES} bytes")
        # Text pasted from a web page has no-break spaces, which look like any other.
        values = yaml.load(content.replace("\u00a0".encode(), b" "), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, found {values!r:.60}")
    return values or {}
