"""How a rod answered torque: the sign, the loop's delay, and the effort that the drive reports."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.interpolate import CubicSpline

from mosaic_mr_ros.recordings import regression
from mosaic_mr_ros.recordings.recording import Floats, Recording
from mosaic_mr_ros.recordings.regression import TORQUE
from mosaic_mr_ros.recordings.windows import Windows
from mosaic_mr_ros.safety.preflight import Finding, Trace

_STEP = 0.002  # s
_LAGS = np.arange(0.0, 0.3, _STEP)
_TESTED_DELAY, _LONGEST_DELAY = 0.06, 0.1  # s: 50 ms and this test's error; what the agent models
_ANSWER = 0.01  # rad


def response(trace: Trace, sent: Floats, torque: Floats) -> Iterator[Finding]:
    """From valid states that begin with the rod hanging, and each torque with its `sent` time."""
    if np.ptp(trace.position) < _ANSWER:
        text = f"{abs(torque).max():.2g} Nm did not move the rod: is the drive on and the rod free?"
        yield Finding("FAIL", "torque", text)
        return
    # On the states' own clock, but as late as they arrive: that delay is part of the loop.
    sent = sent * trace.pace - np.median(trace.arrival * trace.pace - trace.time)

    def held(time: Floats) -> Floats:
        return np.append(0.0, torque)[np.searchsorted(sent, time, side="right")]

    time = np.arange(0.0, trace.time[-1], _STEP)
    position = CubicSpline(trace.time, trace.position)(time)
    one = np.zeros(len(time), dtype=np.intp)
    windows = Windows(Recording(time, position, np.gradient(position, _STEP), held(time), one, one))
    target = windows.acceleration

    def fit(lag: float) -> tuple[float, Floats, Floats]:
        features = windows.features(windows.torque(lag), trace.position[0] + math.pi)
        coefficients = regression.solve(features, target, rounds=3)
        # Absolute errors, since a moment's stall of this computer misplaces a whole pulse.
        return float(np.mean(np.abs(target - features @ coefficients))), features, coefficients

    delay = float(min(_LAGS, key=lambda lag: fit(lag)[0]))
    misfit, features, coefficients = fit(delay)
    gain = coefficients[TORQUE]
    error = math.sqrt(regression.covariance(features, target, coefficients)[TORQUE, TORQUE])
    if abs(gain) < 4 * error or misfit > 0.7 * np.abs(target).mean():
        text = "the motion does not follow it: is the rod held, or the computer overloaded?"
        yield Finding("FAIL", "torque", text)
        return
    if gain < 0:
        text = "wrong sign: positive torque lowers the position. Mend it in the driver"
        yield Finding("FAIL", "torque", f"{text}; `direction` mirrors both and cannot")
    else:
        yield Finding("ok", "torque", f"it raises the position; inertia about {1 / gain:.2g} kg m²")

    text = f"{delay * 1e3:.0f} ms from the guard's command to the state that shows it"
    if delay > _LONGEST_DELAY:
        yield Finding("FAIL", "delay", f"{text}: the agent compensates {_LONGEST_DELAY} s at most")
    else:
        yield Finding("warn" if delay > _TESTED_DELAY else "ok", "delay", text)

    if np.isfinite(trace.effort).all():
        command = max(
            (held(trace.time - lag) for lag in _LAGS), key=lambda c: abs(c @ trace.effort)
        )
        ratio = float(command @ trace.effort / (command @ command))
        text = f"{ratio:.2f} times the command"
        if 0.7 < ratio < 1.3:
            yield Finding("ok", "effort", text)
        else:
            text += ": the observer takes it for the torque in Nm"
            yield Finding("FAIL" if ratio < -0.3 else "warn", "effort", text)
