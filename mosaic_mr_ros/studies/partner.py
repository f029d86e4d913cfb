"""Estimating a partner's torque, and working with it (Sugimoto et al., 2012, section 3.2)."""

import math
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.studies.train import trained
from mosaic_mr_ros.world.laws import GOAL, PARTNER_LIMIT, WIND, state_reward
from mosaic_mr_ros.world.rollout import Context, hanging_starts, roll_out_in
from mosaic_mr_ros.world.task import CASES
from mosaic_mr_ros.world.world import World

METHODS = ("default",)

_PUBLISHED = (7.325, 7.324, 4.69, 4.961)  # the paper's returns in the four cases
_TRIALS = 20  # with the partner, in which its goal flips several times
_FATIGUE = 12.0  # Nm s: the goal flips every two or three trials
_GUSTS = {"force": [0.0, WIND], "every": 17.0}  # s: it changes in the middle of trials
_PUSHES: dict[str, dict[str, Any]] = {  # 3 Nm is near the wind's torque, and so hard to tell
    "push-step-1Nm": {"torque": 1.0, "shape": "step"},
    "push-step-3Nm": {"torque": 3.0, "shape": "step"},
    "push-smooth-3Nm": {"torque": 3.0, "shape": "half_sine"},
}


class Team:
    """A partnered agent and its observer."""

    def __init__(self, solo: Agent) -> None:
        self.agent, self.estimator = solo.with_settings(partnered=True), PartnerEstimator(solo)
        self.learning = True

    def trial(self, world: World, start: float, goal: float = 0.0) -> tuple[float, Array]:
        """The return, and rows of (true, estimated) outside torque over each tick."""
        agent, torque, estimates = self.agent, 0.0, []

        def policy(angle: float, velocity: float) -> float:
            nonlocal torque
            estimates.append(self.estimator.update(angle, velocity, torque, agent.settings.period))
            reward = state_reward(angle, world.truth.get("partner_goal", goal))
            torque = agent.act(angle, velocity, reward, external_torque=estimates[-1])
            if self.learning:
                agent.learn()
            return torque

        agent.reset()
        self.estimator.reset()
        paying = None if "partner" in world.plugins else goal
        trial = roll_out_in(world, policy, agent.mechanism, paying, start)
        return trial.earned, np.column_stack([trial.outside[:-1], estimates[1:]])


def _rmse(torques: Array) -> float:
    return math.sqrt(np.mean(np.square(torques[:, 0] - torques[:, 1])))


def _world(seed: int, **plugins: Any) -> World:
    return World(rate=100, seed=seed, plugins=list(plugins), **plugins)


def collaborate(seed: int) -> dict[str, Any]:
    # The solo goals are not the partner's, so the goals and their plans are learnt with it.
    team = Team(trained(seed, goals=(-0.4, 0.4)))
    random = np.random.default_rng(seed)

    def torques(world: World, trials: int) -> Array:
        starts, goals = hanging_starts(random, trials), random.choice([-GOAL, GOAL], trials)
        return np.vstack([team.trial(world, *pair)[1] for pair in zip(starts, goals, strict=True)])

    together = torques(_world(seed, wind=_GUSTS, partner={"fatigue": _FATIGUE}), _TRIALS)
    team.learning = False
    results = {
        "partner": _rmse(together),
        "trace": together[:1000],
        "modules": team.agent.module_counts,
        "alone": _rmse(torques(_world(seed, wind=_GUSTS), 8)),
    }
    for name, push in _PUSHES.items():
        script = {**push, "at": 3.0, "duration": 2.0, "every": 7.0}
        results[name] = _rmse(torques(_world(seed, wind=_GUSTS, push=script), 8))
    starts = hanging_starts(random, 5)
    scores = [_examine(team, context, starts, seed) for context in CASES.values()]
    results["return"], results["optimum"] = np.transpose(scores)
    return results


def _examine(team: Team, context: Context, starts: Array, seed: int) -> tuple[float, float]:
    """Mean returns of the team, and of the best policy that knows the partner's law."""
    world = World(
        **context.pendulum._asdict(),
        rate=100,
        seed=seed,
        plugins=["partner"],
        partner={"goal": context.goal},
    )
    mechanism = team.agent.mechanism
    best = solve(context._replace(partner_limit=PARTNER_LIMIT), mechanism)
    earned = [team.trial(world, start)[0] for start in starts]
    most = [roll_out_in(world, best, mechanism, context.goal, s).earned for s in starts]
    return float(np.mean(earned)), float(np.mean(most))


def run(study: Study) -> None:
    report = Report(study, "Working with a partner")
    results = study.each_seed(collaborate)
    report.add_regrets(results["return"], results["optimum"], at_most=0.05)
    report.add("default", "partner", "rmse", results["partner"], at_most=0.1)
    report.add("default", "no-partner", "rmse", results["alone"], at_most=0.05)
    for name in _PUSHES:
        report.add("default", name, "rmse", results[name])
    report.add("default", "all", "forward_modules", results["modules"][:, 1], at_most=2)
    report.text(
        f"Returns are after {_TRIALS} trials with a partner that flips its goal every {_FATIGUE:g} "
        f"Nm s; the paper has {', '.join(map(str, _PUBLISHED))} after 10,000. The RMSE, in Nm, is "
        f"over trials in which the wind changes every {_GUSTS['every']:g} s. A push lasts 2 s of "
        "every 7."
    )
    with report.figure("estimate", "Seed 0's first five trials.", size=(9, 3)) as axes:
        truth, estimate = results["trace"][0].T
        time = 0.05 * np.arange(len(truth))
        axes.plot(time, truth, color="#bbbbbb", linewidth=4, label="partner")
        axes.plot(time, estimate, color="black", linewidth=0.9, label="estimate")
        axes.set(xlabel="time (s)", ylabel="torque (Nm)")
        axes.legend(ncols=2)
    report.write()
