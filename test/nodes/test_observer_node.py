"""The observer beside a partnered controller. `pytest -s` prints the estimate's error."""

import math
import os

import numpy as np
from fake_rig import PATIENT, PATIENT_GUARD, FakeRig
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent
from mosaic_mr_ros.nodes.support.topics import nanoseconds
from mosaic_mr_ros.world.laws import GOAL

CONTEXT_SECONDS = float(os.environ.get("CONTEXT_SECONDS", 2))


def test_it_waits_for_models_then_tells_the_partner_from_wind(graph, trained, tmp_path):
    estimates = graph.record(JointState, "partner_torque")
    shares = graph.record(Float64MultiArray, "mosaic_observer/responsibility/forward")
    rig = FakeRig(graph, direction=-1, plugins=["wind", "partner"], partner={"torque_limit": 1e-9})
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

    def error_over_three_contexts(label):
        start = len(estimates)
        for wind, goal in (0, -GOAL), (5, -GOAL), (5, GOAL):
            rig.goal = goal
            rig.world.set("wind", force=wind)
            rig.world.set("partner", goal=goal)
            rig.run_for(CONTEXT_SECONDS)
            # Not one glance: after a pause in the states, the modules start from equal shares.
            right = np.argmin(abs(gravities - 9.81 - wind))
            graph.wait(lambda right=right: shares[-1].data[right] > 0.9, f"the module for {wind} N")
        found = estimates[start:]
        truth = np.array([rig.truth[nanoseconds(m.header.stamp)]["partner_torque"] for m in found])
        errors = truth + [message.effort[0] for message in found]  # the joint is mirrored
        rmse, size = (math.sqrt(np.mean(values**2)) for values in (errors, truth))
        print(f"{label}: RMSE {rmse:.3f} Nm of {size:.2f} Nm RMS")
        return np.median(abs(errors))  # in so short a run, the moments of change rule the RMSE

    assert error_over_three_contexts("alone") < 0.05
    rig.world.set("partner", torque_limit=5)
    assert error_over_three_contexts("with the partner") < 0.1
    assert graph.trigger("mosaic_controller/save").success
    assert Agent.load(trained).forward_models == Agent.load(later).forward_models
    assert later.read_bytes() == solo
