"""Cooperation (Doya et al., 2003, section 3.1): learns which goal pays beside a partner's."""

import math

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.social.hierarchy import UpperLevel, situation
from mosaic_mr_ros.social.steering import Steering


class Cooperation:
    """The upper level over the agent's context, and the partner's context and goal.

    A trial is a stretch of `trial_time` s of an unbroken run, and its payoff is its mean reward.
    """

    def __init__(self, agent: Agent, threshold: float | None, trial_time: float) -> None:
        self._agent, self._trial_time = agent, trial_time
        self.steering = Steering(agent, threshold)
        contexts = len(agent.modules.forward) ** 2 * len(agent.modules.reward)
        self.upper = UpperLevel(agent, contexts, agent.settings.seed)
        self.trials = 0
        self._elapsed = self._earned = 0.0
        self._rewards = 0

    def earn(self, reward: float) -> None:
        """Count a reward towards the present trial, unless it cannot be true."""
        if abs(reward) < self._agent.largest_reward:
            self._earned, self._rewards = self._earned + reward, self._rewards + 1

    def choose(self, partner_goal: Array, dt: float) -> Array:
        """The `reward_prior` for a tick. A trial goes on until it has had a reward."""
        if self._rewards and self._elapsed > self._trial_time - dt / 2:
            self.upper.pay(self._earned / self._rewards)
            self.trials, self._rewards = self.trials + 1, 0
            self._elapsed = self._earned = 0.0
        self._elapsed += dt if 0 < dt < math.inf else 0.0
        own, partners = self._agent.responsibilities.forward, self.steering.context
        return self.upper.choose(situation(own, partners, partner_goal))
