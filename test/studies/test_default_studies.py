"""The default method's studies, on one seed, against their targets."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.studies.optimum import optimal_returns
from mosaic_mr_ros.studies.realai import LIMITS, PENDULUM, score
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS


@pytest.mark.parametrize(
    ("name", "targets"),
    [("learning", 9), ("partner", 14), ("signals", 3), ("realai", 1), ("robustness", 5)],
)
def test_study_meets_its_targets(name, targets, tmp_path):
    assert (
        main(["study", name, "--short", "--seeds", "1", "--jobs", "1", "--out", str(tmp_path)]) == 0
    )
    report = (tmp_path / "report.md").read_text()
    assert report.count("| yes |") == targets, report
    with (tmp_path / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len({(row["method"], row["case"], row["metric"]) for row in rows}) == len(rows)
    assert list(tmp_path.glob("*.png"))


def test_the_optimum_is_symmetric_and_wind_costs_what_it_should():
    starts, agent = math.pi + np.linspace(-1, 1, 21) * math.pi / 4, Agent(**PAPER_LIMITS)
    means = [optimal_returns(context, agent.mechanism, starts).mean() for context in CASES.values()]
    assert means == pytest.approx([7.875, 7.875, 6.689, 6.689], abs=0.01)


def test_the_realai_score_by_hand():
    angles, still = np.r_[np.full(200, math.pi), np.zeros(800)], np.zeros(1000)
    # Up after 2 s under a constant 1 Nm, which does π J of work.
    expected = 1 - 0.04 - 0.05 - 0.001 * math.pi - 0.05 - 0.025
    assert score(angles, still, np.ones(1000)) == pytest.approx(expected)
    assert score(angles[::-1], still, still) == 0


def test_the_shipped_realai_configuration_is_the_study_s():
    sections = read_yaml(Path(__file__).parents[2] / "config/realai.yaml").values()
    shipped = {k: v for section in sections for k, v in section["ros__parameters"].items()}
    assert {**PENDULUM._asdict(), **LIMITS}.items() <= shipped.items()


def test_train_then_inspect(tmp_path, capsys):
    settings, checkpoint = tmp_path / "train.yaml", tmp_path / "small.npz"
    settings.write_text(
        "agent: {torque_limit: 4}\npendulum: {inertia: 0.2, gravity: 3}\nwinds: [0]\ngoals: [0.5]\n"
    )
    assert main(["train", str(settings), "--out", str(checkpoint)]) == 0
    assert main(["inspect", str(checkpoint)]) == 0
    text = capsys.readouterr().out
    for fact in ("origin simulation", "goal +29°", "inertia 0.200 kg m², gravity 3.00 Nm", "RL 0"):
        assert fact in text
    assert (tmp_path / "small.npz.png").stat().st_size > 10_000
    assert main(["train", "--out", str(checkpoint)]) == 2
    assert "exists" in capsys.readouterr().err


def test_train_refuses_an_impossible_pendulum(tmp_path, capsys):
    (tmp_path / "train.yaml").write_text("pendulum: {inertia: -1}")
    assert main(["train", str(tmp_path / "train.yaml"), "--out", str(tmp_path / "a.npz")]) == 2
    assert "inertia" in capsys.readouterr().err
