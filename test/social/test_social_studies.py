"""The shortened studies meet their targets, and their controls do not."""

import csv

import pytest

from mosaic_mr_ros.studies import hierarchy, imitation
from mosaic_mr_ros.studies.runner import Study


def summary(module, folder):
    module.run(Study(module.__name__, module.METHODS, range(1), folder, short=True))
    assert list(folder.glob("*.png"))
    with (folder / "summary.csv").open() as file:
        return {(row[0], row[1], row[2]): float(row[3]) for row in list(csv.reader(file))[1:]}


def test_the_imitator_swings_less_and_stays_up_where_a_tracker_falls(tmp_path):
    mean = {(method, metric): v for (method, _, metric), v in summary(imitation, tmp_path).items()}
    assert mean["imitator", "goal_named"] >= 0.95
    assert mean["imitator", "goal_named_from_decoy"] < 0.9
    assert 15 < mean["imitator", "swing_degrees"] < 38
    assert mean["imitator", "demonstrated_swing_degrees"] == pytest.approx(60, abs=3)
    assert mean["imitator", "falls"] == mean["tracker", "falls_with_strong_motor"] == 0
    assert mean["tracker", "fewest_falls_of_any_gains"] >= 1


def test_the_upper_level_does_all_four_tasks_and_none_when_blind(tmp_path):
    mean = summary(hierarchy, tmp_path)
    for case in ("control", "imitation", "cooperation", "cooperation-counter"):
        assert mean["hierarchy", case, "share_of_told"] >= 0.95, case
        assert mean["blind", case, "share_of_told"] < 0.9, case
    assert mean["mimic", "cooperation-counter", "share_of_told"] < 0.9
    assert mean["hierarchy", "communication", "reached"] == 1
    assert mean["blind", "communication", "reached"] < 0.7
