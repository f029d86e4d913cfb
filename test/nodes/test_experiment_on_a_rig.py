"""`mosaic-mr experiment --rig`, on real nodes and a fake driver."""

import csv
import os
import signal
import sys

from fake_rig import PATIENT, PATIENT_GUARD, FakeRig

PROTOCOL = """\
goal: 3.0
duration: 0.3
rest: 0.1
blocks:
  - trials: 2
    load: =a clamp of 200 g
  - trials: 1
    goal: 0.3
    duration: 600
"""


def start_rig(graph, **controller):
    rig = FakeRig(graph, damping=4.0)
    rig.set_rate(50)
    rig.goal = None  # the task node rewards
    graph.start("mosaic_guard", torque_limit=15, **PATIENT_GUARD)
    graph.start("mosaic_task", goal=0.1)
    graph.start("mosaic_controller", torque_limit=15, autoconfigure=True, **PATIENT, **controller)
    return rig


class Runner:
    """The command, with a pipe for its keyboard."""

    def __init__(self, graph, *arguments):
        self.graph, pipe = graph, graph.folder / f"keyboard-{len(graph.processes)}"
        os.mkfifo(pipe)
        self._keyboard = os.open(pipe, os.O_RDWR)
        code = (
            f"import os, sys; os.dup2(os.open({str(pipe)!r}, os.O_RDONLY), 0); "
            "from mosaic_mr_ros.cli import main; sys.exit(main())"
        )
        self.process = graph.run([sys.executable, "-c", code, "experiment", *map(str, arguments)])

    def shows(self, text, times=1):
        self.graph.wait(lambda: self.process.output.count(text) >= times, text)

    def confirm(self, times=1):
        self.shows("press Enter", times)
        os.write(self._keyboard, b"\n")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_only_a_person_arms_a_rig_and_a_killed_runner_leaves_it_lowered(graph):
    rig, protocol, out = start_rig(graph), graph.folder / "rig.yaml", graph.folder / "out"
    protocol.write_text(PROTOCOL)
    runner = Runner(graph, protocol, "--rig", "--out", out)
    runner.shows("ros2 service call /mosaic_guard/clear")
    assert "load: =a clamp of 200 g" in runner.process.output
    graph.wait(lambda: graph.trigger("mosaic_guard/clear").success)
    runner.shows("press Enter")
    assert not any(rig.torques)
    runner.confirm()

    # The second trial follows by itself. The third waits, with the motor off, for its load.
    runner.shows("press Enter", 2)
    assert any(rig.torques)
    assert graph.values("mosaic_guard")["latched"] == "True"
    assert not any(rig.run_for(0))
    runner.confirm(2)
    rig.wait_for_torque()
    runner.process.stop(signal.SIGKILL)
    graph.status("mosaic_controller", "lowering")
    graph.wait(lambda: graph.values("mosaic_guard")["latched"] == "True")
    assert graph.lifecycle_state() == "inactive"
    assert not any(rig.run_for(0))

    trials, ticks = rows(out / "trials.csv"), rows(out / "ticks.csv")
    assert [(row["trial"], row["load"], row["applied_by"]) for row in trials] == [
        (number, "'=a clamp of 200 g", "experimenter") for number in "12"
    ]
    assert len(ticks) == sum(int(row["ticks"]) for row in trials)
    assert {int(row["stamp_ns"]) for row in ticks} <= rig.truth.keys()
