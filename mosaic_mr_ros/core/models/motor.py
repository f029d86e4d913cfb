"""Fits θ̈ = gain·u(t − lag) + gravity·sin θ − damping·θ̇ to a short window of angles.

Both sides are integrated twice, so no velocity is needed. u is a share of the torque limit.
"""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.state import Array, Record, layout

ROWS, LAGS = 13, 2  # of a window, 0.6 s at 20 Hz; and before it, for a delay of up to 100 ms
_SHORTEST_ROW = 0.039  # s
_BLENDS = 3  # delays that are tried within each row
_START, _SPEED, _DAMPING, _GRAVITY, _MOTOR = range(5)  # paths: all before the motor's are free
_ANGLE = _MOTOR + LAGS + 1

_COLUMN = (float, LAGS + ROWS)
ROW_BUFFER = layout(
    rows=int,  # since the trajectory broke
    duration=float,  # of the row that is being gathered
    impulse=float,
    angles=_COLUMN,  # unwrapped; the newest is the last
    sines=_COLUMN,
    durations=_COLUMN,
    shares=_COLUMN,
)


class Fit(NamedTuple):
    """The best weights, rad/s², and how much less likely three other motors are, in variances."""

    gain: float
    deviation: float  # of the gain
    gravity: float
    working: float  # the best gain of `weakest` or more
    dead: float
    backwards: float  # the best gain of −`weakest` or less


@inner
def gather(buffer: Record, angle: float, dt: float, share: float) -> bool:
    """Take a tick. True when that completes a row."""
    buffer.duration += dt
    buffer.impulse += share * dt
    if buffer.duration < _SHORTEST_ROW:
        return False
    _push(buffer.angles, angle)
    _push(buffer.sines, math.sin(angle))
    _push(buffer.durations, buffer.duration)
    _push(buffer.shares, buffer.impulse / buffer.duration)
    buffer.rows += 1
    buffer.duration = buffer.impulse = 0.0
    return True


@hot
def _push(column: Array, newest: float) -> None:
    for row in range(LAGS + ROWS - 1):
        column[row] = column[row + 1]
    column[LAGS + ROWS - 1] = newest


@inner
def empty(buffer: Record) -> None:
    buffer.rows, buffer.duration, buffer.impulse = 0, 0.0, 0.0
    for row in range(LAGS + ROWS):
        buffer.shares[row] = 0.0


@kernel
def fit(buffer: Record, weakest: float, count: float) -> Fit:
    """`count` is the encoder's step, rad: no fit is taken to be more exact than its rounding."""
    paths = np.zeros((_ANGLE + 1, ROWS + 1))
    _integrate(buffer, paths)
    _remove_free(paths)
    motion = paths[_ANGLE]
    dead = _dot(motion, motion)
    best = working = backwards = math.inf
    gain = gravity = leverage = 0.0
    for step in range(_BLENDS * LAGS + 1):
        lag = min(step // _BLENDS, LAGS - 1)
        early, late, mix = paths[_MOTOR + lag], paths[_MOTOR + lag + 1], step / _BLENDS - lag
        motor = paths[_START]  # which is needed no more
        for row in range(ROWS + 1):
            motor[row] = early[row] + mix * (late[row] - early[row])
        size = _dot(motor, motor) + 1e-30
        fitted = _dot(motor, motion) / size
        least = dead - size * fitted**2
        working = min(working, least + size * max(weakest - fitted, 0.0) ** 2)
        backwards = min(backwards, least + size * max(weakest + fitted, 0.0) ** 2)
        if least < best:
            best, gain, leverage = least, fitted, size
            gravity = motion[ROWS] - fitted * motor[ROWS]
    noise = max(best / (ROWS - _MOTOR - 1), count**2 / 12)
    excess = (working - best) / noise, (dead - best) / noise, (backwards - best) / noise
    return Fit(gain, math.sqrt(noise / leverage), gravity, *excess)


@inner
def _integrate(buffer: Record, paths: Array) -> None:
    """The path of each term at a weight of 1. The last column holds its speed meanwhile."""
    paths[_START, 0] = 1.0
    for row in range(1, ROWS):
        at = LAGS + row
        dt, turned = buffer.durations[at], buffer.angles[at] - buffer.angles[LAGS]
        paths[_START, row], paths[_ANGLE, row] = 1.0, turned
        paths[_SPEED, row] = paths[_SPEED, row - 1] + dt
        paths[_DAMPING, row] = paths[_DAMPING, row - 1] + dt * (turned + paths[_ANGLE, row - 1]) / 2
        sine = (buffer.sines[at] + buffer.sines[at - 1]) / 2
        for term in range(_GRAVITY, _ANGLE):
            change = dt * (sine if term == _GRAVITY else buffer.shares[at + _MOTOR - term])
            paths[term, row] = paths[term, row - 1] + dt * (paths[term, ROWS] + change / 2)
            paths[term, ROWS] += change


@inner
def _remove_free(paths: Array) -> None:
    """Gram-Schmidt. The last column is left with the multiple of gravity's path that went."""
    for free in range(_MOTOR):
        size = _dot(paths[free], paths[free]) + 1e-30
        for other in range(free + 1, _ANGLE + 1):
            paths[other, ROWS] = part = _dot(paths[free], paths[other]) / size
            for row in range(ROWS):
                paths[other, row] -= part * paths[free, row]


@hot
def _dot(one: Array, other: Array) -> float:
    total = 0.0
    for row in range(ROWS):
        total += one[row] * other[row]
    return total
