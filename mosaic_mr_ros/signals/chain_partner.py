"""Estimates a partner's torque on each joint of a chain (equations 3.6 to 3.8)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.banks.responsibility import normalise
from mosaic_mr_ros.core.chain.inverse import WINDOW, InverseModels
from mosaic_mr_ros.core.chain.pushes import PUSH, weigh_pushes
from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array


class ChainPartnerEstimator:
    """Works on a frozen copy of an agent's forward modules, which must have been learnt solo."""

    span = WINDOW  # s of motion in an estimate

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, ChainAgent):
            raise InputError("it was learnt for one joint, and not for `joints`")
        self.models = models = InverseModels(agent.state)
        self.ready, self.limits = bool(models.active.any()), models.limits
        self._driven = sum(joint.driven for joint in agent.mechanism.joints)
        self._modules = np.zeros((len(self.limits), len(models.active)), PUSH)  # [joint, slot]
        self._modules["active"], self._continuous = models.active, False
        self._noises = models.noise.max(axis=0, initial=0.0) / self.limits**2
        self._due = 0.0
        self.reset()

    def update(
        self,
        positions: ArrayLike,
        velocities: ArrayLike,
        torques: ArrayLike,
        dt: float,
        measured: bool = True,
    ) -> Array:
        """Take a state and the motors' mean torques since the last; return each joint's estimate.

        That is in the unit of the joint's drive, or of the nearest one, and zero after a break.
        `measured` says that the torques are the joints' efforts, which need no allowance for delay.
        """
        count = len(self.limits)
        shapes = np.shape(positions), np.shape(velocities), np.shape(torques)
        if shapes != ((count,), (count,), (self._driven,)):
            raise InputError(
                f"needs {count} positions, {count} velocities and {self._driven} torques, "
                f"got the shapes {shapes}"
            )
        self.models.update(positions, velocities, torques, float(dt), measured)
        if (each := self.models.torques) is None or not self.ready:
            self._continuous, self._due = False, 0.0
            return np.zeros(count)
        self._due -= dt
        if self._due < dt / 2:
            self._due = WINDOW / 2  # Hann windows that overlap by half are nearly independent
            self._weigh(each)
        return self.responsibility[self.models.active] @ each

    def _weigh(self, torques: Array) -> None:
        """One module must explain all joints, so they pool their evidence."""
        modules = self._modules
        modules["next_share"][:, self.models.active] = (torques / self.limits).T
        for own, noise in zip(modules, self._noises, strict=True):
            weigh_pushes(own, noise, self._continuous)
        self._continuous = True
        for field in ("evidence", "log_prior"):
            modules[field] = modules[field].mean(axis=0)
        normalise(modules[0])

    def reset(self) -> None:
        """The trajectory broke."""
        lost = np.full(len(self.limits), math.nan)
        self.update(lost, lost, np.zeros(self._driven), 0.0)
        self._modules["evidence"] = self._modules["log_prior"] = 0.0
        normalise(self._modules[0])

    @property
    def responsibility(self) -> Array:
        return self._modules["responsibility"][0].copy()
