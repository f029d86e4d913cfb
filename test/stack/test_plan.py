"""What a launch file would start, without `launch`."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.apps.plan import plan
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CAN_BRIDGE, CONTROLLER, GUARD, OBSERVER, TASK

SHARED = {"torque_limit": 4, "max_speed": 10, "travel": [-1, 5]}
BRIDGE = {"position_range": 12.5, "velocity_range": 76, "torque_range": 12}


def write(path, sections):
    path.write_text(yaml.dump({k: {"ros__parameters": v} for k, v in sections.items()}))
    return str(path)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """The parameters of each node. A mapping in `parent` stands for a file with those sections."""

    def launch(
        scenario="rig", at="/lab", by_node=None, parent=(), stray=None, remap=(), **arguments
    ):
        folder = tmp_path_factory.mktemp("plan")
        sections = {"/**": SHARED, CAN_BRIDGE: dict(BRIDGE)}
        for node, values in (by_node or {}).items():
            sections[node] = sections.get(node, {}) | values
        arguments["config"] = write(folder / "config.yaml", sections)
        parent = [
            write(folder / f"parent{i}.yaml", entry) if isinstance(entry, dict) else entry
            for i, entry in enumerate(parent)
        ]
        nodes = plan(folder, scenario, at, arguments, stray or {}, parent, remap)["nodes"]
        files = {node["executable"]: Path(node["parameters"]).read_text() for node in nodes}
        return {k: yaml.safe_load(text)["/**"]["ros__parameters"] for k, text in files.items()}

    return launch


def each(nodes, key):
    return {node: values[key] for node, values in nodes.items() if key in values}


def test_arguments_replace_the_files_values_in_every_node(launch):
    nodes = launch(
        by_node={CAN_BRIDGE: {"torque_limit": 3}, CONTROLLER: {"checkpoint": "old.npz"}},
        torque_limit="1.5",
        max_speed="20",
        travel="[-.5, 4]",
        checkpoint="1e3",
    )
    assert each(nodes, "torque_limit") == {GUARD: 1.5, CONTROLLER: 1.5, CAN_BRIDGE: 1.5}
    assert each(nodes, "max_speed") == {GUARD: 20, CONTROLLER: 20, CAN_BRIDGE: 20}
    assert each(nodes, "travel") == {GUARD: [-0.5, 4], CONTROLLER: [-0.5, 4]}
    assert each(nodes, "checkpoint") == {CONTROLLER: "1e3", OBSERVER: "1e3"}


torques = st.none() | st.integers(1, 6)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    node=st.sampled_from([GUARD, CAN_BRIDGE]),
    in_section=torques,
    pair=torques,
    file=torques,
    typed=torques,
)
def test_the_strictest_limit_acts_or_the_launch_refuses(
    launch, node, in_section, pair, file, typed
):
    parents = [("torque_limit", pair)] if pair else []
    parents += [{f"/**/{node}": {"torque_limit": file}}] if file else []
    stated = [pair, file, typed] if typed else [SHARED["torque_limit"], in_section, pair, file]
    stated = [limit for limit in stated if limit]
    try:
        nodes = launch(
            "guard",
            by_node={node: {"torque_limit": in_section}},
            parent=parents,
            torque_limit=str(typed or ""),
        )
    except InputError as error:
        assert "looser" in str(error)
        # The other node hears only of the parent's pair, and of the argument or /**.
        assert stated[-1] > min(stated) or (pair and not typed and pair > SHARED["torque_limit"])
    else:
        assert nodes[node]["torque_limit"] == min(stated)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"by_node": {CAN_BRIDGE: {"torque_limit": 9}}}, r"4 .*/\*\*.* 9 .*mosaic_can_bridge"),
        ({"by_node": {GUARD: {"travel": "continuous"}}}, "looser continuous"),
        ({"parent": [("travel", [-2.0, 4.0])]}, "looser .*SetParameter"),
        ({"parent": [("max_speed", 5)], "max_speed": "6"}, "looser 6 .the launch argument"),
        ({"parent": [("autostart", "true")]}, "autostart is for simulation"),
        ({"parent": [("torque_limt", 1)]}, "torque_limt looks like a limit"),
        ({"parent": [{GUARD: {"timeuot": 1}}]}, "unknown key timeuot"),
        ({"torque_limit": "2,5"}, "launch argument: torque_limit"),
        ({"torque_limit": "nan"}, "launch argument: torque_limit"),
        ({"travel": "4"}, "launch argument: travel"),
        *(
            ({"stray": {name: "1"}}, f"{name} looks like a limit")
            for name in ("torqe_limt", "Torque-Limit", "travle", "max_vel", "rms_torque_limit")
        ),
        ({"at": "/lab/sim2"}, "is a simulation's"),
        ({"scenario": "sim", "at": "/simple_pendulum"}, "could be a real motor's"),
        (
            {"scenario": "sim", "at": "/sim", "remap": [["effort_controller/commands", "/motor"]]},
            "to a real motor",
        ),
    ],
)
def test_a_launch_is_refused_with_the_cause(launch, given, cause):
    with pytest.raises(InputError, match=cause):
        launch(**given)


def test_a_parent_reaches_only_the_nodes_and_keys_that_it_means(launch):
    file = {"/other/**": {"torque_limit": 1}, "/*/*": {"max_speed": 7}, "/base": {"max_speed": 1}}
    nodes = launch(
        by_node={TASK: {"goal": 0.5}},
        parent=[("robot_description", "<a: ["), ("use_sim_time", True), ("goal", 1), file],
        stray={
            "safety_limits": "true",
            "log_level": "10",
            "max_retries": "3",
            "ros_namespace": "/lab",
        },
    )
    assert (nodes[GUARD]["torque_limit"], nodes[GUARD]["max_speed"]) == (4, 7)
    assert nodes[TASK]["goal"] == [0.5]
    assert each(nodes, "use_sim_time") == dict.fromkeys(nodes, True)
    assert not each(nodes, "robot_description")


def test_a_rig_leaves_out_what_runs_elsewhere(launch):
    assert launch(guard="False", task="false").keys() == {CONTROLLER, OBSERVER}


@pytest.mark.parametrize(("scenario", "at"), [("rig", "/"), ("sim", "/lab/sim_plan")])
def test_a_checkpoint_brings_no_partner(launch, tmp_path, scenario, at):
    Agent(torque_limit=4, partnered=True).save(tmp_path / "pair.npz")
    nodes = launch(scenario, at, checkpoint=str(tmp_path / "pair.npz"))
    assert nodes[CONTROLLER]["partnered"] is False
