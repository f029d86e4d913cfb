"""A plant as a URDF, for RViz and the monitor: its joints, drawn with rods and balls."""

import math
import warnings
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from mosaic_mr_ros.world.plant import Plant
from mosaic_mr_ros.world.skeleton import numbers
from mosaic_mr_ros.world.vectors import ZERO, Vector, add, scale, subtract

_ROD, _BALL = 0.02, 0.05  # radii, as shares of the links' whole length
_COLOURS = {"rod": "0.12 0.16 0.2 1", "joint": "0 0.45 0.7 1", "track": "0.7 0.73 0.76 1"}


def describe(plant: Plant) -> str:
    """Each joint's position is the plant's own, `zero` included. It has no masses."""
    robot = Element("robot", name="mechanism")
    for name, rgba in _COLOURS.items():
        SubElement(SubElement(robot, "material", name=name), "color", rgba=rgba)
    ends = [*(link.origin for link in plant.links), plant.tip]
    size = sum(math.hypot(*end) for end in ends[1:]) or 1.0
    parent = SubElement(robot, "link", name="base_link")
    for link in plant.links:
        _rod(parent, ZERO, link.origin, _ROD * size, "rod")
        mount = _attach(robot, parent, f"{link.name}_mount", f"{link.name}_link_mount", "fixed")
        SubElement(mount[0], "origin", xyz=_words(link.origin), rpy=_words(link.orientation))
        if link.kind == "prismatic" and link.travel:
            lower, upper = (scale(position, link.axis) for position in link.travel)
            _rod(mount[1], lower, upper, _ROD * size / 2, "track")
        kind = link.kind if link.travel else "continuous"
        joint, parent = _attach(robot, mount[1], link.name, f"{link.name}_link", kind)
        SubElement(joint, "axis", xyz=_words(link.axis))
        limits = {"effort": link.torque_limit or 0, "velocity": link.max_speed}
        if link.travel:
            limits |= {"lower": link.travel[0] + link.zero, "upper": link.travel[1] + link.zero}
        SubElement(joint, "limit", {key: str(value) for key, value in limits.items()})
        refit(joint, link.zero, 1)
        _shape(parent, "sphere", "joint", radius=_BALL * size)
    _rod(parent, ZERO, plant.tip, _ROD * size, "rod")
    joint, tip = _attach(robot, parent, "tip_mount", "tip", "fixed")
    SubElement(joint, "origin", xyz=_words(plant.tip))
    _shape(tip, "sphere", "rod", radius=_BALL * size)
    return tostring(robot, encoding="unicode")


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


def _rod(link: Element, start: Vector, end: Vector, radius: float, colour: str) -> None:
    x, y, z = subtract(end, start)
    if length := math.hypot(x, y, z):
        visual = _shape(link, "cylinder", colour, radius=radius, length=length)
        turn = 0, math.atan2(math.hypot(x, y), z), math.atan2(y, x)  # a cylinder lies along z
        SubElement(visual, "origin", xyz=_words(scale(0.5, add(start, end))), rpy=_words(turn))


def _shape(link: Element, shape: str, colour: str, **sizes: float) -> Element:
    visual = SubElement(link, "visual")
    SubElement(SubElement(visual, "geometry"), shape, {k: str(v) for k, v in sizes.items()})
    SubElement(visual, "material", name=colour)
    return visual


def _words(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)
