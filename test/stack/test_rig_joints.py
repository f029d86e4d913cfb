"""What the rig launch would start for several joints, without `launch`."""

import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from mosaic_mr_ros.apps.configuration import shipped
from mosaic_mr_ros.apps.plan import plan
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CAN_BRIDGE, CONTROLLER, GUARD, OBSERVER, TASK
from mosaic_mr_ros.world.presets import PRESETS
from mosaic_mr_ros.world.skeleton import Skeleton

URDF = {"urdf": str(shipped("cart_pole.urdf"))}


@pytest.fixture
def launch(tmp_path):
    """The parameters of each node, from the template with `shared` and `sections` added."""

    def launch(shared=URDF, sections=(), typed=(), parent=(), scenario="rig", **arguments):
        tree = yaml.safe_load(shipped("rig_cart_pole.yaml").read_text())
        tree["/**"]["ros__parameters"] |= shared
        tree |= {f"/**/{node}": {"ros__parameters": said} for node, said in dict(sections).items()}
        (config := tmp_path / "rig.yaml").write_text(yaml.dump(tree))
        arguments["config"] = str(config)
        made = plan(tmp_path, scenario, "/", arguments, dict(typed), parent, [])
        files = {node["executable"]: node["parameters"] for node in made["nodes"]}
        files |= {"view": made["view"]} if "rviz" in arguments else {}
        return {
            node: yaml.safe_load(Path(file).read_text())["/**"]["ros__parameters"]
            for node, file in files.items()
        }

    return launch


def test_the_nodes_get_the_urdfs_limits_and_the_task_gets_the_file(launch):
    nodes = launch()
    assert nodes.keys() == {GUARD, CONTROLLER, TASK, OBSERVER}
    assert all(node["mechanism"] == nodes[GUARD]["mechanism"] for node in nodes.values())
    assert "urdf" not in nodes[GUARD]
    cart, pole = (nodes[GUARD]["mechanism"][name] for name in nodes[GUARD]["joints"])
    assert (cart["torque_limit"], cart["travel"]) == (10, [-1.8, 1.8])
    assert (pole["torque_limit"], pole["travel"]) == (0, "continuous")
    assert nodes[TASK]["urdf"] == URDF["urdf"]
    assert nodes[CONTROLLER]["checkpoint"].endswith("/cart-pole.npz")
    assert nodes[OBSERVER]["checkpoint"] == nodes[CONTROLLER]["checkpoint"]


def test_rviz_gets_the_urdf_with_shapes_and_takes_the_drivers_readings(launch):
    mirrored = {"zero_position": 0.3, "direction": -1, "hanging_position": 0}
    shared = {**URDF, "mechanism": {"cart": {"zero_position": 1}, "pole": mirrored}}
    urdf = launch(shared, rviz="true")["view"]["robot_description"]
    cart, _, tip = Skeleton(urdf, ["cart", "pole"]).points([1.5, 0.3 - math.pi / 2])
    assert (cart[0], *(tip - cart)) == pytest.approx((0.5, 0.5, 0, 0))
    links = ElementTree.fromstring(urdf).findall("link[visual]")
    assert {link.get("name") for link in links} == {"base_link", "carriage", "rod"}


def test_an_argument_replaces_one_joints_limit_in_every_node(launch):
    nodes = launch(typed={"mechanism.cart.torque_limit": "2", "mechanism.cart.travel": "[-1,.5]"})
    for node in (GUARD, CONTROLLER):
        cart = nodes[node]["mechanism"]["cart"]
        assert (cart["torque_limit"], cart["travel"], cart["max_speed"]) == (2, [-1, 0.5], 8)


def test_the_can_page_starts_a_bridge_with_two_drives(launch):
    page = (Path(__file__).parents[2] / "docs" / "can.md").read_text(encoding="utf-8")
    shared, bridge = yaml.safe_load(re.findall("```yaml\n(.*?)```", page, re.DOTALL)[-1]).values()
    sections = {CAN_BRIDGE: bridge["ros__parameters"]}
    nodes = launch(shared["ros__parameters"], sections, scenario="guard")
    assert nodes[CAN_BRIDGE]["mechanism"] == nodes[GUARD]["mechanism"]
    assert [nodes[CAN_BRIDGE]["drives"][name]["can_id"] for name in nodes[GUARD]["joints"]] == [
        1,
        2,
    ]


CART = {"kind": "prismatic", "torque_limit": 5, "max_speed": 2, "travel": [-1, 1]}
POLE = {"max_speed": 20, "travel": "continuous", "hanging_position": 0}
STRONGER = {"mechanism.cart.torque_limit": 6}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"shared": {}}, "mechanism.cart: a prismatic joint needs travel and max_speed"),
        ({"shared": {"mechanism": {"cart": CART}}}, "no default for mechanism.pole.max_speed"),
        ({"torque_limit": "1"}, "torque_limit is for one joint alone"),
        ({"typed": {"mechanism.crat.torque_limit": "1"}}, "crat is none of the joints"),
        ({"sections": {GUARD: STRONGER}}, "differ in mechanism.cart.torque_limit"),
        (
            {"shared": {**URDF, "mechanism": {"cart": CART}}, "parent": [*STRONGER.items()]},
            r"mechanism.cart.torque_limit is 5 .* the looser 6 \(SetParameter",
        ),
        (
            {"sections": {TASK: {"mechanism.pole.direction": -1}}},
            "mosaic_task and mosaic_guard differ in mechanism.pole.direction",
        ),
        ({"sections": {TASK: {"goal": 0}}}, "set goals.NAME"),
        ({"sections": {TASK: {"reward": "height", "goals.pole": 0}}}, "above its start"),
        ({"shared": {**URDF, "mechanism": {}}}, "launch with task:=false"),
        ({"sections": {CONTROLLER: {"partnered": True}}}, "partnered"),
        ({"shared": {"mechanism": {"cart": CART, "pole": POLE}}, "rviz": "true"}, "needs `urdf`"),
    ],
)
def test_a_launch_is_refused_with_the_cause(launch, given, cause):
    with pytest.raises(InputError, match=cause):
        launch(**given)


def test_with_your_own_task_no_joint_need_hang(launch):
    assert launch({**URDF, "mechanism": {}}, task="false").keys() == {GUARD, CONTROLLER, OBSERVER}


def test_the_ros2_control_file_has_each_mechanisms_motors():
    lines = re.findall(r"# joints: (\[.*\]) +# (\w+)", shipped("ros2_control.yaml").read_text())
    motors = {name: [plant.names[i] for i in plant.driven] for name, plant in PRESETS.items()}
    assert {name: yaml.safe_load(joints) for joints, name in lines} == motors
