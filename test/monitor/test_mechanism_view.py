"""A mechanism's picture, from its URDF and its guard's report. No ROS and no Qt."""

import math
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from mosaic_mr_ros.apps.demo import terminal
from mosaic_mr_ros.apps.demo.summary import MechanismSummary
from mosaic_mr_ros.monitor.history import History
from mosaic_mr_ros.monitor.joints import Joint, reported
from mosaic_mr_ros.safety.interlock import describe_limits
from mosaic_mr_ros.signals.model import ModelSettings
from mosaic_mr_ros.world.description import describe
from mosaic_mr_ros.world.presets import PRESETS, variant
from mosaic_mr_ros.world.skeleton import Skeleton

URDF = (Path(__file__).parents[1] / "models" / "rotary.urdf").read_text()
KEPT = 1e-6  # m: the history keeps positions as float32
JOINTS = Joint("yaw"), Joint("swing")


def watching(name):
    history = History()
    joints = reported(describe_limits(ModelSettings.parse({"model": name})))
    history.describe(joints, describe(PRESETS[name]))
    return history


def points(history, *positions):
    history.series["angle"].add(0, positions)
    return history.picture(0).points


@pytest.mark.parametrize("name", PRESETS)
def test_the_description_has_the_plants_joints_wherever_their_zeros_are(name):
    plant = variant(PRESETS[name], 3)
    pose = np.random.default_rng(0).normal(size=len(plant.links))
    assert Skeleton(describe(plant), plant.names).points(pose) == pytest.approx(plant.points(pose))


def test_a_users_urdf_is_drawn_to_its_tip_or_else_to_twice_its_centre():
    for text, length in ((URDF, 0.32), (URDF.replace('"tip"', '"tool"'), 0.3)):
        tip = Skeleton(text, ["yaw", "swing"]).points([math.pi / 2, 0])[-1]
        assert tip == pytest.approx([0, 0.2, 0.4 + length])


def test_a_cart_is_seen_from_the_side_and_followed_along_its_track():
    history = watching("cart_pole")
    assert history.joints == (
        Joint("cart", prismatic=True, continuous=False),
        Joint("pole", driven=False),
    )
    cart, _, tip = points(history, 0.2, math.pi)
    assert cart[0] > 0
    assert (tip - cart) * history.camera.radius == pytest.approx([0, 0.5], abs=KEPT)
    assert np.abs(points(history, 1.8, math.pi / 2)).max() < 1
    assert history.picture(5) is None, "a stale pose is not drawn"


def test_a_level_arm_is_seen_from_above_and_a_rotary_pole_from_its_front():
    arm = watching("arm")
    links = np.diff(points(arm, 0, math.pi / 2), axis=0) * arm.camera.radius
    assert links == pytest.approx(np.diag([0.33, 0.34]), abs=KEPT)
    rotary = watching("rotary")
    _, hinge, tip = points(rotary, 0, math.pi / 2)
    assert abs(tip - hinge)[0] * rotary.camera.radius == pytest.approx(0.129, rel=0.02)


@pytest.mark.parametrize(
    ("urdf", "cause"),
    [
        ("", "nothing on robot_description"),
        ("<robot", "not valid XML"),
        (URDF.replace('"swing"', '"other"'), "no joint 'swing'"),
        (URDF.replace('<parent link="boom"', '<parent link="table"'), "not one chain"),
        (URDF.replace('<parent link="table"', '<parent link="rod"'), "a loop"),
        (URDF.replace("0 0 0.4", "0 0 nan"), "xyz must be three numbers"),
    ],
    ids=lambda value: value[:12],
)
def test_a_description_that_cannot_be_drawn_says_why(urdf, cause):
    history = History()
    history.describe(JOINTS, urdf)
    assert history.camera is None
    assert cause in history.undrawn


def test_the_demo_shows_each_joint_and_has_a_row_for_each_goal_and_load():
    history = watching("cart_pole")
    for time in np.arange(0, 6, 0.05):
        goal, mass = 0.5 * (time >= 2), 0.01 * (time >= 4)
        said = {"angle": [goal, -math.pi], "goals": [goal, math.pi], "payload": [mass]}
        for name, values in said.items():
            history.series[name].add(time, values)
    assert "cart  +50 cm  pole +180°  payload 0.01 kg" in terminal.line(history, 6, 6)
    assert terminal.mechanism(history.picture(6)).plain.strip()
    console = Console(width=80)
    with console.capture() as capture:
        console.print(MechanismSummary(history, 0, 6).table())
    rows = [line.split()[:5] for line in capture.get().splitlines() if "/180" in line]
    assert [row[:4] for row in rows] == [
        ["0-2", "0", "0/0", "180/180"],
        ["2-4", "0", "50/50", "180/180"],
        ["4-6", "0.01", "50/50", "180/180"],
    ]
