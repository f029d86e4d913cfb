"""The controller node with no reward topic: steered by a push, and imitating a topic."""

import math

import pytest
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.apps.configuration import Configuration
from mosaic_mr_ros.apps.overrides import Overrides
from mosaic_mr_ros.apps.stack import imitation, simulation
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, OBSERVER, SIMULATOR, TASK

PATIENT = {"autostart": True, "state_timeout": 0.5}


@pytest.fixture
def checkpoint(agent, tmp_path):
    agent.save(tmp_path / "agent.npz")
    return str(tmp_path / "agent.npz")


@pytest.fixture
def rests_at(graph):
    """Starts a pendulum and its guard; the result waits until the rod rests near an angle."""
    states = graph.record(JointState, "joint_states")
    graph.start("mosaic_simulator", plugins=["push"], push={"torque": 0, "duration": 1e4})
    graph.start("mosaic_guard", torque_limit=15, command_timeout=0.5, **PATIENT)

    def wait(degrees):
        def there():
            angles = [math.remainder(state.position[0], math.tau) for state in states[-60:]]
            return len(angles) == 60 and all(abs(math.degrees(a) - degrees) < 12 for a in angles)

        graph.wait(there, f"the rod to rest at {degrees}°")

    return wait


def test_a_push_steers_the_rod_and_the_goal_stays_when_it_ends(graph, checkpoint, rests_at):
    graph.start("mosaic_observer", checkpoint=checkpoint)
    graph.start(
        "mosaic_controller", checkpoint=checkpoint, partnered=True, goal_source="partner", **PATIENT
    )
    for side in (1, -1):
        assert graph.set_parameter("mosaic_simulator", "push.torque", 2.0 * side).successful
        rests_at(50 * side)
    assert graph.set_parameter("mosaic_simulator", "push.torque", 0.0).successful
    graph.status("mosaic_controller", "active")
    rests_at(-46)


def test_it_imitates_a_topic_with_positions_only(graph, checkpoint, rests_at):
    commands = graph.record(Float64MultiArray, "torque_command")
    inferred = graph.record(Float64MultiArray, "inferred/control")
    watched = {"topic": "hand", "joint": "knob", "upright_position": 2.0, "direction": -1}
    source = {"goal_source": "demonstrator", "demonstrator": watched}
    graph.start("mosaic_controller", checkpoint=checkpoint, **source, **PATIENT)
    graph.status("mosaic_controller", "no position of joint 'knob' on hand")
    assert not any(command.data[0] for command in commands)

    message = JointState(name=["other", "knob"], position=[0.0, 1.0])
    publisher = graph.node.create_publisher(JointState, "hand", 10)
    timer = graph.node.create_timer(0.05, lambda: publisher.publish(message))
    rests_at(46)
    message.position[1] = 3.0
    rests_at(-46)
    assert sum(inferred[-1].data) == pytest.approx(1)
    timer.cancel()
    graph.status("mosaic_controller", "no demonstrator")
    rests_at(-46)


def test_the_launch_has_a_second_pendulum_unless_a_topic_is_named(tmp_path):
    shipped = Configuration("imitation.yaml")
    imitator, demonstrator = imitation(shipped, "", tmp_path)
    assert imitator.keys() == {SIMULATOR, GUARD, CONTROLLER}
    assert demonstrator.keys() == {SIMULATOR, GUARD, CONTROLLER, TASK}
    assert imitator[GUARD]["torque_limit"] < 8.5 < demonstrator[GUARD]["torque_limit"]
    imitator, demonstrator = imitation(shipped, "/joint_states", tmp_path)
    assert imitator[CONTROLLER]["demonstrator"]["topic"] == "/joint_states"
    assert not demonstrator
    with pytest.raises(InputError, match="demonstrator:=: topic"):
        imitation(shipped, "two words", tmp_path)
    with pytest.raises(InputError, match="goal_source: demonstrator"):
        imitation(Configuration("sim.yaml"), "", tmp_path)


def test_cooperation_is_a_launch_argument_and_keeps_the_task(tmp_path, checkpoint):
    arguments = Overrides({"goal_source": "cooperation", "checkpoint": checkpoint})
    nodes = simulation(Configuration("collaborate.yaml", arguments), tmp_path)
    assert nodes.keys() == {SIMULATOR, TASK, GUARD, CONTROLLER, OBSERVER}
    assert nodes[CONTROLLER]["goal_source"] == "cooperation"


def test_cooperation_is_paid_by_the_reward_topic(graph, checkpoint, rests_at):
    source = {"goal_source": "cooperation", "trial_time": 1.5}
    graph.start("mosaic_controller", checkpoint=checkpoint, **source, **PATIENT)
    graph.status("mosaic_controller", "cooperation learns nothing")
    rests_at(-46)
    graph.start("mosaic_task")
    rests_at(0)  # only a payoff makes it try the next goal
