"""Checkpoints of every released format still open, whole. Never regenerate these files."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.checkpoint.archive import FORMAT
from mosaic_mr_ros.world.rollout import run_trial
from mosaic_mr_ros.world.task import CASES

FOLDER = Path(__file__).parent / "checkpoints"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("method", ["default", "paper", "cmrl"])
def test_it_opens_and_still_swings_up(method, version):
    agent = Agent.load(FOLDER / f"format-{version}-{method}.npz")
    assert agent.settings.method == method
    trial = run_trial(agent, CASES["calm-right"], 2.8, np.random.default_rng(0), learn=False)
    assert math.cos(trial.angles[-1] - CASES["calm-right"].goal) > 0.85


@pytest.mark.parametrize("path", sorted(FOLDER.glob("format-1-*")), ids=lambda path: path.stem)
def test_format_1_is_whole_without_its_resume_section(path, tmp_path):
    dataclasses.replace(Agent.load(path).snapshot(), release="another").write(tmp_path / "a.npz")
    agent = Agent.load(tmp_path / "a.npz")
    with np.load(path) as saved:
        for bank in ("reward", "forward"):
            for field in ("active", "weights", "covariance", "samples"):
                assert np.array_equal(getattr(agent.modules, bank)[field], saved[f"{bank}.{field}"])
        assert np.array_equal(agent.modules.control["active"], saved["control.active"])
        assert np.array_equal(agent.state.planner.values, saved["values"])
        assert np.array_equal(agent.state.control.usage, saved["usage"])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("format-2-*")), ids=lambda path: path.stem)
def test_every_documented_field_of_format_2_is_kept(path):
    opened = Agent.load(path).snapshot().arrays
    with np.load(path) as saved:
        # The reset that stands in for the resume section forgets the evidence.
        for name in set(saved) - {"header.json", "reward.evidence"}:
            assert name.startswith("resume.") or np.allclose(opened[name], saved[name]), name


def test_origin_joint_and_settings_are_kept():
    agent = Agent.load(FOLDER / "format-1-default-partnered.npz")
    assert (agent.origin, agent.joint, agent.settings.partnered) == ("rig", "hip", True)
