"""How a joint answered torque: the sign, the loop's delay, and the drive's reported effort."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mosaic_mr_ros.recordings import regression
from mosaic_mr_ros.recordings.recording import Floats, Recording
from mosaic_mr_ros.recordings.regression import DAMPING, GRAVITY, TORQUE
from mosaic_mr_ros.recordings.windows import Windows
from mosaic_mr_ros.safety.link import Trace
from mosaic_mr_ros.safety.preflight import Finding, at_rest

_STEP = 0.002  # s, the resolution of the delay
_LAGS = np.arange(0.0, 0.3, _STEP)  # s: far enough to measure a delay that fails
_COARSE = 8  # steps between the lags that are tried first: short beside a window's width
# 50 ms, which the agent is tested with, and the 100 ms that it models; each plus this test's error.
_TESTED_DELAY, _LONGEST_DELAY = 0.06, 0.12  # s
_SHORTEST = 2.0  # s of motion to fit: a little above the least that `Windows` takes
_EFFORT_ERROR = 0.1  # share of the command that a torque constant may be off
_CLEARLY_LESS = 0.7  # of the simpler model's error: a fit to noise alone would gain a little too
_SIGNIFICANT = 4  # standard errors of the gain, which noise almost never reaches


def _held(trace: Trace, sent: Floats, torque: Floats, time: Floats) -> Floats:
    """The torque on the states' own clock, as late as they arrive: that delay is in the loop."""
    pace = trace.pace
    sent = sent * pace - np.median(trace.arrival * pace - trace.time)
    return np.append(0.0, torque)[np.searchsorted(sent, time, side="right")]


def response(
    trace: Trace, sent: Floats, torque: Floats, others: Sequence[Trace] = ()
) -> Iterator[Finding]:
    """From states that begin near rest, and each torque with its `sent` time.

    The motion of the `others` pulls on this joint, so it is part of the fit.
    """
    scale = trace.scale
    # A light joint beside it, such as a pole, may have been what kept the torque small.
    if all(map(at_rest, (trace, *others))) or trace.time[-1] < _SHORTEST:
        text = f"{abs(torque).max():.2g} {scale.torque_unit} did not move it"
        yield Finding("FAIL", "torque", f"{text}: is the drive on and the joint free?")
        return
    time = np.arange(0.0, trace.time[-1], _STEP)
    held, one = _held(trace, sent, torque, time), np.zeros(len(time), dtype=np.intp)

    def windows_of(joint: Trace) -> tuple[Windows, float]:
        """With the position opposite to its rest, as the regression takes upright."""
        times = (
            trace.time if joint is trace else np.interp(joint.arrival, trace.arrival, trace.time)
        )
        position = np.interp(time, times, joint.position / joint.scale.size)
        recording = Recording(time, position, np.gradient(position, _STEP), held, one, one)
        return Windows(recording), position[0] + math.pi

    windows, upright = windows_of(trace)
    target = windows.acceleration
    pulls = [
        each.features(target, top)[:, [GRAVITY, DAMPING]] for each, top in map(windows_of, others)
    ]

    def fit(lag: float) -> tuple[float, Floats, Floats]:
        features = np.hstack([windows.features(windows.torque(lag), upright), *pulls])
        coefficients = regression.solve(features, target, rounds=3)
        # Absolute errors, since a moment's stall of this computer misplaces a whole pulse.
        return float(np.mean(np.abs(target - features @ coefficients))), features, coefficients

    near = min(_LAGS[::_COARSE], key=lambda lag: fit(lag)[0])
    delay = float(min(_LAGS[abs(_LAGS - near) <= _COARSE * _STEP], key=lambda lag: fit(lag)[0]))
    misfit, features, coefficients = fit(delay)
    gain = coefficients[TORQUE]
    error = math.sqrt(regression.covariance(features, target, coefficients)[TORQUE, TORQUE])
    if abs(gain) < _SIGNIFICANT * error or misfit > _CLEARLY_LESS * np.abs(target).mean():
        text = "the motion does not follow it: is the joint held, or the computer overloaded?"
        yield Finding("FAIL", "torque", text)
        return
    if gain < 0:
        text = "wrong sign: positive torque lowers the position. Mend it in the driver"
        yield Finding("FAIL", "torque", f"{text}; `direction` mirrors both and cannot")
    else:
        inertia = f"{1 / gain / scale.size:.2g} {scale.inertia_unit}"
        yield Finding("ok", "torque", f"it raises the position; inertia about {inertia}")

    text = f"{delay * 1e3:.0f} ms from the guard's command to the state that shows it"
    if delay > _LONGEST_DELAY:
        yield Finding("FAIL", "delay", f"{text}: the agent compensates 100 ms at most")
    else:
        yield Finding("warn" if delay > _TESTED_DELAY else "ok", "delay", text)


def effort(trace: Trace, sent: Floats, torque: Floats) -> Iterator[Finding]:
    """How the driver's effort follows the command, whoever sent it."""
    known = np.isfinite(trace.effort) & (trace.arrival > sent[0] + _LAGS[-1] / trace.pace)
    rows = np.flatnonzero(known)[regression.thin(int(known.sum()))]
    reported = trace.effort[rows]
    commands = _held(trace, sent, torque, trace.time[rows] - _LAGS[::2, None])
    command = max(commands, key=lambda c: abs(c @ reported) / (np.linalg.norm(c) + 1e-12))
    if not command.any():
        return
    ratio, largest = float(command @ reported / (command @ command)), np.abs(command).max()
    ceiling = np.median((np.sign(command) * reported)[np.abs(command) >= 0.9 * largest])
    clipped, scaled = (
        np.abs(reported - model).mean()
        for model in (command.clip(-ceiling, ceiling), ratio * command)
    )
    text = f"{ratio:.2f} times the command"
    if 0 < ceiling < (1 - _EFFORT_ERROR) * largest and clipped < _CLEARLY_LESS * scaled:
        text = f"clipped at {ceiling:.2g} {trace.scale.torque_unit}"
        text += ": raise the driver's limit, or lower torque_limit"
        yield Finding("FAIL", "effort", text)
    elif abs(ratio - 1) <= _EFFORT_ERROR:
        yield Finding("ok", "effort", text)
    else:
        yield Finding("warn", "effort", f"{text}: the observer will use the command instead")
