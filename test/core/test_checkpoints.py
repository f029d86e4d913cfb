import copy
import dataclasses
import json
import os
import resource
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.checkpoint.archive import FORMAT, Checkpoint, WriterLock
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.world.rollout import agent_policy, roll_out
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS


@pytest.fixture
def saved(trained, tmp_path):
    trained.save(tmp_path / "agent.npz")
    return tmp_path / "agent.npz"


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def test_a_run_goes_on_exactly_from_the_middle_of_learning(tmp_path):
    agent, context, path = Agent(**PAPER_LIMITS), CASES["wind-left"], tmp_path / "no suffix"

    def go(agent, start, duration):
        policy = agent_policy(agent, context.goal)
        return roll_out(policy, context, agent.mechanism, start, np.random.default_rng(0), duration)

    begun = go(agent, (3.0, 0.0), 0.6)
    agent.origin, agent.joint = "rig", "élan"
    agent.save(path)
    twins = Agent.load(path), copy.deepcopy(agent)
    assert (twins[0].origin, twins[0].joint, twins[0].settings) == ("rig", "élan", agent.settings)
    start = begun.end
    expected = go(agent, start, 5).torques
    assert all(np.array_equal(go(twin, start, 5).torques, expected) for twin in twins)


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(0.001, 0.999), st.booleans())
def test_damage_is_refused_or_harmless_and_never_overwritten(trained, saved, place, truncate):
    content, path = bytearray(saved.read_bytes()), saved.with_name("damaged.npz")
    index = int(place * len(content))
    content[index] ^= 0xFF
    path.write_bytes(content[:index] if truncate else content)
    before = path.read_bytes()
    try:
        assert same(Agent.load(path).snapshot().arrays, Agent.load(saved).snapshot().arrays)
    except CheckpointError as error:
        assert "damaged.npz" in str(error)
        with pytest.raises(CheckpointError, match="not overwritten"):
            trained.save(path)
    assert path.read_bytes() == before


def test_a_newer_format_is_refused(trained, tmp_path):
    path = tmp_path / "newer.npz"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps({"format": FORMAT + 1}))
    for attempt in (Agent.load, trained.save):
        with pytest.raises(CheckpointError, match="newer"):
            attempt(path)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda arrays: arrays.pop("control.usage"), "usage is missing"),
        (lambda arrays: arrays["control.values"].fill(np.nan), "values is not finite"),
        (lambda arrays: arrays["control.assigned"].fill(32), "slot that does not exist"),
    ],
)
def test_wrong_contents_are_refused(trained, tmp_path, spoil, cause):
    checkpoint = trained.snapshot()
    spoil(checkpoint.arrays)
    checkpoint.write(tmp_path / "a.npz")
    with pytest.raises(CheckpointError, match=cause):
        Agent.load(tmp_path / "a.npz")


def test_an_unknown_basis_is_refused(trained, tmp_path):
    dataclasses.replace(trained.snapshot(), bases={"reward": "spline"}).write(tmp_path / "a.npz")
    with pytest.raises(CheckpointError, match="spline"):
        Agent.load(tmp_path / "a.npz")


def test_another_release_skips_the_resume_section_and_keeps_the_goal(trained, tmp_path):
    checkpoint = dataclasses.replace(trained.snapshot(), release="another")
    checkpoint.arrays["resume.intake.angle"] = np.full(3, np.nan)
    checkpoint.write(tmp_path / "a.npz")
    runs = [
        roll_out(agent.act, CASES["wind-right"], agent.mechanism, (3.0, 0.0), None).torques
        for agent in (trained, Agent.load(tmp_path / "a.npz"))
    ]
    assert runs[0].any() and np.array_equal(*runs)


def test_the_manual_names_every_field_and_no_scratch_is_saved(trained):
    page = (Path(__file__).parents[2] / "docs/checkpoints.md").read_text()
    for agent in (
        trained,
        Agent(torque_limit=5, method="paper"),
        Agent(torque_limit=5, method="cmrl"),
    ):
        for name in agent.snapshot().arrays:
            assert name.startswith("resume.") or f"`{name.split('.')[1]}`" in page, name
            assert "transitions" not in name


def test_a_pickle_is_never_loaded(saved):
    with zipfile.ZipFile(saved, "a") as archive, archive.open("extra.npy", "w") as member:
        np.save(member, np.array([{}]))
    with pytest.raises(CheckpointError, match="damaged"):
        Agent.load(saved)


def test_settings_must_fit(saved):
    assert Agent.load(saved, partnered=True, torque_cost=0.005, seed=3).settings.partnered
    with pytest.raises(CheckpointError, match=r"period 0\.05, not 0\.01"):
        Agent.load(saved, torque_limit=2, period=0.01)


def test_forward_modules_alone_fit_any_limits(tmp_path):
    agent, model = Agent(torque_limit=3.0), Physical(0.14, 2.8, 0.1, 0.09, 0.0, 0.02)
    agent.add_forward_model(model)
    agent.save(tmp_path / "fit.npz")
    loaded = Agent.load(tmp_path / "fit.npz", torque_limit=2.0, max_speed=20, period=0.01)
    assert loaded.forward_models == [pytest.approx(model)]


def test_there_is_one_writer_at_a_time(trained, saved):
    link = saved.with_name("link.npz")
    link.symlink_to(saved)
    with WriterLock(saved) as lock:
        with pytest.raises(CheckpointError, match="another writer"):
            trained.save(link)
        trained.snapshot().write(saved, lock)
    trained.save(link)
    assert link.is_symlink()


def test_a_full_disk_leaves_the_last_good_one(trained, saved):
    before, limits = saved.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(CheckpointError, match="was not saved"):
            trained.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert saved.read_bytes() == before
    assert not list(saved.parent.glob("*.partial"))


def test_a_kill_during_a_save_leaves_the_last_good_one(trained, saved):
    script = (
        "import sys; from mosaic_mr_ros.core.checkpoint.archive import Checkpoint\n"
        "checkpoint = Checkpoint.read(sys.argv[1])\n"
        "while True: checkpoint.write(sys.argv[1])"
    )
    expected = Checkpoint.read(saved).arrays
    with subprocess.Popen([sys.executable, "-c", script, saved]) as writer:
        deadline = time.monotonic() + 60
        while not (caught := saved.with_name(".agent.npz.partial").exists()):
            if time.monotonic() > deadline:
                break
        os.kill(writer.pid, signal.SIGKILL)
    assert caught
    assert same(Checkpoint.read(saved).arrays, expected)
    trained.save(saved)
