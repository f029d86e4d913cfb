"""Samples as read from a file, and the clean timeline that fitting works on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.core.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

MAX_SAMPLES = 20_000_000  # of a file, which is held in memory whole
MAX_DURATION = 6 * 3600.0  # s, since the windows' grid of 5 ms is held in memory too
LONGEST_STEP = 0.12  # s between samples; a swing is lost above it
_SHORTEST_STRETCH = 0.5  # s: a shorter one holds no window with its margins
_GAP = 0.2  # s left between stretches on the joint timeline: longer than LONGEST_STEP
_ABSURD_SPEED = 200.0  # rad/s: no pendulum's, but a brisk swing's in deg/s
_ABSURD_VALUE = 1e7  # rad, rad/s or Nm: beyond any reading, so a fault of the signal
_JUMP = 0.3  # rad that velocity does not explain: a reset or an encoder glitch
_FEWEST_MOVES = 20  # to tell an encoder's counts from chance


@dataclass
class Samples:
    """One file in SI units, faults and all. A row's torque acts until the next row."""

    name: str
    time: Floats
    position: Floats
    velocity: Floats | None
    torque: Floats
    notes: list[str] = field(default_factory=list)
    simulated: bool = False
    zeroed: bool = False  # the zero and the direction have been applied


@dataclass(frozen=True)
class Recording:
    """Unbroken stretches of all files, laid end to end on one rising timeline."""

    time: Floats
    position: Floats  # unwrapped
    velocity: Floats
    torque: Floats
    stretch: Ints  # of each sample
    file: Ints  # of each sample

    @cached_property
    def step(self) -> float:
        """The usual time between samples."""
        return float(np.median(np.diff(self.time)))

    @property
    def duration(self) -> float:
        return float(self.time[-1] - _GAP * self.stretch[-1])

    def unbroken(self, start: Floats, end: Floats) -> NDArray[np.bool_]:
        """Whether each interval lies inside one stretch."""
        before = np.searchsorted(self.time, start, side="right") - 1
        after = np.searchsorted(self.time, end)
        inside = (before >= 0) & (after < len(self.time))
        return inside & (self.stretch[before] == self.stretch.take(after, mode="clip"))

    def impulse(self) -> Floats:
        """The integral of torque up to each sample."""
        return np.append(0.0, np.cumsum(self.torque[:-1] * np.diff(self.time)))


def encoder_step(position: Floats) -> float:
    """The angle of one count, or 0 if the positions show none."""
    moves = np.abs(np.diff(position))
    moves = moves[moves > 1e-6]  # smaller ones are rounding
    if len(moves) < _FEWEST_MOVES:
        return 0.0
    step = float(np.median(moves[moves < 1.5 * moves.min()]))  # one count, and not two
    counts = np.sort(moves)[: max(_FEWEST_MOVES, len(moves) // 10)] / step
    whole = np.mean(np.abs(counts - np.round(counts)) < 0.1) > 0.9  # nearly all are whole counts
    # Smooth motion has runs of nearly equal moves too, but they do not repeat exactly.
    return step if whole and len(np.unique(moves.round(7))) < 0.9 * len(moves) else 0.0


def join(files: Sequence[Samples]) -> Recording:
    """Drop unusable rows, cut at gaps and jumps, and add a note to each file on what was done."""
    parts = [clean(samples)[1] for samples in files]
    steps, position, velocity, torque = np.concatenate(parts, axis=1)
    starts = np.isnan(steps)
    time = np.cumsum(np.where(starts, _GAP, steps)) - _GAP
    if time[-1] > MAX_DURATION:
        raise InputError(f"the recordings last longer than the limit of {MAX_DURATION / 3600:g} h")
    file = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return Recording(time, position, velocity, torque, np.cumsum(starts) - 1, file)


def clean(samples: Samples) -> tuple[Ints, Floats]:
    """The rows kept, and their step (NaN where a stretch starts), position, velocity and torque."""
    rows, velocity = _usable_rows(samples)
    time, position, torque = samples.time[rows], samples.position[rows], samples.torque[rows]
    steps = np.diff(time)
    usual = float(np.median(steps))
    if not 0 < usual <= LONGEST_STEP:
        raise InputError(
            f"{samples.name}: samples are {usual:g} s apart, and fitting needs {LONGEST_STEP} s or "
            "less. If time is not in seconds, give its unit, as in `time [ms]`"
        )
    position = np.unwrap(position)
    moves = np.diff(position)
    joined = (steps > 0) & (steps <= max(LONGEST_STEP, 2.5 * usual))  # bridges a lost row
    if velocity is None:
        # Backward differences, so that a prediction never starts from the future.
        velocity = np.append(0.0, np.where(joined, moves / steps, 0.0))
        jumps = np.abs(np.diff(velocity) * steps) > 3 * _JUMP
        samples.notes.append("no velocity was recorded: it was taken from position")
    else:
        expected = (velocity[1:] + velocity[:-1]) / 2 * steps
        jumps = np.abs(moves - expected) > _JUMP + np.abs(expected) / 2
        _check_velocity(samples.name, moves[joined], expected[joined], usual)
    if np.percentile(np.abs(velocity), 99) > _ABSURD_SPEED:
        raise InputError(
            f"{samples.name}: speeds above {_ABSURD_SPEED:g} rad/s are no pendulum's. If angles "
            "are not in radians, give their unit, as in `position [deg]`"
        )
    starts = np.append(True, ~joined | jumps)
    stretch = np.cumsum(starts) - 1
    steps = np.where(starts, 0.0, np.append(0.0, steps))
    keep = (np.bincount(stretch, steps) >= _SHORTEST_STRETCH)[stretch]
    if not keep.any():
        raise InputError(
            f"{samples.name}: no {_SHORTEST_STRETCH} s of it is free of gaps, backward time "
            "and jumps in position"
        )
    if stretch[-1]:
        samples.notes.append(f"cut in {stretch[-1]} places, at gaps, backward time or jumps")
    table = np.stack([np.where(starts, math.nan, steps), position, velocity, torque])
    return rows[keep], table[:, keep]


def recorded_velocity(samples: Samples) -> Floats | None:
    """None also for zeros or NaN throughout, which drivers without a velocity publish."""
    velocity = samples.velocity
    given = velocity is not None and np.any(np.isfinite(velocity) & (velocity != 0))
    return velocity if given else None


def _usable_rows(samples: Samples) -> tuple[Ints, Floats | None]:
    """The rows, and their velocity."""
    velocity = recorded_velocity(samples)
    good = np.isfinite(samples.time)
    for name, values in (
        ("position", samples.position),
        ("velocity", velocity),
        ("torque", samples.torque),
    ):
        if values is not None:
            sane = np.abs(values) < _ABSURD_VALUE
            if len(sane) and not sane.any():
                raise InputError(f"{samples.name}: no row has a usable {name}")
            good &= sane
    rows = np.flatnonzero(good)
    steps = np.diff(samples.time[rows])
    if len(steps) and np.mean(steps == 0) > 0.6:  # more than rows that are each logged twice
        raise InputError(f"{samples.name}: most rows repeat the time of the row before")
    rows = np.delete(rows, np.flatnonzero(steps == 0) + 1)
    if len(rows) < 10:  # too few for the medians that judge the file
        raise InputError(f"{samples.name}: only {len(rows)} usable rows")
    if np.all(steps <= 0):
        rows = rows[::-1]
    if len(rows) < len(good):
        samples.notes.append(
            f"{len(good) - len(rows)} rows left out for a missing value or a repeated time"
        )
    return rows, None if velocity is None else velocity[rows]


def _check_velocity(name: str, moves: Floats, expected: Floats, step: float) -> None:
    """Refuse a velocity in other units than position, or of the other sign."""
    # Sums over 0.2 s outgrow the encoder's steps.
    edges = np.arange(0, len(moves), math.ceil(0.2 / step))
    moved, integrated = np.add.reduceat(moves, edges), np.add.reduceat(expected, edges)
    large = np.abs(moved) > 0.05  # rad: many encoder steps
    if large.sum() > max(2, 0.05 * len(large)):
        ratio = float(np.median(integrated[large] / moved[large]))
        if not 0.8 < ratio < 1.25:  # wide for a filter, and narrow beside any other unit
            raise InputError(
                f"{name}: velocity is {ratio:.3g} times the rate at which position changes. Check "
                "its sign, and give units other than rad and s, as in `position [deg]`"
            )
