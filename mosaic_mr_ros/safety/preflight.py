"""What a few seconds of a rig's signals say about it, before anything has been moved."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from mosaic_mr_ros.recordings.recording import encoder_step
from mosaic_mr_ros.safety.arming import HANGING_ANGLE, off_hanging
from mosaic_mr_ros.safety.link import GRID, SPAN, Link, Trace
from mosaic_mr_ros.signals.limits import JointLimits

FEWEST_STATES = 10  # half a second at 20 Hz: fewer give no rate or noise
_FULL_RATE, _LOWEST_RATE = 19.0, 15.0  # Hz: the controller's tick less jitter, and less dropouts
_STILL = 0.03  # rad between the extremes of a rod at rest: a few steps of a coarse encoder
_NOISIEST = 0.2  # rad/s, twice the noise that the agent is tested with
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


def signals(link: Link, driven: bool = True) -> Iterator[Finding]:
    """Rate, stamps, missing fields and glitches. Needs FEWEST_STATES states."""
    states = np.array(link.states)
    missing = ~np.isfinite(states[:, :3])
    usable = len(link.samples) >= FEWEST_STATES
    if link.fault or not usable:
        cause = link.fault or link.tracker.fault(states[-1, -1]) or "too few are usable"
        yield Finding("FAIL", "joint states", cause)
    else:
        yield from _timing(link.trace(), link)
    needed = ("position", "velocity", "effort") if driven else ("position", "velocity")
    for name, share in zip(needed, missing.mean(axis=0), strict=False):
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
    means = trace.smoothed(trace.position) if trace.time[-1] > SPAN else trace.position
    return bool(np.ptp(means) <= _STILL * trace.scale.size)


def rest(trace: Trace, joint: JointLimits, zero_parameter: str) -> Iterator[Finding]:
    """Noise and the zero's offset, from the states of a joint that should hang still."""
    size, unit = trace.scale.size, trace.scale.unit
    if not at_rest(trace):
        text = f"it moved {np.ptp(trace.position):.2f} {unit}: let it hang still to measure this"
        yield Finding("skip", "noise", text)
        yield Finding("skip", "upright", text)
        return
    noise, bias = float(trace.velocity.std()), float(trace.velocity.mean())
    text = f"position {trace.position.std():.2g} {unit}, velocity {noise:.2g} {unit}/s"
    if abs(bias) > _BIAS * size + 4 * noise / math.sqrt(len(trace.velocity)):
        yield Finding("FAIL", "velocity", f"{bias:.2f} {unit}/s while the position stands still")
    if noise > (noisiest := _NOISIEST * size):
        yield Finding("warn", "noise", f"{text}: above {noisiest:.2g} {unit}/s, learning suffers")
    else:
        yield Finding("ok", "noise", text)

    position = joint.direction * (float(trace.position.mean()) - joint.zero_position)
    if joint.hanging_position is not None:
        yield _hanging(off_hanging(position, joint), joint, zero_parameter)
    elif joint.travel:
        lower, upper = joint.travel
        position = (lower + upper) / 2 + trace.scale.wrap(position - (lower + upper) / 2)
        text = f"it rests at {position:.3f} {unit}, of [{lower:.3g}, {upper:.3g}]"
        if lower < position < upper:
            yield Finding("ok", "travel", text)
        else:
            yield Finding(
                "FAIL", "travel", f"{text}: check the unit, and call the controller's ~/zero"
            )


def _hanging(offset: float, joint: JointLimits, zero_parameter: str) -> Finding:
    size, text = joint.scale.size, f"the joint rests {offset:+.3f} {joint.scale.unit} from hanging"
    if abs(offset) <= _STILL * size:
        return Finding("ok", "upright", text)
    right = joint.zero_position + joint.direction * offset
    text += f". If it hangs, set {zero_parameter}: {right:.3f}, or call the controller's ~/zero"
    return Finding("FAIL" if abs(offset) > HANGING_ANGLE * size else "warn", "upright", text)


def carried(trace: Trace) -> Iterator[Finding]:
    """A passive joint, after the driven ones were rocked."""
    if not np.ptp(trace.position):
        text = "its position never changed: is its encoder connected, and the joint free?"
        yield Finding("FAIL", "encoder", text)


def motion(link: Link) -> Iterator[Finding]:
    """Whether velocity agrees with position, on a joint that moved."""
    unit, scale = 1.0, link.tracker.scale
    if len(link.samples) < _KEPT * len(link.states):
        links = {unit: link.in_unit(unit) for unit in (1.0, *scale.wrong_units.values())}
        unit, link = max(links.items(), key=lambda item: len(item[1].samples))
    if len(link.samples) < FEWEST_STATES:
        return
    trace = link.trace()
    if at_rest(trace) or trace.time[-1] < 5 * SPAN:  # smoothing and the lag use up three spans
        yield Finding("skip", "velocity", "no motion: move it by hand, or pass --move")
        return
    yield _velocity(trace._replace(velocity=unit * trace.velocity))
    if step := encoder_step(trace.position):
        level: Level = "ok" if step < _COARSE * scale.size else "warn"
        yield Finding(level, "encoder", f"steps of {step:.2g} {scale.unit}")


def _velocity(trace: Trace) -> Finding:
    span = round(SPAN / GRID)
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
        named = (
            f"it looks like {n}"
            for n, unit in trace.scale.wrong_units.items()
            if reads(unit, 2 * _SCALE_ERROR)
        )
        cause = "its sign is wrong" if ratio < -0.1 else "check both units and the gear ratio"
        text += f": {next(named, cause)}. It must be in {trace.scale.unit}/s"
        return Finding("FAIL", "velocity", text)
    if error > _SCALE_ERROR:
        return Finding("skip", "velocity", "too little motion beside the noise: move it further")
    text += f", {lag * GRID * 1e3:.0f} ms behind it"
    return Finding("warn" if lag * GRID > _LATE_VELOCITY else "ok", "velocity", text)
