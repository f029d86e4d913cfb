"""The inverse forward models: the torque on each joint that a module needs to explain a motion."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.chain.dynamics import DRIVE, DRIVE_TERMS, lag
from mosaic_mr_ros.core.chain.joints import READING, take
from mosaic_mr_ros.core.chain.momentum import _balance
from mosaic_mr_ros.core.chain.physical import nearest_drives, torque_units
from mosaic_mr_ros.core.chain.state import State
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Array, Record, record

WINDOW = 0.1  # s: the estimate is half of it late, and a shorter one shows the velocities' noise
_SHORTEST_TICK = 0.0045  # s, so that a reading's ring of commands spans the drive's two lags


@kernel
def _follow(
    chain: Record, sensors: Array, basis: Record, reading: Record, dt: float, rows: Array
) -> bool:
    """True if the reading continues the motion, and `rows` holds the balance since the last."""
    take(chain, sensors, reading, dt, False)
    if reading.continues:
        _balance(chain, basis, reading, dt, rows)
    return bool(reading.continues)


class InverseModels:
    """A frozen copy of the forward modules that have passed their trial."""

    def __init__(self, state: State) -> None:
        bank, count = state.forward, state.chain["joints"]
        self.active = bank.modules["active"] & ~bank.modules["on_trial"]
        self._chain, self._basis = np.array([state.chain]), np.array([bank.model])
        self._sensors, self._reading = state.sensors.copy(), np.array([record(READING)])
        self._reading["placed"], self._lag = True, lag(state.chain)
        self._rows = np.zeros(bank.learner["latest"].shape)

        fits = bank.fits[: len(self.active), 0][self.active]
        units = np.reshape(
            [torque_units(state.chain, bank.model, w) for w in fits["weights"]], (-1, count)
        )
        self.weights = units[:, :, None] * fits["weights"][:, None]  # [module, joint, term]
        self.noise = units**2 * fits["noise"][:, :count]
        # A passive joint's stand-in for a limit does as much work in a moment as its drive's.
        drives = nearest_drives(state.chain)
        joints, scale = state.chain["drives"][drives], fits["scale"][:, :count]
        relative = units / units[:, joints] * np.sqrt(scale / scale[:, joints])
        self.limits = state.chain["torque_limit"][drives] * (relative[0] if len(fits) else 1.0)

        gains = bank.model["first"][DRIVE : DRIVE + state.chain["inputs"]]
        self._delay_terms = (gains[:, None] + np.arange(1, DRIVE_TERMS)).ravel()
        self._ticks: deque[tuple[float, float, Array]] = deque()  # middle, duration, torques
        self._clock = self._waited = 0.0
        self._impulse = np.zeros(len(gains))
        self.torques: Array | None = None  # [module, joint], once there is a whole window

    def update(
        self,
        positions: ArrayLike,
        velocities: ArrayLike,
        torques: ArrayLike,
        dt: float,
        measured: bool,
    ) -> None:
        """Take a state, and the motors' mean torques since the last."""
        count, reading = len(self.limits), self._reading[0]
        reading["positions"][:count], reading["velocities"][:count] = positions, velocities
        self._impulse += np.multiply(torques, dt)
        self._waited += dt
        if dt > 0 and self._waited < _SHORTEST_TICK:
            return
        tick, self._waited = self._waited if dt > 0 else 0.0, 0.0
        reading["applied"][: len(self._impulse)] = self._impulse / tick if tick else 0.0
        self._impulse[:] = 0.0
        if not _follow(self._chain[0], self._sensors, self._basis[0], reading, tick, self._rows):
            self._clock, self.torques = 0.0, None
            self._ticks.clear()
            return
        if measured:
            self._rows[:, self._delay_terms] = 0.0
        self._clock += tick
        unexplained = np.einsum("mjt,jt->mj", self.weights, self._rows[:count])
        self._ticks.append((self._clock - tick / 2, tick, unexplained))
        while len(self._ticks) > 1 and self._ticks[0][0] < self._clock - WINDOW:
            self._ticks.popleft()
        # The commands from before the break are unknown, and act for the drive's lags.
        if self._clock >= WINDOW + self._lag:
            middles, durations, each = map(np.array, zip(*self._ticks, strict=True))
            hann = np.sin(math.pi * (self._clock - middles) / max(WINDOW, tick)) ** 2 * durations
            self.torques = np.einsum("k,kmj->mj", hann / hann.sum(), each)
