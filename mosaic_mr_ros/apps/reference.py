"""Writes docs/parameters.md from the schemas, for `make docs`."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from mosaic_mr_ros.apps.configuration import SCHEMAS, schema_of
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.graph.names import SIMULATOR, TASK
from mosaic_mr_ros.nodes.support.parameters import constraints
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.limits import Limits, MechanismSettings
from mosaic_mr_ros.world.plugin import find_plugin, installed_plugins

_HEAD = """\
# Parameters

<!-- Generated from the schemas by `make docs`. -->

Units are SI, and angle 0 is upright. `1` is as good as `1.0`. An unknown key or a value out of \
range stops the node, with the key's name. [simulation.md](simulation.md#the-parameter-file) \
describes the file.
"""
_SEVERAL = """\
The guard, the controller and the CAN bridge take these in place of `joint` and its limits. A \
prismatic joint has m for rad, and N for Nm. See [Several joints](joints.md).
"""
_MODELLED = {
    TASK: "With `joints`, `urdf` or `model`, it takes these, `every`, and the keys of "
    "[several joints](#several-joints).\n",
    SIMULATOR: "With `model`, it takes these, `rate`, `seed`, `plugins`, `start_spread`, `clock`, "
    "`real_time_factor`, and the keys of [several joints](#several-joints).\n",
}


def reference() -> str:
    parts = [_HEAD, "## Every node but the CAN bridge\n", _table(JointSettings)]
    parts += ["## Several joints\n", _SEVERAL, _table(MechanismSettings)]
    for node in SCHEMAS:
        schema = schema_of(node, {"plugins": []})
        bases = (base for base in (JointSettings, MechanismSettings) if issubclass(schema, base))
        inherited = tuple(name for base in bases for name in base.model_fields)
        parts += [f"## {node}\n", _table(schema, skip=inherited)]
    for node in (TASK, SIMULATOR):
        one, several = (schema_of(node, {"plugins": [], "model": model}) for model in ("", "arm"))
        shared = (*one.model_fields, *Limits.model_fields)
        parts += [
            f"## {node}, with several joints\n",
            _MODELLED[node],
            _table(several, skip=shared),
        ]
    parts.append("## Simulator plugins\n")
    for name in installed_plugins():
        plugin = find_plugin(name)
        if plugin.__module__.startswith("mosaic_mr_ros."):
            summary = str(inspect.getdoc(plugin)).split("\n\n")[0]
            parts += [f"### {name}\n", f"{summary}\n", _table(plugin.Settings, f"{name}.")]
    return "\n".join(parts)


def _table(schema: type[Schema], prefix: str = "", skip: tuple[str, ...] = ()) -> str:
    head = "| Name | Default | Allowed | Meaning |\n|---|---|---|---|\n"
    return head + "".join(_rows(schema, prefix, skip))


def _rows(schema: type[Schema], prefix: str, skip: tuple[str, ...] = ()) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        if isinstance(field.default, Schema):
            yield from _rows(type(field.default), f"{prefix}{name}.")
        elif name in skip:
            continue
        elif _is_group(field):
            yield from _rows(get_args(field.annotation)[1], f"{prefix}{name}.NAME.")
        else:
            default = "required" if field.is_required() else _shown(field.default)
            meaning = (field.description or "").replace("|", r"\|")
            name += ".NAME" if get_origin(field.annotation) is dict else ""
            yield f"| `{prefix}{name}` | {default} | {_allowed(field)} | {meaning} |\n"


def _is_group(field: FieldInfo) -> bool:
    """Whether it maps names to schemas."""
    member = get_args(field.annotation)[1] if get_origin(field.annotation) is dict else None
    return isinstance(member, type) and issubclass(member, Schema)


def _allowed(field: FieldInfo) -> str:
    choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str | int)]
    return ", ".join(map(_shown, choices)) or constraints(field)


def _shown(value: Any) -> str:
    if value is None or value in ("", (), {}):
        return "unset"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.5g}" if isinstance(value, float) else str(value)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
