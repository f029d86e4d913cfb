"""What sim.launch.py would start for `mechanism:=`, without `launch`."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml

from mosaic_mr_ros.apps.plan import plan
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, OBSERVER, SIMULATOR, TASK
from mosaic_mr_ros.signals.simulated import simulator_schema
from mosaic_mr_ros.world.presets import PRESETS
from mosaic_mr_ros.world.skeleton import Skeleton

ROOT = Path(__file__).parents[2]
MIRRORED = {
    "cart": {"zero_position": 0.3, "direction": -1},
    "pole": {"zero_position": 1.0, "direction": -1},
}


@pytest.fixture
def launch(tmp_path):
    """The parameters of each node, and of RViz's robot_state_publisher as `view`."""

    def launch(mechanism="", sections=None, typed=(), config="", **arguments):
        if sections:
            tree = {node: {"ros__parameters": said} for node, said in sections.items()}
            (config := tmp_path / "sim.yaml").write_text(yaml.dump(tree))
        arguments |= {"config": str(config), "mechanism": str(mechanism)}
        made = plan(tmp_path, "sim", "/sim_plan", arguments, dict(typed), [], [])
        files = {node["executable"]: node["parameters"] for node in made["nodes"]}
        return {
            node: yaml.safe_load(Path(file).read_text())["/**"]["ros__parameters"]
            for node, file in (files | {"view": made["view"]}).items()
        }

    return launch


@pytest.mark.parametrize("name", PRESETS)
def test_the_controller_is_told_a_presets_limits_and_never_the_model(launch, name):
    nodes, plant = launch(name), PRESETS[name]
    assert nodes[SIMULATOR]["model"] == nodes[TASK]["model"] == name
    assert "model" not in nodes[CONTROLLER] | nodes[GUARD]
    assert (nodes[CONTROLLER]["joints"], nodes[CONTROLLER]["period"]) == (plant.names, plant.period)
    for node in (GUARD, CONTROLLER):
        limits = [nodes[node]["mechanism"][joint]["torque_limit"] for joint in plant.names]
        assert limits == [link.torque_limit or 0 for link in plant.links]


def test_the_observer_starts_once_there_is_a_checkpoint_for_it_to_read(launch, tmp_path):
    assert OBSERVER not in launch("arm")
    observer = launch("arm", checkpoint=str(tmp_path / "arm.npz"))[OBSERVER]
    assert observer["joints"] == ["shoulder", "elbow"]
    assert observer["checkpoint"] == str(tmp_path / "arm.npz")


def test_without_a_mechanism_it_is_the_papers_pendulum(launch):
    nodes = launch()
    assert (nodes[GUARD]["torque_limit"], nodes[SIMULATOR]["wind"]["force"]) == (15, [0, 5])


def test_a_urdf_gives_the_limits_that_no_argument_replaces_and_rviz_shows_it(launch):
    pytest.importorskip("mujoco")
    nodes = launch(
        ROOT / "test/models/rotary.urdf", typed={"mechanism.yaw.torque_limit": "0.2"}, rviz="true"
    )
    for node in (GUARD, CONTROLLER):
        yaw = nodes[node]["mechanism"]["yaw"]
        assert (yaw["torque_limit"], yaw["travel"]) == (0.2, [-2.5, 2.5])
    robot = ElementTree.fromstring(nodes["view"]["robot_description"])
    assert robot.find("link/visual/geometry/mesh") is not None
    assert robot.find("joint/parent[@link='base_link']") is not None


def test_rviz_and_the_driver_agree_with_the_plant_on_mirrored_joints(launch):
    nodes = launch("cart_pole", {"/**": {"mechanism": MIRRORED}}, rviz="true")
    del nodes[SIMULATOR]["use_sim_time"]
    driver = simulator_schema(nodes[SIMULATOR]).parse(nodes[SIMULATOR]).driver()
    driver.hold([5.0])
    driver.advance(0.3)
    readings, _, efforts = driver.read()
    world = driver.world
    assert world.positions[0] < 0 < readings[0] - 0.3
    assert efforts == pytest.approx([5, 0])
    shown = Skeleton(nodes["view"]["robot_description"], driver.names).points(readings)
    assert shown == pytest.approx(world.plant.points(world.positions))
    assert not any(map(driver.accepts, ([], [1.0, 0.0], [np.nan])))


def test_a_rigs_file_is_rehearsed_with_its_own_settings(launch):
    nodes = launch("cart_pole", config="rig_cart_pole.yaml")
    assert nodes[TASK]["mechanism"]["pole"]["hanging_position"] == 0
    assert nodes[CONTROLLER]["period"] == 0.02


def test_the_manuals_example_works(launch, tmp_path):
    page = (ROOT / "docs" / "simulation.md").read_text(encoding="utf-8")
    (config := tmp_path / "example.yaml").write_text(re.findall("```yaml\n(.*?)```", page, re.S)[1])
    assert launch(config=config)[TASK]["goals"]["cart"] == [-0.5, 0.5]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"mechanism": "furuta"}, "'furuta' is no file, and none of cart_pole"),
        ({"mechanism": "arm", "torque_limit": "3"}, "torque_limit is for one joint alone"),
        ({"mechanism": "arm", "config": "sim.yaml"}, "set goals.NAME"),
        ({"config": "rig_cart_pole.yaml"}, "pass mechanism:="),
        ({"mechanism": "arm", "sections": {TASK: {"reward": "height"}}}, "above its start"),
        ({"mechanism": "arm", "sections": {SIMULATOR: {"wind.joint": "hip"}}}, "no joint is 'hip'"),
        (
            {"mechanism": "arm", "sections": {GUARD: {"mechanism.elbow.direction": -1}}},
            "and mosaic_guard differ in mechanism.elbow.direction",
        ),
    ],
)
def test_a_launch_is_refused_with_the_cause(launch, given, cause):
    with pytest.raises(InputError, match=cause):
        launch(**given)
