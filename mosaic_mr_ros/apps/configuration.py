"""One parameter file for all nodes, checked before any of them starts."""

import math
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from mosaic_mr_ros.apps.overrides import Overrides, Values, refuse_stray_limits
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import MAX_YAML_DEPTH, Schema, read_yaml
from mosaic_mr_ros.graph.names import CAN_BRIDGE, CONTROLLER, GUARD, OBSERVER, SIMULATOR, TASK
from mosaic_mr_ros.graph.parameter_files import OWNED_BY_ROS, assign, declared, limits_in
from mosaic_mr_ros.signals.limits import Travel

# Imported when needed: a guard's computer should not wait for numba.
SCHEMAS = {
    GUARD: "safety.settings:GuardSettings",
    CONTROLLER: "nodes.support.settings:ControllerSettings",
    OBSERVER: "nodes.support.settings:ObserverSettings",
    TASK: "signals.task:task_schema",
    SIMULATOR: "signals.simulated:simulator_schema",
    CAN_BRIDGE: "drives.settings:BridgeSettings",
}
_EVERY_NODE = "**"


def shipped(name: str) -> Path:
    """A file of config/, in a checkout or wherever pip or colcon installed it."""
    parents = Path(__file__).resolve().parents
    for folder in (parents[2], *(prefix / "share" / "mosaic_mr_ros" for prefix in parents)):
        if (folder / "package.xml").is_file() and (folder / "config").is_dir():
            return folder / "config" / name
    raise InputError(f"{name} is not installed: install this package again")


def schema_of(node: str, values: Mapping[str, Any] | None = None) -> type[Schema]:
    """A node's schema. The simulator's and the task's depend on `values`."""
    module, name = SCHEMAS[node].split(":")
    schema = getattr(import_module(f"mosaic_mr_ros.{module}"), name)
    return schema(values or {}) if node in (SIMULATOR, TASK) else schema


def settings_of(node: str, parameters: Values) -> Any:
    """What a node makes of the parameters that `Configuration.parameters` gave it."""
    values = {key: value for key, value in parameters.items() if key != "use_sim_time"}
    return schema_of(node, values).parse(values)


class Configuration:
    """A ROS parameter file, where a key under `/**` goes to each node that has such a parameter.

    A bare name that is no file of the current folder is looked for among the shipped ones.
    """

    def __init__(self, path: str | Path, overrides: Overrides | None = None) -> None:
        self._overrides = overrides or Overrides({})
        self.path = Path(path).expanduser()
        if not self.path.exists() and self.path.name == str(path) and shipped(str(path)).is_file():
            self.path = shipped(str(path))
        self._sections: dict[str, Values] = {}
        for heading, section in read_yaml(self.path).items():
            node = str(heading).rpartition("/")[2]
            if node not in (*SCHEMAS, _EVERY_NODE):
                valid = ", ".join(f"/**/{name}" for name in SCHEMAS)
                raise self.error(f"unknown section {heading} (valid: /**, {valid})")
            if node in self._sections:
                raise self.error(f"{node} has two sections")
            if not isinstance(section, dict) or list(section) != ["ros__parameters"]:
                raise self.error(f"{heading} must hold `ros__parameters:` and nothing else")
            parameters = section["ros__parameters"] or {}
            if not isinstance(parameters, dict):
                raise self.error(f"{heading}: ros__parameters must hold `key: value` lines")
            self._sections[node] = self._nested(parameters)
        self._shared = self._sections.pop(_EVERY_NODE, {})
        for key in self._shared:
            if not self._is_known(key):
                raise self.error(f"unknown key {key} under /**: no node has such a parameter")
        inherited = self._overrides.shared().items()
        unused = {key: value for key, value in inherited if not self._is_known(key.split(".")[0])}
        refuse_stray_limits(unused, "parent's parameter")

    def has_section(self, node: str) -> bool:
        return node in self._sections

    def given(self, node: str) -> Values:
        """What one node is told. A launch argument wins over the file, and that over a parent.

        Limits differ: a parent's wins over the file's, and only an argument may loosen the file's.
        """
        fields = self._fields(node)
        shared = {key: value for key, value in self._shared.items() if key in fields}
        file = [
            (f"{self.path}: /**", shared),
            (f"{self.path}: {node}", self._sections.get(node, {})),
        ]
        parent = [(at, self._nested(said)) for at, said in self._overrides.inherited(node, fields)]
        typed = {key: value for key, value in self._overrides.arguments.items() if key in fields}
        values = _merged(*(said for _, said in (*parent, *file)), typed)
        for key in limits_in(values):
            by_argument = key in limits_in(typed)
            ranked = [*parent, ("the launch argument", typed)] if by_argument else file + parent
            stated = [
                (at, limits[key]) for at, said in ranked if key in (limits := limits_in(said))
            ]
            assign(values, key, _strictest_last(key, stated))
        return values

    def parameters(self, node: str, **defaults: Any) -> Values:
        """A node's checked parameters, with `defaults` for what the file leaves unset."""
        values = _merged(defaults, self.given(node))
        sim_time = values.pop("use_sim_time", False)
        if not isinstance(sim_time, bool):
            raise self.error(f"{node}: use_sim_time must be true or false")
        settings = schema_of(node, values).parse(values, f"{self.path}: {node}")
        # Dumped afresh, because ROS refuses a list that mixes 1 and 1.5.
        checked = settings.model_dump(mode="json", exclude_unset=True)
        return {**_without_null(checked), "use_sim_time": sim_time}

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def _is_known(self, key: str) -> bool:
        return any(key in self._fields(node) for node in SCHEMAS)

    def _fields(self, node: str) -> set[str]:
        try:
            said = {**self._shared, **self._sections.get(node, {}), **self._overrides.arguments}
            schema = schema_of(node, said)
            return {"use_sim_time", *schema.model_fields}
        except InputError as error:
            raise self.error(str(error)) from None

    def _nested(self, values: Mapping[Any, Any], depth: int = 0) -> Values:
        """`wind.force: 5` as `wind: {force: 5}`, without the keys that are left blank."""
        if depth > MAX_YAML_DEPTH:  # by dots, which the reader does not see
            raise self.error(f"groups nested over {MAX_YAML_DEPTH} deep")
        result: Values = {}
        groups: dict[str, Values] = {}
        for name, value in values.items():
            key, dot, rest = str(name).partition(".")
            if key in OWNED_BY_ROS:
                continue
            if dot or isinstance(value, dict):
                members = {rest: value} if dot else value
                if repeated := groups.setdefault(key, {}).keys() & members.keys():
                    raise self.error(f"{key}.{repeated.pop()} is given twice")
                groups[key].update(members)
            elif value is not None:
                result[key] = value
        if both := result.keys() & groups.keys():
            raise self.error(f"{both.pop()} is given both as a value and as a group")
        return result | {key: self._nested(group, depth + 1) for key, group in groups.items()}


def _without_null(values: Values) -> Values:
    """ROS has none, so what is unset is written as a node declares it."""
    return {
        key: _without_null(value) if isinstance(value, dict) else declared(key, value)
        for key, value in values.items()
    }


def _merged(*layers: Values) -> Values:
    """Later layers win, key by key within a group."""
    result: Values = {}
    for key, value in (item for layer in layers for item in layer.items()):
        both_groups = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = _merged(result[key], value) if both_groups else value
    return result


class _Stated(Schema):
    """A limit as one source gives it. Its bounds are left to the node's own schema."""

    torque_limit: float = 0.0
    rms_torque_limit: float | None = None
    max_speed: float | None = None
    travel: Travel = None


def _strictest_last(key: str, stated: list[tuple[str, Any]]) -> Any:
    """The last source's value of a limit, unless it allows what an earlier one forbids."""

    def span(source: str, value: Any) -> tuple[float, float]:
        name = key.rpartition(".")[2]
        limit = getattr(_Stated.parse({name: value}, source), name)
        return (-limit, limit) if isinstance(limit, float) else limit or (-math.inf, math.inf)

    winner, value = stated[-1]
    lower, upper = span(winner, value)
    for source, other in stated[:-1]:
        low, high = span(source, other)
        if lower < low or upper > high:
            raise InputError(
                f"{key} is {other} ({source}), but the looser {value} ({winner}) would act: "
                "remove one"
            )
    return value
