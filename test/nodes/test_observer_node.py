"""The observer beside a partnered controller, with the real simulator."""

import math

import numpy as np
from fake_rig import PATIENT, PATIENT_GUARD
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent


def test_it_waits_for_models_then_tells_a_push_from_wind(graph, trained, tmp_path):
    estimates = graph.record(JointState, "partner_torque")
    shares = graph.record(Float64MultiArray, "mosaic_observer/responsibility/forward")
    later = tmp_path / "later.npz"
    joint = {"direction": -1}
    graph.start("mosaic_observer", checkpoint=str(later), **joint)
    graph.start("mosaic_simulator", plugins=["wind", "push"], push={"torque": 0}, **joint)
    graph.start("mosaic_task", **joint)
    graph.start("mosaic_guard", torque_limit=15, autostart=True, **joint, **PATIENT_GUARD)
    settings = {"checkpoint": str(trained), "autostart": True, "partnered": True}
    graph.start("mosaic_controller", **settings, **joint, **PATIENT)
    graph.status("mosaic_observer", "waiting for forward modules")
    graph.status("mosaic_controller", "no partner_torque")
    assert not estimates
    solo, models = trained.read_bytes(), Agent.load(trained).forward_models
    later.write_bytes(solo)

    def settles_at(torque):
        start = len(estimates)

        def settled():
            recent = np.array([message.effort[0] for message in estimates[start:][-200:]])
            return len(recent) == 200 and math.sqrt(np.mean((recent - torque) ** 2)) < 0.1

        graph.wait(settled, f"an estimate of {torque} Nm")
        return np.argmax(shares[-1].data)

    def change(name, value):
        assert graph.set_parameter("mosaic_simulator", name, value).successful

    calm = settles_at(0)
    change("wind.force", 5)
    graph.wait(lambda: np.argmax(shares[-1].data) != calm)
    assert settles_at(0) != calm
    change("push.duration", 1e4)
    change("push.torque", 1.0)
    settles_at(-1.0)  # in the mirrored joint's frame
    assert graph.trigger("mosaic_controller/save").success
    assert Agent.load(trained).forward_models == models
    assert later.read_bytes() == solo
