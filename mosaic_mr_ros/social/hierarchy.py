"""The upper level of Doya et al. (2003), section 3.1: a policy from contexts to goals."""

import math
from functools import reduce

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.social.repertoire import known_goals, prior_for

_UNTRIED = 0.5  # trials of a goal in a context under which it is tried before any other


def situation(*shares: Array) -> Array:
    """One upper-level state from several responsibility vectors, such as C, Cᴬ and Tᴬ."""
    return reduce(np.multiply.outer, shares).ravel()


class UpperLevel:
    """P(T | C). The state is a vector of shares; the action is a prior over the reward modules.

    It keeps the mean worth of each goal in each context: the payoff of the trials that pursued it
    (`choose`, then `pay`), or how often a demonstrator chose it (`copy`).
    """

    def __init__(self, agent: Agent, contexts: int | None = None, seed: int = 0) -> None:
        """`contexts` is the length of a state; unset, that of the forward responsibilities."""
        self._agent = agent
        self._slots = list(known_goals(agent))
        shape = (contexts or len(agent.modules.forward), len(self._slots))
        self.worth = np.zeros(shape)  # [context, goal], goals from the lowest angle up
        self._weight, self._trace = np.zeros(shape), np.zeros(shape)
        self._scatter = 0.0  # sum of the payoffs' squared deviations from their means
        self._random = np.random.default_rng(seed)
        self._hopes = np.ones(shape)

    def choose(self, context: Array, explore: bool = True) -> Array:
        """The `reward_prior` for this tick. Exploration is Thompson's, one draw a trial."""
        context = _checked("context", context, len(self.worth))
        goal = int((context @ (self._hopes if explore else self.worth)).argmax())
        self._trace[:, goal] += context
        return prior_for(self._agent, self._slots[goal])

    def pay(self, payoff: float) -> None:
        """End a trial: its payoff goes to each (context, goal) by its share of the ticks."""
        if not math.isfinite(payoff):
            raise InputError(f"a payoff must be finite, got {payoff}")
        if self._trace.any():
            self._scatter += self._average(self._trace / self._trace.sum(), np.array(payoff))
        self._trace[:] = 0.0
        variance = self._scatter / max(self._weight.sum(), 1.0)
        doubt = np.sqrt(variance / np.maximum(self._weight, _UNTRIED))
        self._hopes = self.worth + doubt * self._random.normal(size=self.worth.shape)
        self._hopes[self._weight < _UNTRIED] = self._hopes.max() + 1

    def copy(self, context: Array, goal: Array) -> None:
        """Count one tick of a demonstrator's forward and reward responsibilities."""
        chosen = _checked("goal", goal, len(self._agent.modules.reward))[self._slots]
        self._average(_checked("context", context, len(self.worth))[:, None], chosen)

    def _average(self, weight: Array, sample: Array) -> float:
        """Welford's weighted update; returns what it adds to the squared deviations."""
        self._weight += weight
        surprise = sample - self.worth
        self.worth += weight * surprise / np.maximum(self._weight, 1e-12)
        return abs(float((weight * surprise * (sample - self.worth)).sum()))


def _checked(name: str, given: Array, count: int) -> Array:
    shares = np.asarray(given, float)
    if shares.shape != (count,) or not 0 <= shares.min() <= shares.max() < math.inf:
        raise InputError(f"a {name} needs {count} finite shares, none negative")
    return shares
