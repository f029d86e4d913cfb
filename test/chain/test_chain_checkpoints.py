"""A chain's checkpoint resumes exactly, and carries its models to other limits."""

import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from driving import agent_for, drive, ends_up

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.world.chain_rollout import excursions
from mosaic_mr_ros.world.chain_world import ChainWorld


def test_a_run_goes_on_exactly_from_the_middle_of_a_swing(cart_pole, tmp_path):
    agent, world = agent_for(cart_pole), ChainWorld(cart_pole.plant)
    drive(agent, world, cart_pole.reward, 1.5)
    agent.save(tmp_path / "a.npz")
    runs, start = [], (world.positions.copy(), world.velocities.copy())
    for each in (Agent.load(tmp_path / "a.npz"), pickle.loads(pickle.dumps(agent)), agent):
        world.reset(*start)
        runs.append(drive(each, world, cart_pole.reward, 1.0).commands.tolist())
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize("start", [(0, 0), (1.0, 2.0), (-1.2, -1.0)])
def test_a_pinned_file_swings_up_frozen_from_any_start(cart_pole, start, tmp_path):
    agent = Agent.load(shutil.copy(Path(__file__).parent / "format-2-cart-pole.npz", tmp_path))
    world, before = ChainWorld(cart_pole.plant), agent.snapshot()
    world.reset(start)
    agent.reset()
    assert ends_up(cart_pole, drive(agent, world, lambda _: None, 4.0, learn=False))
    for name in ("reward.mean", "forward.mean", "forward.samples"):
        assert np.array_equal(agent.snapshot().arrays[name], before.arrays[name])


def test_models_are_kept_under_other_limits(balancing, cart_pole):
    joints = cart_pole.joints
    joints["cart"].update(torque_limit=5, travel=(-0.4, 1.0), max_speed=3)
    agent = balancing[0].with_settings(joints=joints, max_reward_modules=2)
    trace = drive(agent, ChainWorld(cart_pole.plant), cart_pole.reward, 6.0, learn=False)
    assert ends_up(cart_pole, trace) and abs(trace.commands).max() <= 5
    assert excursions(joints, trace.positions, trace.velocities) == (0, 0)
    assert len(agent.responsibilities.reward) == 2


def test_another_mechanism_or_period_is_refused(balancing, cart_pole):
    agent, joints = balancing[0], cart_pole.joints
    with pytest.raises(CheckpointError, match=r"period 0.05, not 0.02"):
        agent.with_settings(period=0.02)
    with pytest.raises(CheckpointError, match=r"cart \(prismatic, driven\), pole"):
        agent.with_settings(joints=dict(reversed(joints.items())))


@pytest.mark.parametrize(
    ("name", "value"), [("forward.samples", 999), ("reward.best", 5), ("forward.mean", np.nan)]
)
def test_a_damaged_file_is_refused(balancing, tmp_path, name, value):
    checkpoint = balancing[0].snapshot()
    checkpoint.arrays[name][0] = value
    replace(checkpoint, release="another").write(tmp_path / "a.npz")
    with pytest.raises(CheckpointError, match="is damaged"):
        Agent.load(tmp_path / "a.npz")


def test_inspect_names_the_joints(balancing, tmp_path, capsys):
    balancing[0].save(tmp_path / "a.npz")
    assert main(["inspect", str(tmp_path / "a.npz")]) == 0
    assert "joint 'cart': kind prismatic, torque_limit 10" in capsys.readouterr().out
