"""The observer, on a replayed run and beside a controller. `pytest -s` prints its error."""

import itertools
import math
import queue

import numpy as np
from fake_rig import PATIENT, PATIENT_GUARD, FakeRig
from harness import ANY_PUBLISHER, PATIENCE
from pushed_chain import pushed, rmse
from pushed_chain import solo as solo_chain
from rclpy.time import Time
from sensor_msgs.msg import JointState
from shared_rod import STEP, STEPS_IN_TICK, SharedRod
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent
from mosaic_mr_ros.graph.names import EFFORT_COMMANDS
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.world import World

CONTEXTS = (0, -GOAL), (5, -GOAL), (5, GOAL)
CONTEXT_SECONDS = 10.025  # so that the wind changes in the middle of a tick


def recorded(solo):
    """Three contexts alone, then three with the paper's partner."""
    rod = SharedRod(solo, World(plugins=["wind", "partner"]))
    for limit, (wind, goal) in itertools.product((1e-9, 5), CONTEXTS):
        rod.world.set("wind", force=wind)
        rod.world.set("partner", goal=goal, torque_limit=limit)
        rod.run(CONTEXT_SECONDS, goal)
    return rod.moments


def test_its_error_meets_the_targets(graph, trained):
    """In lock-step, a tick at a time, so that the computer's speed changes nothing."""
    graph.start("mosaic_observer", checkpoint=str(trained), direction=-1)
    node, answers = graph.node, queue.SimpleQueue()
    heard = node.create_subscription(JointState, "partner_torque", lambda m: answers.put(m), 100)
    states = node.create_publisher(JointState, "joint_states", ANY_PUBLISHER)
    commands = node.create_publisher(Float64MultiArray, EFFORT_COMMANDS, 10)
    graph.wait(lambda: states.get_subscription_count() and commands.get_subscription_count())
    graph.wait(heard.get_publisher_count)

    stamps = itertools.count(10**9, round(STEP * 1e9))

    def send(sample):
        mirrored = {"position": [-sample.angle], "velocity": [-sample.velocity]}
        state = JointState(name=["pendulum"], effort=[-sample.effort], **mirrored)
        state.header.stamp = Time(nanoseconds=next(stamps)).to_msg()
        states.publish(state)
        return state.header.stamp

    def estimate(stamp):
        while (answer := answers.get(timeout=PATIENCE)).header.stamp != stamp:
            pass
        return -answer.effort[0]

    moments, errors = recorded(Agent.load(trained)), []
    graph.wait(lambda: send(moments[0].sample) and not answers.empty(), "a first estimate")
    for tick in itertools.batched(moments, STEPS_IN_TICK):
        commands.publish(Float64MultiArray(data=[-tick[0].command]))
        sent = [(send(moment.sample), moment.truth) for moment in tick]
        errors += [estimate(stamp) - truth for stamp, truth in sent]
    alone, together = np.sqrt(np.square(errors).reshape(2, -1).mean(axis=1))
    print(f"RMSE {alone:.3f} Nm alone, {together:.3f} Nm with the partner")
    assert alone < 0.05
    assert together < 0.2


def test_it_waits_for_models_then_tells_the_partner_from_wind(graph, trained, tmp_path):
    estimates = graph.record(JointState, "partner_torque")
    shares = graph.record(Float64MultiArray, "mosaic_observer/responsibility/forward")
    rig = FakeRig(graph, direction=-1, plugins=["wind", "partner"])
    later, solo = tmp_path / "later.npz", trained.read_bytes()
    shared = {"direction": -1, "autostart": True}
    graph.start("mosaic_observer", checkpoint=str(later), direction=-1)
    graph.start("mosaic_guard", torque_limit=15, **shared, **PATIENT_GUARD)
    graph.start("mosaic_controller", checkpoint=str(trained), partnered=True, **shared, **PATIENT)
    graph.status("mosaic_observer", "waiting for forward modules")
    graph.status("mosaic_controller", "no partner_torque")
    assert not estimates
    later.write_bytes(solo)
    graph.wait(lambda: len(estimates) > 50)

    gravities = np.array([model.gravity for model in Agent.load(later).forward_models])
    for wind, goal in CONTEXTS:
        rig.goal = goal
        rig.world.set("wind", force=wind)
        rig.world.set("partner", goal=goal)
        rig.wait_until_held(math.copysign(math.radians(32 if wind else 47), goal))
        right = np.argmin(abs(gravities - 9.81 - wind))
        graph.wait(lambda right=right: shares[-1].data[right] > 0.9, f"the module for {wind} N")
    graph.wait(lambda: graph.values("mosaic_observer")["own_torque"] == "measured effort")
    assert graph.trigger("mosaic_controller/save").success
    assert Agent.load(trained).forward_models == Agent.load(later).forward_models
    assert later.read_bytes() == solo


def test_it_finds_the_push_on_each_joint_of_a_chain(graph, tmp_path):
    """The pole is mirrored and has another zero, and the driver lists it first."""
    agent, path = solo_chain("cart_pole"), tmp_path / "chain.npz"
    Agent(joints={"arm": {"torque_limit": 1}, "pole": {}}).save(path)
    cart = {"kind": "prismatic", "torque_limit": 10.0, "max_speed": 8.0, "travel": [-1.8, 1.8]}
    mechanism = {"cart": cart, "pole": {"direction": -1, "zero_position": 1.0}}
    graph.start("mosaic_observer", checkpoint=str(path), joints=[*mechanism], mechanism=mechanism)
    heard = graph.record(JointState, "partner_torque")
    states = graph.node.create_publisher(JointState, "joint_states", 100)
    graph.status("mosaic_observer", "needs `joints` to be arm (revolute, driven), pole")
    agent.save(path)
    stamps = itertools.count(10**9, round(STEP * 1e9))

    def send(positions, velocities, force):
        state = JointState(
            name=["pole", "cart"],
            position=[1.0 - positions[1], positions[0]],
            velocity=[-velocities[1], velocities[0]],
            effort=[0.0, force[0]],
        )
        state.header.stamp = Time(nanoseconds=next(stamps)).to_msg()
        states.publish(state)
        return state.header.stamp

    *motion, truth = pushed("cart_pole", "pole", 0.3)
    rows = list(zip(*motion, strict=True))
    graph.wait(lambda: send(*rows[0]) and heard, "a first estimate")
    for batch in itertools.batched(rows, 50):
        last = [send(*row) for row in batch][-1]
        graph.wait(lambda last=last: heard[-1].header.stamp == last, "the estimates")
    assert heard[-1].name == ["cart", "pole"]
    estimates = [message.effort for message in heard[-len(rows) :]]
    assert np.all(rmse(estimates, truth * [1, -1]) < [0.05, 0.015])
