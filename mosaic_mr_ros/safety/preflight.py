"""What a few seconds of a rig's signals say about it, before anything has been moved."""

import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from mosaic_mr_ros.recordings.recording import Floats, encoder_step
from mosaic_mr_ros.safety.arming import HANGING_ANGLE
from mosaic_mr_ros.signals.joint import Columns, JointSample, JointSettings, JointTracker, entries
from mosaic_mr_ros.signals.velocity_check import UNITS

FEWEST_STATES = 10  # half a second at 20 Hz: fewer give no rate or noise
_FULL_RATE, _LOWEST_RATE = 19.0, 15.0  # Hz: the controller's tick less jitter, and less dropouts
_STILL = 0.03  # rad between the extremes of a rod at rest: a few steps of a coarse encoder
_NOISIEST = 0.2  # rad/s, twice the noise that the agent is tested with
_SPAN = 0.1  # s over which noise is averaged, and velocity is compared with position
_GRID = 0.005  # s, the resolution of the velocity's lag: one state at 200 Hz
_RATE_SPAN = 0.045  # s over which positions give a speed: one state at 20 Hz, less jitter
_KEPT = 0.8  # share of the states that the tracker accepts, unless velocity has another unit
_SCALE_ERROR = 0.15  # share: above what noise and jitter cause, far below any wrong unit
_BIAS = 0.1  # rad/s at rest: a smaller offset is lost in a usual sensor's noise
_COARSE = 0.01  # rad: about three times the encoder step that the agent is tested with
_LATE_VELOCITY = 0.03  # s behind position: more than half a tick at 20 Hz

Level = Literal["ok", "warn", "FAIL", "skip"]


class Finding(NamedTuple):
    level: Level
    name: str
    text: str


class Trace(NamedTuple):
    """The states that the nodes accept, in the joint's own frame."""

    arrival: Floats  # s on a steady clock
    time: Floats  # s from the first state
    position: Floats  # unwrapped
    velocity: Floats
    effort: Floats  # NaN where there is none

    @property
    def pace(self) -> float:
        """Seconds of `time` in a real one."""
        return float(np.polyfit(self.arrival - self.arrival[0], self.time, 1)[0])

    def smoothed(self, values: Floats) -> Floats:
        """Running means of one value for each state, on an even grid of time."""
        even = np.interp(np.arange(0.0, self.time[-1], _GRID), self.time, values)
        width = round(_SPAN / _GRID)
        return np.convolve(even, np.full(width, 1 / width), "valid")


class Link:
    """One joint's states as they came, and what the nodes' tracker makes of them."""

    def __init__(self, joint: str) -> None:
        self.tracker = JointTracker(JointSettings(joint=joint))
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

    def trace(self) -> Trace:
        """Needs FEWEST_STATES samples."""
        angle, velocity, effort, time, arrival = np.array([row[:5] for row in self.samples]).T
        return Trace(arrival, time - time[0], np.unwrap(angle), velocity, effort)

    def in_unit(self, unit: float) -> "Link":
        """The same states, if velocity reads `unit` for each rad/s."""
        names = [self.tracker.settings.joint]
        link = Link(names[0])
        for position, velocity, effort, stamp, arrival in self.states:
            link.hear(names, ([position], [velocity / unit], [effort]), stamp, arrival)
        return link

    def state(self) -> tuple[float, float]:
        """The position and speed by the last positions, which hold whatever velocity's unit.

        Medians keep out the glitches that are too small for the tracker to drop.
        """
        last, recent = self.samples[-1], []
        for sample in reversed(self.samples):
            recent.append((sample.time, math.remainder(sample.angle - last.angle, math.tau)))
            if last.time - sample.time > _RATE_SPAN:
                break
        half = max(len(recent) // 2, 1)
        (now, new), (then, old) = (
            map(statistics.median, zip(*part, strict=True))
            for part in (recent[:half], recent[-half:])
        )
        return last.angle + new, (new - old) / max(now - then, _RATE_SPAN / 2)


def signals(link: Link) -> Iterator[Finding]:
    """Rate, stamps, missing fields and glitches. Needs FEWEST_STATES states."""
    states = np.array(link.states)
    missing = ~np.isfinite(states[:, :3])
    usable = len(link.samples) >= FEWEST_STATES
    if link.fault or not usable:
        cause = link.fault or link.tracker.fault(states[-1, -1]) or "too few are usable"
        yield Finding("FAIL", "joint states", cause)
    else:
        yield from _timing(link.trace(), link)
    for name, share in zip(("position", "velocity", "effort"), missing.mean(axis=0), strict=True):
        text = f"empty, NaN or infinite in {100 * share:.3g}% of the states"
        if share and name == "effort":
            yield Finding("warn", name, f"{text}: the observer will use the command instead")
        elif share:
            level: Level = "warn" if usable and not link.fault else "FAIL"
            yield Finding(level, name, f"{text}: have the driver publish it")
    if dropped := len(states) - len(link.samples) - missing[:, :2].any(axis=1).sum():
        yield Finding("warn", "glitches", f"the nodes would drop {dropped} of {len(states)} states")


def _timing(trace: Trace, link: Link) -> Iterator[Finding]:
    pace = trace.pace
    real_time = abs(pace - 1) < _SCALE_ERROR
    rate = (len(trace.time) - 1) / trace.time[-1]
    gap = float(np.diff(trace.arrival).max()) * (1 if real_time else pace)
    text = f"{rate:.0f} Hz, longest gap {gap * 1e3:.0f} ms"
    if rate < _FULL_RATE:
        level: Level = "FAIL" if rate < _LOWEST_RATE else "warn"
        yield Finding(level, "joint states", f"{text}: the controller needs 20 Hz or more")
    elif gap > link.tracker.timeout:
        yield Finding("warn", "joint states", f"{text}: a gap past state_timeout trips the guard")
    else:
        yield Finding("ok", "joint states", text)

    if link.unstamped:
        yield Finding("warn", "stamps", "zero, repeated or out of order: arrival times stand in")
    elif real_time:
        yield Finding("ok", "stamps", "they advance")
    else:
        yield Finding("warn", "stamps", f"they run at {pace:.2g} times real time")


def at_rest(trace: Trace) -> bool:
    """Of running means, since noise and a coarse count that flickers are no motion."""
    means = trace.smoothed(trace.position) if trace.time[-1] > _SPAN else trace.position
    return bool(np.ptp(means) <= _STILL)


def rest(trace: Trace, joint: JointSettings) -> Iterator[Finding]:
    """Noise and the upright offset, from the states of a rod that should hang still."""
    if not at_rest(trace):
        text = f"the rod moved {np.ptp(trace.position):.2f} rad: let it hang still to measure this"
        yield Finding("skip", "noise", text)
        yield Finding("skip", "upright", text)
        return
    noise, bias = float(trace.velocity.std()), float(trace.velocity.mean())
    text = f"position {trace.position.std():.2g} rad, velocity {noise:.2g} rad/s"
    if abs(bias) > _BIAS + 4 * noise / math.sqrt(len(trace.velocity)):
        yield Finding("FAIL", "velocity", f"{bias:.2f} rad/s while the position stands still")
    if noise > _NOISIEST:
        yield Finding("warn", "noise", f"{text}: above {_NOISIEST} rad/s, learning suffers")
    else:
        yield Finding("ok", "noise", text)

    offset = math.remainder(joint.angle(float(trace.position.mean())) - math.pi, math.tau)
    text = f"the rod rests {offset:+.3f} rad from hanging"
    if abs(offset) <= _STILL:
        yield Finding("ok", "upright", text)
    else:
        right = joint.upright_position + joint.direction * offset
        advice = f"If it hangs, set upright_position: {right:.3f}, or call the controller's ~/zero"
        yield Finding(
            "FAIL" if abs(offset) > HANGING_ANGLE else "warn", "upright", f"{text}. {advice}"
        )


def motion(link: Link) -> Iterator[Finding]:
    """Whether velocity agrees with position, on a rod that moved."""
    unit = 1.0
    if len(link.samples) < _KEPT * len(link.states):
        links = {unit: link.in_unit(unit) for unit in (1.0, *UNITS.values())}
        unit, link = max(links.items(), key=lambda item: len(item[1].samples))
    if len(link.samples) < FEWEST_STATES:
        return
    trace = link.trace()
    if at_rest(trace) or trace.time[-1] < 5 * _SPAN:  # smoothing and the lag use up three spans
        yield Finding("skip", "velocity", "no motion: swing the rod by hand, or pass --move")
        return
    yield _velocity(trace._replace(velocity=unit * trace.velocity))
    if step := encoder_step(trace.position):
        yield Finding("ok" if step < _COARSE else "warn", "encoder", f"steps of {step:.2g} rad")


def _velocity(trace: Trace) -> Finding:
    span = round(_SPAN / _GRID)
    steps = (trace.velocity[1:] + trace.velocity[:-1]) / 2 * np.diff(trace.time)
    moved, travelled = (
        (means := trace.smoothed(path))[span:] - means[:-span]
        for path in (trace.position, np.append(0.0, np.cumsum(steps)))
    )
    moved = moved[:-span]
    # A filter delays velocity by some phase, and flattens it by up to that phase's cosine.
    delayed = np.lib.stride_tricks.sliding_window_view(travelled, len(moved))
    spread = delayed.std(axis=1) + 1e-12
    lag = int(np.argmax(np.abs(delayed @ (moved - moved.mean())) / spread))
    power = moved @ moved + 1e-12
    ratio = float(delayed[lag] @ moved / power)
    flattening = min(max(delayed[0] @ moved / power / ratio, 0.5), 1.0) if ratio else 1.0
    error = float(np.std(delayed[lag] - ratio * moved)) * math.sqrt(2 * span / power)

    def reads(unit: float, tolerance: float) -> bool:
        return bool(flattening * (1 - tolerance) <= ratio / unit <= 1 + tolerance)

    text = f"{ratio:.2f} times the rate at which position changes"
    if not reads(1.0, _SCALE_ERROR + 3 * error):
        named = (f"it looks like {n}" for n, unit in UNITS.items() if reads(unit, 2 * _SCALE_ERROR))
        cause = "its sign is wrong" if ratio < -0.1 else "check both units and the gear ratio"
        return Finding("FAIL", "velocity", f"{text}: {next(named, cause)}. It must be in rad/s")
    if error > _SCALE_ERROR:
        return Finding(
            "skip", "velocity", "too little motion beside the noise: swing the rod wider"
        )
    text += f", {lag * _GRID * 1e3:.0f} ms behind it"
    return Finding("warn" if lag * _GRID > _LATE_VELOCITY else "ok", "velocity", text)
