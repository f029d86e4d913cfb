"""Estimating a partner's torque, and working with it (Sugimoto et al., 2012, section 3.2)."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.studies.report import Report
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.studies.train import trained
from mosaic_mr_ros.world.laws import GOAL, PARTNER_LIMIT, WIND, state_reward
from mosaic_mr_ros.world.rollout import Context, Policy, hanging_starts, roll_out_in
from mosaic_mr_ros.world.task import CASES
from mosaic_mr_ros.world.world import World

METHODS = ("default",)

_PUBLISHED = (7.325, 7.324, 4.69, 4.961)  # the paper's returns in the four cases
_TRIALS = 20  # with the partner, in which its goal flips several times
_FATIGUE = 12.0  # Nm s: the goal flips every two or three trials
_GUSTS = {"force": [0.0, WIND], "every": 17.0}  # s: it changes in the middle of trials
_SQUALLS = {**_GUSTS, "every": 15.52}  # and in the middle of ticks, with and without a push
_SCRIPT = {"at": 3.0, "duration": 2.0, "every": 7.0}  # s
_TREMOR = {"torque": 1.0, "shape": "sine", "duration": 0.2, "every": 0.2}
_SHOVE = {"torque": 5.0, "shape": "half_sine", "at": 2.2, "duration": 0.2, "every": 2.7}
_NOISE = {"encoder": {"step": 0.0015}, "velocity_noise": {"sd": 0.02}}  # rad and rad/s
_SECOND_MOTOR = 0.25  # share of the second agent's torque that reaches the rod


def _spring(solo: Agent) -> Policy:
    """A hand that pulls towards 20° from upright, and reaches only the upper half."""
    return lambda angle, speed: (3 * wrap(0.35 - angle) - 0.5 * speed) * (math.cos(angle) > 0)


def _wavering(solo: Agent) -> Policy:
    """Four sines between 0.1 and 1 Hz, drawn for each seed, with an RMS of 1 Nm."""
    random, ticks = np.random.default_rng(solo.settings.seed), itertools.count()
    steps = math.tau * solo.settings.period * random.uniform(0.1, 1, 4)
    phases = random.uniform(0, math.tau, 4)
    return lambda angle, speed: float(np.sin(next(ticks) * steps + phases).sum() / math.sqrt(2))


def _second_agent(solo: Agent) -> Policy:
    """A frozen copy of the agent with a weaker motor, which always wants the right-hand goal."""
    other = solo.with_settings()
    return lambda angle, speed: _SECOND_MOTOR * other.act(angle, speed, state_reward(angle, GOAL))


# For an agent that knows calm and wind: plugins, a hand, and the target for the RMSE in Nm.
_PEOPLE: dict[str, tuple[dict[str, Any], Callable[[Agent], Policy] | None, float | None]] = {
    "no-partner": ({"wind": _SQUALLS}, None, 0.05),
    "push-3Nm": ({"push": {"torque": 3.0, **_SCRIPT}}, None, 0.3),
    "push-1.2Nm": ({"push": {"torque": 1.2, **_SCRIPT}}, None, 0.2),
    "push-3Nm-gusts": ({"wind": _SQUALLS, "push": {"torque": 3.0, **_SCRIPT}}, None, None),
    "push-1.2Nm-gusts": ({"wind": _SQUALLS, "push": {"torque": 1.2, **_SCRIPT}}, None, None),
    "push-3Nm-noisy": ({"push": {"torque": 3.0, **_SCRIPT}, **_NOISE}, None, None),
    "spring": ({"wind": _SQUALLS}, _spring, None),
    "wavering": ({"wind": _SQUALLS}, _wavering, None),
    "tremor": ({"wind": _SQUALLS, "push": _TREMOR}, None, None),
    "shoves": ({"wind": _SQUALLS, "push": _SHOVE}, None, None),
    "second-agent": ({"wind": _SQUALLS}, _second_agent, None),
}


class Team:
    """A copy of an agent that has learnt alone, with no setting changed."""

    def __init__(self, solo: Agent, hand: Policy | None = None) -> None:
        self.agent, self.learning = solo.with_settings(), True
        self._hand = hand or (lambda angle, velocity: 0.0)

    def trial(self, world: World, start: float, goal: float = 0.0) -> tuple[float, Array]:
        """The return, and rows of (true, estimated) outside torque over each tick."""
        agent, estimates, pulls = self.agent, [], []

        def policy(angle: float, velocity: float) -> float:
            reward = state_reward(angle, world.truth.get("partner_goal", goal))
            torque = agent.act(angle, velocity, reward)
            estimates.append(agent.partner_torque)
            pulls.append(self._hand(angle, velocity))
            if self.learning:
                agent.learn()
            return torque + pulls[-1]

        agent.reset()
        paying = None if "partner" in world.plugins else goal
        trial = roll_out_in(world, policy, agent.mechanism, paying, start)
        return trial.earned, np.column_stack([(trial.outside + pulls)[:-1], estimates[1:]])

    def torques(self, world: World, trials: int, random: np.random.Generator) -> Array:
        starts, goals = hanging_starts(random, trials), random.choice([-GOAL, GOAL], trials)
        return np.vstack([self.trial(world, *pair)[1] for pair in zip(starts, goals, strict=True)])


def _rmse(torques: Array) -> float:
    return math.sqrt(np.mean(np.square(torques[:, 0] - torques[:, 1])))


def _world(seed: int, **plugins: Any) -> World:
    return World(rate=100, seed=seed, plugins=list(plugins), **plugins)


def collaborate(seed: int) -> dict[str, Any]:
    # The solo goals are not the partner's, so the goals and their plans are learnt with it.
    team, random = Team(trained(seed, goals=(-0.4, 0.4))), np.random.default_rng(seed)
    world = _world(seed, wind=_GUSTS, partner={"fatigue": _FATIGUE})
    together = team.torques(world, _TRIALS, random)
    team.learning = False
    starts = hanging_starts(random, 5)
    scores = np.transpose([_examine(team, context, starts, seed) for context in CASES.values()])
    return {
        "partner": _rmse(together),
        "trace": together[:1000],
        "modules": team.agent.module_counts.forward,
        "return": scores[0],
        "optimum": scores[1],
    }


def feel(case: str, trials: int, seed: int) -> dict[str, Any]:
    """One of `_PEOPLE`, met by an agent that goes on learning."""
    (plugins, hand, _), solo = _PEOPLE[case], trained(seed)
    team = Team(solo, hand(solo) if hand else None)
    torques = team.torques(_world(seed, **plugins), trials, np.random.default_rng(seed))
    return {
        "rmse": _rmse(torques),
        "size": math.sqrt(np.mean(torques[:, 0] ** 2)),
        "new_modules": team.agent.module_counts.forward - solo.module_counts.forward,
    }


def meet_wind(pushes: bool, seed: int) -> dict[str, Any]:
    """The third trial in a wind that is first met beside the paper's partner, or under pushes."""
    team, random = Team(trained(seed, winds=(0.0,))), np.random.default_rng(seed)
    context, starts = CASES["wind-right"], hanging_starts(random, 3)
    person = {"push": {"torque": 2.0, **_SCRIPT}} if pushes else {"partner": {"goal": GOAL}}
    ours, best = (_world(seed, wind={"force": WIND}, **person) for _ in range(2))
    mechanism = team.agent.mechanism
    optimum = solve(context._replace(partner_limit=0.0 if pushes else PARTNER_LIMIT), mechanism)
    for start in starts:
        earned, torques = team.trial(ours, start, GOAL)
        most = roll_out_in(best, optimum, mechanism, GOAL, start).earned
    return {"regret": most - earned, "rmse": _rmse(torques)}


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
    report.add("default", "partner", "forward_modules", results["modules"], at_most=2)
    for case in ("new-wind-partner", "new-wind-pushes")[: 1 if study.short else 2]:
        result = study.each_seed(meet_wind, case == "new-wind-pushes")
        report.add("default", case, "regret", result["regret"], at_most=0.1)
        report.add("default", case, "rmse", result["rmse"], at_most=0.2)
    for case, (_, _, target) in _PEOPLE.items():
        if target or not study.short:
            result = study.each_seed(feel, case, 4 if study.short else 8)
            report.add("default", case, "rmse", result["rmse"], at_most=target)
            report.add("default", case, "true_rms", result["size"])
            most = 0 if target else None
            report.add("default", case, "new_modules", result["new_modules"], at_most=most)
    report.text(
        f"Returns are after {_TRIALS} trials with a partner that flips its goal every {_FATIGUE:g} "
        f"Nm s; the paper has {', '.join(map(str, _PUBLISHED))} after 10,000. The RMSE is in Nm. "
        f"A push lasts 2 s of every 7. The wind changes every {_GUSTS['every']:g} s, except under "
        "the two plain pushes, which are in calm, and in the third trial of a new wind."
    )
    with report.figure("estimate", "Seed 0's first five trials.", size=(9, 3)) as axes:
        truth, estimate = results["trace"][0].T
        time = 0.05 * np.arange(len(truth))
        axes.plot(time, truth, color="#bbbbbb", linewidth=4, label="partner")
        axes.plot(time, estimate, color="black", linewidth=0.9, label="estimate")
        axes.set(xlabel="time (s)", ylabel="torque (Nm)")
        axes.legend(ncols=2)
    report.write()
