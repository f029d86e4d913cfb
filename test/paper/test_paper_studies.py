"""The paper's two experiments, shortened."""

import csv

import numpy as np
import pytest

from mosaic_mr_ros.cli import main
from mosaic_mr_ros.studies.comparison import final_returns, purity


def study(name, out, *words):
    assert main(["study", name, "--short", "--out", str(out), *words]) == 0
    with (out / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))

    def means(method, metric):
        return [float(r["mean"]) for r in rows if (r["method"], r["metric"]) == (method, metric)]

    return means


def test_single(tmp_path):
    methods = "paper,paper-unsplit,flat"
    means = study("single", tmp_path, "--methods", methods, "--seeds", "1", "--jobs", "1")
    assert min(means("paper", "return_over_published")) > -0.3
    assert 0 < min(means("paper", "regret")) < max(means("paper", "regret")) < 1.2
    assert min(means("paper", "purity")) > 0.9
    assert min(means("paper", "retention")) > -0.3
    assert means("paper-unsplit", "modules_used") < means("paper", "modules_used") == [4]
    assert means("paper", "first_trial_return")[0] > means("flat", "first_trial_return")[0] + 0.5
    assert {"figure3", "figure4", "figure5a"} <= {path.stem for path in tmp_path.glob("*.png")}


def test_collaborative_gives_the_same_numbers_on_any_workers(tmp_path):
    words = ("--methods", "paper", "--seeds", "2", "--jobs")
    means = study("collaborative", tmp_path / "one", *words, "1")
    assert min(means("paper", "return_over_published")) > -0.3
    study("collaborative", tmp_path / "two", *words, "2")
    one, two = ((tmp_path / name / "summary.csv").read_text() for name in ("one", "two"))
    assert one == two


def test_an_unknown_method_is_refused_with_the_choices(tmp_path, capsys):
    assert main(["study", "single", "--methods", "paper,sac", "--out", str(tmp_path)]) == 2
    assert "cdrl-16" in capsys.readouterr().err


def test_sharing_a_module_is_not_pure():
    shared = np.array([[[1.0, 0, 0, 0], [0, 1, 0, 0], [0.9, 0, 0.1, 0], [0, 1, 0, 0]]])
    assert purity(shared).mean() == pytest.approx(2.1 / 4)


def test_the_final_return_reaches_back_for_enough_trials():
    trials = np.array([[[10.0, 0], [10, 0], [4, 6], [0, 10]]])
    earned = trials * np.arange(4)[:, None]
    assert final_returns({"trials": trials, "earned": earned}, 10)[0] == pytest.approx([18 / 14, 3])
