"""The pendulum's URDF, fitted to a joint's name, zero and direction."""

from pathlib import Path
from xml.etree import ElementTree


def robot_description(
    urdf: str | Path, joint: str, upright_position: float = 0.0, direction: int = 1
) -> str:
    """The text for robot_state_publisher: the rod stands upright at `upright_position`."""
    robot = ElementTree.parse(urdf).getroot()
    (hinge,) = robot.findall("joint[@type='continuous']")
    (origin,), (axis,) = hinge.findall("origin"), hinge.findall("axis")
    hinge.set("name", joint)
    origin.set("rpy", f"0 {-direction * upright_position} 0")
    axis.set("xyz", f"0 {direction} 0")
    return ElementTree.tostring(robot, encoding="unicode")
