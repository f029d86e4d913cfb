"""That the `mechanisms` study measures the right things."""

import math
from functools import partial

import numpy as np
import pytest

from mosaic_mr_ros.studies.mechanisms.informed import informed
from mosaic_mr_ros.studies.mechanisms.learner import recognition, settling
from mosaic_mr_ros.studies.mechanisms.swing_ups import realai_criteria, realai_score
from mosaic_mr_ros.world.chain import Load
from mosaic_mr_ros.world.chain_rollout import Trace, excursions, roll_out
from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld


def test_up_for_good_counts_from_the_last_fall():
    runs = [1, 1, 1], [0, 1, 0, 1, 1], [1, 1, 0]
    assert [settling(np.array(run, bool)) for run in runs] == [0, 3, 3]


@pytest.mark.parametrize(
    ("leaders", "ticks"),
    [
        (["0000", "0001", "1000", "0011"], 2),  # the first stay in each is not judged
        (["0000", "0111", "0010", "1111"], 3),  # it must keep the lead
        (["0000", "0111", "1222", "1111"], 4),  # a new module is no recognition
        (["0000", "0000", "0000", "0000"], 4),  # nor is one module for both
    ],
)
def test_recognition_is_the_return_of_a_contexts_own_module(leaders, ticks):
    assert recognition([list(map(int, stay)) for stay in leaders], "abab") == ticks


@pytest.mark.parametrize(
    ("criteria", "score"),
    [
        ((1.0, 8.08, 1.8, 0.01, 88.5), 0.655),  # History SAC
        ((1.45, 19.43, 3.22, 0.097, 253.59), 0.316),  # MC-PILCO
        ((4.05, 10.43, 1.87, 0.016, 105.83), 0.504),  # TVLQR
        ((10.0, 0, 0, 0, 0), 0),
    ],
)
def test_the_realai_score_is_that_of_the_acrobots_leaderboard(criteria, score):
    assert realai_score(np.array(criteria)) == pytest.approx(score, abs=0.003)  # theirs are rounded


def test_the_realai_criteria_by_hand():
    positions = np.array([[0, 0], [9, 1], [9, 0.5], [9, 0.5]])
    trace = Trace(0.5, positions, np.ones((4, 2)), np.array([[1], [3], [1]]))
    found = realai_criteria(trace, np.array([1]), np.array([0, 0, 1, 1], bool))
    assert found == pytest.approx([1, 2.5, 5.5, 2, 3])


def test_the_informed_controller_reaches_within_the_limits_and_gains_by_its_knowledge():
    task, errors = preset_task("arm"), []
    for told in (13.0, 0.0):
        world = ChainWorld(task.plant, plugins=["curl_field"], curl_field={"viscosity": 13})
        trace = roll_out(world, informed(task, Load(curl=told), goal=0), 0.8)
        assert excursions(task.joints, trace.positions, trace.velocities) == (0, 0)
        errors.append([math.sqrt(-r) for r in map(partial(task.reward, goal=0), trace.positions)])
    assert errors[0][-1] < 0.002
    assert np.mean(errors[0]) < 0.8 * np.mean(errors[1])
