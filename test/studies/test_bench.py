"""That the benchmark measures the right things. Speed itself is never asserted."""

import math
import sys

import numpy as np
import pytest

pytest.importorskip("gymnasium")

from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.studies.bench import players
from mosaic_mr_ros.studies.bench.episodes import TRIALS, Curve, play
from mosaic_mr_ros.studies.bench.rows import Row
from mosaic_mr_ros.world.environment import PendulumEnvironment
from mosaic_mr_ros.world.rollout import roll_out
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS


@pytest.mark.parametrize(
    ("row", "met", "words"),
    [
        (Row("m", "s", 1, 250, "SAC", times_less=200), True, "ours 250 times less"),
        (Row("m", "s", 2, 250, "SAC", times_less=200), False, "≥ 200 times less"),
        (Row("m", "s", 1, None, "SAC", times_less=200), None, "not run"),
        (Row("m", "ms", 1.6, 1, "bare", times_less=1 / 1.5), False, "≤ 1.5 times as much"),
        (Row("m", "", math.nan, at_most=1), False, "NO"),
        (Row("m", "", 7.2, 7.1, "MPPI", at_least=7.1), True, "7.1 (MPPI)"),
    ],
)
def test_a_row_is_judged_by_its_target(row, met, words):
    assert row.met == met
    assert words in " ".join(row.cells())


def test_a_learner_is_good_only_when_every_context_is_and_still_plays_all_trials():
    curve = Curve()
    curve.add({}, lambda: [10.0, 9.4])
    curve.add({}, lambda: [9.6, 9.6])
    assert curve.first_good([10.0, 10.0])["trials"] == 2
    assert not curve.finished([10.0, 10.0], cap=300)
    for _ in range(TRIALS):
        curve.add({}, None)
    assert curve.finished([10.0, 10.0], cap=300)
    assert not curve.finished([20.0, 20.0], cap=300)


def test_the_environment_scores_a_trial_as_the_studies_do():
    def damp(angle, velocity):
        return 2 * math.sin(angle) - velocity

    context = CASES["wind-left"]
    start = {"wind": 5.0, "goal": context.goal, "angle": 2.5}
    ours = play(PendulumEnvironment(), lambda _: lambda seen: damp(*seen[:2]), start, seed=0)
    theirs = roll_out(
        damp, context, Agent(**PAPER_LIMITS).mechanism, (2.5, 0.0), np.random.default_rng(0)
    )
    assert ours["return"] == pytest.approx(theirs.earned, abs=0.01)


def test_the_agent_learns_through_the_environment_and_tests_leave_it_alone():
    optimum = [7.875, 7.875, 6.689, 6.689]
    curve = players.learning_curve(0, optimum, cap=8)
    assert curve.first_good(optimum) is not None
    untested = players.learning_curve(0, [-math.inf] * 4, cap=8)
    assert untested.trials == curve.trials


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["stpe"], "valid: step"), (["--seeds", "0"], "--seeds"), (["--minutes", "nan"], "--minutes")],
)
def test_bad_arguments_are_refused_before_anything_runs(words, cause, tmp_path, capsys):
    assert main(["bench", *words, "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("part", "extra"), [("latency", "ros"), ("step", "gym")])
def test_a_part_names_the_extra_that_it_lacks(part, extra, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("mosaic_mr_ros.core.extras.find_spec", lambda module: None)
    assert main(["bench", part, "--out", str(tmp_path / "out")]) == 2
    assert f"'.[{extra}]'" in capsys.readouterr().err


def test_latency_runs_the_real_and_the_bare_graph(graph, tmp_path):
    command = [sys.executable, "-m", "mosaic_mr_ros", "bench", "latency", "--seconds", "2"]
    process = graph.run([*command, "--out", str(tmp_path)])
    graph.wait(lambda: process.poll() is not None, "the benchmark", timeout=400)
    assert process.returncode == 0, process.output
    lines = (tmp_path / "latency.md").read_text(encoding="utf-8").splitlines()
    timer, _, _, through, _ = ([cell.split() for cell in line.split("|")] for line in lines[2:7])
    for column in (2, 3):
        assert float(timer[column][0]) > 0
        assert float(through[column][0]) > 0
