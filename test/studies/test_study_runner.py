"""The runner, the report writer and the `study` command."""

import numpy as np
import pytest

from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.studies import runner
from mosaic_mr_ros.studies.report import Report, band
from mosaic_mr_ros.studies.runner import Study

calls = []
interrupt_at = []


def draw(scale, seed):
    if seed in interrupt_at:
        raise KeyboardInterrupt
    calls.append(seed)
    return {"numbers": scale * np.random.default_rng(seed).random(3), "seed": seed}


@pytest.fixture
def study(tmp_path):
    calls.clear()
    interrupt_at.clear()
    return Study("toy", ("a",), range(4), tmp_path)


def test_an_interrupted_study_resumes(study):
    interrupt_at.append(2)
    with pytest.raises(KeyboardInterrupt):
        study.each_seed(draw, 1.0)
    interrupt_at.clear()
    assert study.each_seed(draw, 1.0)["seed"].tolist() == [0, 1, 2, 3]
    assert calls == [0, 1, 2, 3]


def test_results_of_other_settings_or_code_are_not_reused(study, monkeypatch):
    once = study.each_seed(draw, 1.0)["numbers"]
    assert (study.each_seed(draw, 2.0)["numbers"] == 2 * once).all()
    monkeypatch.setattr(runner, "code_digest", lambda: "edited")
    study.each_seed(draw, 1.0)
    assert len(calls) == 12


@pytest.mark.parametrize("length", [0, 3, 100])
def test_a_damaged_result_is_computed_again(study, length):
    before = study.each_seed(draw, 1.0)["numbers"]
    path = next(study.out.rglob("*.npz"))
    path.write_bytes(path.read_bytes()[:length])
    assert (study.each_seed(draw, 1.0)["numbers"] == before).all()
    assert len(calls) == 5


def test_the_report_judges_the_worst_seed(study):
    report = Report(study, "Toy")
    report.add("a", "calm-left", "return", [1.0, 2.0, 3.0], at_least=1.5)
    report.add("a", "calm-left", "falls", [0.0], at_most=0)
    with report.figure("curve", "A curve.") as axes:
        band(axes, [0, 1], [[0, 1], [1, 2]])
    report.write()
    assert (study.out / "summary.csv").read_text().splitlines() == [
        "method,case,metric,mean,sd",
        "a,calm-left,return,2,1",
        "a,calm-left,falls,0,0",
    ]
    lines = (study.out / "report.md").read_text().splitlines()
    assert [line.split("|")[-2].strip() for line in lines if "calm" in line] == ["NO", "yes"]
    assert (study.out / "curve.png").stat().st_size


def test_another_report_is_never_overwritten(study):
    (study.out / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="not study toy's"):
        study.claim_folder()


@pytest.mark.parametrize("words", ["--seeds 0", "--jobs 0", "--scheduler tcp://127.0.0.1:1"])
def test_bad_arguments_are_refused_by_name(words, tmp_path, capsys):
    assert main(["study", "single", "--out", str(tmp_path), *words.split()]) == 2
    assert words.split()[0] in capsys.readouterr().err
