"""Held-out prediction of the recorded velocity, beside two plain baselines."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from mosaic_mr_ros.recordings import regression
from mosaic_mr_ros.recordings.identify import Identified
from mosaic_mr_ros.recordings.recording import Floats, Ints, Recording
from mosaic_mr_ros.recordings.regression import COULOMB, DAMPING, FEWEST_ROWS, loss, noise, solve
from mosaic_mr_ros.recordings.windows import FRICTION_SPEED, WIDTH, Windows

HORIZON = 0.05  # s, one tick: as far ahead as the agent predicts
BLOCKS = 5  # contiguous, since neighbouring samples would give a held-out one away
_LOOK_BACK = (0.5, 1, 1.5, 2, 3)  # horizons: the last 0.15 s, over which position averages noise
_MAX_STARTS = 20_000  # plenty for an RMS, and bounds the time on a long recording
_STEPS = 6  # of one prediction: under 10 ms each, far shorter than a swing
_RETAINED = 0.7  # of a model's loss at each window: about three count, so a new load shows soon


@dataclass(frozen=True)
class Validation:
    time: Floats  # for which each prediction was made
    predicted: Floats
    errors: dict[str, float]  # RMS of each predictor, rad/s
    velocity_noise: float  # standard deviation, rad/s


def validate(recording: Recording, windows: Windows, found: Identified) -> Validation:
    """Predict each of five contiguous blocks from models fitted on the other four.

    A drive's velocity is noisy, so the start of each prediction is corrected by how far the
    model, run backwards from it, misses the recent past. Nothing later than the start is used
    but the torque.
    """
    time, velocity = recording.time, recording.velocity
    starts = np.arange(0, len(time), 1 + len(time) // _MAX_STARTS)
    starts = starts[recording.unbroken(time[starts], time[starts] + HORIZON)]
    ends, spans = time[starts] + HORIZON, np.full(len(starts), HORIZON)
    motion = _Motion(recording, found, starts)
    actual = np.interp(ends, time, velocity)
    plain = motion.plain_features(spans)
    names = ("fitted model", "from the raw velocity", "plain least squares", "constant velocity")
    predictions = dict(zip(names, np.tile(velocity[starts], (len(names), 1)), strict=True))
    latest = np.maximum(np.searchsorted(windows.end, time[starts], side="right") - 1, 0)

    for block in np.array_split(np.arange(len(starts)), BLOCKS):
        rest = np.delete(np.arange(len(starts)), block)
        apart = (windows.end < time[starts[block[0]]]) | (windows.end > ends[block[-1]] + WIDTH)
        models = _refit(found, apart)
        coefficients = models[_recent_best(found, models)[latest]].T
        raw = motion.run(coefficients, spans)[1]
        misses = motion.misses(coefficients)
        gains = _ridge(misses[rest], (actual - raw)[rest])
        predictions["fitted model"][block] = raw[block] + misses[block] @ gains
        predictions["from the raw velocity"][block] = raw[block]
        slopes = np.linalg.lstsq(plain[rest], (actual - velocity[starts])[rest], rcond=None)[0]
        predictions["plain least squares"][block] += plain[block] @ slopes

    errors = {name: float(np.sqrt(np.mean((p - actual) ** 2))) for name, p in predictions.items()}
    # From the raw velocity, the usual error is the noise at the start and that at the end.
    sd = regression.deviation(predictions["from the raw velocity"] - actual) / 2**0.5
    return Validation(ends, predictions["fitted model"], errors, sd)


def _refit(found: Identified, allowed: np.ndarray) -> Floats:
    """The loads that can be fitted from the allowed windows alone."""
    groups = [allowed & (found.labels == k) for k in range(len(found.loads))]
    models = [solve(found.features[r], found.target[r]) for r in groups if r.sum() >= FEWEST_ROWS]
    return np.array(models or [np.zeros(5)])


def _recent_best(found: Identified, models: Floats) -> Ints:
    """For each window, the model that did best up to its end."""
    residuals = found.target - models @ found.features.T
    scale = noise(np.abs(residuals).min(axis=0), found.target)
    return np.asarray(lfilter([1.0], [1.0, -_RETAINED], loss(residuals, scale)).argmin(axis=0))


def _ridge(features: Floats, target: Floats) -> Floats:
    gram = features.T @ features
    gram += np.diag(0.01 * np.diag(gram) + 1e-12)  # the look-backs are nearly collinear
    return np.asarray(np.linalg.solve(gram, features.T @ target), dtype=float)


class _Motion:
    """The fitted equation, integrated from many samples at once."""

    def __init__(self, recording: Recording, found: Identified, starts: Ints) -> None:
        self._recording, self._starts, self._shift = recording, starts, found.shift
        self._impulse = recording.impulse()
        self._time = recording.time[starts]
        self._angle = recording.position[starts] - found.upright[recording.file[starts]]
        self._velocity = recording.velocity[starts]

    def _mean_torques(self, spans: Floats, steps: int, shift: float) -> Floats:
        edges = self._time[:, None] - shift + spans[:, None] * np.linspace(0, 1, steps + 1)
        impulse = np.interp(edges, self._recording.time, self._impulse)
        return np.diff(impulse).T / np.where(spans == 0, 1.0, spans / steps)

    def run(self, coefficients: Floats, spans: Floats) -> tuple[Floats, Floats]:
        """The change of angle and the velocity after `spans` seconds, which may be negative."""
        gain, stiffness, offset = coefficients[[0, 1, 4]]
        angle, velocity, h = self._angle, self._velocity, spans / _STEPS
        for torque in self._mean_torques(spans, _STEPS, self._shift):
            angle = angle + h / 2 * velocity
            push = gain * torque + stiffness * np.sin(angle) + offset
            friction = coefficients[DAMPING] * velocity
            friction += coefficients[COULOMB] * np.tanh(velocity / FRICTION_SPEED)
            velocity = velocity + h * (push - friction)
            angle = angle + h / 2 * velocity
        return angle - self._angle, velocity

    def misses(self, coefficients: Floats) -> Floats:
        """The recorded past positions less the model's; zero after a cut."""
        recording, columns = self._recording, []
        for rows in {max(1, round(back * HORIZON / recording.step)) for back in _LOOK_BACK}:
            past = np.maximum(self._starts - rows, 0)
            past = np.where(
                recording.stretch[past] == recording.stretch[self._starts], past, self._starts
            )
            moved, _ = self.run(coefficients, recording.time[past] - self._time)
            columns.append(recording.position[past] - recording.position[self._starts] - moved)
        return np.column_stack(columns)

    def plain_features(self, spans: Floats) -> Floats:
        torque = self._mean_torques(spans, 1, 0.0)[0]
        velocity = self._velocity
        return np.column_stack(
            [torque, np.sin(self._angle), velocity, np.sign(velocity), np.ones(len(spans))]
        )
