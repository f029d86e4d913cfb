"""The URDF that RViz shows, fitted to the joints' zeros and directions."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from mosaic_mr_ros.signals.limits import JointLimits
from mosaic_mr_ros.world.description import draw, refit, stand_on_base_link


def mechanism_description(urdf: str, chain: Mapping[str, JointLimits]) -> str:
    """The text for robot_state_publisher, which takes readings. It keeps any shapes that it has."""
    robot = ElementTree.fromstring(urdf)
    if not robot.findall("link/visual"):
        draw(robot, list(chain))
    stand_on_base_link(robot)
    for joint in robot.findall("joint"):
        if limits := chain.get(joint.attrib["name"]):
            refit(joint, limits.zero_position, limits.direction)
    return ElementTree.tostring(robot, encoding="unicode")


def robot_description(
    urdf: str | Path, joint: str, upright_position: float = 0.0, direction: int = 1
) -> str:
    """For the short form: the rod of `urdf` stands upright at `upright_position`."""
    robot = ElementTree.parse(urdf).getroot()
    (hinge,) = robot.findall("joint[@type='continuous']")
    hinge.set("name", joint)
    refit(hinge, upright_position, direction)
    return ElementTree.tostring(robot, encoding="unicode")
