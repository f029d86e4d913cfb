"""How close the `default` method comes to the optimum, and how soon."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.plotting import degrees
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.optimum import optimal_returns, optimal_trial
from mosaic_mr_ros.studies.report import CASE_COLOURS, Report, band
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import (
    DURATION,
    Context,
    Trial,
    agent_policy,
    hanging_starts,
    roll_out,
    run_trial,
)
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS, shuffled

METHODS = ("default",)

_CONTEXTS = list(CASES.values())
_TEST_STARTS = 10  # in each context; few do, since the optimum gets the same ones


def practise(agent: Agent, order: Sequence[Context], random: np.random.Generator) -> list[Trial]:
    starts = hanging_starts(random, len(order))
    return [run_trial(agent, *pair, random) for pair in zip(order, starts, strict=True)]


def examine(
    agent: Agent, contexts: Sequence[Context], starts: Array, random: np.random.Generator
) -> tuple[Array, Array]:
    """Mean returns in each context of the frozen agent, and of the optimum from the same starts."""
    earned = [
        [run_trial(agent, context, start, random, learn=False).earned for start in starts]
        for context in contexts
    ]
    best = [optimal_returns(context, agent.mechanism, starts) for context in contexts]
    return np.mean(earned, axis=1), np.mean(best, axis=1)


def _regret(agent: Agent, context: Context, trial: Trial) -> float:
    return optimal_trial(context, agent.mechanism, trial.angles[0]).earned - trial.earned


def benchmark(absence: int, seed: int) -> dict[str, Any]:
    """Eight trials; then changes at rest; then `absence` trials without wind."""
    agent, random = Agent(**PAPER_LIMITS, seed=seed), np.random.default_rng(seed)
    order = shuffled(_CONTEXTS, 2, random)
    trials = practise(agent, order, random)
    starts = hanging_starts(random, _TEST_STARTS)
    earned, best = examine(agent, _CONTEXTS, starts, np.random.default_rng(seed))
    modules = agent.module_counts
    switch = _slowest_switch(agent, random)
    before = examine(agent, _CONTEXTS[2:], starts, np.random.default_rng(seed))[0]
    practise(agent, shuffled(_CONTEXTS[:2], absence // 2, random), random)
    after = examine(agent, _CONTEXTS[2:], starts, np.random.default_rng(seed))[0]
    return {
        "curve": [_regret(agent, *pair) for pair in zip(order, trials, strict=True)],
        "return": earned,
        "optimum": best,
        "modules": modules,
        "switch": switch,
        "forgotten": (before - after).max(),
    }


def _slowest_switch(agent: Agent, random: np.random.Generator) -> float:
    """Over all 12 changes at rest, s until the new context's RL module holds 0.9 for good."""
    servers = {}
    for context in _CONTEXTS:
        run_trial(agent, context, math.pi, random)
        servers[context] = int(agent.responsibilities.control.argmax())
    if len(set(servers.values())) < len(servers):
        return math.inf
    late = 0
    for old, new in itertools.permutations(_CONTEXTS, 2):
        settled = run_trial(agent, old, math.pi, random)
        act, shares = agent_policy(agent, new.goal), []

        def policy(angle: float, velocity: float) -> float:
            torque = act(angle, velocity)  # noqa: B023
            shares.append(agent.responsibilities.control[servers[new]])  # noqa: B023
            return torque

        roll_out(policy, new, agent.mechanism, settled.end, random)
        late = max([late, *(np.flatnonzero(np.array(shares) < 0.9) + 1)])
    return late * agent.settings.period


def new_pairing(seed: int) -> dict[str, Any]:
    """Two contexts that share nothing, then the first trial in each of the other two."""
    agent, random = Agent(**PAPER_LIMITS, seed=seed), np.random.default_rng(seed)
    diagonals = [_CONTEXTS[::3], _CONTEXTS[1:3]]
    known, unmet = diagonals[seed % 2], diagonals[1 - seed % 2]
    practise(agent, shuffled(known, 2, random), random)
    trials = practise(agent, unmet, random)
    return {"regret": max(_regret(agent, *pair) for pair in zip(unmet, trials, strict=True))}


def unbroken(seed: int) -> dict[str, Any]:
    """Three rounds from hanging, with no reset."""
    agent, random = Agent(**PAPER_LIMITS, seed=seed), np.random.default_rng(seed)
    order = shuffled(_CONTEXTS, 3, random)
    trials = practise(agent, order[:1], random)
    for context in order[1:]:
        policy = agent_policy(agent, context.goal)
        trials.append(roll_out(policy, context, agent.mechanism, trials[-1].end, random))
    best = [wrap(optimal_trial(context, agent.mechanism, math.pi).angles[-1]) for context in order]
    misses = [
        abs(wrap(trial.angles[-1] - angle)) for trial, angle in zip(trials, best, strict=True)
    ]
    angles = np.full((len(order), round(DURATION / agent.settings.period)), math.nan)
    for row, trial in zip(angles, trials, strict=True):
        row[: len(trial.torques)] = trial.angles[:-1]
    return {
        "miss": max(misses[-len(_CONTEXTS) :]),
        "angles": angles.ravel(),
        "best": best,
        "order": [_CONTEXTS.index(context) for context in order],
    }


def other_pendulum(weak: bool, cheapness: float, seed: int) -> dict[str, Any]:
    """A random pendulum with three loads and two goals, three trials of each pairing."""
    random = np.random.default_rng([seed, weak])
    inertia = 0.05 * 80 ** random.random()
    gravity = inertia * random.uniform(5, 22)
    limit = gravity * (random.uniform(0.4, 0.9) if weak else random.uniform(1.1, 2.5))
    damping, goals = inertia * random.uniform(0.02, 0.3), random.uniform(-math.pi, math.pi, 2)
    goals[0] /= 2  # at least one in the upper half
    loads = [
        Pendulum(inertia * heavier, gravity * stronger, damping)
        for heavier, stronger in ((1.0, 1.0), (1.0, 1.25), (1.4, 1.45))
    ]
    contexts = [Context(*pair) for pair in itertools.product(loads, goals.tolist())]
    cost = Agent(torque_limit=limit).settings.cost / cheapness
    agent = Agent(torque_limit=limit, torque_cost=cost, seed=seed)
    practise(agent, shuffled(contexts, 3, random), random)
    earned, best = examine(agent, contexts, hanging_starts(random, _TEST_STARTS), random)
    return {"regret": (best - earned).max()}


def run(study: Study) -> None:
    report = Report(study, "Learning against the optimum")
    absence = 20 if study.short else 2000
    results, whole = study.each_seed(benchmark, absence), study.each_seed(unbroken)
    report.add_regrets(results["return"], results["optimum"], at_most=0.02)
    for index, bank in enumerate(("reward", "forward", "control")):
        report.add("default", "all", f"{bank}_modules", results["modules"][:, index])
    pairing = study.each_seed(new_pairing)["regret"]
    report.add("default", "new-pairing", "regret", pairing, at_most=0.05)
    report.add("default", "change-at-rest", "switch_time", results["switch"], at_most=0.25)
    report.add("default", "absent", "return_lost", results["forgotten"], at_most=0.005)
    report.add("default", "unbroken", "angle_error", whole["miss"], at_most=0.03)
    others = {"strong": (False, 1.0), "weak": (True, 1.0), "weak-cheap": (True, 4.0)}
    for name, arguments in list(others.items())[: 1 if study.short else None]:
        regret = study.each_seed(other_pendulum, *arguments)["regret"]
        report.add(
            "default", f"other-{name}", "regret", regret, at_most=0.05 if arguments[0] else 0.15
        )
    report.text(
        "Regret is the optimum's return less the agent's, from the same starts. The four cases are "
        f"examined frozen after 8 trials. `absent` is the wind's loss after {absence} calm trials. "
        "`unbroken` is the third round's largest distance from the best resting angle, rad. The "
        "other pendulums are random, and show their worst context of six; `cheap` is a quarter "
        "of the default torque cost."
    )
    _draw(report, results["curve"], whole)
    report.write()


def _draw(report: Report, curves: Array, whole: dict[str, Array]) -> None:
    with report.figure("learning", "Regret of each trial while learning.") as axes:
        band(axes, np.arange(1, curves.shape[1] + 1), curves, marker="o")
        axes.set(xlabel="trial", ylabel="return below the optimum")
    caption = "Seed 0 with no reset. The bars mark each context's best resting angle."
    with report.figure("unbroken", caption, size=(9, 3)) as axes:
        for stretch, (index, best) in enumerate(
            zip(whole["order"][0], whole["best"][0], strict=True)
        ):
            case = list(CASES)[int(index)]
            label = case if stretch < len(CASES) else None
            span = 10 * stretch, 10 * stretch + 10
            axes.hlines(math.degrees(best), *span, CASE_COLOURS[case], label=label, linewidth=5)
        angles = degrees(whole["angles"][0])
        axes.plot(0.05 * np.arange(len(angles)), angles, color="black", linewidth=0.9)
        axes.set(xlabel="time (s)", ylabel="angle from upright (°)")
        axes.legend(ncols=4, loc="upper right")
