"""What a few seconds of a rig's signals say about it, before anything has been moved."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from mosaic_mr_ros.recordings.recording import Floats, encoder_step
from mosaic_mr_ros.safety.arming import HANGING_ANGLE
from mosaic_mr_ros.safety.joint import JointSettings

FEWEST_STATES = 10
_LOWEST_RATE = 19.0  # Hz: the controller's tick, less jitter
_STALE = 0.15  # s, the nodes' default state_timeout
_STILL = 0.03  # rad between the extremes of a rod at rest
_NOISIEST = 0.2  # rad/s
_SPAN = 0.1  # s over which velocity is compared with position

Level = Literal["ok", "warn", "FAIL", "skip"]


class Finding(NamedTuple):
    level: Level
    name: str
    text: str


class Trace(NamedTuple):
    """One joint's states as they came, NaN where a field was missing."""

    arrival: Floats  # s on a steady clock
    stamp: Floats  # s
    position: Floats
    velocity: Floats
    effort: Floats

    @property
    def stamped(self) -> bool:
        """Whether the stamps can time the motion."""
        steps = np.diff(self.stamp)
        return bool(np.all((steps > 0) & (steps < 1 + 20 * np.diff(self.arrival))))

    @property
    def time(self) -> Floats:
        return self.stamp - self.stamp[0] if self.stamped else self.arrival - self.arrival[0]

    @property
    def pace(self) -> float:
        """Seconds of `time` in a real one."""
        pace = float(self.time[-1] / (self.arrival[-1] - self.arrival[0]))
        return 1.0 if abs(pace - 1) < 0.15 else pace

    def valid(self) -> "Trace":
        """The states with a position and a velocity, unwrapped."""
        good = np.isfinite(self.position + self.velocity)
        trace = Trace(*(column[good] for column in self))
        return trace._replace(position=np.unwrap(trace.position))


def signals(trace: Trace) -> Iterator[Finding]:
    """Rate, stamps and missing fields. Needs at least FEWEST_STATES states."""
    rate = (len(trace.time) - 1) / trace.time[-1]
    gap = float(np.diff(trace.arrival).max())
    text = f"{rate:.0f} Hz, longest gap {gap * 1e3:.0f} ms"
    if rate < _LOWEST_RATE:
        yield Finding("FAIL", "joint states", f"{text}: the controller needs 20 Hz or more")
    elif gap > _STALE:
        yield Finding("warn", "joint states", f"{text}: a gap past state_timeout trips the guard")
    else:
        yield Finding("ok", "joint states", text)

    if not trace.stamped:
        yield Finding("warn", "stamps", "zero, repeated or out of order: arrival times stand in")
    elif trace.pace != 1:
        yield Finding("warn", "stamps", f"they run at {trace.pace:.2g} times real time")
    else:
        yield Finding("ok", "stamps", "they advance")

    for name in ("position", "velocity", "effort"):
        if missing := float(np.mean(~np.isfinite(getattr(trace, name)))):
            text = f"empty, NaN or infinite in {missing:.0%} of the states"
            if name == "effort":
                yield Finding("warn", name, f"{text}: the observer will use the command instead")
            else:
                yield Finding("FAIL", name, f"{text}: have the driver publish it")


def at_rest(trace: Trace) -> bool:
    return bool(np.ptp(trace.position) <= _STILL)


def rest(trace: Trace, joint: JointSettings) -> Iterator[Finding]:
    """Noise and the upright offset, from valid states of a rod that should hang still."""
    if not at_rest(trace):
        text = f"the rod moved {np.ptp(trace.position):.2f} rad: let it hang still to measure this"
        yield Finding("skip", "noise", text)
        yield Finding("skip", "upright", text)
        return
    noise, bias = float(trace.velocity.std()), float(trace.velocity.mean())
    text = f"position {trace.position.std():.2g} rad, velocity {noise:.2g} rad/s"
    if abs(bias) > 0.1 + 4 * noise / math.sqrt(len(trace.velocity)):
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


def motion(trace: Trace) -> Iterator[Finding]:
    """Whether velocity agrees with position, from valid states of a rod that moved."""
    if at_rest(trace):
        yield Finding("skip", "velocity", "no motion: swing the rod by hand, or pass --move")
        return
    time = trace.time
    travelled = np.append(
        0.0, np.cumsum((trace.velocity[1:] + trace.velocity[:-1]) / 2 * np.diff(time))
    )
    starts = np.arange(0.0, time[-1] - _SPAN, 0.01)

    def change(values: Floats, lag: float) -> Floats:
        return np.interp(starts + lag + _SPAN, time, values) - np.interp(starts + lag, time, values)

    moved = change(trace.position, 0.0)
    # A filter delays velocity, which would otherwise pass for a smaller scale.
    lag = max(np.arange(0, 0.1, 0.005), key=lambda lag: abs(moved @ change(travelled, lag)))
    integrated = change(travelled, lag)
    ratio = float(moved @ integrated / (moved @ moved))
    error = float(np.std(integrated - ratio * moved) / np.linalg.norm(moved)) * math.sqrt(
        _SPAN / 0.01
    )
    text = f"{ratio:.2f} times the rate at which position changes"
    if abs(ratio - 1) > 0.15 + 3 * error:
        cause = "its sign is wrong" if ratio < -0.1 else "check its unit and the gear ratio"
        yield Finding("FAIL", "velocity", f"{text}: {cause}")
    elif error > 0.15:
        yield Finding("skip", "velocity", "too little motion beside the noise: swing the rod wider")
    else:
        yield Finding(
            "warn" if lag > 0.03 else "ok", "velocity", f"{text}, {lag * 1e3:.0f} ms behind it"
        )
    if step := encoder_step(trace.position):
        yield Finding("ok" if step < 0.01 else "warn", "encoder", f"steps of {step:.2g} rad")
