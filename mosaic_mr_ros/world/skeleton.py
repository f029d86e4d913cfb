"""Where a URDF's joints are in a pose. It needs only NumPy, so that the monitor can use it."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.core.errors import InputError


def numbers(element: Element | None, attribute: str, default: str = "0 0 0") -> NDArray:
    """An attribute such as `xyz`."""
    text = default if element is None else element.get(attribute, default)
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.empty(0)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise InputError(f"{attribute} must be three numbers, got {text!r:.40}")
    return values


class Bone(NamedTuple):
    """A joint that moves."""

    link: str  # that it carries
    mount: NDArray  # 4 × 4, from the frame of the joint before
    axis: NDArray
    prismatic: bool
    travel: tuple[float, float]


class Skeleton:
    """The chain that leads through the joints `names`, and on to its tip."""

    def __init__(self, urdf: str, names: Sequence[str]) -> None:
        try:
            robot = ElementTree.fromstring(urdf)
        except (ElementTree.ParseError, ValueError) as error:
            raise InputError(f"not valid XML: {error}") from None
        joints = robot.findall("joint")
        named = {joint.get("name"): joint for joint in joints}
        if unknown := [name for name in names if name not in named]:
            raise InputError(f"it has no joint {unknown[0]!r}")
        carriers = {_link(joint, "child"): joint for joint in joints}
        path = _path(carriers, last := _link(named[names[-1]], "child"))
        if [name for joint in path if (name := joint.get("name")) in names] != list(names):
            raise InputError(f"{', '.join(names)} are not one chain")
        self.base = _link(path[0], "parent")
        self.bones: list[Bone] = []
        mount = np.eye(4)
        for joint in path:  # any other joint is drawn at 0
            mount = mount @ _origin(joint)
            if joint.get("name") in names:
                self.bones.append(_bone(joint, mount))
                mount = np.eye(4)
        self.tip = _tip(robot, carriers, last, len(path))[:3]  # in the last link's frame

    def frames(self, positions: NDArray) -> tuple[NDArray, NDArray]:
        """Each joint's frame before it moves, and after. Both have the shape (n, 4, 4)."""
        before, after = [], [np.eye(4)]
        for bone, position in zip(self.bones, positions, strict=True):
            motion = np.eye(4)
            if bone.prismatic:
                motion[:3, 3] = position * bone.axis
            else:
                motion[:3, :3] = _turn(bone.axis, position)
            before.append(after[-1] @ bone.mount)
            after.append(before[-1] @ motion)
        return np.array(before), np.array(after[1:])

    def points(self, positions: NDArray) -> NDArray:
        """Where each joint is, and then the tip, in m. The shape is (n + 1, 3)."""
        frames = self.frames(positions)[1]
        return np.array([*frames[:, :3, 3], frames[-1, :3] @ (*self.tip, 1)])

    def tracks(self, positions: NDArray) -> list[NDArray]:
        """The two ends of each prismatic joint's travel."""
        return [
            frame[:3, 3] + np.outer(bone.travel, frame[:3, :3] @ bone.axis)
            for bone, frame in zip(self.bones, self.frames(positions)[0], strict=True)
            if bone.prismatic
        ]


def _link(joint: Element, end: str) -> str:
    return next((each.get("link", "") for each in joint.findall(end)), "")


def _path(carriers: dict[str, Element], link: str) -> list[Element]:
    """The joints from the base to a link."""
    path: list[Element] = []
    while link in carriers:
        if len(path) == len(carriers):
            raise InputError(f"a loop through link {link!r}")
        path.append(carriers[link])
        link = _link(path[-1], "parent")
    return path[::-1]


def _bone(joint: Element, mount: NDArray) -> Bone:
    axis, limit = numbers(joint.find("axis"), "xyz", "1 0 0"), joint.find("limit")
    if not axis.any():
        raise InputError(f"the axis of joint {joint.get('name')!r} is zero")
    lower, upper = -math.pi, math.pi
    if limit is not None and joint.get("type") != "continuous":
        ends = f"{limit.get('lower', 0)} {limit.get('upper', 0)} 0"
        lower, upper, _ = numbers(None, "lower and upper", ends).tolist()
    prismatic = joint.get("type") == "prismatic"
    along = axis / np.linalg.norm(axis)
    return Bone(_link(joint, "child"), mount, along, prismatic, (lower, upper))


def _tip(robot: Element, carriers: dict[str, Element], last: str, depth: int) -> NDArray:
    """In the last link's frame: the link named `tip`, or else the end of a uniform rod."""
    path = _path(carriers, "tip")
    if len(path) > depth and path[depth - 1] is carriers[last]:
        return np.linalg.multi_dot([np.eye(4), *map(_origin, path[depth:])])[:, 3]
    links = (link for link in robot.findall("link") if link.get("name") == last)
    origins = (link.find(f"{part}/origin") for link in links for part in ("inertial", "visual"))
    centre = next((origin for origin in origins if origin is not None), None)
    return np.append(2 * numbers(centre, "xyz"), 1)


def _origin(joint: Element) -> NDArray:
    origin, frame = joint.find("origin"), np.eye(4)
    for axis, angle in zip(np.eye(3), numbers(origin, "rpy"), strict=True):
        frame[:3, :3] = _turn(axis, angle) @ frame[:3, :3]
    frame[:3, 3] = numbers(origin, "xyz")
    return frame


def _turn(axis: NDArray, angle: float) -> NDArray:
    """Rodrigues' formula."""
    x, y, z = axis
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
