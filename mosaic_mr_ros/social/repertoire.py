"""The goals that an agent has learnt, and can therefore recognise and be sent to."""

import math

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.spline import resting_rewards
from mosaic_mr_ros.core.state import Array

_ANGLES = 721  # at which a peak is sought: every half degree of a circle


def known_goals(agent: Agent) -> dict[int, float]:
    """The angle at which each reward module peaks, by slot, from the lowest angle up."""
    if agent.settings.method != "default":
        raise InputError(f"reading intent needs method default, not {agent.settings.method}")
    limits, modules = agent.state.limits, agent.modules.reward
    lower, upper = agent.settings.travel or (-math.pi, math.pi)
    angles = np.linspace(lower, upper, _ANGLES)
    peaks = {
        slot: float(angles[resting_rewards(limits, modules[slot].weights, angles).argmax()])
        for slot in np.flatnonzero(modules["active"]).tolist()
    }
    if len(peaks) < 2:
        raise InputError(
            f"choosing a goal needs two or more, and this agent has learnt {len(peaks)}: "
            "let it learn them from rewards first, and keep its checkpoint"
        )
    return dict(sorted(peaks.items(), key=lambda item: item[1]))


def prior_for(agent: Agent, slot: int) -> Array:
    """The `reward_prior` that sends an agent to one reward module's goal."""
    shares = np.zeros(len(agent.modules.reward))
    shares[slot] = 1.0
    return shares
