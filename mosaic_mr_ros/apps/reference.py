"""Writes docs/parameters.md from the schemas, for `make docs`."""

import inspect
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo

from mosaic_mr_ros.apps.configuration import SCHEMAS, schema_of
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.graph.names import CAN_BRIDGE, CONTROLLER, GUARD, SIMULATOR, TASK
from mosaic_mr_ros.nodes.support.parameters import constraints
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.limits import Limits, MechanismSettings
from mosaic_mr_ros.world.plugin import find_plugin, installed_plugins

_HEAD = """\
# Parameters

<!-- Generated from the schemas by `make docs`. -->

Write these in a [parameter file](simulation.md#the-parameter-file). Units are SI. An unknown key \
or a value out of range stops the node, with the key's name.
"""
_ONE = "Every node takes these, except that the CAN bridge takes only `joint`."
_SEVERAL = (
    "These replace the keys for one joint and its limits. A prismatic joint has m for rad, and N "
    "for Nm."
)
_DRIVE = "drives.NAME."
_NOTES = {CAN_BRIDGE: f"With one joint, leave out the prefix `{_DRIVE}`."}


class _Row(NamedTuple):
    name: str
    default: str
    allowed: str
    meaning: str


def reference() -> str:
    one, several = list(_rows(JointSettings)), list(_rows(MechanismSettings))
    nodes = {node: _without(_node_rows(node), one + several) for node in SCHEMAS}
    shared = [row for row in nodes[GUARD] if row in nodes[CONTROLLER]]
    drive = {row.name.removeprefix(_DRIVE) for row in nodes[CAN_BRIDGE] if _DRIVE in row.name}
    nodes[CAN_BRIDGE] = [row for row in nodes[CAN_BRIDGE] if row.name not in drive]
    parts = [
        _HEAD,
        _section("One joint", _ONE, _table(one)),
        _section("Several joints", _SEVERAL, _table(several)),
        _section("The guard and the controller", _table(shared)),
    ]
    for node, rows in nodes.items():
        own = _without(rows, shared) if node in (GUARD, CONTROLLER) else rows
        extra = _with_model(node, rows) if node in (TASK, SIMULATOR) else ()
        parts.append(_section(node, _NOTES.get(node, ""), _table(own), *extra))
    return "\n".join([*parts, _section("Simulator plugins", *_plugins())])


def _node_rows(node: str, model: str = "") -> list[_Row]:
    return list(_rows(schema_of(node, {"plugins": [], "model": model})))


def _with_model(node: str, of_one_joint: list[_Row]) -> tuple[str, str]:
    rows, known = _node_rows(node, "arm"), [row.name for row in of_one_joint]
    kept = ", ".join(f"`{row.name}`" for row in rows if row.name in known)
    new = [row for row in rows if row.name.split(".")[0] not in (*known, *Limits.model_fields)]
    return f"With [several joints](#several-joints), it takes {kept} and these instead:", _table(
        new
    )


def _plugins() -> tuple[str, str, str]:
    """A table of every plugin's own keys, and one of the keys that several of them share."""
    plugins = {name: find_plugin(name) for name in installed_plugins()}
    rows = {
        name: list(_rows(plugin.Settings))
        for name, plugin in plugins.items()
        if plugin.__module__.startswith("mosaic_mr_ros.")
    }
    owners = {row: [n for n in rows if row in rows[n]] for each in rows.values() for row in each}
    own = []
    for name, each in rows.items():
        summary = str(inspect.getdoc(plugins[name])).split("\n\n")[0]
        own.append(_Row(name, "", "", f"**{' '.join(summary.split())}**"))
        own += [row._replace(name=f"{name}.{row.name}") for row in each if len(owners[row]) == 1]
    shared = [
        row._replace(name=f"PLUGIN.{row.name}", meaning=f"{row.meaning} For {', '.join(names)}.")
        for row, names in owners.items()
        if len(names) > 1
    ]
    return _table(own), "Several plugins share these keys:", _table(shared)


def _without(rows: list[_Row], known: list[_Row]) -> list[_Row]:
    return [row for row in rows if row not in known]


def _section(title: str, *paragraphs: str) -> str:
    return "\n\n".join(filter(None, (f"## {title}", *paragraphs))) + "\n"


def _table(rows: Iterable[_Row]) -> str:
    lines = [f"| `{name}` | {' | '.join(rest)} |" for name, *rest in rows]
    return "\n".join(["| Name | Default | Allowed | Meaning |", "|---|---|---|---|", *lines])


def _rows(schema: type[Schema], prefix: str = "") -> Iterator[_Row]:
    for name, field in schema.model_fields.items():
        if isinstance(field.default, Schema):
            yield from _rows(type(field.default), f"{prefix}{name}.")
        elif _is_group(field):
            yield from _rows(get_args(field.annotation)[1], f"{prefix}{name}.NAME.")
        else:
            default = "required" if field.is_required() else _shown(field.default)
            meaning = (field.description or "").replace("|", r"\|")
            name += ".NAME" if get_origin(field.annotation) is dict else ""
            yield _Row(f"{prefix}{name}", default, _allowed(field), meaning)


def _is_group(field: FieldInfo) -> bool:
    """Whether it maps names to schemas."""
    member = get_args(field.annotation)[1] if get_origin(field.annotation) is dict else None
    return isinstance(member, type) and issubclass(member, Schema)


def _allowed(field: FieldInfo) -> str:
    choices = [choice for choice in get_args(field.annotation) if isinstance(choice, str | int)]
    bounds = constraints(field).replace(">= ", "≥").replace("<= ", "≤")
    bounds = re.sub(r" ?(-?\d[\d.e+-]*)", lambda number: _shown(float(number[1])), bounds)
    return ", ".join(map(_shown, choices)) or bounds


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
