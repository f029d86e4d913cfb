"""One joint's states as the pre-flight check records them."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.recordings.recording import Floats
from mosaic_mr_ros.signals.joint import Columns, JointSample, JointSettings, JointTracker, entries
from mosaic_mr_ros.signals.scale import REVOLUTE, Scale

SPAN = 0.1  # s over which noise is averaged, and velocity is compared with position
GRID = 0.005  # s, the resolution of the velocity's lag: one state at 200 Hz
_RATE_SPAN = 0.045  # s over which positions give a speed: one state at 20 Hz, less jitter


class Trace(NamedTuple):
    """The states that the nodes accept, in the joint's own frame."""

    arrival: Floats  # s on a steady clock
    time: Floats  # s from the first state
    position: Floats  # unwrapped
    velocity: Floats
    effort: Floats  # NaN where there is none
    scale: Scale

    @property
    def pace(self) -> float:
        """Seconds of `time` in a real one."""
        return float(np.polyfit(self.arrival - self.arrival[0], self.time, 1)[0])

    def smoothed(self, values: Floats) -> Floats:
        """Running means of one value for each state, on an even grid of time."""
        even = np.interp(np.arange(0.0, self.time[-1], GRID), self.time, values)
        width = round(SPAN / GRID)
        return np.convolve(even, np.full(width, 1 / width), "valid")


class Link:
    """One joint's states as they came, and what the nodes' tracker makes of them."""

    def __init__(self, joint: str, scale: Scale = REVOLUTE) -> None:
        self.tracker = JointTracker(JointSettings(joint=joint), scale=scale)
        self.clear()

    def clear(self) -> None:
        self.states: list[tuple[float, float, float, int, float]] = []  # with stamp and arrival
        self.samples: list[JointSample] = []
        self.fault = ""  # the first on which the guard would have tripped
        self.unstamped = False

    def hear(self, names: Sequence[str], columns: Columns, stamp: int, now: float) -> None:
        tracker, last = self.tracker, self.tracker.latest
        sample = tracker.update(names, columns, stamp, now)
        if tracker.settings.joint not in names:
            return
        position, velocity, effort = entries(tracker.settings.joint, names, columns)
        self.states.append((position, velocity, effort, stamp, now))
        self.unstamped |= not tracker.stamps_usable
        if sample:
            self.samples.append(sample)
        if last and not self.fault:
            # A gap leaves the tracker stale too, but has a finding of its own.
            gap = now - self.states[-2:][0][-1] > tracker.timeout
            if sample and sample.epoch != last.epoch and sample.time - last.time < tracker.timeout:
                self.fault = "the position jumps"
            elif not gap:
                self.fault = tracker.fault(now)

    def trace(self, since: float = -math.inf, until: float = math.inf) -> Trace:
        """Of the samples that arrived between two times. Needs several."""
        rows = np.array([row[:5] for row in self.samples if since <= row.arrival <= until])
        (position, velocity, effort, time, arrival), scale = rows.T, self.tracker.scale
        if math.isfinite(scale.turn):
            position = np.unwrap(position)
        return Trace(arrival, time - time[0], position, velocity, effort, scale)

    def in_unit(self, unit: float) -> "Link":
        """The same states, if velocity reads `unit` for each rad/s."""
        names = [self.tracker.settings.joint]
        link = Link(names[0], self.tracker.scale)
        for position, velocity, effort, stamp, arrival in self.states:
            link.hear(names, ([position], [velocity / unit], [effort]), stamp, arrival)
        return link

    def state(self) -> tuple[float, float]:
        """The position and speed by the last positions, which hold whatever velocity's unit.

        Medians keep out the glitches that are too small for the tracker to drop.
        """
        last, recent = self.samples[-1], []
        for sample in reversed(self.samples):
            recent.append((sample.time, self.tracker.scale.wrap(sample.angle - last.angle)))
            if last.time - sample.time > _RATE_SPAN:
                break
        half = max(len(recent) // 2, 1)
        (now, new), (then, old) = (
            map(statistics.median, zip(*part, strict=True))
            for part in (recent[:half], recent[-half:])
        )
        return last.angle + new, (new - old) / max(now - then, _RATE_SPAN / 2)
