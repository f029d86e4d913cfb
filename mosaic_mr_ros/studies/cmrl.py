"""Doya et al. (2003), section 2.2: a weak pendulum swings up and follows a goal that flips."""

import copy
import math
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.plotting import degrees
from mosaic_mr_ros.core.published.cmrl import TRIAL
from mosaic_mr_ros.core.state import Array, Banks
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.studies.report import Report, band
from mosaic_mr_ros.studies.runner import Result, Study
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import Context, agent_policy, hanging_starts, roll_out

METHODS = ("cmrl", "cmrl-weighted")

GOAL = math.radians(20)  # to either side, as in the paper
# Half of what lifts the rod directly; the cost is the paper's 0.1·(T / T_limit)².
LIMITS = {"torque_limit": 5.0, "torque_cost": 0.2 / 5.0**2}
FLIPS = 5  # several each way, so that no seed follows by luck
_SETTLING = 2.0  # s after a flip, from which the rod must be on the goal's side
_LEAN = (math.radians(5), math.radians(30))  # torque costs, so the best angle is 11.5°
_BLOCK = 10  # trials to a point of the learning curve, since single ones scatter


def learn(agent: Agent, trials: int, random: np.random.Generator) -> list[float]:
    """Returns of trials from near hanging, each with a goal drawn at random."""
    returns = []
    for start in hanging_starts(random, trials):
        context = Context(Pendulum(), GOAL * random.choice((-1, 1)))
        agent.reset()
        policy = agent_policy(agent, context.goal)
        returns.append(
            roll_out(policy, context, agent.mechanism, (start, 0.0), random, TRIAL).earned
        )
    return returns


def follow(agent: Agent, seed: int, best: bool = False) -> dict[str, Any]:
    """The frozen agent, or the optimum told the goal, from hanging through the flips."""
    random, ticks = np.random.default_rng(seed), round(TRIAL / agent.settings.period)
    goals = GOAL * (-1.0) ** (np.arange(FLIPS + 1) + seed)
    state, earned = (float(hanging_starts(random, 1)[0]), 0.0), 0.0
    rows: list[tuple[Any, ...]] = []
    agent.reset()
    for goal in goals.tolist():
        context = Context(Pendulum(), goal)
        act = solve(context, agent.mechanism) if best else agent_policy(agent, goal, False)

        def policy(angle: float, velocity: float, act: Any = act) -> float:
            torque = act(angle, velocity)
            rows.append((math.remainder(angle, math.tau), *agent.responsibilities))
            return float(torque)

        trial = roll_out(policy, context, agent.mechanism, state, random, TRIAL)
        state, earned = trial.end, earned + trial.earned
    rows += rows[-1:] * (ticks * len(goals) - len(rows))  # a run that passed the speed limit
    angles, *shares = map(np.array, zip(*rows, strict=True))
    lean = angles.reshape(len(goals), ticks) * np.sign(goals)[:, None]
    settled = lean[1:, round(_SETTLING / agent.settings.period) :]
    up = bool((abs(lean[1:]) < math.pi / 2).all())
    return {
        "angles": angles,
        "goals": np.repeat(goals, ticks),
        **Banks(*shares)._asdict(),
        "return": earned / len(goals),
        "stays_up": up,
        "follows": up and bool(((_LEAN[0] < settled) & (settled < _LEAN[1])).all()),
        "lean_degrees": math.degrees(settled.mean()),
    }


def experiment(method: str, trials: int, seed: int) -> dict[str, Any]:
    agent = Agent(method=method, seed=seed, **LIMITS)
    returns = learn(agent, trials, np.random.default_rng(seed))
    # The control: the same models and values, with TD errors that count for nothing.
    deaf = copy.copy(agent)
    deaf.state.planner.progress["td_deviation"] = 1e9
    unselected = {f"unselected_{name}": item for name, item in follow(deaf, seed).items()}
    return {"returns": returns, **follow(agent, seed), **unselected}


def optimum(seed: int) -> dict[str, Any]:
    return follow(Agent(method="cmrl", **LIMITS), seed, best=True)


def run(study: Study) -> None:
    results = study.each_method(experiment, 60 if study.short else 500)
    report = Report(study, "Combinatorial model-based reinforcement learning")
    metrics = ("follows", "stays_up", "lean_degrees", "return")
    for method, result in results.items():
        report.add(method, "flipping", "seeds_following", result["follows"].mean(), at_least=0.9)
        for case, prefix in (("flipping", ""), ("no-selection", "unselected_")):
            for metric in metrics:
                report.add(method, case, metric, result[prefix + metric])
    if not study.short:
        best = study.each_seed(optimum)
        for metric in metrics:
            report.add("optimum", "flipping", metric, best[metric])
    report.text(
        f"The test starts near hanging, and the goal flips {FLIPS} times, every {TRIAL:g} s. A "
        "seed `follows` if the rod stays up from the first flip on and leans 5° to 30° to the "
        f"goal's side from {_SETTLING:g} s after each. `return` is the mean for {TRIAL:g} s."
    )
    method = next(iter(results))
    _draw(report, method, {name: values[0] for name, values in results[method].items()})
    with report.figure("learning", f"Return of a trial, in blocks of {_BLOCK}.") as axis:
        for method, result in results.items():
            blocks = result["returns"].reshape(len(study.seeds), -1, _BLOCK).mean(axis=2)
            band(axis, _BLOCK * np.arange(1, blocks.shape[1] + 1), blocks, label=method)
        axis.set(xlabel="trial", ylabel="return")
        axis.legend()
    report.write()


def _draw(report: Report, method: str, first: Result) -> None:
    caption = f"Figure 2 of the paper, for seed 0 of `{method}`."
    ticks = len(first["angles"]) // (FLIPS + 1)
    time, shown = np.arange(4 * ticks) * TRIAL / ticks, slice(4 * ticks)
    heights = {"height_ratios": (1.6, 2, 1, 1, 1)}
    with report.figure("figure2", caption, 5, size=(7.5, 8.4), gridspec_kw=heights) as axes:
        _draw_poses(axes[0], first["angles"][:ticks])
        axes[1].plot(time, np.degrees(first["goals"][shown]), "k--", label="goal")
        axes[1].plot(time, degrees(first["angles"][shown]), label="angle")
        axes[1].set(ylabel="degrees", yticks=range(-180, 181, 90))
        for axis, bank in zip(axes[2:], ("forward", "reward", "control"), strict=True):
            count = first[bank].shape[1]
            for index, shares in enumerate(first[bank][shown].T):
                half = "" if bank == "control" else " top" if index < count / 2 else " bottom"
                axis.plot(time, shares, label=f"{bank[0]}{index + 1}{half}")
            axis.set(ylabel=f"λ {bank}")
        for axis, letter in zip(axes, "abcde", strict=True):
            axis.set_title(f"({letter})", loc="left")
        for axis in axes[1:]:
            axis.set(xlim=(0, 4 * TRIAL))
            axis.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=6, columnspacing=1)
        axes[-1].set(xlabel="time (s)")


def _draw_poses(axis: Any, angles: Array) -> None:
    """The rod at each tick, its pivot moving right with time."""
    pivots = np.linspace(0, 3 * TRIAL, len(angles), endpoint=False)
    tips = (pivots + np.sin(angles), np.cos(angles))
    axis.plot([pivots, tips[0]], [0 * pivots, tips[1]], color="0.5", linewidth=0.6)
    axis.plot(*tips, "C0.", markersize=4)
    seconds = np.arange(TRIAL + 1)
    axis.set(
        aspect="equal", yticks=[], xticks=3 * seconds, xticklabels=[f"{s:g} s" for s in seconds]
    )
    axis.spines["left"].set_visible(False)
