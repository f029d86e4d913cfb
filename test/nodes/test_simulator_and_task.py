import math

import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS
from mosaic_mr_ros.nodes.support.topics import nanoseconds

MIRRORED = {"joint": "shaft", "upright_position": 2, "direction": -1}


@pytest.fixture(scope="module")
def rod(shared_graph):
    """A rod without weight or friction, on a joint that is mirrored and offset."""
    shared_graph.start("mosaic_simulator", gravity=0, damping=0, noise=0, inertia=2, **MIRRORED)
    shared_graph.start("mosaic_task", goal=[-1, 1], every=0.2, **MIRRORED)
    return shared_graph


def test_motion_agrees_with_stamps_and_effort_until_a_reset(rod):
    states = rod.record(JointState, "joint_states")
    commands = rod.node.create_publisher(Float64MultiArray, EFFORT_COMMANDS, 1)

    def send(*data):
        commands.publish(Float64MultiArray(data=data))
        return states[-1] if states else None

    rod.wait(lambda: (state := send(1.0)) and state.effort[0] == pytest.approx(1))
    first = states[-1]
    rod.wait(lambda: send(math.nan) and send(1.0, 1.0).velocity[0] > first.velocity[0] + 0.2)
    last = states[-1]
    elapsed = (nanoseconds(last.header.stamp) - nanoseconds(first.header.stamp)) * 1e-9
    assert last.velocity[0] - first.velocity[0] == pytest.approx(elapsed / 2)
    assert int(rod.values("mosaic_simulator")["refused_commands"]) > 0

    rod.wait(lambda: send(0.0).effort[0] == 0)
    assert rod.trigger("mosaic_simulator/reset").success
    rod.wait(lambda: states[-1].velocity[0] == 0)
    assert states[-1].position[0] == pytest.approx(2 - math.pi)


def test_wind_is_set_while_running_and_bad_values_are_refused(rod):
    winds = rod.record(Float64, "mosaic_simulator/wind")
    assert rod.set_parameter("mosaic_simulator", "wind.force", 5).successful
    rod.wait(lambda: winds and winds[-1].data == 5)
    assert "wind.force" in rod.set_parameter("mosaic_simulator", "wind.force", "gale").reason
    assert not rod.set_parameter("mosaic_simulator", "rate", 100).successful
    assert rod.set_parameter("mosaic_simulator", "wind.force", 0).successful


def test_reward_judges_the_stamped_state_for_the_goal_in_force(rod):
    goals = rod.record(Float64, "mosaic_task/goal")
    rod.wait(lambda: {goal.data for goal in goals} == {-1, 1})
    assert "radians" in rod.set_parameter("mosaic_task", "goal", 60).reason
    assert rod.set_parameter("mosaic_task", "goal", 0.5).successful
    rod.wait(lambda: goals[-1].data == 0.5)
    states = rod.record(JointState, "joint_states")
    rewards = rod.record(Vector3Stamped, "reward")

    def pairs():
        positions = {nanoseconds(state.header.stamp): state.position[0] for state in states[:]}
        judged = [(nanoseconds(reward.header.stamp), reward.vector.x) for reward in rewards[:]]
        return [(positions[stamp], value) for stamp, value in judged if stamp in positions]

    rod.wait(lambda: len(pairs()) > 10)
    position, reward = np.transpose(pairs())
    assert reward == pytest.approx(np.cos(2 - position - 0.5))


def test_simulated_time_steps_evenly_and_the_goal_follows_the_partner(graph):
    graph.start("mosaic_task", goal_topic="mosaic_simulator/partner_goal")
    graph.start(
        "mosaic_simulator",
        clock=True,
        real_time_factor=2,
        start_angle=0,
        plugins=["partner"],
        partner={"goal": [0.3, -0.4], "fatigue": 0.3},
    )
    ticks = graph.record(Clock, "/clock")
    goals = graph.record(Float64, "mosaic_task/goal")
    graph.wait(lambda: {goal.data for goal in goals} == {0.3, -0.4} and len(ticks) > 20)
    assert np.median(np.diff([nanoseconds(tick.clock) for tick in ticks[:]])) == 5_000_000


def test_a_misspelt_setting_stops_the_simulator_with_its_name(graph):
    process = graph.start("mosaic_simulator", wind={"forse": 5})
    assert process.wait(120) == 2
    assert "wind.forse" in process.output


def test_a_second_simulator_is_refused_unless_it_has_another_name_or_domain(rod, graph):
    rod.status("mosaic_simulator")
    second = rod.start("mosaic_simulator")
    assert second.wait(120) == 2
    assert "another simulation is running" in second.output
    graph.start("mosaic_simulator")
    graph.status("mosaic_simulator", "simulating")
    graph.start("mosaic_simulator", ["-r", "__node:=twin"])
    graph.status("twin", "simulating")


def test_the_task_moves_its_goal_and_takes_another_shape_while_it_runs(graph):
    goals, rewards = (
        graph.record(Float64, "mosaic_task/goal"),
        graph.record(Vector3Stamped, "reward"),
    )
    graph.start("mosaic_simulator", noise=0)
    graph.start("mosaic_task", goal=3.0, swing=0.1, swing_period=1, shape="sparse")
    graph.wait(lambda: any(goal.data > 3.09 for goal in goals[:]))
    graph.wait(lambda: goals[-1].data < 2.95 and rewards)
    assert {reward.vector.x for reward in rewards[:]} == {1.0}
    assert "bump" in graph.set_parameter("mosaic_task", "shape", "round").reason
    assert graph.set_parameter("mosaic_task", "width", 0.02).successful
    graph.wait(lambda: rewards[-1].vector.x == 0)
