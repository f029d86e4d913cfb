"""Checkpoints of every released format still open, whole. Never regenerate these files."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.checkpoint.archive import FORMAT
from mosaic_mr_ros.core.models import harmonic, spline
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
            # The bases of `default` have grown, and the next test compares its predictions.
            fit = () if "default" in path.stem else ("weights", "covariance")
            for field in ("active", "samples", *fit):
                assert np.array_equal(getattr(agent.modules, bank)[field], saved[f"{bank}.{field}"])
        assert np.array_equal(agent.modules.control["active"], saved["control.active"])
        assert np.array_equal(agent.state.planner.values, saved["values"])
        assert np.array_equal(agent.state.control.usage, saved["usage"])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("format-1-default*")), ids=lambda p: p.stem)
def test_format_1_predicts_the_same_on_the_larger_bases(path):
    agent, saved = Agent.load(path), np.load(path)
    limits, angles = agent.state.limits, np.linspace(-3, 3, 25)
    waves = np.array([f(k * angles) for k in (1, 2) for f in (np.sin, np.cos)] + [angles**0])
    for new, old in zip(agent.modules.reward["weights"], saved["reward.weights"], strict=True):
        rewards = [spline.predicted_reward(limits, new, a, limits.max_speed / 2) for a in angles]
        assert rewards == pytest.approx(old[:5] @ waves + old[7] / 4, abs=1e-6)
    kept = np.r_[
        0:4, harmonic.ONE : harmonic.DRAG, harmonic.GAIN, harmonic.FIRST_LAG + np.arange(4)
    ]
    forward, plain = agent.modules.forward, np.delete(kept, [2, 3])
    assert np.array_equal(forward["weights"][:, kept], saved["forward.weights"])
    assert not np.delete(forward["weights"], kept, axis=1).any()
    assert np.array_equal(
        forward["covariance"][:, plain[:, None], plain],
        np.delete(np.delete(saved["forward.covariance"], [2, 3], 1), [2, 3], 2),
    )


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
