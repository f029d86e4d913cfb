"""The manual's commands for running nodes, in its order. The probe stands in for `ros2`."""

import sys
from functools import partial

import yaml
from pages import blocks
from rcl_interfaces.srv import GetParameters
from typed_commands import split

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration

# The timeouts are long, so that only the commands stop the controller.
RIG = """/**:
  ros__parameters: {torque_limit: 15, max_speed: 12, travel: continuous, state_timeout: 5}
/**/mosaic_guard:
  ros__parameters: {command_timeout: 5}
"""


def succeeds(graph, words):
    """None for a command that is not for running nodes, or that rocks the motor for long."""
    match words:
        case ["ros2", "param", "set", node, key, value]:
            return graph.set_parameter(node, key, yaml.safe_load(value)).successful
        case ["ros2", "param", "get", node, key]:
            request = GetParameters.Request(names=[key])
            return bool(graph.call(GetParameters, f"{node}/get_parameters", request).values)
        case ["ros2", "service", "call", service, _]:
            return graph.trigger(service).success
        case ["ros2", "lifecycle", "get", node]:
            return graph.lifecycle_state(node) == "inactive"
        case ["ros2", "lifecycle", "set", node, transition]:
            return graph.transition(transition, node)
        case ["mosaic-mr", "check"]:
            code = "import sys; from mosaic_mr_ros.cli import main; sys.exit(main())"
            return graph.run([sys.executable, "-c", code, "check"]).wait(120) == 0
    return None


def follow(graph, page):
    """Like a reader, it tries again while the nodes are not ready. Returns how many it ran."""
    commands = [words for kind, text in blocks(page) if kind == "sh" for words in split(text)]
    ran = 0
    for words in commands:
        if (done := succeeds(graph, words)) is not None:
            ran += done or graph.wait(partial(succeeds, graph, words), " ".join(words))
    return ran


def test_the_simulation_can_be_changed(graph):
    nodes = stack.simulation(Configuration("sim.yaml"), graph.folder)
    for node in ("mosaic_simulator", "mosaic_task"):
        graph.start(node, ["-r", "__ns:=/sim"], **nodes[node])
    assert follow(graph, "docs/simulation.md") == 3


def test_a_rig_is_zeroed_checked_armed_and_stopped(graph):
    (config := graph.folder / "rig.yaml").write_text(RIG)
    graph.start("mosaic_simulator")
    nodes = stack.rig(Configuration(config))
    for node in ("mosaic_guard", "mosaic_task", "mosaic_controller"):
        graph.start(node, **nodes[node])
    graph.wait(lambda: graph.lifecycle_state() == "inactive", "compiling", 900)
    graph.wait(lambda: "Sent to mosaic_guard" in graph.trigger("mosaic_controller/zero").message)
    assert follow(graph, "docs/rig.md") == 7
    assert graph.values("mosaic_guard")["latched"] == "True"
    assert follow(graph, "docs/nodes.md") == 2
    assert graph.values("mosaic_controller")["learning"] == "False"
