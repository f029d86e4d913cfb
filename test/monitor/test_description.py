from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mosaic_mr_ros.apps.description import robot_description
from mosaic_mr_ros.signals.joint import JointSettings

URDF = Path(__file__).parents[2] / "config" / "pendulum.urdf"


@pytest.mark.parametrize("direction", [1, -1])
def test_the_rod_is_drawn_at_the_angle_that_the_controller_sees(direction):
    joint = JointSettings(joint='hip "<1>"', upright_position=2.5, direction=direction)
    hinge = ElementTree.fromstring(robot_description(URDF, **dict(joint))).find("joint")
    rpy = np.array(hinge.find("origin").get("rpy").split(), float)
    axis = np.array(hinge.find("axis").get("xyz").split(), float)
    tip = (Rotation.from_euler("xyz", rpy) * Rotation.from_rotvec(axis * 3.0)).apply([0, 0, 1])
    assert hinge.get("name") == joint.joint
    assert np.arctan2(tip[0], tip[2]) == pytest.approx(joint.angle(3.0))
