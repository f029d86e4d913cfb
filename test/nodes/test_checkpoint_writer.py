"""Backups of the checkpoint, without ROS."""

import shutil
from pathlib import Path

import numpy as np

from mosaic_mr_ros.nodes.support.checkpoint_writer import CheckpointWriter, saved_settings
from mosaic_mr_ros.nodes.support.settings import ControllerSettings
from mosaic_mr_ros.world.rollout import Context, run_trial
from mosaic_mr_ros.world.task import CASES


def run(path, context=None):
    writer = CheckpointWriter(
        ControllerSettings(torque_limit=15, torque_cost=0.005, checkpoint=str(path), autostart=True)
    )
    if context:
        run_trial(writer.agent, context, 2.8, np.random.default_rng(0))
        writer.note_learning()
    assert not writer.close()
    return sorted(path.parent.glob("*.bak"))


def test_a_backup_is_made_only_when_something_new_was_learnt(trained):
    known, original = CASES["calm-right"], trained.read_bytes()
    [backup] = run(trained, Context(known.pendulum, 0.1))
    assert backup.read_bytes() == original
    for context in (None, known) * 3:
        assert run(trained, context) == [backup]
    assert len(run(trained, Context(known.pendulum._replace(gravity=6.0), known.goal))) == 2


def test_a_file_in_an_older_format_is_backed_up_before_it_is_replaced(tmp_path):
    old = Path(__file__).parents[1] / "core" / "checkpoints" / "format-1-default.npz"
    path = shutil.copy(old, tmp_path / "agent.npz")
    writer = CheckpointWriter(
        ControllerSettings(**saved_settings(str(path)), checkpoint=str(path), autostart=True)
    )
    writer.save()
    assert not writer.close()
    assert [backup.read_bytes() for backup in tmp_path.glob("*.bak")] == [old.read_bytes()]
    assert path.read_bytes() != old.read_bytes()
