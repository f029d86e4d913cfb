"""Large jobs beside small ones, and a long life."""

import math
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.studies.bench import players
from mosaic_mr_ros.studies.bench.episodes import TRIALS, play
from mosaic_mr_ros.studies.bench.rows import MOSAIC_MR, Options, Row
from mosaic_mr_ros.studies.bench.step import Timer, Timing, time_learning
from mosaic_mr_ros.world.environment import PendulumEnvironment
from mosaic_mr_ros.world.pendulum import Pendulum, step
from mosaic_mr_ros.world.rollout import DURATION, Context, run_trial
from mosaic_mr_ros.world.task import PAPER_LIMITS

_ROUNDS = 8  # trials in each context
_RECORDING_RATE = 200  # Hz, the default of the simulator and of the CAN bridge


def scale(_: Options) -> list[Row]:
    small = time_learning(4 * _ROUNDS)
    goals = np.radians([-140, -100, -60, -20, 20, 60, 100, 140]).tolist()
    many = time_learning(32 * _ROUNDS, winds=[-5, 0, 5, 10], goals=goals)
    fast = time_learning(4 * _ROUNDS, period=0.01)
    rows = [
        *_beside("32 contexts", many, "4 contexts", small, growth=8),
        Row("32 contexts: RL modules", "", many.agent.module_counts.control),
        *_beside("100 Hz", fast, "20 Hz", small, growth=1.25),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows += _checkpoint(many.agent, folder / "full.npz")
        _fit_time(folder, 10)  # compiles
        short, hour = _fit_time(folder, 360), _fit_time(folder, 3600)
    rows.append(Row("`fit`, an hour at 200 Hz, CPU", "s", hour, short, "6 min", times_less=0.1))
    return [*rows, Row("`mosaic-mr --help`, CPU", "s", min(_cpu_of("--help") for _ in range(3)))]


def endurance(options: Options) -> list[Row]:
    agent = Agent(**PAPER_LIMITS)
    environment = PendulumEnvironment()
    environment.reset(seed=0)
    steps = round(environment.settings.duration / environment.settings.period)
    returns, modules = [], []
    for trials in (TRIALS, max(math.ceil(options.steps / steps) - TRIALS, 0)):
        for _ in range(trials):
            play(environment, players.player(agent, learn=True))
        returns.append(np.array(players.frozen_returns(agent)))
        modules.append(sum(agent.module_counts))
    after, before = f"after {options.steps:,} steps", f"after {TRIALS} trials"
    return [
        Row(f"return lost {after}, worst context", "", max(returns[0] - returns[1]), at_most=0.01),
        Row(f"modules {after}", "", modules[1], modules[0], before, at_most=8),
    ]


def novelty(options: Options) -> list[Row]:
    """A tenth of the endurance run, with a new goal and load in every trial."""
    agent, random, peaks = Agent(**PAPER_LIMITS), np.random.default_rng(0), []
    agent.warm_up()
    trials = max(round(options.steps / 10 * agent.settings.period / DURATION), 10)
    for _ in range(trials):
        context = Context(
            Pendulum(gravity=random.uniform(6, 15)), random.uniform(-math.pi, math.pi)
        )
        run_trial(agent, context, math.pi, random)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    growth = peaks[-1] - peaks[trials // 10]
    return [Row(f"memory gained over the last 90% of {trials:,} contexts", "MB", growth, at_most=1)]


def _beside(name: str, large: Timing, against: str, small: Timing, growth: float) -> list[Row]:
    """A step may cost `growth` times as much."""
    step_times = (1e6 * large.step, 1e6 * small.step)
    return [
        Row(f"{name}: `act`, median", "µs", 1e6 * large.act, 1e6 * small.act, against),
        Row(f"{name}: CPU time a step", "µs", *step_times, against, times_less=1 / growth),
        large.worst_learn(f"{name}: worst `learn()`"),
    ]


def _checkpoint(agent: Agent, path: Path) -> list[Row]:
    rows = []
    for name, call in (
        ("snapshot, the controller's share of a save", agent.snapshot),
        ("save", lambda: agent.save(path)),
        ("load", lambda: Agent.load(path)),
    ):
        timer = Timer()
        for _ in range(5):
            timer(call)
        rows.append(Row(f"full checkpoint: {name}", "ms", 1e3 * float(np.median(timer.wall))))
    return [*rows, Row("full checkpoint: size", "MB", path.stat().st_size / 1e6)]


def _fit_time(folder: Path, seconds: int) -> float:
    random, count = np.random.default_rng(0), seconds * _RECORDING_RATE
    torques = np.repeat(random.normal(0, 3, count // 10), 10)
    plant, states = Pendulum(damping=0.5), [(math.pi, 0.0)]
    for torque in torques[:-1].tolist():
        states.append(step(plant, *states[-1], torque, 1 / _RECORDING_RATE, 0.0))
    readings = np.array(states) + random.normal(0, (0.001, 0.02), (count, 2))
    table = np.column_stack([np.arange(count) / _RECORDING_RATE, readings, torques])
    path = folder / f"{seconds}.csv"
    np.savetxt(path, table, "%.5f", ",", header="time,position,velocity,torque", comments="")
    return _cpu_of("fit", str(path), "--out", str(path.with_suffix("")))


def _cpu_of(*arguments: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    done = subprocess.run([*MOSAIC_MR, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"mosaic-mr {arguments[0]} failed: {done.stderr or done.stdout}")
    return spent() - before
