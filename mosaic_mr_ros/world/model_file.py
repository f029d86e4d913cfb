"""Reads a serial chain from a URDF or MJCF file, through MuJoCo."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco

from mosaic_mr_ros.core.errors import InputError

_URDF_STEP = 0.001  # s; a URDF names none, and Euler's method needs a short one
_KINDS = {
    int(mujoco.mjtJoint.mjJNT_HINGE): "revolute",
    int(mujoco.mjtJoint.mjJNT_SLIDE): "prismatic",
}


def read_model(path: Path, urdf: bool) -> tuple[Any, Any]:
    """The file's MjSpec, and the MjModel that it compiles to."""
    try:
        spec = _from_urdf(path) if urdf else mujoco.MjSpec.from_file(str(path))
        spec.compiler.fusestatic = False  # or a link named `tip` would vanish
        model = spec.compile()
        _check_chain(model)
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    return spec, model


def _from_urdf(path: Path) -> Any:
    robot = ElementTree.parse(path).getroot()
    # MuJoCo cannot find package:// meshes, and lets the first link rub against the base.
    for link in robot.findall("link"):
        for shape in (*link.findall("visual"), *link.findall("collision")):
            link.remove(shape)
    moved = robot.findall("joint")
    if not robot.findall("link/inertial") and moved:
        raise InputError("no link has an <inertial>, which a simulation needs")
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.option.timestep = _URDF_STEP
    return spec


def _check_chain(model: Any) -> None:
    if not model.njnt:
        raise InputError("it has no joint that moves")
    for index in range(model.njnt):
        name = model.joint(index).name
        if not name:
            raise InputError(
                f"a joint of body {model.body(model.jnt_bodyid[index]).name!r} has no name"
            )
        if model.jnt_type[index] not in _KINDS:
            raise InputError(f"joint {name!r} is neither a hinge nor a slide")
        if model.dof_parentid[index] != index - 1:
            raise InputError(
                f"a branch: joint {name!r} does not follow {model.joint(index - 1).name!r}"
            )
    if model.neq:
        raise InputError("a loop: it has an equality constraint")


def joints_of(model: Any) -> dict[str, dict[str, Any]]:
    """Each joint's kind and travel, and its motor's limit, under the names of our parameters."""
    joints = {}
    for index in range(model.njnt):
        limited = model.jnt_limited[index]
        joints[model.joint(index).name] = {
            "kind": _KINDS[model.jnt_type[index]],
            "travel": model.jnt_range[index].tolist() if limited else "continuous",
            "torque_limit": 0.0,
        }
    for name, motor in motors_of(model).items():
        if model.actuator_ctrllimited[motor]:
            lower, upper = model.actuator_ctrlrange[motor].tolist()
            joints[name]["torque_limit"] = min(-lower, upper)
        else:
            del joints[name]["torque_limit"]
    return joints


def motors_of(model: Any) -> dict[str, int]:
    """The index of each driven joint's actuator."""
    motors: dict[str, int] = {}
    for index in range(model.nu):
        if (
            model.actuator_trntype[index] != mujoco.mjtTrn.mjTRN_JOINT
            or model.actuator_gaintype[index] != mujoco.mjtGain.mjGAIN_FIXED
            or model.actuator_dyntype[index] != mujoco.mjtDyn.mjDYN_NONE
            or model.actuator_biasprm[index, 1]
        ):
            name = model.actuator(index).name or index
            raise InputError(f"actuator {name!r} is not a <motor> on a joint")
        name = model.joint(model.actuator_trnid[index, 0]).name
        if motors.setdefault(name, index) != index:
            raise InputError(f"joint {name!r} has two actuators")
    return motors
