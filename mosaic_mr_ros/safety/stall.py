"""Notices a rod that is held, or a motor that is dead, whatever the agent makes of it."""

import math
from collections import deque

import numpy as np

from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.signals.joint import Sample

STALLED = "stalled: the rod does not answer torque; it is held, or the motor is off"
REVERSED = "wrong sign: the torque moves the rod the opposite way. Mend the wiring or the driver"

_WINDOW = 0.6  # s
_MODEL_AGE = 0.25  # s before the window, so that the models have not seen the fault
_STILL, _LOCKED = 0.03, 0.004  # rad of movement in a window
_BETTER = 0.3  # of the working motor's error that a dead motor's must stay under
# Shares of the torque limit:
_SHAKING = 0.5
_HARD = 0.7
_MISSING = 0.15
_RESISTED_LEARNING, _RESISTED_FROZEN = 0.35, 0.6  # frozen models cannot follow a new load


class StallWatch:
    """Compares the last 0.6 s of motion with what the torque should have done.

    The agent's own verdict needs a varying torque and a quiet sensor. This one works on angles,
    which are far less noisy than velocities, and under a constant torque too.
    """

    def __init__(self, torque_limit: float) -> None:
        self._limit = torque_limit
        self._rows: deque[tuple[float, float, float, float]] = deque()
        self._models: deque[tuple[float, list[Physical]]] = deque()
        self._known: list[Physical] | None = None

    def reset(self) -> None:
        self._rows.clear()
        self._models.clear()
        self._known = None

    def verdict(
        self, sample: Sample, applied: float, models: list[Physical], learning: bool
    ) -> str:
        """Take a tick, with the mean torque since the last one; empty if the rod answers."""
        # A model learnt on a reversed motor has every sign but that of the motion turned.
        models = [m if m.inertia > 0 else Physical(*(-value for value in m[:5])) for m in models]
        rows, history = self._rows, self._models
        rows.append((sample.time, sample.angle, sample.velocity, applied))
        history.append((sample.time, models))
        while len(history) > 1 and sample.time - history[1][0] >= _WINDOW + _MODEL_AGE:
            history.popleft()
        while len(rows) > 5 and sample.time - rows[1][0] >= _WINDOW:
            rows.popleft()
        if len(rows) < 5 or sample.time - rows[0][0] < _WINDOW:
            return ""
        time, angle, velocity, torque = np.array(rows).T
        torque, movement = torque[1:], np.ptp(angle)
        if movement < _LOCKED and torque.std() > _SHAKING * self._limit:
            return STALLED
        # While the rod stays still the models stay as they were, or they would explain a grab.
        if movement >= _STILL or self._known is None:
            self._known = history[0][1]
        known = self._known
        shares = torque / self._limit
        straining = abs(shares).max() > 0.99 and abs(shares.mean()) > _HARD
        if not known:
            return STALLED if movement < _STILL and straining else ""
        errors, motor, gravity, unit = _paths(known, time, angle, velocity, torque)
        working = _smallest(errors + motor) / unit
        if movement < _STILL:
            resisted = _MISSING if straining else _RESISTED_LEARNING
            share = resisted if learning else _RESISTED_FROZEN
            return STALLED if working > share * self._limit else ""
        # A new load that happens to cancel the torque looks the same, so allow for any weight.
        weighed = _smallest(_without(errors + motor, gravity)) / unit
        if working < _MISSING * self._limit or weighed < _MISSING / 2 * self._limit:
            return ""
        for verdict, faulty in ((REVERSED, errors - motor), (STALLED, errors)):
            fits = _smallest(faulty) / unit < _BETTER * working
            if fits and _smallest(_without(faulty, gravity)) / unit < _BETTER * weighed:
                return verdict
        return ""


def _paths(
    models: list[Physical], time: Array, angle: Array, velocity: Array, torque: Array
) -> tuple[Array, Array, Array, float]:
    """Torques integrated twice over the window, in Nm s².

    Returns each model's error without the motor, the motor's part, the part of a unit weight,
    and the norm of a steady unit torque's.
    """
    steps = np.diff(time)
    sine, speed = np.sin((angle[1:] + angle[:-1]) / 2), (velocity[1:] + velocity[:-1]) / 2
    forces = np.array([sine, speed, np.sign(speed), np.ones_like(speed), torque])
    momentum = np.cumsum(forces * steps, axis=1)
    paths = np.vstack([np.cumsum((momentum - forces * steps / 2) * steps, axis=1), angle[1:]])
    # The angle and speed at the start are unknown, so only the curvature of a path counts.
    paths = _without(paths - paths.mean(axis=1, keepdims=True), time[1:] - time[1:].mean())
    weights = [[m.gravity, -m.damping, -m.coulomb, m.offset, 0.0, -m.inertia] for m in models]
    return np.array(weights) @ paths, paths[4], paths[0], _smallest(paths[3:4])


def _without(paths: Array, direction: Array) -> Array:
    return paths - np.outer(paths @ direction / (direction @ direction + 1e-30), direction)


def _smallest(paths: Array) -> float:
    return math.sqrt((paths**2).sum(axis=1).min())
