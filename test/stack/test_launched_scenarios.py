"""Each scenario runs through launch_pytest and the real launch file where this package is built
in a ROS workspace, and through plain subprocesses elsewhere."""

import math
import os
import signal
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from ament_index_python.packages import get_packages_with_prefixes
from geometry_msgs.msg import Vector3Stamped
from harness import Graph
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration
from mosaic_mr_ros.graph.names import EFFORT_COMMANDS

LAUNCH_FILES = Path(__file__).parents[2] / "launch"
BUILT = bool(
    find_spec("launch_pytest")
    and os.environ.get("AMENT_PREFIX_PATH")
    and "mosaic_mr_ros" in get_packages_with_prefixes()
)
needs_launch = pytest.mark.skipif(not BUILT, reason="needs ROS 2 and a colcon build")
COMPILATION = 900  # s, with room for a loaded machine
RIG = "/**: {ros__parameters: {torque_limit: 15, max_speed: 12, travel: continuous}}"


@pytest.fixture
def graph(request, tmp_path, monkeypatch):
    """In the namespace of the launch file under test."""
    name = request.node.get_closest_marker("launches").args[0]
    (tmp_path / "rig.yaml").write_text(RIG)
    with Graph(tmp_path, "/" if name == "rig" else "/sim") as graph:
        for variable, value in graph.environment.items():
            monkeypatch.setenv(variable, value)
        graph.launch_name = name
        yield graph


if BUILT:
    import launch_pytest
    from launch import LaunchDescription
    from launch.actions import IncludeLaunchDescription

    @launch_pytest.fixture
    def launched(graph):
        file = LAUNCH_FILES / f"{graph.launch_name}.launch.py"
        arguments = [("config", str(graph.folder / "rig.yaml"))] * (graph.launch_name == "rig")
        return LaunchDescription([IncludeLaunchDescription(str(file), launch_arguments=arguments)])

    started = pytest.mark.launch(fixture=launched)
else:

    @pytest.fixture
    def launched(graph):
        if graph.launch_name == "rig":
            nodes = stack.rig(Configuration(graph.folder / "rig.yaml"))
        else:
            nodes = stack.simulation(Configuration(f"{graph.launch_name}.yaml"), graph.folder)
        for node, parameters in nodes.items():
            graph.start(node, **parameters)

    started = pytest.mark.usefixtures("launched")


@started
@pytest.mark.launches("sim")
def test_the_simulation_swings_up_and_follows_a_new_goal(graph):
    graph.status("mosaic_controller", timeout=COMPILATION)
    rewards = graph.record(Vector3Stamped, "reward")
    states = graph.record(JointState, "joint_states")
    for goal in (0.5, -0.5):
        assert graph.set_parameter("mosaic_task", "goal", goal).successful

        def held(goal=goal):
            angles = np.array([state.position[0] for state in states[-150:]])
            return len(angles) == 150 and np.cos(angles - 0.7 * goal).min() > math.cos(0.3)

        graph.wait(held, f"the pendulum to rest near {goal}", timeout=300)
    graph.wait(lambda: held() and rewards[-1].vector.x > 0.8, "its reward")
    namespaces = {namespace for _, namespace in graph.node.get_node_names_and_namespaces()}
    assert namespaces == {"/sim"}


@started
@pytest.mark.launches("collaborate")
def test_the_collaboration_needs_no_earlier_step(graph):
    graph.status("mosaic_controller", timeout=COMPILATION)
    goals = graph.record(Float64, "mosaic_task/goal")
    estimates = graph.record(JointState, "partner_torque")
    graph.wait(lambda: len({goal.data for goal in goals}) == 2, "the partner to tire")
    graph.wait(lambda: any(abs(message.effort[0]) > 0.1 for message in estimates), "an estimate")
    graph.status("mosaic_controller", "active")
    assert graph.values("mosaic_controller")["forward_modules"] == "2"


@started
@pytest.mark.launches("rig")
def test_the_rig_moves_only_once_it_is_armed(graph):
    graph.start("mosaic_simulator")
    torques = graph.record(Float64MultiArray, EFFORT_COMMANDS)
    graph.status("mosaic_controller", "inactive", timeout=COMPILATION)
    assert not graph.transition("activate")
    graph.wait(lambda: len(torques) > 10)
    assert not any(torque.data[0] for torque in torques)

    def moving():
        if graph.trigger("mosaic_guard/clear").success and graph.lifecycle_state() == "inactive":
            graph.transition("activate")
        return any(torque.data[0] for torque in torques)

    graph.wait(moving, "a torque")


def children(parent, name):
    """The ids of a process's children whose command holds `name`."""
    listed = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().split()
    return [int(pid) for pid in listed if name in Path(f"/proc/{pid}/cmdline").read_text()]


def ros2_launch(graph, name, *arguments):
    return graph.run(["ros2", "launch", "mosaic_mr_ros", f"{name}.launch.py", *arguments])


@needs_launch
@pytest.mark.launches("rig")
def test_a_lone_guard_stays_local_comes_back_latched_and_ends_with_its_launch(graph):
    graph.environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF", "ROS_STATIC_PEERS": "127.0.0.1"}
    process = ros2_launch(graph, "guard", f"config:={graph.folder}/rig.yaml")
    graph.status("mosaic_guard")
    [first] = children(process, "mosaic_guard")
    environment = Path(f"/proc/{first}/environ").read_text()
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST" in environment
    assert "ROS_STATIC_PEERS" not in environment
    os.kill(first, signal.SIGKILL)
    graph.wait(lambda: process.output.count("process started") == 2, "a second guard")
    torques = graph.record(Float64MultiArray, EFFORT_COMMANDS)
    assert graph.wait(lambda: torques)[-1].data[0] == 0
    assert graph.values("mosaic_guard")["latched"] == "True"
    process.terminate()
    graph.wait(lambda: not graph.node.count_publishers(EFFORT_COMMANDS), "the guard to end")


@needs_launch
@pytest.mark.launches("rig")
@pytest.mark.parametrize(
    ("name", "argument", "cause"),
    [
        ("sim", "namespace:=/", "could be a real motor's"),
        ("rig", "rqt:=false", "no default for torque_limit"),
        ("sim", "torque_limt:=2", "looks like a limit"),
    ],
)
def test_a_launch_that_is_refused_starts_nothing(graph, name, argument, cause):
    process = ros2_launch(graph, name, argument)
    assert process.wait(120) != 0
    assert cause in process.output
    assert "process started" not in process.output


PARENT = """
launch:
- push_ros_namespace: {namespace: left}
- set_parameter: {name: torque_limit, value: "2"}
- set_parameter: {name: wheel_radius, value: "0.1"}
- include: {file: $(find-pkg-share mosaic_mr_ros)/launch/guard.launch.py}
- log: {message: "after: $(env ROS_AUTOMATIC_DISCOVERY_RANGE) $(var discovery unset)"}
"""


@needs_launch
@pytest.mark.launches("rig")
def test_an_include_obeys_its_parent_and_leaves_it_as_it_was(graph):
    (graph.folder / "parent.launch.yaml").write_text(PARENT)
    graph.namespace = "/left"
    graph.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
    config = f"config:={graph.folder}/rig.yaml"
    process = graph.run(["ros2", "launch", f"{graph.folder}/parent.launch.yaml", config])
    assert float(graph.values("mosaic_guard")["torque_limit"]) == 2
    graph.wait(lambda: "after: " in process.output, "the parent's next action")
    assert "after: OFF unset" in process.output


@needs_launch
@pytest.mark.launches("rig")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_rqt_ends_on_a_signal_without_a_traceback(graph, number):
    graph.environment |= {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(graph.folder)}
    rqt = f"{get_packages_with_prefixes()['rqt_gui']}/lib/rqt_gui/rqt_gui"
    process = graph.run([rqt, "--standalone", "mosaic_mr_ros.monitor.plugin.MonitorPlugin"])
    graph.wait(lambda: f"mosaic_monitor_{process.pid}" in graph.node.get_node_names(), "the plugin")
    assert process.stop(number) == 0, process.output
    assert "Traceback" not in process.output


@needs_launch
@pytest.mark.launches("sim")
def test_a_second_simulation_starts_no_node(graph):
    graph.start("mosaic_simulator")
    graph.status("mosaic_simulator", timeout=COMPILATION)
    process = ros2_launch(graph, "sim")
    assert process.wait(120) != 0
    assert "another simulation is running" in process.output
    assert "process started" not in process.output
