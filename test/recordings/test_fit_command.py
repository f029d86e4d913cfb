import json

import pytest
from recorded import LOADED, RIG, csv_text, swings

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.world.world import World


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fit(table, *options):
        (tmp_path / "swing.csv").write_text(csv_text(table))
        return main(["fit", "swing.csv", *options])

    return fit


def test_two_loads_give_two_modules_and_two_simulators(fit, tmp_path):
    assert fit(swings((RIG, LOADED), seconds=10.0, delay=0.02), "--torque-limit", "2") == 0
    out = tmp_path / "fit"
    agent = Agent.load(out / "checkpoint.npz")
    assert (agent.origin, agent.settings.torque_limit) == ("rig", 2)
    names = ("simulator.yaml", "simulator-2.yaml")
    for model, name, truth in zip(agent.forward_models, names, (RIG, LOADED), strict=True):
        world = World(**read_yaml(out / name)["/**/mosaic_simulator"]["ros__parameters"])
        assert read_yaml(out / name)["/**/mosaic_guard"]["ros__parameters"] == {"torque_limit": 2}
        for found in (model, world.settings):
            assert (found.inertia, found.gravity) == pytest.approx(truth[:2], rel=0.03)
        assert (model.delay, world.settings.delay.command) == pytest.approx((0.02, 0.02), abs=0.003)
    assert (out / "fit.png").read_bytes().startswith(b"\x89PNG")
    assert "Load 2" in (out / "report.txt").read_text()

    # A second fit replaces the first, but never a checkpoint that has changed since.
    assert fit(swings()) == 0
    assert not (out / "simulator-2.yaml").exists()
    agent.save(out / "checkpoint.npz")
    assert fit(swings()) == 2
    assert len(Agent.load(out / "checkpoint.npz").forward_models) == 2


@pytest.mark.parametrize("direction", [1, -1])
def test_a_torque_offset_is_in_the_agents_frame(fit, direction):
    assert fit(swings() - [[0], [0], [0], [0.3]], f"--direction={direction}") == 0
    (model,) = Agent.load("fit/checkpoint.npz", torque_limit=1.5).forward_models
    assert model.offset == pytest.approx(0.3 * direction, abs=0.02)


def test_an_undetermined_fit_writes_no_model(fit, tmp_path):
    assert fit(swings(limit=0.0, seconds=6.0), "--out", "free") == 1
    assert {p.name for p in (tmp_path / "free").iterdir()} == {"fit.json", "fit.png", "report.txt"}
    (load,) = json.loads((tmp_path / "free/fit.json").read_text())["loads"]
    assert not load["inertia"]["determined"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.csv"], "no such file"),
        (["--column", "angle=x"], "QUANTITY=HEADING"),
        (["--torque-limit", "-1"], "torque_limit"),
        (["--upright-position", "nan"], "finite"),
    ],
)
def test_bad_arguments(fit, capsys, options, cause):
    assert fit(swings()[:, :600], *options) == 2
    assert cause in capsys.readouterr().err
