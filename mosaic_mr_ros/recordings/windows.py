"""The equation of motion, averaged over short windows so that no derivative of noise is taken.

With φ a smooth bump, ∫φ θ'' = −∫φ' θ'. Averaging the right-hand side with the same bump keeps
the equation exact, and leaves out vibration, encoder steps and the drive's velocity estimate.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import CubicSpline

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings.recording import LONGEST_STEP, Floats, Recording

STRIDE = 0.05  # s between windows: they overlap, so closer ones would add little
WIDTH = 0.3  # s: long beside vibration, and short beside a swing
FRICTION_SPEED = 0.1  # rad/s over which Coulomb friction changes sign: a rig's velocity noise
_CELL = 0.005  # s, a usual rig's sampling: sixty to a window
_CELLS = round(WIDTH / _CELL)
_BUMP = np.sin(math.pi * (np.arange(_CELLS) + 0.5) / _CELLS) ** 2 * 2 / _CELLS  # φ, with sum 1
_SLOPE = np.sin(math.tau * (np.arange(_CELLS) + 0.5) / _CELLS) * math.tau / _CELLS / WIDTH  # φ'


class Windows:
    """One row of the regression for each window; angles are the joint's own readings."""

    def __init__(self, recording: Recording, moving_only: bool = False) -> None:
        """Stiction holds a rod against a range of torques, so rest shows nothing of its load."""
        _, sparse = np.unique((recording.time / _CELL + 0.25).astype(int), return_index=True)
        self._edges = np.arange(0.0, recording.time[-1], _CELL)
        position = CubicSpline(recording.time[sparse], recording.position[sparse])(self._edges)
        middle, speed = (position[1:] + position[:-1]) / 2, np.diff(position) / _CELL
        starts = self._edges[: -_CELLS : round(STRIDE / _CELL)]
        self._valid = recording.unbroken(starts - LONGEST_STEP, starts + WIDTH + STRIDE)
        if self._valid.sum() * STRIDE < 1.0:
            raise InputError("too short: fitting needs about 1.5 s of unbroken motion")
        self._time, self._impulse = recording.time, recording.impulse()
        # Over 50 ms, since from one encoder step to the next the speed is zero or huge.
        steady = np.convolve(speed, np.full(11, 1 / 11), mode="same")
        moving = self._average(np.abs(steady)) > FRICTION_SPEED
        if moving_only and moving.sum() * STRIDE >= 1.0:
            self._valid[self._valid.copy()] = moving

        self.end = starts[self._valid] + WIDTH
        self.file = recording.file[np.searchsorted(recording.time, self.end)]
        self.acceleration = -self._average(speed, _SLOPE)
        self.sine = self._average(np.sin(middle))
        self.cosine = self._average(np.cos(middle))
        self.velocity = self._average(speed)
        self.sign = self._average(np.tanh(steady / FRICTION_SPEED))

    def torque(self, shift: float) -> Floats:
        """The mean torque, if each acts `shift` seconds after it was recorded."""
        impulse = np.interp(self._edges - shift, self._time, self._impulse)
        return self._average(np.diff(impulse) / _CELL)

    def features(self, torque: Floats, upright: Floats | float) -> Floats:
        """The columns of regression.py, given the joint's reading when upright."""
        sine = self.sine * np.cos(upright) - self.cosine * np.sin(upright)
        return np.column_stack([torque, sine, -self.velocity, -self.sign, np.ones(len(sine))])

    def _average(self, cells: Floats, weights: Floats = _BUMP) -> Floats:
        view = sliding_window_view(cells, _CELLS)[:: round(STRIDE / _CELL)]
        return np.einsum("ij,j->i", view, weights)[self._valid]
