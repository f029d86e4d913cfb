"""A run's folder: its tables and figure, and what becomes of them when the run breaks off."""

import csv
import io
import math
import shutil
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments import offline
from mosaic_mr_ros.experiments.curves import Curves
from mosaic_mr_ros.experiments.protocol import Protocol
from mosaic_mr_ros.experiments.record import Record, new_folder
from mosaic_mr_ros.experiments.session import Stopped, record_trials
from mosaic_mr_ros.experiments.simulation import simulated_plan
from mosaic_mr_ros.experiments.tables import as_csv

PROTOCOL = r"""
name: $\bad{$ 試
simulation: {plugins: [velocity_noise, delay], delay: {state: 0.01}, max_control_modules: 2}
goal: [0.5, -0.5]
duration: 0.4
rest: 0
blocks:
  - {name: "=1+1", trials: 2, pause: 0.5}
  - {name: "-A, \"$B$\"\nC", trials: 3, load: {wind: 3}, partner: true}
"""
TABLES = ("ticks.csv", "trials.csv")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def without_session(path):
    return [row | {"session": 0} for row in rows(path)]


def run(protocol, folder, resume=False, ticks=math.inf):
    """Without the figure, which takes a second."""

    def interrupt():
        nonlocal ticks
        if (ticks := ticks - 1) < 0:
            raise Stopped

    plan = simulated_plan(Protocol(protocol), folder.parent)
    folder.mkdir(exist_ok=True)
    with closing(Record(folder, plan, {"place": "offline"}, resume)) as record:
        record_trials(offline.Offline(plan, interrupt).trials(folder, record.done), record, plan)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "p.yaml").write_text(PROTOCOL)
    assert main(["experiment", str(folder / "p.yaml"), "--out", str(folder / "out")]) == 0
    return folder / "out"


def test_a_run_writes_its_tables_and_figure(unbroken):
    ticks, trials = (rows(unbroken / name) for name in TABLES)
    assert [row["block_name"] for row in trials] == ["'=1+1"] * 2 + ['\'-A, "$B$"\nC'] * 3
    assert [row["from_rest"] for row in trials] == ["True", "False", "True", "False", "False"]
    assert [(row["block"], row["trial"]) for row in ticks[::8]] == list(
        zip("11222", "12345", strict=True)
    )
    stamps = [int(row["stamp_ns"]) for row in ticks]
    assert stamps == [50_000_000 * (i + 1 + 10 * (i >= 16)) for i in range(40)]
    assert [int(row["end_ns"]) for row in trials] == stamps[7::8]
    errors = [abs(math.remainder(float(row["angle"]) + 0.5, math.tau)) for row in ticks[8:16]]
    assert float(trials[1]["error"]) == pytest.approx(sum(errors) / 8)
    assert sum(float(ticks[-1][f"forward_{i}"]) for i in range(8)) == pytest.approx(1, abs=1e-3)
    assert (unbroken / "protocol.yaml").read_text() == PROTOCOL
    assert "torque_limit: 15" in (unbroken / "settings.yaml").read_text()
    assert (unbroken / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_resumed_run_equals_an_unbroken_one(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "SAVE_PERIOD", 0)
    protocol, out = unbroken / "protocol.yaml", tmp_path / "out"
    with pytest.raises(Stopped):
        run(protocol, out, ticks=27)
    assert len(rows(out / "trials.csv")) == 3
    assert len(rows(out / "unfinished-trial-4-session-1.csv")) == 3
    assert (out / "agent-after-trial-2.npz").exists()
    for name in (*TABLES, "journal.jsonl"):  # as if it had been killed while it wrote
        with (out / name).open("ab") as file:
            file.write(b'4,2,"half a')

    (tmp_path / "other.yaml").write_text(PROTOCOL.replace("wind: 3", "wind: 4"))
    with pytest.raises(InputError, match="another protocol"):
        run(tmp_path / "other.yaml", out, resume=True)
    edited = shutil.copytree(out, tmp_path / "edited")
    (edited / "trials.csv").write_bytes(saved := (out / "trials.csv").read_bytes().lower())
    with pytest.raises(InputError, match=r"trials\.csv has been changed"):
        run(protocol, edited, resume=True)
    assert (edited / "trials.csv").read_bytes() == saved

    run(protocol, out, resume=True)
    assert (out / "ticks.csv").read_bytes() == (unbroken / "ticks.csv").read_bytes()
    assert without_session(out / "trials.csv") == without_session(unbroken / "trials.csv")


def test_no_run_overwrites_another(unbroken, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not empty"):
        new_folder(unbroken, "aba")
    monkeypatch.chdir(tmp_path)
    assert [str(new_folder(None, "aba")) for _ in range(2)] == ["results/aba", "results/aba-2"]


def test_an_arm_feels_a_push_when_its_trial_says(tmp_path):
    (tmp_path / "arm.yaml").write_text(
        "mechanism: arm\ngoal: [{elbow: 1.5}, {tip: [0, 0.45, 0]}]\nrest: 0\nblocks:\n"
        "  - {trials: 2, duration: 1.2}\n"
        "  - trials: 1\n    duration: 0.5\n    learning: false\n"
        "    partner: {push: {joint: elbow, torque: 1, at: 0.3}}\n"
    )
    run(tmp_path / "arm.yaml", tmp_path / "out")
    ticks = rows(tmp_path / "out" / "ticks.csv")
    assert float(ticks[-12]["elbow.partner_torque"]) == pytest.approx(0, abs=0.1)
    assert float(ticks[-1]["elbow.partner_torque"]) == pytest.approx(1, abs=0.1)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.text("=+-@ \t\r\n,\"'1é", min_size=1))
def test_a_name_is_one_cell_and_no_formula(name):
    [[cell, number]] = csv.reader(io.StringIO(as_csv([[name, -1.5]]).decode(), newline=""))
    assert cell in (name, f"'{name}")
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert number == "-1.5"


def test_the_curves_are_errors_beyond_the_baseline_of_the_same_goal():
    def row(load, goal, error, catch=False, from_rest=False):
        named = {"load": load, "goal": goal, "error": error, "catch": catch, "from_rest": from_rest}
        return {"block": 1, "block_name": "", "partner": "", "error_unit": "m", **named}

    curves = Curves(
        [
            *(row("", "near", 9), row("", "far", 9), row("", "near", 1), row("", "far", 2)),
            *(row("B", "near", 6), row("", "far", 5, catch=True), row("B", "near", 2)),
            *(row("", "far", 4), row("", "near", 9, from_rest=True), row("B", "far", 3)),
        ]
    )
    assert (curves.adaptation, curves.catches, curves.savings) == ({"B": [5, 1]}, [3], {"B": [1]})
    assert curves.after_effect == pytest.approx([2, math.nan], nan_ok=True)
