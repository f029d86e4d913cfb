"""Torques that only take energy away, and how much of it is left, by the agent's models."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.mechanism import MechanismSample

type Bounds = list[tuple[float, float]]  # the least and the most energy, by each model

_WEIGHTLESS = 0.5  # rad/s² of gravity under which a joint has no down
_USUAL_DELAY = 0.03  # s; the gain that it gives is still stable at four times as much
_ENERGY_SLACK = 0.005  # of the energy of a quarter turn's fall, for errors of the models
_DESCENT, _DESCENT_SHARE = 1.0, 0.25  # rad/s at which a weight comes down; of max_speed, if less
_MODEL_ERROR = 0.2  # share by which a chain's model may misjudge either kind of energy


class Damping(Protocol):
    falls: bool  # gravity may act on it

    def torques(self, sample: MechanismSample) -> list[float]: ...

    def energies(self, sample: MechanismSample, errors: Sequence[float]) -> Bounds:
        """For each sample in turn, whose velocities may be wrong by `errors`."""


class Statics(Protocol):
    """See `core.chain.statics`."""

    gains: Array

    def at(self, positions: ArrayLike) -> tuple[Array, Array]: ...


def _settling_time(lag: float) -> float:
    """Inertia over damping, at half of the damping at which a sampled, delayed loop rings."""
    return 2 * lag


class RodDamping:
    """Viscous, and no more than any of the models allows. Energies are over the inertia."""

    def __init__(self, settings: SupervisorSettings, models: Sequence[Physical]) -> None:
        [rod] = settings.chain.values()
        critical = (2 * math.sqrt(abs(model.inertia * model.gravity)) for model in models)
        stable = (abs(m.inertia) / _settling_time(settings.period + m.delay) for m in models)
        self._gain = min((*critical, *stable), default=rod.torque_limit / rod.max_speed)
        # In rad/s². Without a model, anything up to a fall that reaches max_speed.
        self._gravities = [m.gravity / m.inertia for m in models] or [0.0, rod.max_speed**2 / 4]
        self.falls = max(self._gravities) >= _WEIGHTLESS

    def torques(self, sample: MechanismSample) -> list[float]:
        return [-self._gain * sample.joints[0].velocity]

    def energies(self, sample: MechanismSample, errors: Sequence[float]) -> Bounds:
        [rod], [error] = sample.joints, errors
        speed, height = abs(rod.velocity), math.cos(rod.angle)
        least, most = max(speed - error, 0.0) ** 2 / 2, (speed + error) ** 2 / 2
        return [
            (least + g * height, most + g * height + _ENERGY_SLACK * abs(g))
            for g in self._gravities
        ]


class ChainDamping:
    """Damps by the mass matrix, and bears so much of the weight that it comes down slowly.

    A gain for each joint alone would not do: the lightest mode limits it, and an arm then falls.
    """

    falls = True

    def __init__(self, settings: SupervisorSettings, statics: Statics) -> None:
        joints = list(settings.chain.values())
        self._at, self._gains = lru_cache(1)(statics.at), statics.gains
        self._time = _settling_time(settings.period + _USUAL_DELAY)
        self._driven = [i for i, joint in enumerate(joints) if joint.torque_limit]
        self._limits = np.array([joints[i].torque_limit for i in self._driven])
        self._descents = np.array(
            [min(_DESCENT * joint.scale.size, _DESCENT_SHARE * joint.max_speed) for joint in joints]
        )
        self._height = 0.0  # the potential energy, from where the lowering began
        self._last: tuple[Array, Array] | None = None  # positions and forces

    def torques(self, sample: MechanismSample) -> list[float]:
        (mass, forces), driven = self._at(tuple(sample.positions)), self._driven
        mobility, velocities = np.linalg.inv(mass), np.take(sample.velocities, driven)
        inertia = np.linalg.inv(mobility[np.ix_(driven, driven)])  # with the passive joints free
        weight, descents = inertia @ (mobility @ forces)[driven], self._descents[driven]
        # Each joint goes down its own slope. In a free fall, the last ones would curl up.
        descent = np.clip(self._time * weight / np.diag(inertia), -descents, descents)
        support = inertia @ descent / self._time - weight
        braking = support @ velocities < 0  # else a weight that is overrated would be lifted
        torques = (braking * support - inertia @ velocities / self._time) / self._gains
        # All alike, since clamping one could turn the sum of their powers positive.
        return (torques / max(np.max(np.abs(torques) / self._limits), 1.0)).tolist()

    def energies(self, sample: MechanismSample, errors: Sequence[float]) -> Bounds:
        positions, velocities = np.array(sample.positions), np.array(sample.velocities)
        mass, forces = self._at(tuple(sample.positions))
        if self._last:
            self._height -= (forces + self._last[1]) @ (positions - self._last[0]) / 2
        self._last, roots = (positions, forces), np.sqrt(np.diag(mass))
        speed = math.sqrt(velocities @ mass @ velocities)
        error = _MODEL_ERROR / 2 * speed + float(roots @ errors)
        doubt = _MODEL_ERROR * abs(self._height)
        least, most = max(speed - error, 0.0), speed + error + roots @ self._descents
        return [(least**2 / 2 + self._height - doubt, most**2 / 2 + self._height + doubt)]


class NoDamping:
    """For a chain without a model, whose motors may be reversed for all that is known."""

    falls = False

    def __init__(self, settings: SupervisorSettings) -> None:
        self._motors = len(settings.driven)

    def torques(self, sample: MechanismSample) -> list[float]:
        return [0.0] * self._motors

    def energies(self, sample: MechanismSample, errors: Sequence[float]) -> Bounds:
        return [(-math.inf, math.inf)]
