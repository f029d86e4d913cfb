import math
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import Graph
from rich.console import Console
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.apps.demo import terminal
from mosaic_mr_ros.apps.demo.summary import Summary
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.graph.claim import claim_simulator
from mosaic_mr_ros.graph.names import EFFORT_COMMANDS
from mosaic_mr_ros.monitor.history import History


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path, "/sim") as graph:
        yield graph


def demo(graph, *options):
    command = [sys.executable, "-m", "mosaic_mr_ros", "demo", "--out", str(graph.folder)]
    return graph.run([*command, *options])


def running(group):
    """The live processes of a process group."""
    found = []
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, its_group = file.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(its_group) == group and state != "Z":
            found.append(file.parent.name)
    return found


def test_it_ends_by_itself_with_a_summary_and_a_plot(graph):
    process = demo(graph, "--duration", "4")
    assert process.wait(400) == 0, process.output
    assert "Control at" in process.output
    assert "\x1b" not in process.output
    assert (graph.folder / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert not running(process.pid)


def test_the_schedules_do_not_start_while_the_controller_compiles(graph):
    graph.environment["NUMBA_CACHE_DIR"] = str(graph.folder / "empty")
    process = demo(graph)
    for _ in range(3):
        graph.status("mosaic_controller", "loading the agent")
    assert len(running(process.pid)) == 3  # the demo, the guard and the controller
    process.signal_group(signal.SIGINT)
    assert process.wait(120) == 130


@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_no_process_or_torque_is_left(graph, ending):
    torques = graph.record(Float64MultiArray, EFFORT_COMMANDS)
    process = demo(graph)
    graph.wait(lambda: torques and torques[-1].data[0], "a torque", timeout=400)
    if ending == "kill":
        process.kill()
    else:
        second = demo(graph)
        assert second.wait(120) == 2
        assert "another simulation" in second.output
        process.signal_group(signal.SIGINT)
        assert process.wait(120) == 130
        assert "Traceback" not in process.output
    graph.wait(lambda: not running(process.pid), "every node to end")
    graph.wait(lambda: torques[-1].data[0] == 0, "zero torque")


def test_it_starts_nothing_beside_a_simulator_that_discovery_has_not_found(graph, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(graph.domain))
    with claim_simulator("sim"):
        process = demo(graph)
        assert process.wait(120) == 2
    assert "another simulation" in process.output
    assert "Starting" not in process.output


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--duration", "nan"], "--duration"), (["--config", "absent.yaml"], "absent.yaml")],
)
def test_bad_options_are_refused(options, cause, capsys):
    assert main(["demo", *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.fixture
def history():
    """Four seconds to the right in calm, then four to the left in wind, three turns out."""
    history = History()
    for time in np.arange(0, 8, 0.05):
        late = float(time >= 4)
        goal = math.radians(60) * (1 - 2 * late)
        signals = {"goal": goal, "angle": goal / 2 + 3 * math.tau, "wind": 5 * late, "reward": 0.87}
        signals["rest"] = goal * 0.75
        for name in ("torque", "partner", "true_partner"):
            signals[name] = -12.3
        for name, value in signals.items():
            history.series[name].add(time, [value])
        for bank in terminal.BANKS:
            history.series[bank].add(time, [1 - late, 0, late])
    return history


def rendered(renderable):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get().splitlines()


def test_the_summary_has_a_row_for_each_context(history):
    rows = [line.split() for line in rendered(Summary(history, 0, 8).table()) if "°" in line]
    assert rows == [
        ["0-4", "0", "+60°", "+45°", "+30°", "0.87", "0", "0", "0"],
        ["4-8", "5", "-60°", "-45°", "-30°", "0.87", "2", "2", "2"],
    ]


def test_the_view_fits_a_small_terminal(history):
    lines = rendered(terminal.view(history, 8, "title"))
    assert len(lines) <= 24
    assert sum(" 2 " in line and "100%" in line for line in lines) == 3
    assert any("angle  -30°" in line for line in lines)


@pytest.mark.parametrize(("angle", "right", "up"), [(1, True, True), (-2.5, False, False)])
def test_the_rod_is_drawn_where_it_points(angle, right, up):
    lines = terminal.pendulum(angle, math.nan).plain.splitlines()
    row, column = np.argwhere(np.array([list(line) for line in lines]) != " ").mean(axis=0)
    assert (column > len(lines[0]) / 2, row < len(lines) / 2) == (right, up)
