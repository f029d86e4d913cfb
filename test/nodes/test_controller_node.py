"""The controller and the guard with autostart, as in a simulation."""

import math
import signal
import time

import pytest
from fake_rig import CALM_REST, PATIENT, PATIENT_GUARD, FakeRig
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent
from mosaic_mr_ros.world.laws import GOAL


def test_it_learns_from_nothing_saves_and_resumes(graph, tmp_path):
    checkpoint = tmp_path / "new" / "agent.npz"
    joint = {"upright_position": 1.0, "direction": -1, "autostart": True}
    rig = FakeRig(graph, upright=1.0, direction=-1)
    rig.goal = None
    shares = graph.record(Float64MultiArray, "responsibility/control")
    errors = graph.record(Float64MultiArray, "td_error")
    graph.start("mosaic_guard", torque_limit=15, **joint, **PATIENT_GUARD)
    settings = {"checkpoint": str(checkpoint), **joint, **PATIENT}
    controller = graph.start("mosaic_controller", torque_limit=15, save_period=1, **settings)
    graph.status("mosaic_controller", "no reward yet")
    assert not any(rig.torques)

    rig.goal = GOAL
    rig.wait_until_held()
    graph.wait(lambda: shares and errors)
    assert len(shares[-1].data) == len(errors[-1].data) == 32
    assert sum(shares[-1].data) == pytest.approx(1)

    def keeps_its_period():  # ticks wait for states, which a busy pytest sends late
        return abs(float(graph.values("mosaic_controller")["period_p50_ms"]) - 50) <= 5

    graph.wait(keeps_its_period, "a median period of 50 ms")
    graph.wait(lambda: int(graph.values("mosaic_controller")["saves"]) > 0, "a save")
    second = graph.start("mosaic_controller", ["-r", "__ns:=/other"], **settings)
    assert second.wait(60) == 2
    assert "another writer" in second.output

    rig.goal = None
    graph.status("mosaic_controller", "keeping the last goal")
    rig.wait_until_held()
    assert controller.stop(signal.SIGTERM) == 0
    rig.wait_for_zero()
    saved = Agent.load(checkpoint)
    assert (saved.origin, saved.joint) == ("simulation", "pendulum")
    assert saved.forward_models[0].gravity == pytest.approx(9.81, rel=0.1)

    rig.goal = -GOAL
    earlier = checkpoint.read_bytes()
    controller = graph.start("mosaic_controller", **settings)  # the limit now comes from the file
    rig.wait_until_held(-CALM_REST)
    assert controller.stop() == 0
    assert checkpoint.read_bytes() != earlier
    assert [backup.read_bytes() for backup in checkpoint.parent.glob("*.bak")] == [earlier]


def test_a_frozen_or_killed_controller_loses_the_motor(graph, trained):
    rig = FakeRig(graph)
    graph.start("mosaic_guard", torque_limit=15, autostart=True)
    controller = graph.start("mosaic_controller", checkpoint=str(trained), autostart=True)
    for number in signal.SIGSTOP, signal.SIGKILL:
        controller.signal_group(signal.SIGCONT)
        rig.wait_until_held()
        controller.signal_group(number)
        start = time.time_ns()
        end = rig.zero_sent(start)
        # Counted in the guard's own 20 ms beats, which a busy machine cannot stretch.
        assert sum(start <= at < end for at, _ in rig.sent[:]) <= 0.2 / 0.02


def test_paused_and_rewound_simulated_time_leave_no_torque_and_no_mark(graph, trained):
    torques = graph.record(Float64MultiArray, "effort_controller/commands")
    simulator = graph.start("mosaic_simulator", clock=True)
    graph.start("mosaic_task", use_sim_time=True)
    graph.start("mosaic_guard", torque_limit=15, autostart=True, use_sim_time=True)
    graph.start("mosaic_controller", checkpoint=str(trained), autostart=True, use_sim_time=True)

    def holding():
        recent = [message.data[0] for message in torques[-40:]]
        return recent and all(abs(t + 9.81 * math.sin(CALM_REST)) < 1 for t in recent)

    graph.wait(holding)
    simulator.stop()
    graph.status("mosaic_controller", "the clock is paused")
    graph.wait(lambda: torques[-1].data[0] == 0, "zero torque")
    graph.start("mosaic_simulator", clock=True)
    graph.wait(holding)
    values = graph.values("mosaic_controller")
    assert (values["forward_modules"], values["reward_modules"]) == ("2", "2")


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"period": 0.02}, "period 0.05, not 0.02"),
        ({"autostart": False, "autoconfigure": True}, "allow_simulation_checkpoint"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(graph, trained, parameters, cause):
    before = trained.read_bytes()
    parameters = {"checkpoint": str(trained), "autostart": True, **parameters}
    controller = graph.start("mosaic_controller", **parameters)
    assert controller.wait(60) == 2
    assert cause in controller.output
    assert "Traceback" not in controller.output
    assert trained.read_bytes() == before
