"""Checkpoints of every released format still open, whole. Never regenerate these files."""

import math
from pathlib import Path

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.checkpoint import FORMAT, Checkpoint
from mosaic_mr_ros.studies.trials import CASES, run_trial

FOLDER = Path(__file__).parent / "checkpoints"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("method", ["default", "paper", "cmrl"])
def test_it_opens_whole_and_still_swings_up(method, version):
    path = FOLDER / f"format-{version}-{method}.npz"
    agent = Agent.load(path)
    assert agent.settings.method == method
    opened = agent.snapshot().arrays
    for name, saved in Checkpoint.read(path).arrays.items():
        assert np.array_equal(opened[name], saved), name
    trial = run_trial(agent, CASES["calm-right"], 2.8, np.random.default_rng(0), learn=False)
    assert math.cos(trial.angles[-1] - CASES["calm-right"].goal) > 0.85
