"""URDFs for RViz and the monitor, drawn with rods and balls."""

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.world.skeleton import Skeleton, numbers

if TYPE_CHECKING:  # it loads numba
    from mosaic_mr_ros.world.plant import Plant

_ROD, _BALL = 0.02, 0.05  # radii, as shares of the links' whole length
_COLOURS = {"rod": "0.12 0.16 0.2 1", "joint": "0 0.45 0.7 1", "track": "0.7 0.73 0.76 1"}


def describe(plant: "Plant") -> str:
    """Each joint's position is the plant's own, `zero` included. It has no masses."""
    robot = Element("robot", name="mechanism")
    parent = SubElement(robot, "link", name="base_link")
    for link in plant.links:
        joint, parent = _attach(robot, parent, link.name, f"{link.name}_link", link.kind)
        SubElement(joint, "origin", xyz=_words(link.origin), rpy=_words(link.orientation))
        SubElement(joint, "axis", xyz=_words(link.axis))
        limits = {"effort": link.torque_limit or 0, "velocity": link.max_speed}
        if link.travel:
            limits |= {"lower": link.travel[0] + link.zero, "upper": link.travel[1] + link.zero}
        else:
            joint.set("type", "continuous")
        SubElement(joint, "limit", {key: str(value) for key, value in limits.items()})
        refit(joint, link.zero, 1)
    joint, _ = _attach(robot, parent, "tip_mount", "tip", "fixed")
    SubElement(joint, "origin", xyz=_words(plant.tip))
    draw(robot, plant.names)
    return tostring(robot, encoding="unicode")


def draw(robot: Element, names: Sequence[str]) -> None:
    """Give a URDF rods and balls along the chain of the joints `names`."""
    skeleton = Skeleton(tostring(robot, encoding="unicode"), names)
    links = {link.get("name"): link for link in robot.findall("link")}
    ends = [*(bone.mount[:3, 3] for bone in skeleton.bones), skeleton.tip]
    size = sum(math.hypot(*end) for end in ends[1:]) or 1.0
    link = links[skeleton.base]
    for bone, place in zip(skeleton.bones, ends, strict=False):
        _rod(link, np.zeros(3), place, _ROD * size, "rod")
        if bone.prismatic:
            lower, upper = place + np.outer(bone.travel, bone.mount[:3, :3] @ bone.axis)
            _rod(link, lower, upper, _ROD * size / 2, "track")
        link = links[bone.link]
        _shape(link, "sphere", "joint", radius=_BALL * size)
    _rod(link, np.zeros(3), skeleton.tip, _ROD * size, "rod")
    ball = _shape(link, "sphere", "rod", radius=_BALL * size)
    SubElement(ball, "origin", xyz=_words(skeleton.tip))


def stand_on_base_link(robot: Element) -> None:
    """RViz's fixed frame is base_link, whatever the user named the root."""
    links = {link.attrib["name"] for link in robot.findall("link")}
    if "base_link" not in links:
        root = min(links - {child.get("link") for child in robot.findall("joint/child")})
        SubElement(robot, "link", name="base_link")
        joint = SubElement(robot, "joint", name="base_link_mount", type="fixed")
        SubElement(joint, "parent", link="base_link")
        SubElement(joint, "child", link=root)


def refit(joint: Element, zero: float, direction: int) -> None:
    """Make a URDF's joint take a reading, where it took direction × (reading − zero)."""
    from scipy.spatial.transform import Rotation  # slow to import, and rarely needed

    origin, axis = (
        SubElement(joint, tag) if (found := joint.find(tag)) is None else found
        for tag in ("origin", "axis")
    )
    along = numbers(axis, "xyz", "1 0 0")
    along = direction * along / math.hypot(*along)
    axis.set("xyz", _words(along))
    if not zero:
        return
    turn = Rotation.from_euler("xyz", numbers(origin, "rpy"))
    if joint.get("type") == "prismatic":
        origin.set("xyz", _words(numbers(origin, "xyz") - zero * turn.apply(along)))
        return
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, any of the answers will do
        origin.set("rpy", _words((turn * Rotation.from_rotvec(-zero * along)).as_euler("xyz")))


def _attach(robot: Element, parent: Element, name: str, child: str, kind: str) -> list[Element]:
    """A new joint, and the link that it carries."""
    joint = SubElement(robot, "joint", name=name, type=kind)
    SubElement(joint, "parent", link=parent.attrib["name"])
    SubElement(joint, "child", link=child)
    return [joint, SubElement(robot, "link", name=child)]


def _rod(link: Element, start: NDArray, end: NDArray, radius: float, colour: str) -> None:
    x, y, z = end - start
    if length := math.hypot(x, y, z):
        visual = _shape(link, "cylinder", colour, radius=radius, length=length)
        turn = 0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)  # a cylinder lies along z
        SubElement(visual, "origin", xyz=_words((start + end) / 2), rpy=_words(turn))


def _shape(link: Element, shape: str, colour: str, **sizes: float) -> Element:
    visual = SubElement(link, "visual")
    SubElement(SubElement(visual, "geometry"), shape, {k: str(v) for k, v in sizes.items()})
    SubElement(
        SubElement(visual, "material", name=f"mosaic_{colour}"), "color", rgba=_COLOURS[colour]
    )
    return visual


def _words(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)
