import math
from pathlib import Path

import pytest
import rclpy
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration, shipped
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import (
    CAN_BRIDGE,
    CONTROLLER,
    EFFORT_COMMANDS,
    GUARD,
    OBSERVER,
    SIMULATOR,
    TASK,
)
from mosaic_mr_ros.nodes.support.overrides import given_parameters

LIMITS = "torque_limit: 2, max_speed: 10, travel: continuous"


@pytest.fixture
def read(tmp_path):
    def read(shared="", **sections):
        bodies = {"/**": shared, **{f"/**/mosaic_{node}": body for node, body in sections.items()}}
        path = tmp_path / "nodes.yaml"
        path.write_text("".join(f"{k}: {{ros__parameters: {{{v}}}}}\n" for k, v in bodies.items()))
        return Configuration(path)

    return read


def test_shared_keys_reach_the_nodes_that_have_them(read, tmp_path):
    nodes = stack.simulation(
        read("joint: shaft, torque_limit: 3", simulator="wind.force: [0, 2.5], wind.every: 1e0"),
        tmp_path,
    )
    assert {node: values["joint"] for node, values in nodes.items()} == dict.fromkeys(
        (SIMULATOR, TASK, GUARD, CONTROLLER), "shaft"
    )
    assert [node for node in nodes if nodes[node].get("torque_limit") == 3] == [GUARD, CONTROLLER]
    assert nodes[SIMULATOR]["wind"] == {"force": [0.0, 2.5], "every": 1.0}


def test_simulated_time_reaches_every_node_and_slows_the_guard(read, tmp_path):
    nodes = stack.simulation(read(simulator="clock: true, real_time_factor: 0.5"), tmp_path)
    assert [node for node in nodes if not nodes[node]["use_sim_time"]] == [SIMULATOR]
    assert nodes[GUARD]["command_timeout"] == pytest.approx(0.3)


def test_the_realai_file_is_that_benchmarks_pendulum(tmp_path):
    nodes = stack.simulation(Configuration("realai.yaml"), tmp_path)
    assert nodes[SIMULATOR]["inertia"] == pytest.approx(0.57288 * 0.5**2)
    assert nodes[SIMULATOR]["gravity"] == pytest.approx(0.57288 * 9.81 * 0.5, rel=1e-5)
    assert nodes[GUARD]["torque_limit"] == nodes[CONTROLLER]["torque_limit"] == 2


def test_a_rig_is_disarmed_and_keeps_what_it_learns(read, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    nodes = stack.rig(read(f"{LIMITS}, joint: ../arm/hip"))
    assert nodes.keys() == {GUARD, CONTROLLER, TASK, OBSERVER}
    assert not any(values.get("autostart") for values in nodes.values())
    assert nodes[CONTROLLER]["travel"] == "continuous"
    assert nodes[CONTROLLER]["checkpoint"] == nodes[OBSERVER]["checkpoint"]
    assert Path(nodes[CONTROLLER]["checkpoint"]).parent == tmp_path / "mosaic_mr_ros"


def test_only_a_rig_starts_the_can_bridge(read, tmp_path):
    both = read(LIMITS, can_bridge="position_range: 12.5, velocity_range: 76, torque_range: 12")
    assert stack.driver_side(both).keys() == {GUARD, CAN_BRIDGE}
    assert stack.rig(both)[CAN_BRIDGE]["torque_limit"] == 2
    assert CAN_BRIDGE not in stack.simulation(both, tmp_path)


def test_the_rig_template_demands_its_limits_and_nothing_else(tmp_path):
    with pytest.raises(InputError, match="no default for torque_limit, max_speed, travel"):
        stack.rig(Configuration(shipped("rig.yaml")))
    text = shipped("rig.yaml").read_text()
    for key, value in (("torque_limit", 1), ("max_speed", 9), ("travel", [-4, 4.5])):
        text = text.replace(f"{key}:", f"{key}: {value}")
    (tmp_path / "rig.yaml").write_text(text)
    guard = stack.rig(Configuration(tmp_path / "rig.yaml"))[GUARD]
    assert (guard["torque_limit"], guard["max_speed"], guard["travel"]) == (1, 9, [-4, 4.5])


def test_ros2_control_listens_where_the_guard_speaks():
    file = yaml.safe_load(shipped("ros2_control.yaml").read_text())
    name = EFFORT_COMMANDS.removesuffix("/commands")
    assert "ForwardCommand" in file["/**/controller_manager"]["ros__parameters"][name]["type"]
    assert file[f"/**/{name}"]["ros__parameters"]["joints"] == [stack.joint_of({}).joint]


@pytest.mark.parametrize(
    ("shared", "sections", "cause"),
    [
        ("torque_limt: 2", {}, "unknown key torque_limt"),
        (f"{LIMITS}, autostart: true", {}, "autostart is for simulation"),
        (LIMITS, {"gaurd": ""}, "unknown section /\\*\\*/mosaic_gaurd"),
        (LIMITS, {"guard": "max_speed: -1"}, "mosaic_guard: max_speed"),
        (LIMITS, {"guard": "max_speed: 20"}, "max_speed is 10 .* the looser 20"),
        (LIMITS, {"guard": "max_speed: 5"}, "differ in max_speed"),
        (LIMITS, {"task": "upright_position: 1"}, "mosaic_task and mosaic_guard differ"),
        (LIMITS, {"task": "goal: 60"}, "radians"),
        (LIMITS, {"simulator": "wind.force: 1, wind: {force: 2}"}, "wind.force is given twice"),
        (LIMITS, {"simulator": "wind.force: 1, wind: 2"}, "wind is given both"),
        (f"{LIMITS}, wind: &a {{more: *a}}", {}, "nested over 20"),
    ],
)
def test_a_bad_rig_file_is_refused_by_name(read, shared, sections, cause):
    with pytest.raises(InputError, match=cause):
        stack.rig(read(shared, **sections))


def test_a_simulation_cannot_write_a_checkpoint_that_passes_for_a_rigs(read, tmp_path):
    with pytest.raises(InputError, match="pass for a rig's"):
        stack.simulation(read(f"autostart: false, checkpoint: {tmp_path}/a.npz"), tmp_path)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    text=st.sampled_from(["1e3", "true", "0x10", "a: b # c", 'é "\\', "$(env HOME)", "x " * 80]),
    numbers=st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=1, max_size=3),
)
def test_ros_reads_back_what_is_written(shared_graph, text, numbers):
    values = {"joint": text, "group": {"a": numbers, "b": numbers, "c": math.tau}}
    file = stack.write_parameters(values, shared_graph.folder / "written.yaml")
    arguments = ["--ros-args", "--params-file", str(file)]
    node = rclpy.create_node("reader", context=shared_graph.context, cli_args=arguments)
    assert given_parameters(node, arguments) == values
    node.destroy_node()
