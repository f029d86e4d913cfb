"""Timings of the live nodes. They are by the wall clock, so run them on an idle computer."""

import csv
import math
import time
from collections import Counter
from pathlib import Path

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.apps.bench.stage import Stage, staged
from mosaic_mr_ros.apps.processes import node_command
from mosaic_mr_ros.apps.stack import write_parameters
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Banks
from mosaic_mr_ros.graph.names import (
    CONTROLLER,
    EFFORT_COMMANDS,
    GUARD,
    JOINT_STATES,
    SIMULATOR,
    TASK,
    TORQUE_COMMAND,
)
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.studies.bench.rows import MOSAIC_MR, Options, Row

# No multiple of the control rate, so that a tick meets states of every age.
_STATE_RATE = 197.0  # Hz
_FLOWING = 10  # different torques at the plant
_WARM_STARTS = 15  # discovery takes from no time to a few seconds, so one says little
# A healthy rig at its roughest: stiction, 1,024 counts, noise and delay.
_ROUGH = {
    "plugins": ["wind", "delay", "encoder", "velocity_noise"],
    "coulomb": 0.4,
    "delay": {"state": 0.03},
    "encoder": {"step": math.tau / 1024},
}
# The same for several joints, which need finer encoders and less delay.
_SENSED = {"delay": {"state": 0.01}, "encoder": {"step": 0.001}, "velocity_noise": {"sd": 0.03}}
_MONITOR, _WITNESS = "monitor", "witness"


def start(_: Options) -> list[Row]:
    times = []
    with staged() as stage:
        stage.start(SIMULATOR, TASK, GUARD)
        stage.wait(lambda: len(stage.values) == 3)
        file = write_parameters(stage.nodes[CONTROLLER], stage.folder / "controller.yaml")
        cache = f"NUMBA_CACHE_DIR={stage.folder / 'cache'}"
        command = ["env", cache, *node_command(CONTROLLER, file, stage.namespace[1:])]
        torques: list[float] = []
        stage.listen(Float64MultiArray, TORQUE_COMMAND, lambda m: torques.extend(m.data))
        for _start in range(1 + _WARM_STARTS):
            torques.clear()
            began = time.monotonic()
            stage.processes.start(CONTROLLER, command)
            stage.wait(lambda: any(torques))
            times.append((time.monotonic() - began, stage.processes.usage(CONTROLLER)[0]))
            stage.processes.end(CONTROLLER)
            stage.pass_time(1.0)
    (cold, *warm), (cold_cpu, *cpu) = zip(*times, strict=True)
    compiled = "start to first torque, once compiled"
    return [
        Row("start to first torque, first compilation", "s", cold, at_most=60),
        Row("start to first torque, first compilation, CPU time", "s", cold_cpu),
        Row(f"{compiled}, median", "s", float(np.median(warm)), at_most=3),
        Row(f"{compiled}, slowest of {_WARM_STARTS}", "s", max(warm), at_most=3),
        Row(f"{compiled}, median CPU time", "s", float(np.median(cpu))),
    ]


def latency(options: Options) -> list[Row]:
    ours, idle, bare = (_latencies(role, options.seconds) for role in (None, "ticker", "listener"))
    timer, through = "timer to published torque", "state to torque at the plant"
    return [
        Row(f"{timer}, median", "ms", ours[0], idle[0], "bare node"),
        Row(f"{timer}, p99", "ms", ours[1], idle[1], "bare node", times_less=1 / 1.5),
        Row(f"{timer}, p99", "ms", ours[1], bare[1], "bare node that reads joint states"),
        Row(f"{through}, median", "ms", ours[2], bare[2], "bare graph"),
        Row(f"{through}, p99", "ms", ours[3], bare[3], "bare graph"),
    ]


def rates(options: Options) -> list[Row]:
    rows = []
    for period, rate in ((0.05, 200.0), (0.01, 200.0), (0.05, 1000.0)):  # usual, then each faster
        with staged() as stage:
            stage.nodes[CONTROLLER]["period"], stage.nodes[SIMULATOR]["rate"] = period, rate
            _start_all(stage)
            before = {name: stage.processes.usage(name)[0] for name in stage.nodes}
            stage.pass_time(options.seconds)
            case = f"{1 / period:.0f} Hz control, {rate:.0f} Hz states"
            rows += _punctuality(stage, case)
            for name, cpu in before.items():
                share = 100 * (stage.processes.usage(name)[0] - cpu) / options.seconds
                rows.append(Row(f"{case}: {name.removeprefix('mosaic_')}", "% of a core", share))
    return rows


def soak(options: Options) -> list[Row]:
    seconds = 60 * options.minutes
    with staged(options.mechanism) as stage:
        stage.nodes[CONTROLLER]["checkpoint"] = str(stage.folder / "soak.npz")
        simulator = stage.nodes[SIMULATOR]
        sensed = _SENSED | {"plugins": [*simulator["plugins"], *_SENSED]}
        simulator |= sensed if options.mechanism else _ROUGH
        # Off screen it still paints, and its settings are not the user's.
        hidden = ["env", "QT_QPA_PLATFORM=offscreen", f"XDG_CONFIG_HOME={stage.folder}"]
        arguments = ["monitor", "--namespace", stage.namespace]
        stage.processes.start(_MONITOR, [*hidden, *MOSAIC_MR, *arguments])
        # What this one misses too, the computer has caused.
        stage.start_bare(_WITNESS, "ticker", f"{TORQUE_COMMAND}:=unheard")
        _start_all(stage)
        stage.wait(lambda: _WITNESS in stage.values)
        earlier = stage.reported(_WITNESS, "overruns")
        # By then the bounded buffers of a 30-minute run have filled.
        stage.pass_time(seconds / 5)
        before = {name: stage.processes.usage(name) for name in (*stage.nodes, _MONITOR)}
        stage.pass_time(seconds * 4 / 5)
        rows = _punctuality(stage, f"{options.minutes:g} minutes")
        missed = stage.reported(_WITNESS, "overruns") - earlier
        rows[0] = rows[0]._replace(peer=missed, against="bare node")
        rows.append(Row("saves", "", stage.reported(CONTROLLER, "saves")))
        modules = (stage.reported(CONTROLLER, f"{bank}_modules") for bank in Banks._fields)
        rows.append(Row("modules of all banks", "", sum(modules), at_most=8))  # 2 + 2 + 4
        for name, (_, memory) in before.items():
            measure = f"{name.removeprefix('mosaic_')}: growth from {memory:.0f} MB"
            rows.append(Row(measure, "MB", stage.processes.usage(name)[1] - memory, at_most=2))
        share = 100 * (stage.processes.usage(_MONITOR)[0] - before[_MONITOR][0]) / (seconds * 4 / 5)
    return [*rows, Row("monitor", "% of a core", share)]


def _start_all(stage: Stage) -> None:
    """The controller last, so that the others' start is not charged to its ticks."""
    stage.start(SIMULATOR, TASK, GUARD)
    stage.wait(lambda: stage.values.keys() >= {SIMULATOR, TASK, GUARD})
    stage.start(CONTROLLER)
    stage.wait_for_ticks()


def _punctuality(stage: Stage, case: str) -> list[Row]:
    return [
        Row(f"{case}: missed ticks", "", stage.reported(CONTROLLER, "overruns"), at_most=0),
        Row(f"{case}: guard trips", "", stage.reported(GUARD, "trips"), at_most=0),
        Row(f"{case}: controller trips", "", stage.reported(CONTROLLER, "trips"), at_most=0),
        Row(f"{case}: latency, p99", "ms", stage.reported(CONTROLLER, "latency_p99_ms")),
    ]


def _latencies(bare_role: str | None, seconds: float) -> list[float]:
    """Median and p99 in ms: from the timer to the torque, then from the state to the plant.

    A state is known by its velocity and a torque by its value, since noise makes both unique.
    """
    stamps: dict[float, int] = {}
    arrivals: dict[float, int] = {}

    def on_state(state: JointState) -> None:
        stamps[state.velocity[0]] = topics.nanoseconds(state.header.stamp)

    def on_torque(torque: Float64MultiArray) -> None:
        arrivals.setdefault(torque.data[0], time.time_ns())

    with staged() as stage:
        stage.nodes[SIMULATOR]["rate"] = _STATE_RATE
        stage.nodes[CONTROLLER]["log_directory"] = str(stage.folder / "log")
        stage.listen(JointState, JOINT_STATES, on_state)
        stage.listen(Float64MultiArray, EFFORT_COMMANDS, on_torque)
        if bare_role:
            stage.start(SIMULATOR, TASK)
            stage.start_bare(GUARD, "relay")
            stage.wait(lambda: len(stage.values) == 2)
            stage.start_bare(CONTROLLER, bare_role)
            stage.wait_for_ticks()
        else:
            _start_all(stage)
        # Each link of the graph may be found seconds after the ticks begin.
        stage.wait(lambda: bare_role == "ticker" or (stamps and len(arrivals) > _FLOWING))
        stage.pass_time(seconds)
        timer = [stage.reported(CONTROLLER, f"latency_{p}_ms") for p in ("p50", "p99")]
        stage.processes.end(CONTROLLER)
        if bare_role == "ticker":
            return timer
        causes = {t: -t for t in arrivals} if bare_role else _logged_causes(stage.folder / "log")
    delays = [arrivals[t] - stamps[v] for t, v in causes.items() if t in arrivals and v in stamps]
    if not delays:
        raise InputError(
            "no torque reached the plant: measure for longer, or on a quieter computer"
        )
    return [*timer, *(np.percentile(delays, (50, 99)) * 1e-6)]


def _logged_causes(folder: Path) -> dict[float, float]:
    """The velocity behind each torque that was commanded only once."""
    with next(folder.glob("*.csv")).open(newline="", encoding="utf-8") as file:
        ticks = [(float(r["commanded_torque"]), float(r["velocity"])) for r in csv.DictReader(file)]
    counts = Counter(torque for torque, _ in ticks)
    return {torque: velocity for torque, velocity in ticks if counts[torque] == 1}
