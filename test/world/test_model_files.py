"""URDF and MJCF files as plants, and loads on any joint, on both engines."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.signals.model import ModelSettings
from mosaic_mr_ros.world.chain_task import balance, height
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.pendulum import GRAVITY
from mosaic_mr_ros.world.presets import PRESETS

pytest.importorskip("mujoco")  # rosdep has none

MODELS = Path(__file__).parents[1] / "models"
URDF, MJCF = (MODELS / "rotary.urdf").read_text(), (MODELS / "cart_pole.xml").read_text()
SPEEDS = {"cart": {"max_speed": 8}, "pole": {"max_speed": 20}}


@pytest.fixture
def load(tmp_path):
    def load(text, **values):
        (path := tmp_path / "model.xml").write_text(text)
        return ModelSettings.parse({"model": str(path), **values}).usual_task()

    return load


def as_mjcf(plant):
    """Of a preset whose links have diagonal inertias, a motor each and no spring."""
    bodies = motors = ""
    for link in plant.links:
        origin, axis, centre, inertia = (
            " ".join(map(str, values[:3]))
            for values in (link.origin, link.axis, link.centre, link.inertia)
        )
        bodies += f"""<body pos="{origin}">
            <joint name="{link.name}" axis="{axis}" damping="{link.damping}"/>
            <inertial pos="{centre}" mass="{link.mass}" diaginertia="{inertia}"/>"""
        motors += f'<motor joint="{link.name}" ctrlrange="-20 20"/>'
    return f"""<mujoco><option integrator="RK4" timestep="2e-4" gravity="0 0 {-GRAVITY}"/>
        <worldbody>{bodies}<site name="tip" pos="{" ".join(map(str, plant.tip))}"/>
        {"</body>" * len(plant.links)}</worldbody><actuator>{motors}</actuator></mujoco>"""


def test_a_track_that_is_measured_from_one_end_starts_in_its_middle(load):
    text = (Path(__file__).parents[2] / "config" / "cart_pole.urdf").read_text()
    assert load(text.replace('lower="-1.8"', 'lower="0"')).plant.start == pytest.approx([0.9, 0])


def test_a_urdf_starts_hanging_and_its_goal_is_upright(load):
    task = load(URDF)
    plant = task.plant
    assert plant.joints["yaw"]["travel"] == (-2.5, 2.5)
    assert (plant.names, plant.driven.tolist(), task.shape) == (["yaw", "swing"], [0], balance)
    assert plant.start == pytest.approx([0, math.pi])
    assert plant.start_tip == pytest.approx([0.2, 0, 0.08])
    assert task.targets[0] == pytest.approx([0.2, 0, 0.72])
    assert (task.reward(plant.start), task.reward(np.zeros(2))) == pytest.approx((-1, 1))
    world = ChainWorld(plant)
    world.advance([0.0], 1.0)  # the boom begins inside the table's collision box
    assert world.positions == pytest.approx(plant.start, abs=1e-6)
    world.advance([0.5], 1.0)
    assert world.positions[0] == pytest.approx(2.5, abs=0.05), "it rests on its end stop"


def test_an_mjcf_motor_takes_its_own_unit_and_moves_as_the_preset_does(load):
    plant = load(
        MJCF.replace("<option", f'<option gravity="0 0 {-GRAVITY}"'), mechanism=SPEEDS
    ).plant
    assert plant.torque_limits.tolist() == [1]
    theirs, ours = ChainWorld(plant), ChainWorld("cart_pole")
    theirs.advance([0.3], 0.5)
    ours.advance([3.0], 0.5)
    assert theirs.positions == pytest.approx(ours.positions, abs=1e-5)
    assert plant.tip_at(theirs.positions) == pytest.approx(ours.plant.tip_at(theirs.positions))


def test_a_double_pendulum_is_paid_for_its_height(load):
    speeds = {name: {"max_speed": 30} for name in ("shoulder", "elbow")}
    task = load(as_mjcf(PRESETS["pendubot"]), mechanism=speeds)
    assert (task.shape, task.goals) == (height, (pytest.approx((math.pi, 0)),))


@pytest.mark.parametrize("joint", ["shoulder", "elbow", "wrist"])
def test_both_engines_agree_on_the_loads_of_any_joint(load, joint):
    preset = PRESETS["three_link_arm"]
    modelled = load(as_mjcf(preset), mechanism={n: {"max_speed": 8} for n in preset.names}).plant
    plugins = {
        "wind": {"force": 3, "joint": joint},
        "payload": {"mass": [0, 0.4], "every": 0.1, "joint": joint},
        "curl_field": {"viscosity": 2},
        "partner": {"goal": 1, "joint": joint},
    }
    ends = []
    for plant, names in ((preset, plugins), (modelled, plugins), (preset, {})):
        world = ChainWorld(plant, plugins=list(names), **names)
        world.reset([0.8, -0.5, 0.6])
        world.advance([1.0, 0.5, -0.1], 0.4)
        ends.append(world.positions)
    assert ends[0] == pytest.approx(ends[1], abs=1e-3)
    assert np.abs(ends[0] - ends[2]).max() > 0.05


def test_a_payload_on_the_cart_is_a_heavier_cart():
    plant = PRESETS["cart_pole"]
    loaded = ChainWorld(plant, plugins=["payload"], payload={"mass": 0.7, "joint": "cart"})
    heavier = ChainWorld(replace(plant, links=(plant.links[0].changed(mass=1.2), plant.links[1])))
    for world in (loaded, heavier):
        world.advance([4.0], 0.5)
    assert loaded.positions == pytest.approx(heavier.positions)


def test_a_partner_pulls_its_joint_the_short_way_round_and_tires():
    partner = {"joint": "pole", "goal": [0.5, -0.5], "stiffness": 2, "fatigue": 0.01}
    world = ChainWorld("cart_pole", plugins=["partner"], partner=partner)
    world.reset([0, math.tau])
    world.advance([0.0], 0.05)
    assert world.truth == {"partner_goal": 0.5, "partner_torque": pytest.approx(1)}
    assert world.velocities[1] > 0
    world.advance([0.0], 0.05)
    assert world.truth["partner_goal"] == -0.5


SECOND = '<body><joint name="flag"/><geom size="0.1"/></body><body name="rod">'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (URDF.replace('<mass value="0.1"/>', '<mass value="0"/>'), "mass and inertia .* 'rod'"),
        (URDF.replace("inertial>", "unused>"), "no link has an <inertial>"),
        (URDF.replace('velocity="30"', ""), "joint 'swing' has no max_speed"),
        (URDF.replace("0.32", "${length}"), "xacro"),
        (MJCF.replace('<body name="rod">', SECOND), "a branch: joint 'pole' does not follow"),
        (MJCF.replace('name="pole"', 'name="pole" type="ball"'), "'pole' is neither a hinge"),
        (MJCF.replace('name="pole"', ""), "a joint of body 'rod' has no name"),
        (MJCF.replace("<motor", "<position"), "is not a <motor>"),
        (MJCF.replace('ctrlrange="-1 1"', ""), "set mechanism.cart.torque_limit"),
        (MJCF.replace('range="-1.8 1.8"', ""), "mechanism.cart: a prismatic joint needs travel"),
        (MJCF.replace("</mujoco>", ""), "model.xml: XML"),
        ("", "not valid XML"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_serve_is_refused_with_the_cause(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text, mechanism=SPEEDS if "<mujoco" in text else {})


def test_a_simulation_takes_no_part_of_a_chain(load):
    with pytest.raises(InputError, match="all the joints that move: yaw, swing"):
        load(URDF, joints=["yaw"])
