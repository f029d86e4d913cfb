"""The published methods act as they did in the first release. Never record `traces.npz` again.

A change that means to move a run takes that run out of this test, and says why.
"""

import math
from pathlib import Path

import numpy as np
import pytest
from traces import PAPER, RUNS, after_loading, fresh

from mosaic_mr_ros.studies.learning import examine
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import Context

FOLDER = Path(__file__).parent
RECORDED = dict(np.load(FOLDER / "traces.npz"))
ROUNDING = 1e-4  # Nm: on one computer they are equal, but another maths library rounds otherwise


# cmrl once skipped the ticks in which the rod seemed to resist. The undo has replaced that, so it
# learns from a few more, and is compared only while frozen.
@pytest.mark.parametrize("name", [name for name in RUNS if name in PAPER])
def test_a_seeded_run_gives_the_recorded_torques(name):
    assert fresh(name)[1] == pytest.approx(RECORDED[f"fresh/{name}"], abs=ROUNDING)


@pytest.mark.parametrize(
    "path",
    [p for p in sorted(FOLDER.glob("checkpoints/format-1-*")) if "default" not in p.stem],
    ids=lambda p: p.stem,
)
def test_a_released_checkpoint_gives_the_recorded_torques_frozen_and_learning(path):
    compared = slice(1 if "cmrl" in path.stem else 2)
    recorded = RECORDED[f"loaded/{path.stem}"][compared]
    assert after_loading(path)[compared] == pytest.approx(recorded, abs=ROUNDING)


# `default` has other bases now, and a regulator near rest, so only its outcome is compared.
@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("checkpoints/format-1-default*")), ids=lambda p: p.stem
)
def test_a_released_default_checkpoint_comes_to_the_recorded_holding_torque(path):
    recorded = RECORDED[f"loaded/{path.stem}"][1]
    assert after_loading(path)[1, -20:].mean() == pytest.approx(recorded[-20:].mean(), rel=0.03)


def test_default_is_as_near_the_optimum_as_it_was():
    agent = fresh("default")[0]
    assert agent.module_counts == (2, 2, 4)
    contexts = [Context(Pendulum(gravity=g), goal) for g in (9.81, 14.81) for goal in (-1.0, 1.0)]
    earned, best = examine(agent, contexts, [math.pi - 0.6, math.pi + 0.5], None)
    assert (best - earned).max() < 0.01


def test_default_still_learns_a_delay_at_another_rate():
    agent = fresh("default-delay")[0]
    assert agent.module_counts == (2, 2, 4)
    assert agent.delay == pytest.approx(0.04, abs=0.005)
