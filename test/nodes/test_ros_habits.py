"""What a ROS user expects of any node: parameters, logs and services."""

import sys

import pytest
import yaml
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from mosaic_mr_ros import Agent

CONTROLLER = "mosaic_controller"
RANGES = {"position_range": 12.5, "velocity_range": 50, "torque_range": 12}
NODES = {
    "mosaic_guard": {"torque_limit": 2},
    CONTROLLER: {"torque_limit": 2, "travel": [-1.0, 4.0]},
    "mosaic_simulator": {"plugins": ["wind", "grab", "partner"]},
    "mosaic_task": {},
    "mosaic_observer": {"checkpoint": "absent.npz"},
    "mosaic_can_bridge": {"interface": "virtual", "torque_limit": 2, **RANGES},
}


def dump(graph, node):
    """As `ros2 param dump` asks."""
    graph.status(node)
    names = graph.call(ListParameters, f"{node}/list_parameters").result.names
    answer = graph.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names))
    return dict(zip(names, map(parameter_value_to_python, answer.values), strict=True))


def test_every_nodes_dump_can_be_loaded_and_can_start_another(graph):
    for node, parameters in NODES.items():
        graph.start(node, **parameters)
    dumps = {node: dump(graph, node) for node in NODES}
    for node, values in dumps.items():
        assert None not in values.values()
        graph.start(node, ["-r", f"__node:={node}_twin"], **values)
        for name in values.keys() - {"start_type_description_service"}:
            assert graph.set_parameter(node, name, values[name]).successful, name
    assert {node: dump(graph, f"{node}_twin") for node in NODES} == dumps
    assert dumps["mosaic_guard"]["travel"] == "continuous"
    refusal = graph.set_parameter("mosaic_guard", "torque_limit", 3.0)
    assert "torque_limit is fixed while the node runs" in refusal.reason


def guard_with(graph, sources):
    """Each source is a `-p` argument, or the limits of a file's sections."""
    arguments = []
    for number, source in enumerate(sources):
        if isinstance(source, str):
            arguments += ["-p", source]
        else:
            file = graph.folder / f"{number}.yaml"
            tree = {name: {"ros__parameters": values} for name, values in source.items()}
            file.write_text(yaml.safe_dump(tree))
            arguments += ["--params-file", str(file)]
    code = "import sys, mosaic_mr_ros.nodes.guard as node; sys.exit(node.main())"
    return graph.run([sys.executable, "-c", code, "--ros-args", *arguments])


HIGH, LOW = {"torque_limit": 15}, {"torque_limit": 2}


@pytest.mark.parametrize(
    "sources",
    [
        ["torque_limit:=2", {"/**/mosaic_guard": HIGH}],
        [{"/**": {"max_speed": 9}, "mosaic_guard": HIGH}, "torque_limit:=2"],
        [{"/**": HIGH}, {"/**": LOW, "/other": {"torque_limit": 1}}],
    ],
)
def test_a_lower_limit_wins_and_is_logged(graph, sources):
    guard = guard_with(graph, sources)
    assert graph.values("mosaic_guard")["torque_limit"] == "2.0"
    assert "limits: torque_limit 2.0, max_speed" in guard.output


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ([{"/**": LOW, "/**/mosaic_guard": HIGH}], "torque_limit to 2, but 15"),
        ([{"/**": LOW}, {"/**": HIGH}], "torque_limit to 2, but 15"),
        ([{"/**": {"travel": [-1, 4]}}, {"/**": {**LOW, "travel": "continuous"}}], "sets travel"),
    ],
)
def test_a_lower_limit_that_would_lose_is_refused(graph, sources, cause):
    guard = guard_with(graph, sources)
    assert guard.wait(60) == 2
    assert cause in guard.output


def test_it_names_its_checkpoint_and_does_not_inherit_a_partner(graph, trained):
    Agent.load(trained, partnered=True).save(trained)
    controller = graph.start(CONTROLLER, checkpoint=str(trained), autostart=True)
    graph.wait(lambda: f"resumed from {trained}" in controller.output, "the checkpoint's name")
    assert dump(graph, CONTROLLER)["partnered"] is False


def test_services_answer_while_it_compiles_and_a_signal_ends_it(graph, tmp_path):
    graph.environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cold")
    controller = graph.start(CONTROLLER, torque_limit=15, autostart=True)
    graph.status(CONTROLLER, "compiles")
    assert graph.lifecycle_state() == "unconfigured"
    assert not graph.transition("activate")
    assert graph.set_parameter(CONTROLLER, "learning", False).successful
    assert "not configured" in graph.trigger(f"{CONTROLLER}/save").message
    assert controller.stop() == 0
    assert "Traceback" not in controller.output
