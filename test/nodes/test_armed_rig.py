"""Without autostart, as on hardware: a session from zeroing to shutdown."""

import csv
import math
import signal
import time
from bisect import bisect

import pytest
import yaml
from fake_rig import PATIENT, PATIENT_GUARD, FakeRig
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent

CONTROLLER, PERIOD = "mosaic_controller", 0.05


@pytest.fixture(scope="module")
def session(shared_graph, trained_original):
    graph = shared_graph
    rig = FakeRig(graph, upright=2.0)
    rig.checkpoint = graph.folder / "agent.npz"
    rig.checkpoint.write_bytes(trained_original.read_bytes())
    rig.guard = graph.start("mosaic_guard", torque_limit=15, **PATIENT_GUARD)
    graph.start(
        CONTROLLER,
        checkpoint=str(rig.checkpoint),
        allow_simulation_checkpoint=True,
        log_directory=str(graph.folder / "log"),
        **PATIENT,
    )
    assert graph.lifecycle_state() == "unconfigured"
    assert graph.transition("configure")
    refused(graph, "not armed")
    graph.wait(lambda: graph.trigger("mosaic_guard/clear").success)
    refused(graph, "rad from hanging")
    assert not any(rig.torques)
    graph.wait(lambda: "Sent to mosaic_guard" in graph.trigger(f"{CONTROLLER}/zero").message)
    return rig


@pytest.fixture
def rig(session):
    """Armed and holding the rod up."""
    graph = session.graph
    assert graph.trigger("mosaic_guard/stop").success
    wait_for_trip(session)
    session.put_back()
    session.run_for(0.1)
    session.torques.clear()
    graph.wait(lambda: graph.trigger("mosaic_guard/clear").success and graph.transition("activate"))
    session.wait_until_held(seconds=0.2)
    return session


def refused(graph, cause):
    graph.wait(lambda: graph.transition("activate") or cause in graph.status(CONTROLLER).message)
    assert graph.lifecycle_state() == "inactive"


def wait_for_trip(rig):
    rig.graph.wait(lambda: rig.graph.lifecycle_state() == "inactive")
    rig.wait_for_zero()


def test_torque_ramps_in_and_deactivation_lowers_the_rod(rig):
    graph = rig.graph
    assert abs(next(filter(None, rig.torques))) <= 0.2 * 15
    assert not graph.trigger(f"{CONTROLLER}/zero").success
    configure = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    assert not graph.call(ChangeState, f"{CONTROLLER}/change_state", configure).success
    rig.path.clear()
    assert graph.transition("deactivate")
    graph.status("mosaic_guard", "command timeout")
    assert not any(rig.run_for(0))
    assert max(abs(velocity) for _, velocity in rig.path) < 2  # a free fall reaches 5.7 rad/s
    assert math.cos(rig.world.angle) < math.cos(math.pi - 0.15)
    graph.wait(lambda: Agent.load(rig.checkpoint).origin == "rig", "the save")


def test_a_stop_latches_and_clearing_moves_nothing(rig):
    graph = rig.graph
    assert graph.trigger("mosaic_guard/stop").success
    assert graph.trigger("mosaic_guard/clear").success
    wait_for_trip(rig)
    assert not any(rig.run_for(1))
    (log,) = (graph.folder / "log").glob("*.csv")
    with log.open() as file:
        *_, earlier, holding, tripped = csv.DictReader(file)
    asked = float(earlier["commanded_torque"])
    assert float(holding["applied_torque"]) == pytest.approx(asked, abs=3)
    assert (holding["trip"], tripped["trip"][:6]) == ("", "guard:")
    assert yaml.safe_load(log.with_suffix(".yaml").read_text())["torque_limit"] == 15


def test_a_dead_motor_trips_within_a_second_and_is_not_learnt(rig, trained_original):
    """By the controller's ticks on a new state, which stand still when any process does."""
    commands = rig.graph.record_sent(Float64MultiArray, "torque_command")
    rig.graph.wait(lambda: commands, "a command")
    rig.powered = False
    start = time.time_ns()
    rig.graph.status(CONTROLLER, "stalled")
    rig.wait_for_zero()
    rig.powered, stamps = True, list(rig.truth)
    states = {bisect(stamps, at) for at, each in commands[:] if at >= start and any(each.data)}
    assert PERIOD * len(states) < 1
    assert rig.graph.trigger(f"{CONTROLLER}/save").success
    assert Agent.load(rig.checkpoint).module_counts == Agent.load(trained_original).module_counts


def test_a_shifted_zero_trips(rig):
    rig.upright += 1
    wait_for_trip(rig)
    rig.upright -= 1
    rig.graph.status(CONTROLLER, "jumped")


def test_the_learning_switch_freezes_the_agent(rig):
    graph = rig.graph
    assert graph.set_parameter(CONTROLLER, "learning", False).successful
    models = []
    for _ in range(2):
        rig.world.set("wind", force=2)
        rig.run_for(0.7)
        assert graph.trigger(f"{CONTROLLER}/save").success
        models.append(Agent.load(rig.checkpoint).forward_models)
    rig.world.set("wind", force=0)
    assert models[0] == models[1]


def test_a_restarted_guard_is_latched_sends_zero_and_must_agree(rig):
    graph = rig.graph
    assert rig.torque != 0
    rig.guard.stop(signal.SIGKILL)
    wait_for_trip(rig)
    graph.start("mosaic_guard", torque_limit=10, **PATIENT_GUARD)
    graph.status("mosaic_guard", "not armed")
    assert set(rig.run_for(0.5)) == {0.0}
    refused(graph, "torque_limit is 15.0 here but 10.0 in the guard")
