"""The paper's task through an encoder, velocity noise and a delay that the agent is not told."""

from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.studies.optimum import optimal_returns
from mosaic_mr_ros.studies.report import CASE_COLOURS, Report
from mosaic_mr_ros.studies.runner import Study
from mosaic_mr_ros.world.rollout import Context, agent_policy, hanging_starts, roll_out_in
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS, shuffled
from mosaic_mr_ros.world.world import World

METHODS = ("default",)

# Of the state and of the command, s.
_DELAYS = {
    "0ms": (0.0, 0.0),
    "state-25ms": (0.025, 0.0),
    "state-50ms": (0.05, 0.0),
    "command-50ms": (0.0, 0.05),
}


def through_sensors(state_delay: float, command_delay: float, seed: int) -> dict[str, Any]:
    """Sixteen trials, then the frozen agent against the optimum with perfect signals."""
    agent, random = Agent(**PAPER_LIMITS, seed=seed), np.random.default_rng(seed)

    def trial(context: Context, start: float, learn: bool) -> float:
        world = World(
            **context.pendulum._asdict(),
            rate=40,
            seed=int(random.integers(2**32)),
            plugins=["delay", "encoder", "velocity_noise"],
            delay={"state": state_delay, "command": command_delay},
            encoder={"step": 0.003},
            velocity_noise={"sd": 0.1},
        )
        agent.reset()
        policy = agent_policy(agent, context.goal, learn)
        return roll_out_in(world, policy, agent.mechanism, context.goal, start).earned

    for context in shuffled(list(CASES.values()), 4, random):
        trial(context, hanging_starts(random, 1)[0], learn=True)
    starts = hanging_starts(random, 8)
    earned = np.mean([[trial(c, start, False) for start in starts] for c in CASES.values()], axis=1)
    best = np.mean(
        [optimal_returns(context, agent.mechanism, starts) for context in CASES.values()], axis=1
    )
    return {
        "return": earned,
        "regret": best - earned,
        "modules": agent.module_counts,
        "delay": agent.delay,
    }


def run(study: Study) -> None:
    report = Report(study, "Encoder steps, velocity noise and delay")
    names = list(_DELAYS)[-1:] if study.short else list(_DELAYS)
    results = {name: study.each_seed(through_sensors, *_DELAYS[name]) for name in names}
    for name, result in results.items():
        for index, case in enumerate(CASES):
            report.add("default", case, f"return_{name}", result["return"][:, index], shown=False)
        report.add("default", name, "regret", result["regret"].max(axis=1), at_most=0.25)
        report.add("default", name, "reward_modules", result["modules"][:, 0], at_most=2)
        report.add("default", name, "forward_modules", result["modules"][:, 1], at_most=2)
        report.add("default", name, "learnt_delay", result["delay"])
    report.text("Steps of 0.003 rad and noise of 0.1 rad/s. Regret is that of the worst context.")
    with report.figure("signals", "Regret after 16 trials; a dot for each seed.") as axes:
        for index, (case, colour) in enumerate(CASE_COLOURS.items()):
            regrets = np.array([result["regret"][:, index] for result in results.values()])
            places = np.arange(len(names)).repeat(regrets.shape[1]) + 0.12 * (index - 1.5)
            axes.plot(places, regrets.ravel(), ".", color=colour, label=case)
        axes.set_xticks(range(len(names)), names)
        axes.set(xlabel="delay", ylabel="return below the optimum")
        axes.legend()
    report.write()
