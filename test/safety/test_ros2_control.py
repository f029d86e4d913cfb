"""What the pre-flight reads from ros2_control's parameters and the URDF."""

import math

import pytest

from mosaic_mr_ros.safety.ros2_control import PARAMETERS, clipping, interfaces
from mosaic_mr_ros.signals.limits import Limits

WIDE = '<limit effort="5" velocity="20" lower="-4" upper="4"/>'
WEAK = '<limit effort="2" velocity="1"/>'
OFF = '<limits enable="false"/>'
TRAVEL = {"travel": (-3.5, 3.5)}


def urdf(limit=WIDE, kind="continuous", control="", effort=""):
    return f"""<?xml version="1.0" encoding="UTF-8"?><robot name="rig">
      <joint name="other" type="revolute"><limit effort="0" velocity="0"/></joint>
      <joint name="pendulum" type="{kind}">{limit}</joint>
      <ros2_control name="drive" type="system"><joint name="pendulum">{control}
        <command_interface name="effort">{effort}</command_interface>
      </joint></ros2_control></robot>"""


@pytest.mark.parametrize(
    ("description", "limits", "level", "cause"),
    [
        (urdf(), {}, "ok", ""),
        (urdf(""), {}, "ok", ""),
        (urdf(), {"torque_limit": 5.5}, "FAIL", "clipped at 5 Nm"),
        (urdf('<limit effort="0" velocity="20"/>'), {}, "FAIL", "clipped at 0 Nm"),
        (urdf("", effort='<param name="min">-3</param>'), {}, "FAIL", "clipped at 3 Nm"),
        (urdf(effort='<param name="max">9</param>'), {"torque_limit": 6}, "FAIL", "at 5 Nm"),
        (urdf(), {"max_speed": 25}, "FAIL", "above 20 rad/s"),
        (urdf(kind="revolute"), {}, "FAIL", "outside -4 to 4"),
        (urdf(kind="revolute"), TRAVEL, "ok", ""),
        (urdf(kind="revolute"), {**TRAVEL, "upright_position": 1}, "FAIL", "outside"),
        (urdf(kind="revolute"), {"travel": (-3.3, 0), "upright_position": math.tau}, "FAIL", "out"),
        (urdf(kind="revolute"), {"travel": (-3.3, 0), "direction": -1}, "ok", ""),
        (urdf(WEAK, control=OFF), {}, "ok", ""),
        (urdf(WEAK, effort=OFF), {}, "ok", ""),
        (urdf(WIDE + '<safety_controller k_velocity="1"/>'), {}, "warn", "safety_controller"),
        (urdf(), {"joint": "elbow"}, "warn", "no joint 'elbow'"),
        (urdf('<limit effort="${max}"/>'), {}, "warn", "cannot be read"),
        ("<robot", {}, "warn", "cannot be read"),
        ("", {}, "warn", "nothing on robot_description"),
    ],
)
def test_limits(description, limits, level, cause):
    limits = Limits(**{"torque_limit": 5, **limits})
    (finding,) = clipping(description, limits, {limits.joint: math.pi})
    assert finding.level == level
    assert cause in finding.text


@pytest.mark.parametrize(
    ("parameters", "level", "cause"),
    [
        ({"joints": ["rod"], "interface_name": "effort"}, "ok", ""),
        ({"joint": "rod", "interface_names": ["effort"]}, "ok", ""),
        ({"joints": ["rod", "arm"], "interface_name": "effort"}, "FAIL", "2 elements"),
        ({"joint": "rod", "interface_names": ["kp", "kd", "effort"]}, "FAIL", "3 elements"),
        ({"joints": ["arm"], "interface_name": "effort"}, "FAIL", "arm/effort"),
        ({"joints": ["rod"], "interface_name": "velocity"}, "FAIL", "rod/velocity"),
        ({"joints": ["rod"]}, "skip", ""),
        ({}, "skip", ""),
    ],
)
def test_interfaces(parameters, level, cause):
    finding = interfaces(dict.fromkeys(PARAMETERS) | parameters, ["rod"])
    assert finding.level == level
    assert cause in finding.text


def test_several_motors_must_be_commanded_in_the_order_of_joints():
    def judged(*joints):
        parameters = dict.fromkeys(PARAMETERS) | {"joints": [*joints], "interface_name": "effort"}
        return interfaces(parameters, ["hip", "knee"])

    assert judged("hip", "knee").level == "ok"
    assert judged("knee", "hip").level == judged("hip").level == "FAIL"
    assert "hip/effort, then knee/effort" in judged("knee", "hip").text


def test_clipping_names_the_joint_and_spares_a_passive_one():
    cart = {"kind": "prismatic", "torque_limit": 9, "max_speed": 1, "travel": (-1, 1)}
    limits = Limits(joints=["pendulum", "other"], mechanism={"pendulum": cart})
    (finding,) = clipping(urdf(kind="prismatic"), limits, {"pendulum": 0, "other": 0})
    assert finding.text.startswith("pendulum: torque is clipped at 5 N,")
