"""The parameter `model`: a preset or a file, which gives the joints, their limits and a plant."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import require
from mosaic_mr_ros.signals.limits import LIMITS, Limits
from mosaic_mr_ros.world.chain_task import Task, preset_task, usual_task
from mosaic_mr_ros.world.presets import PRESETS

_HEAD = 65_536  # bytes, in which a file's first element begins after any licence


class ModelSettings(Limits):
    model: str = Field(
        "",
        description=f"{', '.join(PRESETS)}, or a URDF or MJCF file. It supplies `joints`, and the "
        "limits that are left unset. `mechanism:=` sets it.",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_model(cls, values: Any) -> Any:
        """It runs before the base's validator, which checks what this one adds."""
        model = values.get("model") if isinstance(values, Mapping) else None
        if not (model and isinstance(model, str)) or values.get("urdf"):
            return values
        if model not in PRESETS and is_urdf(model):
            return {**values, "urdf": model}
        said, given = _joints_of(model), values.get("mechanism") or {}
        if not (isinstance(given, Mapping) and all(isinstance(v, Mapping) for v in given.values())):
            return {**values, "joints": list(said)}
        if (names := values.get("joints")) and names not in (list(said), tuple(said)):
            raise ValueError(f"joints must be those of {model}: {', '.join(said)}")
        mechanism = {**given, **{name: said[name] | dict(given.get(name, {})) for name in said}}
        for name in said:
            if missing := [
                f"mechanism.{name}.{key}" for key in LIMITS if key not in mechanism[name]
            ]:
                raise ValueError(
                    f"{model}: joint {name!r} lacks a limit: set {' and '.join(missing)}"
                )
        return {**values, "joints": list(said), "mechanism": mechanism}

    def usual_task(self) -> Task:
        """The model's plant under these limits, with the goals that it has unless told others."""
        limits = {
            name: joint.model_dump(include={"kind", *LIMITS})
            | {"torque_limit": joint.torque_limit or None}
            for name, joint in self.chain.items()
        }
        if self.model in PRESETS:
            task = preset_task(self.model)
            if task.plant.names != list(limits):
                raise InputError(f"joints must be those of {self.model}: {task.plant.names}")
            links = tuple(
                link.changed(**limits[link.name] | {"kind": link.kind}) for link in task.plant.links
            )
            return replace(task, plant=replace(task.plant, links=links))
        spec, model = _read(self.model)
        from mosaic_mr_ros.world.mujoco_plant import plant_of  # optional

        plant = plant_of(spec, model, limits)
        return usual_task(plant, plant.upright)


def is_urdf(model: str) -> bool:
    """Whether a file is a URDF rather than MJCF. A URDF may hold a <mujoco> element."""
    path = Path(model).expanduser()
    if not path.is_file():
        raise InputError(f"the mechanism {model!r} is no file, and none of {', '.join(PRESETS)}")
    with path.open("rb") as file:
        head = file.read(_HEAD)
    return b"<robot" in head or b"<mujoco" not in head


def _read(model: str) -> tuple[Any, Any]:
    require("mujoco")
    from mosaic_mr_ros.world.model_file import read_model  # optional

    return read_model(Path(model).expanduser(), is_urdf(model))


def _joints_of(model: str) -> dict[str, dict[str, Any]]:
    if model in PRESETS:
        unset = {"torque_limit": 0.0, "travel": "continuous"}
        return {name: unset | said for name, said in preset_task(model).joints.items()}
    compiled = _read(model)[1]
    from mosaic_mr_ros.world.model_file import joints_of  # optional

    return joints_of(compiled)
