"""A file's joints on one timeline, at the rate at which the agent would have seen them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.mechanism import Joint, Mechanism
from mosaic_mr_ros.recordings.recording import Floats, Samples, clean, recorded_velocity

_FEWEST_TICKS = 6  # a window of motion and its margins
# Times its limit that no joint reaches, so that the unit must be wrong. A wrong unit is 10 or more.
_BEYOND = 3.0


class Frame(NamedTuple):
    """A position is `direction` × (reading − `zero`)."""

    zero: float = 0.0
    direction: int = 1


@dataclass(frozen=True)
class Run:
    """Unbroken motion. Each array has a row for each tick."""

    time: Floats
    positions: Floats
    velocities: Floats
    impulses: Floats  # the integral of each driven joint's torque

    @property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    def torques(self, edges: Floats) -> Floats:
        """The means between times that rise along the last axis, with a new axis of drives."""
        impulses = [np.interp(edges, self.time, impulse) for impulse in self.impulses.T]
        return np.stack([np.diff(impulse) / np.diff(edges) for impulse in impulses], axis=-1)


@dataclass(frozen=True)
class File:
    name: str
    notes: list[str]
    simulated: bool
    runs: list[Run]


class _Stretch(NamedTuple):
    """Of one joint."""

    epoch: int  # times that the file's clock had gone back
    time: Floats
    position: Floats
    velocity: Floats | None
    torque: Floats


def combine(samples: Sequence[Samples], mechanism: Mechanism, frames: Sequence[Frame]) -> File:
    """From each joint's samples, the spans in which all of them are sound."""
    name, notes = samples[0].name, []
    shared: list[tuple[float, float, tuple[_Stretch, ...]]] = [(-math.inf, math.inf, ())]
    for given, joint, frame in zip(samples, mechanism.joints, frames, strict=True):
        own = replace(given, name=f"{name}: {joint.name}", notes=[])
        stretches = list(_stretches(own, joint, Frame() if given.zeroed else frame))
        notes += [*given.notes, *(f"{joint.name}: {note}" for note in own.notes)]
        shared = [
            (max(start, new.time[0]), min(end, new.time[-1]), (*parts, new))
            for start, end, parts in shared
            for new in stretches
            if new.time[0] < end and start < new.time[-1]
            if not parts or parts[0].epoch == new.epoch
        ]
    runs = [run for span in shared if (run := _run(*span, mechanism))]
    if not runs:
        raise InputError(f"{name}: the joints are never recorded together for long enough")
    return File(name, list(dict.fromkeys(notes)), samples[0].simulated, runs)


def _stretches(samples: Samples, joint: Joint, frame: Frame) -> Iterator[_Stretch]:
    position, velocity = (
        frame.direction * (samples.position - frame.zero),
        recorded_velocity(samples),
    )
    size = 1.0
    if joint.kind == "prismatic" and joint.travel:
        lower, upper = joint.travel
        _check(
            samples,
            "distance from the middle",
            position - (lower + upper) / 2,
            (upper - lower) / 2,
            "travel",
        )
        size = (upper - lower) / math.pi  # cleaning is in radians, and unwraps what is further
    if joint.driven:
        _check(samples, "torque", samples.torque, joint.torque_limit, "torque_limit")
    velocity = None if velocity is None else frame.direction * velocity / size
    rows, table = clean(replace(samples, position=position / size, velocity=velocity))
    _check(samples, "speed", table[2] * size, joint.max_speed, "max_speed")
    steps = np.diff(samples.time, prepend=samples.time[0]) * np.sign(rows[-1] - rows[0])
    epochs = np.cumsum(steps < 0)
    for part in np.split(np.arange(len(rows)), np.flatnonzero(np.isnan(table[0]))[1:]):
        _, position, speed, torque = table[:, part]
        yield _Stretch(
            epochs[rows[part[0]]],
            samples.time[rows[part]],
            position * size,
            None if velocity is None else speed * size,
            frame.direction * torque,
        )


def _check(samples: Samples, what: str, values: Floats, limit: float, setting: str) -> None:
    sizes = np.abs(values[np.isfinite(values)])
    if len(sizes) and (usual := np.percentile(sizes, 95)) > _BEYOND * limit:
        raise InputError(
            f"{samples.name}: its {what} reaches {usual:.3g}, and its {setting} allows {limit:g}. "
            "Correct that setting, or give the column's unit in brackets"
        )


def _run(start: float, end: float, parts: Sequence[_Stretch], mechanism: Mechanism) -> Run | None:
    time = _ticks(
        parts[0].time[(parts[0].time >= start) & (parts[0].time <= end)], mechanism.period
    )
    if len(time) < _FEWEST_TICKS:
        return None
    positions, velocities, impulses = [], [], []
    for part, joint in zip(parts, mechanism.joints, strict=True):
        positions.append(np.interp(time, part.time, part.position))
        if part.velocity is None:  # a backward difference would pass for a delay
            velocities.append(CubicSpline(time - time[0], positions[-1])(time - time[0], 1))
        else:
            velocities.append(np.interp(time, part.time, part.velocity))
        if joint.driven:
            impulse = np.append(0.0, np.cumsum(part.torque[:-1] * np.diff(part.time)))
            impulses.append(np.interp(time, part.time, impulse))
    return Run(time - time[0], *map(np.column_stack, (positions, velocities, impulses)))


def _ticks(time: Floats, period: float) -> Floats:
    """Recorded times about a period apart: a state between two samples would be blurred."""
    if len(time) < _FEWEST_TICKS:
        return time
    step = float(np.median(np.diff(time)))
    # A little over half a step, so that rounding does not choose between two that are as near.
    following = np.searchsorted(time, time + max(period - 0.6 * step, period / 2))
    rows = [0]
    while (row := following[rows[-1]]) < len(time):
        rows.append(row)
    return time[rows]
