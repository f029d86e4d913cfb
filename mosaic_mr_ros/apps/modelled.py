"""What a simulation's nodes are told of its `model`: the joints and limits, never the plant."""

from pathlib import Path

from mosaic_mr_ros.apps.configuration import settings_of, shipped
from mosaic_mr_ros.apps.overrides import Values
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, SIMULATOR, TASK
from mosaic_mr_ros.signals.urdf import read_text
from mosaic_mr_ros.world.description import describe


def usual_config(mechanism: str) -> Path:
    """The shipped parameter file for `mechanism:=`, which may be unset."""
    if not mechanism:
        return shipped("sim.yaml")
    own = shipped(f"sim_{mechanism}.yaml")
    return own if mechanism.isidentifier() and own.is_file() else shipped("sim_model.yaml")


def model_defaults(simulator: Values) -> dict[str, Values]:
    """By node. The controller takes the guard's as well."""
    settings = settings_of(SIMULATOR, simulator)
    try:
        period = settings.driver().world.plant.period
    except InputError as error:
        raise InputError(f"{SIMULATOR}: {error}") from None
    joints = {key: simulator[key] for key in ("joints", "mechanism")}
    return {
        GUARD: joints,
        CONTROLLER: {"period": period},
        TASK: {**joints, "model": settings.model},
    }


def model_urdf(simulator: Values) -> str:
    """The user's own, or one that is made from the plant."""
    from mosaic_mr_ros.signals.model import PRESETS, is_urdf  # loads numba

    settings = settings_of(SIMULATOR, simulator)
    if settings.model not in PRESETS and is_urdf(settings.model):
        return read_text(settings.model)
    return describe(settings.usual_task().plant)
