"""The RealAIGym simple-pendulum benchmark (Wiebe et al., 2022), learnt from scratch at 20 Hz."""

import math
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.report import Report, band
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import DURATION, Context, agent_policy, roll_out

METHODS = ("default",)

# The benchmark's plant and torque limit, as in config/realai.yaml.
PENDULUM = Pendulum(inertia=0.14322, gravity=2.80998, damping=0.10, coulomb=0.093, length=0.5)
LIMITS = {"torque_limit": 2.0, "torque_cost": 0.04, "max_speed": 20.0}

_DT = 0.01  # the benchmark's sampling
_TRIALS = 5  # the third is judged, and two more show that the score holds
_PUBLISHED = {"ilqr-tvlqr": 0.701, "energy-shaping": 0.666, "ddpg": 0.661, "sac": 0.477}
_PUBLISHED_LIMIT = 1.5  # Nm, under which the best of those was planned


def score(angles: Array, velocities: Array, torques: Array) -> float:
    """The benchmark's score of 10 s sampled at 100 Hz; zero unless it ends upright and stays."""
    error = np.abs(wrapped(angles))
    away = np.flatnonzero((error > 0.02) | (np.abs(velocities) > 0.2))  # the benchmark's bounds
    arrival = away[-1] + 1 if len(away) else 0
    if arrival == len(angles):
        return 0.0
    penalties = (  # with the benchmark's weights and scales
        0.2 * arrival * _DT / DURATION,
        0.1 * np.abs(torques).max() / 2,
        0.1 * np.abs(torques[:-1] * np.diff(angles)).sum() / 100,
        0.1 * np.abs(torques).sum() * _DT / 20,
        0.1 * np.square(torques).sum() * _DT / 40,
        0.2 * np.diff(torques).std() / 4,
        0.2 * np.square(velocities).sum() * _DT / 100,
    )
    return float(1 - sum(penalties))


def from_scratch(torque_limit: float, seed: int) -> dict[str, Any]:
    agent, runs = Agent(**LIMITS | {"torque_limit": torque_limit}, seed=seed), []
    act, hold = agent_policy(agent, goal=0.0), round(agent.settings.period / _DT)
    sampled, held = agent.mechanism._replace(period=_DT), list[float]()

    def policy(angle: float, velocity: float) -> float:
        held[:] = held or [act(angle, velocity)] * hold
        return held.pop()

    for _ in range(_TRIALS):
        agent.reset()
        trial = roll_out(policy, Context(PENDULUM, 0.0), sampled, (math.pi, 0.0), None)
        runs.append((trial.angles[:-1], trial.velocities[:-1], trial.torques))
    return {"scores": [score(*trial) for trial in runs], "third": runs[2]}


def run(study: Study) -> None:
    report = Report(study, "The RealAIGym pendulum")
    results = study.each_seed(from_scratch, LIMITS["torque_limit"])
    alike = study.each_seed(from_scratch, _PUBLISHED_LIMIT)["scores"]
    report.add("default", "trial-1", "score", results["scores"][:, 0])
    report.add("default", "trial-3", "score", results["scores"][:, 2], at_least=0.78)
    for trial in (1, 3):
        case = f"trial-{trial}, {_PUBLISHED_LIMIT:g} Nm"
        report.add("default", case, "score", alike[:, trial - 1])
    published = ", ".join(f"{name} {value}" for name, value in _PUBLISHED.items())
    report.text(
        f"Published, at 100 Hz: {published}. The first was planned for {_PUBLISHED_LIMIT:g} Nm, "
        f"so compare it with those rows. The other rows have {LIMITS['torque_limit']:g} Nm."
    )
    with report.figure("realai", "Scores, and seed 0's third trial.", columns=3) as axes:
        for limit, scores in (
            (LIMITS["torque_limit"], results["scores"]),
            (_PUBLISHED_LIMIT, alike),
        ):
            band(axes[0], np.arange(1, _TRIALS + 1), scores, marker="o", label=f"{limit:g} Nm")
        best = f"published best, {_PUBLISHED_LIMIT:g} Nm"
        axes[0].axhline(max(_PUBLISHED.values()), color="grey", ls="--", label=best)
        axes[0].set(xlabel="trial", ylabel="score", xticks=range(1, _TRIALS + 1))
        axes[0].legend()
        angles, _, torques = results["third"][0]
        time = _DT * np.arange(len(angles))
        axes[1].plot(time, np.degrees(angles - math.pi))
        axes[1].set(xlabel="time (s)", ylabel="angle from hanging (°)")
        axes[2].plot(time, torques)
        axes[2].set(xlabel="time (s)", ylabel="torque (Nm)")
    report.write()
