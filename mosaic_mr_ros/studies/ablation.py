"""What selection by the TD error gains over the usage table alone."""

from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.studies.learning import examine, practise
from mosaic_mr_ros.studies.train import trained
from mosaic_mr_ros.world.rollout import hanging_starts
from mosaic_mr_ros.world.task import CASES

_STARTS = 4  # in each context


def confuse(agent: Agent) -> None:
    """Give each RL module the plan of the other goal, unknown to the planner and the usage."""
    planner, assigned = agent.state.planner, agent.state.control.assigned[:2]
    slots, others = assigned[assigned >= 0], assigned[::-1][assigned >= 0]
    planner.values[slots], planner.policy[slots] = planner.values[others], planner.policy[others]


def regrets(selecting: bool, seed: int) -> dict[str, Any]:
    """Mean regret on the paper's task: with sound plans, confused ones, and after a round more."""
    agent, random, contexts = trained(seed), np.random.default_rng(seed), list(CASES.values())
    agent.state.planner.progress.td_weight = float(selecting)
    starts = hanging_starts(random, _STARTS)

    def regret() -> float:
        earned, best = examine(agent, contexts, starts, random)
        return float((best - earned).mean())

    sound = regret()
    confuse(agent)
    confused = regret()
    practise(agent, contexts, random)
    return {"sound": sound, "confused": confused, "replanned": regret()}
