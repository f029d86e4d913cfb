"""One seed of either experiment of Sugimoto et al. (2012), and the optimum beside it."""

import itertools
import math
import time
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.studies.blocks import run_block
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.world.rollout import Context, roll_out
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS

METHODS = ("paper", "flat", "mmrl", "cdrl-4", "cdrl-16", "default")
# `paper` with one of our changes undone, as evidence for it; run only when named.
VARIANTS = {
    "paper-unsplit": {"split_after": 0.0},
    "paper-linear": {"usage_power": 1.0},
    "paper-instant": {"present_weight": 1.0},
}
CASE_NAMES = tuple(CASES)

_SOLO_TRIALS = 12  # in which `default` learns the forward modules that its observer needs
_MOST_RANDOM_TRIALS = 200  # only a cap: they end once the agent has RL modules
_OPTIMUM_STARTS = 30  # 3° apart, over the range of the trials' starts


class Protocol(NamedTuple):
    blocks: tuple[str, ...]  # the case of each; a partner, once there, sets the goal instead
    trials: int  # in a block
    partner_limit: float = 0.0
    fatigue: float = math.inf


def run_seed(method: str, protocol: Protocol, seed: int) -> dict[str, Any]:
    """Sums over the trials of each [block, case], and the CPU time that they took."""
    random = np.random.default_rng(seed)
    agent = Agent(method="paper" if method in VARIANTS else method, seed=seed, **PAPER_LIMITS)
    for name, value in VARIANTS.get(method, {}).items():
        agent.state.planner.tuning[name] = value
    _learn_models(agent, bool(protocol.partner_limit), random)
    if protocol.partner_limit and method != "default":
        agent = agent.with_settings(partnered=True)

    last = run_block(agent, CASES[protocol.blocks[0]], 0, random)[1]  # compiles
    started = time.thread_time()

    shape = (len(protocol.blocks), len(CASES))
    sums = {name: np.zeros(shape) for name in ("trials", "earned", "effort")}
    for name in ("responsibility", "squared_td_error"):
        sums[name] = np.zeros((*shape, len(agent.modules.control)))
    opening = np.zeros(len(protocol.blocks))
    for index, case in enumerate(protocol.blocks):
        goal = last.goal if protocol.partner_limit else CASES[case].goal
        context = Context(CASES[case].pendulum, goal, protocol.partner_limit, protocol.fatigue)
        block, last = run_block(agent, context, protocol.trials, random, last.effort)
        cases = CASE_NAMES.index(case) // 2 * 2 + (block.goal > 0)
        for name, total in sums.items():
            np.add.at(total[index], cases, 1 if name == "trials" else getattr(block, name))
        opening[index] = block.earned[0]
    return {**sums, "opening": opening, "cpu": time.thread_time() - started}


def _learn_models(agent: Agent, partnered: bool, random: np.random.Generator) -> None:
    """Trials alone, the context changing with each, before those that count (section 3.1.1)."""
    is_default = agent.settings.method == "default"
    trials = _SOLO_TRIALS * partnered if is_default else _MOST_RANDOM_TRIALS
    for context in itertools.islice(itertools.cycle(CASES.values()), trials):
        if is_default or not agent.module_counts.control:
            run_block(agent, context, 1, random)


def best_return(case: str, partner_limit: float) -> dict[str, float]:
    """The optimum's mean return over evenly spread hanging starts."""
    context = CASES[case]._replace(partner_limit=partner_limit)
    mechanism, random = AgentSettings.parse(PAPER_LIMITS).mechanism(), np.random.default_rng(0)
    starts = math.pi + math.pi / 2 * ((np.arange(_OPTIMUM_STARTS) + 0.5) / _OPTIMUM_STARTS - 0.5)
    trials = [
        roll_out(solve(context, mechanism), context, mechanism, (s, 0.0), random) for s in starts
    ]
    return {"return": sum(trial.earned for trial in trials) / len(trials)}
