"""Reads a serial chain's joints and their limits from a URDF."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mosaic_mr_ros.core.errors import InputError

_MAX_BYTES = 4_000_000  # far above a humanoid's, and it ends the reading of a device or a bag
_KINDS = {"revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic"}
_XACRO = "it is xacro that has not been expanded: run `xacro FILE -o robot.urdf` first"


def read_chain(path: str, names: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """What the file says of each joint, from the base on, under the names of our parameters.

    Without `names`, the chain is all the joints that move.
    """
    try:
        robot = _parse(Path(path).expanduser())
        joints = _joints(robot)
        above = _moving_joint_above(robot, joints)
        if names:
            _check_chain(names, joints, above)
        driven = _driven(robot)
        return {
            name: _limits(name, joints[name], driven is None or name in driven)
            for name in names or _only_chain(above)
        }
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def read_text(path: str) -> str:
    """The URDF, whatever the file's encoding."""
    try:
        return ElementTree.tostring(_parse(Path(path).expanduser()), encoding="unicode")
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {error}") from None


def _parse(path: Path) -> Element:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"larger than the limit of {_MAX_BYTES} bytes")
    try:
        robot = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:  # or an unknown encoding
        raise InputError(_XACRO if b"<xacro:" in content else f"not valid XML: {error}") from None
    for element in robot.iter():
        if "xacro" in element.tag or any("${" in value for value in element.attrib.values()):
            raise InputError(_XACRO)
    if robot.tag != "robot":
        raise InputError(f"not a URDF: it begins with <{robot.tag}>, not <robot>")
    return robot


def _joints(robot: Element) -> dict[str, Element]:
    joints: dict[str, Element] = {}
    for joint in robot.findall("joint"):
        name = joint.get("name", "")
        if not name or name in joints:
            raise InputError(f"two joints are named {name!r}" if name else "a joint has no name")
        joints[name] = joint
    return joints


def _moving_joint_above(robot: Element, joints: dict[str, Element]) -> dict[str, str | None]:
    """For each joint that is not fixed, the next such joint on the way to the base."""
    links = {link.get("name") for link in robot.findall("link")}

    def link(name: str, end: str) -> str:
        found = next((each.get("link") for each in joints[name].findall(end)), None)
        if found is None or found not in links:
            raise InputError(f"the {end} of joint {name!r} is {found!r}, which is no link")
        return found

    carrier: dict[str, str] = {}  # of each link
    for name in joints:
        child = link(name, "child")
        if carrier.setdefault(child, name) != name:
            raise InputError(
                f"a loop: joints {carrier[child]!r} and {name!r} both end in link {child!r}"
            )
    parents = {name: carrier.get(link(name, "parent")) for name in joints}
    above: dict[str, str | None] = {}
    for name in joints:
        path = {name: None}  # an ordered set
        parent = parents[name]
        while parent and parent not in above:
            if parent in path:
                raise InputError(f"a loop: joint {parent!r} leads back to itself")
            path[parent], parent = None, parents[parent]
        for each in reversed(path):
            parent = parents[each]
            fixed = parent and joints[parent].get("type") == "fixed"
            above[each] = above[parent] if parent and fixed else parent
    return {name: above[name] for name, joint in joints.items() if joint.get("type") != "fixed"}


def _only_chain(above: dict[str, str | None]) -> list[str]:
    below: dict[str | None, str] = {}
    for name, parent in above.items():
        if below.setdefault(parent, name) != name:
            raise InputError(
                f"a branch: joints {below[parent]!r} and {name!r} both follow "
                f"{repr(parent) if parent else 'the base'}. Name one chain in `joints`"
            )
    if not below:
        raise InputError("it has no joint that moves")
    chain = [below[None]]
    while chain[-1] in below:
        chain.append(below[chain[-1]])
    return chain


def _check_chain(
    names: Sequence[str], joints: dict[str, Element], above: dict[str, str | None]
) -> None:
    for name in names:
        if name not in above:
            cause = f"joint {name!r} is fixed" if name in joints else f"no joint {name!r}"
            raise InputError(f"{cause}; those that move are {', '.join(above) or 'none'}")
    for first, second in pairwise(names):
        if (parent := above[second]) != first:
            raise InputError(
                f"`joints` must be one chain, from the base on and without a branch, but "
                f"{second!r} follows {repr(parent) if parent else 'the base'}, not {first!r}"
            )


def _driven(robot: Element) -> set[str | None] | None:
    """The joints with a motor; None if the file does not describe its motors.

    <limit> must have an effort, so a passive joint often has one that means nothing.
    """
    if controlled := robot.findall("ros2_control/joint"):
        effort = "command_interface[@name='effort']"
        return {joint.get("name") for joint in controlled if joint.find(effort) is not None}
    return {joint.get("name") for joint in robot.findall("transmission/joint")} or None


def _limits(name: str, joint: Element, driven: bool) -> dict[str, Any]:
    kind, limit = joint.get("type", ""), joint.find("limit")
    if kind not in _KINDS:
        raise InputError(f"joint {name!r} has the type {kind!r}; valid: {', '.join(_KINDS)}")
    if joint.find("mimic") is not None:
        raise InputError(f"joint {name!r} mimics another, and each joint must move on its own")

    def number(attribute: str) -> float | None:
        text = None if limit is None else limit.get(attribute)
        try:
            if text is None or math.isfinite(float(text)):
                return None if text is None else float(text)
        except ValueError:
            pass
        raise InputError(f"the {attribute} limit of joint {name!r} is no number: {text!r:.40}")

    # URDF takes a missing end as 0, and exporters write 0 for a limit that nobody filled in.
    ends = number("lower") or 0.0, number("upper") or 0.0
    said = {
        "kind": _KINDS[kind],
        "torque_limit": number("effort") if driven else 0.0,
        "max_speed": number("velocity") or None,
        "travel": "continuous" if kind == "continuous" else ends if any(ends) else None,
    }
    return {key: value for key, value in said.items() if value is not None}
