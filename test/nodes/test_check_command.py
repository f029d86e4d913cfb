"""`mosaic-mr check` against the real simulator and guard."""

import signal
import sys

import pytest
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64MultiArray, String

from mosaic_mr_ros.nodes.support.runner import STOP_SIGNALS, deferred_interrupts

COMMANDS = "effort_controller/commands"
# A loaded machine must not trip the guard.
GUARD = {"torque_limit": 15, "state_timeout": 5, "command_timeout": 5}
# In the simulator itself: a relay in the test's process would add a delay that varies with load.
MISWIRED = """
from mosaic_mr_ros.nodes.simulator import main
from mosaic_mr_ros.world.world import World
advance = World.advance
World.advance = lambda world, torque, dt: advance(world, -torque, dt)
main()
"""


def start_check(graph, *options):
    code = "import sys; from mosaic_mr_ros.cli import main; sys.exit(main())"
    options = ["--seconds", "1", "--timeout", "60", *options]
    return graph.run([sys.executable, "-c", code, "check", *options], "check")


def check(graph, *options):
    """The exit status, and each finding's level and text by its name."""
    process = start_check(graph, *options)
    status = process.wait(120)
    assert "Traceback" not in process.output, process.output
    return status, {
        line[6:20].strip(): (line[:6].strip(), line[20:]) for line in process.output.split("\n")
    }


def test_a_wrong_offset_is_named_and_nothing_moves(graph):
    graph.start("mosaic_simulator", upright_position=1.0, joint="rod")
    graph.start("mosaic_guard", joint="rod", **GUARD)
    commands = graph.record(Float64MultiArray, COMMANDS)
    graph.wait(lambda: commands)
    status, found = check(graph, "--move")
    assert status == 1
    assert float(found["upright"][1].split()[3]) == pytest.approx(1.0, abs=0.02)
    assert "nothing was moved" in found["torque"][1]
    assert not any(message.data[0] for message in commands)


def test_a_wrong_sign_and_a_delay_are_found_through_the_guard(graph):
    options = ["-p", "plugins:=[delay, encoder, velocity_noise]", "-p", "delay.state:=0.04"]
    graph.run([sys.executable, "-c", MISWIRED, "--ros-args", *options], "miswired")
    graph.start("mosaic_guard", **GUARD)
    commands = graph.record(Float64MultiArray, COMMANDS)
    graph.wait(lambda: "no state" not in graph.status("mosaic_guard").message, "the simulator")
    status, found = check(graph, "--move")
    assert status == 1
    assert "wrong sign" in found["torque"][1], found
    assert float(found["delay"][1].split()[0]) > 30
    assert found["velocity"][0] == found["upright"][0] == "ok"
    assert graph.values("mosaic_guard")["latched"] == "True"
    graph.wait(lambda: commands[-1].data[0] == 0, "zero torque")
    assert max(abs(message.data[0]) for message in commands[:]) <= 0.3 * 15


def test_it_asks_ros2_control_what_becomes_of_a_command(graph):
    """Stand-ins offer what its nodes do. A silent publisher of the controller's is no fault."""
    graph.start("mosaic_simulator")
    graph.start("mosaic_guard", **GUARD)
    names = "effort_controller", "controller_manager", "mosaic_controller"
    nodes = forwarder, manager, controller = [
        rclpy.create_node(name, context=graph.context) for name in names
    ]
    forwarder.declare_parameter("joints", ["pendulum", "elbow"])
    forwarder.declare_parameter("interface_name", "effort")
    manager.declare_parameter("enforce_command_limits", True)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    manager.create_subscription(String, "arm/description", lambda _: None, latched)
    urdf = """<robot><ros2_control><joint name="pendulum"/></ros2_control>
        <joint name="pendulum" type="continuous"><limit effort="6" velocity="50"/></joint>
        </robot>"""
    graph.node.create_publisher(String, "arm/description", latched).publish(String(data=urdf))
    controller.create_publisher(Float64MultiArray, COMMANDS, 1)
    for node in nodes:
        graph.executor.add_node(node)
    graph.status("mosaic_guard")
    status, found = check(graph)
    assert status == 1
    assert "2 elements" in found["interface"][1]
    assert "clipped at 6 Nm" in found["limits"][1]
    assert "commands" not in found

    forwarder.set_parameters([rclpy.Parameter("joints", value=["pendulum"])])
    manager.undeclare_parameter("enforce_command_limits")
    graph.node.create_publisher(Float64MultiArray, COMMANDS, 1)
    status, found = check(graph)
    assert [found[name][0] for name in ("interface", "limits", "commands")] == ["ok", "ok", "FAIL"]


def test_a_signal_during_the_motion_leaves_the_guard_stopped(graph):
    graph.start("mosaic_simulator")
    graph.start("mosaic_guard", **GUARD)
    commands = graph.record(Float64MultiArray, COMMANDS)
    graph.wait(lambda: "no state" not in graph.status("mosaic_guard").message, "the simulator")
    process = start_check(graph, "--move")
    graph.wait(lambda: any(message.data[0] for message in commands[:]))
    assert process.stop(signal.SIGTERM) == 130
    graph.status("mosaic_guard", "stop service")
    graph.wait(lambda: commands[-1].data[0] == 0)


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_interrupts_only_when_asked_and_only_once(number):
    former = signal.getsignal(number)
    with deferred_interrupts() as interrupt:
        signal.raise_signal(number)
        with pytest.raises(KeyboardInterrupt):
            interrupt()
        interrupt()  # the guard's stop is still to be called
    assert signal.getsignal(number) == former


def test_without_a_rig_it_names_the_discovery_setting(graph):
    status, found = check(graph, "--timeout", "0.2")
    assert status == 1
    assert "ROS_AUTOMATIC_DISCOVERY_RANGE" in found["joint states"][1]
