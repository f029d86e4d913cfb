"""Estimates a partner's torque apart from the agent, and at any rate of samples."""

import copy
import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.banks import attribution
from mosaic_mr_ros.core.banks.bank import USUAL_JITTER, Bank
from mosaic_mr_ros.core.banks.beam import Beam
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.sample import Sample
from mosaic_mr_ros.core.state import Array, Record

_WINDOWS = 5  # odd, for a median that outvotes those which a change of wind spoils


class Observer(NamedTuple):
    """Windows of one period each, which begin at different moments."""

    limits: Record
    bank: Bank
    loads: Array  # these three have the parts of a `Beam` for each window
    hypotheses: Array
    searches: Array


@kernel
def observe(observer: Observer, sample: Sample, measured: bool) -> float:
    """The partner's mean torque over about the last period, Nm: the median of the windows'."""
    limits, bank, loads, hypotheses, searches = observer
    for window in range(_WINDOWS):
        beam = Beam(loads[window], hypotheses[window], searches[window])
        attribution.observe(limits, bank, beam, sample, measured)
    for search in searches:
        below = above = 0
        for other in searches:
            below += other.torque < search.torque
            above += other.torque > search.torque
        if max(below, above) <= _WINDOWS // 2:
            return search.torque * limits.torque_limit
    return 0.0


class PartnerEstimator:
    """Works on a frozen copy of an agent's forward modules, and allows for loads that they lack."""

    def __init__(self, agent: Agent) -> None:
        if agent.settings.method != "default":
            raise InputError(f"the observer needs method default, not {agent.settings.method}")
        bank = copy.deepcopy(agent.state.forward)
        bank.learner.jitter = max(bank.learner.jitter, USUAL_JITTER)
        bank.modules["recalls"] += 1  # the best that there are, however new
        self.ready = bool((bank.modules["active"] & ~bank.modules["on_trial"]).any())
        parts = [np.stack([part] * _WINDOWS) for part in attribution.make(len(bank.modules))]
        self.observer = Observer(agent.state.limits, bank, *parts)
        self.observer.searches["lead"] = np.arange(_WINDOWS) / _WINDOWS * agent.settings.period
        self.reset()

    def update(
        self, angle: float, velocity: float, torque: float, dt: float, measured: bool = True
    ) -> float:
        """Take a joint state and the motor's mean torque since the last; return the estimate, Nm.

        `measured` says that the torque is the joint's effort, which needs no allowance for delay.
        """
        sample = Sample(float(angle), float(velocity), 0.0, float(dt), float(torque), 0.0, 0.0)
        return observe(self.observer, sample, bool(measured))

    def reset(self) -> None:
        """The trajectory broke."""
        self.update(math.nan, 0.0, 0.0, 0.0)

    @property
    def responsibility(self) -> Array:
        return self.observer.loads["responsibility"].mean(axis=0)
