"""Doya et al. (2003), section 3.2: a weak pendulum imitates a strong one from its angles."""

import itertools
import math
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.plotting import degrees, wrapped
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.social.imitation import Imitator
from mosaic_mr_ros.social.repertoire import known_goals
from mosaic_mr_ros.studies.command import MAX_SEEDS
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Result, Study
from mosaic_mr_ros.studies.train import trained
from mosaic_mr_ros.world.laws import GOAL, state_reward
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import Context, Policy, roll_out

METHODS = ("imitator", "tracker")

# Holding 60° takes 8.5 Nm. The demonstrator's torque is cheap, so that it goes all the way.
STRONG = {"torque_limit": 15.0, "torque_cost": 0.0005}
WEAK = {"torque_limit": 6.0, "torque_cost": 0.005}  # too weak to hold the goal
PERIOD = 0.05  # s, the agents' default
ENCODER = 0.003  # rad, the step in which the demonstrator is seen
TRANSITION = 1.5  # s after each change of goal
_DWELL = (3.0, 7.0)  # s at a goal: long enough to settle, and uneven so as not to be foreseen
_GAINS = list(itertools.product((2.0, 3.0, 5.0, 8.0, 12.0), (0.7, 1.0, 1.5)))  # rad/s, damping


def _from_upright(policy: Policy, agent: Agent, ticks: int, seed: int) -> Array:
    """The angle at each tick; a run that ends past the speed limit stays at its last angle."""
    random = np.random.default_rng(seed)
    agent.reset()
    start = (random.uniform(-0.1, 0.1), 0.0)
    trial = roll_out(
        policy, Context(Pendulum(), 0.0), agent.mechanism, start, random, ticks * PERIOD
    )
    return np.pad(trial.angles, (0, ticks), "edge")[:ticks]


def demonstrate(agent: Agent, ticks: int, seed: int) -> tuple[Array, Array]:
    """The goal and the encoder's angle at each tick of a swing from side to side."""
    random = np.random.default_rng(seed)
    flips = np.cumsum(random.uniform(*_DWELL, ticks))
    goals = GOAL * (-1.0) ** (np.searchsorted(flips, np.arange(ticks) * PERIOD) + seed)
    upcoming = iter(goals)
    angles = _from_upright(
        lambda angle, velocity: agent.act(angle, velocity, state_reward(angle, next(upcoming))),
        agent,
        ticks,
        seed,
    )
    return goals, ENCODER * np.round(angles / ENCODER)


def imitate(agent: Agent, seen: Array, seed: int) -> Result:
    """The imitator's angles, and its reading of the demonstrator at each tick."""
    imitator, upcoming, readings = Imitator(agent), iter(seen), []
    right = list(known_goals(agent))[-1]
    calm = np.flatnonzero(agent.modules.forward["active"])[
        np.argmin([model.gravity for model in agent.forward_models])
    ]

    def policy(angle: float, velocity: float) -> float:
        imitator.watch(next(upcoming), PERIOD)
        reward, forward, control = imitator.responsibilities
        serving = control[np.setdiff1d(agent.state.control.assigned[right], -1)].sum()
        readings.append((reward[right], forward[calm], serving))
        return agent.act(angle, velocity, reward_prior=imitator.goal)

    angles = _from_upright(policy, agent, len(seen), seed)
    shares = np.pad(readings, ((0, len(seen) - len(readings)), (0, 0)), "edge")
    return {"angles": angles, **dict(zip(("right", "calm", "control"), shares.T, strict=True))}


def track(agent: Agent, seen: Array, seed: int) -> tuple[Array, Array]:
    """Computed-torque tracking with the true model and `agent`'s motor.

    Returns the angles under the gains that track best, and the falls under each pair of gains.
    """
    plant, limit = Pendulum(), agent.settings.torque_limit
    speeds = np.gradient(seen, PERIOD)

    def follow(bandwidth: float, damping: float) -> Array:
        upcoming = zip(seen, speeds, np.gradient(speeds, PERIOD), strict=True)

        def policy(angle: float, velocity: float) -> float:
            target, speed, acceleration = next(upcoming)
            acceleration += bandwidth**2 * wrap(target - angle)
            acceleration += 2 * damping * bandwidth * (speed - velocity)
            load = plant.damping * velocity - plant.gravity * math.sin(angle)
            return float(min(max(plant.inertia * acceleration + load, -limit), limit))

        return _from_upright(policy, agent, len(seen), seed)

    runs = [follow(*gains) for gains in _GAINS]
    return min(runs, key=lambda run: _error(run, seen)), np.array([falls(run) for run in runs])


def _error(angles: Array, seen: Array) -> float:
    return math.degrees(np.sqrt(np.mean(wrapped(angles - seen) ** 2)))


def falls(angles: Array) -> int:
    """How often the rod drops below the horizontal."""
    return int(np.count_nonzero(np.diff((np.cos(angles) < 0).astype(int)) > 0))


def experiment(duration: float, seed: int) -> dict[str, Any]:
    ticks = round(duration / PERIOD)
    strong, weak = trained(seed, STRONG, winds=(0.0,)), trained(seed, WEAK)
    goals, seen = demonstrate(strong, ticks, seed)
    changes = np.diff(goals, prepend=0.0) != 0
    steady = np.convolve(changes, np.ones(round(TRANSITION / PERIOD)))[:ticks] == 0
    imitation = imitate(weak, seen, seed)
    # The control: the same imitator, shown a demonstration that is not the one it is scored on.
    decoy = imitate(weak, demonstrate(strong, ticks, seed + MAX_SEEDS + seed // 2)[1], seed)
    tracked, falls_by_gains = track(weak, seen, seed)
    able = track(strong, seen, seed)[0]
    named = (imitation["right"] > 0.5) == (goals > 0)
    return {
        **imitation,
        "goals": goals,
        "seen": seen,
        "tracked": tracked,
        "goal_named": named[steady].mean(),
        "goal_named_all_ticks": named.mean(),
        "controller_named": ((imitation["control"] > 0.5) == (goals > 0))[steady].mean(),
        "context_named": (imitation["calm"] > 0.5)[steady].mean(),
        "decoy_named": ((decoy["right"] > 0.5) == (goals > 0))[steady].mean(),
        "swing": math.degrees(np.mean((imitation["angles"] * np.sign(goals))[steady])),
        "shown_swing": math.degrees(np.mean((seen * np.sign(goals))[steady])),
        "falls": falls(imitation["angles"]),
        "tracker_falls": falls(tracked),
        "tracker_fewest_falls": falls_by_gains.min(),
        "able_falls": falls(able),
        "able_error": _error(able, seen),
    }


def run(study: Study) -> None:
    result = study.each_seed(experiment, 30.0 if study.short else 120.0)
    report = Report(study, "Imitation with a weaker motor")
    if "imitator" in study.methods:
        report.add("imitator", "weak", "falls", result["falls"], at_most=0)
        report.add("imitator", "weak", "goal_named", result["goal_named"], at_least=0.95)
        for metric in ("goal_named_all_ticks", "controller_named", "context_named"):
            report.add("imitator", "weak", metric, result[metric])
        report.add("imitator", "weak", "swing_degrees", result["swing"])
        report.add("imitator", "weak", "demonstrated_swing_degrees", result["shown_swing"])
        report.add("imitator", "weak", "goal_named_from_decoy", result["decoy_named"])
    if "tracker" in study.methods:
        report.add("tracker", "weak", "falls", result["tracker_falls"], at_least=1)
        report.add("tracker", "weak", "fewest_falls_of_any_gains", result["tracker_fewest_falls"])
        report.add("tracker", "weak", "falls_with_strong_motor", result["able_falls"])
        report.add("tracker", "weak", "degrees_off_with_strong_motor", result["able_error"])
    _draw(report, {name: values[0] for name, values in result.items()})
    report.write()


def _draw(report: Report, first: Result) -> None:
    caption = "Figure 4 of the paper, for seed 0, with the tracker and the other two banks."
    shown = slice(round(30 / PERIOD))
    time = PERIOD * np.arange(len(first["seen"]))[shown]
    with report.figure("figure4", caption, 3, size=(7.5, 6.2), sharex=True) as axes:
        for axis, name, label, colour in (
            (axes[0], "angles", f"imitator, {WEAK['torque_limit']:g} Nm", "C0"),
            (axes[2], "tracked", f"tracker, {WEAK['torque_limit']:g} Nm", "C3"),
        ):
            axis.plot(time, np.degrees(first["seen"][shown]), "k--", label="demonstrator")
            axis.plot(time, degrees(first[name][shown]), colour, label=label)
            axis.set(ylabel="angle (°)")
        axes[1].plot(time, first["control"][shown], "C0", label="controllers for the right")
        axes[1].plot(time, first["right"][shown], "C1:", label="reward on the right")
        axes[1].plot(time, first["calm"][shown], "C2", lw=0.8, label="forward, calm")
        axes[1].fill_between(time, first["goals"][shown] > 0, color="0.92", lw=0)
        axes[1].set(ylabel="inferred responsibility")
        axes[2].set(xlabel="time (s)")
        for axis, letter in zip(axes, "abc", strict=True):
            axis.set_title(f"({letter})", loc="left")
            axis.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=3)
