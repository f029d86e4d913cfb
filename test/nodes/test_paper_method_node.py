"""The paper's method in the controller node."""

import numpy as np
import pytest
from fake_rig import PATIENT, PATIENT_GUARD, FakeRig
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros import Agent
from mosaic_mr_ros.studies.blocks import run_block
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS


def test_it_swings_up_from_a_checkpoint(graph, tmp_path):
    agent, random = Agent(method="paper", **PAPER_LIMITS), np.random.default_rng(0)
    for trials in [1] * 6 + [100] * 5:
        for context in CASES.values():
            run_block(agent, context, trials, random)
    agent.save(tmp_path / "paper.npz")

    rig = FakeRig(graph)
    shares = graph.record(Float64MultiArray, "responsibility/control")
    graph.start("mosaic_guard", torque_limit=15, autostart=True, **PATIENT_GUARD)
    settings = {"checkpoint": str(tmp_path / "paper.npz"), "learning": False, **PATIENT}
    graph.start("mosaic_controller", autostart=True, **settings)
    rig.wait_until_held()
    assert len(graph.wait(lambda: shares)[-1].data) == 4
    assert sum(shares[-1].data) == pytest.approx(1)
