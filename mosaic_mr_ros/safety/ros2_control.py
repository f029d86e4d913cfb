"""What ros2_control will do to the guard's command, by its parameters and the URDF."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from mosaic_mr_ros.safety.preflight import Finding
from mosaic_mr_ros.signals.limits import JointLimits, Limits

# Those of forward_command_controller, and of its variant for several interfaces of one joint.
PARAMETERS = ("joints", "interface_name", "joint", "interface_names")
_REMEDY = "mend the URDF or the guard's limit, or set enforce_command_limits: false"


def interfaces(parameters: Mapping[str, Any], driven: Sequence[str]) -> Finding:
    """Whether the controller takes a command as the efforts of these joints, in this order."""
    joints = parameters["joints"] or [parameters["joint"]]
    kinds = parameters["interface_names"] or [parameters["interface_name"]]
    if not (isinstance(joints, list) and isinstance(kinds, list) and all(joints + kinds)):
        return Finding("skip", "interface", "effort_controller is no forward_command_controller")
    claimed = [f"{name}/{kind}" for name in joints for kind in kinds]
    text = f"effort_controller commands {', '.join(claimed)}"
    wanted = [f"{name}/effort" for name in driven]
    if claimed == wanted:
        return Finding("ok", "interface", text)
    if len(claimed) != len(wanted):
        text += f", so it refuses any command but one of {len(claimed)} elements"
    return Finding("FAIL", "interface", f"{text}: give it exactly {', then '.join(wanted)}")


def clipping(urdf: str, limits: Limits, positions: Mapping[str, float]) -> Iterator[Finding]:
    """Where `enforce_command_limits` cuts torque within `limits`, for joints at these readings."""
    try:
        robot = ElementTree.fromstring(urdf)
        found = [
            finding._replace(text=limits.about(name, finding.text))
            for name, joint in limits.driven.items()
            for finding in _cuts(robot, name, joint, positions[name])
        ]
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        cause = error if urdf else "nothing on robot_description"
        found = [Finding("warn", "limits", f"the URDF's are enforced, but cannot be read: {cause}")]
    yield from found or [Finding("ok", "limits", "the URDF's leave the guard's torque whole")]


def _cuts(
    robot: ElementTree.Element, name: str, limits: JointLimits, position: float
) -> Iterator[Finding]:
    joint, control = (
        next((each for each in robot.iterfind(path) if each.get("name") == name), None)
        for path in ("joint", "ros2_control/joint")
    )
    if joint is None or control is None:
        raise LookupError(f"it has no joint {name!r} under ros2_control")
    torque, unit = _range(joint, control, "effort"), limits.scale.unit
    if torque is None:  # without an effort limit, the others leave torque alone too
        return
    if (largest := min(map(abs, torque))) < limits.torque_limit:
        text = f"torque is clipped at {largest:g} {limits.scale.torque_unit}"
        yield Finding(
            "FAIL", "limits", f"{text}, below torque_limit {limits.torque_limit:g}: {_REMEDY}"
        )
    speed = _range(joint, control, "velocity")
    if speed and (fastest := min(map(abs, speed))) < limits.max_speed:
        text = f"torque is cut above {fastest:g} {unit}/s, below max_speed {limits.max_speed:.3g}"
        yield Finding("FAIL", "limits", f"{text}: {_REMEDY}")
    ends, (lower, upper) = _range(joint, control, "position"), _travel(limits, position)
    if ends and not ends[0] <= lower <= upper <= ends[1]:
        text = f"torque is cut outside {ends[0]:g} to {ends[1]:g} {unit}, which the travel allows"
        yield Finding("FAIL", "limits", f"{text}: {_REMEDY}")
    if joint.find("safety_controller") is not None:
        yield Finding("warn", "limits", "the URDF's safety_controller lowers torque with speed")


def _range(
    joint: ElementTree.Element, control: ElementTree.Element, kind: str
) -> tuple[float, float] | None:
    """The joint's <limit>, narrowed by its command interface's min and max; None if unlimited."""
    interface = f"command_interface[@name='{kind}']"
    switches = (*control.findall("limits"), *control.findall(f"{interface}/limits"))
    if any(switch.get("enable", "").lower() == "false" for switch in switches):
        return None
    lower, upper, limit = -math.inf, math.inf, joint.find("limit")
    if limit is not None and kind != "position":
        upper = abs(float(limit.get(kind, "inf")))
        lower = -upper
    elif limit is not None and joint.get("type") != "continuous":
        lower, upper = float(limit.get("lower", 0)), float(limit.get("upper", 0))
    lower = max(lower, float(control.findtext(f"{interface}/param[@name='min']") or lower))
    upper = min(upper, float(control.findtext(f"{interface}/param[@name='max']") or upper))
    return None if (lower, upper) == (-math.inf, math.inf) else (lower, upper)


def _travel(limits: JointLimits, position: float) -> tuple[float, float]:
    """The travel in the joint's own readings, on the turn where it is."""
    if not limits.travel:
        return -math.inf, math.inf
    lower, upper = sorted(limits.zero_position + limits.direction * end for end in limits.travel)
    inside = lower <= position <= upper
    turns = 0 if inside else limits.scale.turns(position - (lower + upper) / 2)
    return lower + turns, upper + turns
