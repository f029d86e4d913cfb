"""From windows to loads: the upright position, the delay, and one model for each load."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from mosaic_mr_ros.recordings import regression
from mosaic_mr_ros.recordings.recording import LONGEST_STEP, Floats, Ints
from mosaic_mr_ros.recordings.regression import GRAVITY, TORQUE, loss, noise, solve, thin
from mosaic_mr_ros.recordings.windows import STRIDE, Windows

MAX_LOADS = 8  # bounds the search, in which each new load refits all the others
_SHORTEST_LOAD = round(3.0 / STRIDE)  # windows: anything briefer is taken for a push
_PERSISTENCE = round(1.0 / STRIDE)  # windows over which a load is judged
_DISTINCT = 0.08  # share of inertia or gravity; closer fits are taken for one load
_TOLERANCE = 0.25  # largest standard error of a determined parameter, as a share of it
_UNEXPLAINED = 0.4  # of the acceleration: past it, the model is not what moves the rod
_VAGUE, _UNSEEN = 0.1, 0.3  # rad of error in a file's upright: swings too small, or none


class Estimate(NamedTuple):
    value: float
    error: float  # standard error
    determined: bool


@dataclass(frozen=True)
class Load:
    coefficients: Floats  # of regression.py
    seconds: float
    estimates: dict[str, Estimate]  # by the names of core.physical.Physical
    stiffness: Estimate  # gravity over inertia, which even a free swing shows
    problem: str | None  # why inertia and gravity are unknown


@dataclass(frozen=True)
class Identified:
    upright: Floats  # the joint's reading when upright, for each file
    shift: float  # s from a recorded torque to its effect; negative if it was recorded afterwards
    loads: list[Load]
    labels: Ints  # the load of each window
    features: Floats
    target: Floats


def identify(windows: Windows, step: float, upright: float | None = None) -> Identified:
    """Each stage is run twice: first as if there were one load, then with the loads known."""
    target = windows.acceleration
    labels = np.zeros(len(target), dtype=np.intp)
    shift, split_on = 0.0, np.empty(0)
    for first in (True, False):
        torque = windows.torque(shift)
        zeros = np.full(windows.file.max() + 1, upright or 0.0)
        if upright is None:
            zeros = _find_upright(windows, torque, labels)
        features = windows.features(torque, zeros[windows.file])
        # Smooth torque hardly shows a delay, and then the search only fits noise. But a mix of
        # loads hides a real one too, so the first pass takes whatever fits best.
        shift = _find_shift(windows, features, labels, step, 1.0 if first else 0.9)
        features[:, TORQUE] = windows.torque(shift)
        if not np.array_equal(features, split_on):
            labels, split_on = _split(features, target), features
    loads = [_load(features[labels == k], target[labels == k]) for k in range(labels.max() + 1)]
    return Identified(zeros, shift, loads, labels, features, target)


def _find_upright(windows: Windows, torque: Floats, labels: Ints) -> Floats:
    """The phase of gravity in each file; a file that does not show it follows the clearest."""
    features = np.column_stack([windows.features(torque, 0.0), windows.cosine])
    angles, errors = np.zeros(windows.file.max() + 1), np.full(windows.file.max() + 1, math.inf)
    for file in np.unique(windows.file):
        rows = windows.file == file
        rows &= labels == np.bincount(labels[rows]).argmax()
        if rows.sum() < 1.0 / STRIDE:
            continue
        x, y = features[rows], windows.acceleration[rows]
        coefficients = solve(x, y)
        sine, cosine = coefficients[[GRAVITY, -1]]
        spread = regression.covariance(x, y, coefficients)[[GRAVITY, -1]][:, [GRAVITY, -1]]
        gradient = np.array([cosine, -sine]) / (sine**2 + cosine**2 + 1e-12)
        errors[file] = math.sqrt(gradient @ spread @ gradient) or math.inf
        angles[file] = math.atan2(-cosine, sine)
        if errors[file] > _VAGUE:
            # In small swings the phase cannot be told from a torque offset: assume none.
            x[:, regression.OFFSET] = 0.0
            sine, cosine = solve(x, y)[[GRAVITY, -1]]
            angles[file] = math.atan2(-cosine, sine)
        # Most rigs read zero upright or hanging, which is then better than any estimate.
        nearest = math.pi * round(angles[file] / math.pi)
        if abs(angles[file] - nearest) < min(max(3 * errors[file], 0.01), 0.2):
            angles[file] = abs(nearest)
    return np.where(errors > max(_UNSEEN, errors.min()), angles[errors.argmin()], angles)


def _find_shift(
    windows: Windows, features: Floats, labels: Ints, step: float, gain: float
) -> float:
    """A coarse search and then a fine one, from torque recorded a row late to a long delay.

    The result is 0 unless it lowers the cost to the share `gain` of that without a shift.
    """
    target = windows.acceleration
    groups = [np.flatnonzero(labels == k) for k in range(labels.max() + 1)]
    groups = [rows[thin(len(rows))] for rows in groups]
    scales = [
        noise(target[r] - features[r] @ solve(features[r], target[r]), target[r]) for r in groups
    ]

    def cost(shift: float) -> float:
        torque, total = windows.torque(shift), 0.0
        for rows, scale in zip(groups, scales, strict=True):
            x = features[rows]
            x[:, TORQUE] = torque[rows]
            total += loss(target[rows] - x @ solve(x, target[rows], rounds=4), scale).sum()
        return total

    earliest = -min(1.5 * step + 0.005, LONGEST_STEP)  # a row and a half, and one cell
    coarse = min(np.arange(math.ceil(earliest / 0.01), 12) * 0.01, key=cost)  # to past MAX_DELAY
    fine = coarse + np.arange(-5, 6) * 0.001
    best = float(min(fine[fine >= earliest], key=cost))
    return best if cost(best) < gain * cost(0.0) else 0.0


def _split(features: Floats, target: Floats) -> Ints:
    """Add loads for as long as a new one is determined, distinct and explains much more."""
    labels = accepted = np.zeros(len(target), dtype=np.intp)
    models = [solve(features, target)]
    while len(models) < MAX_LOADS and len(target) >= _SHORTEST_LOAD * (len(models) + 1):
        before = target - regression.modelled(features, models, labels)
        scale = noise(before, target)
        misfit = uniform_filter1d(loss(before, scale), _SHORTEST_LOAD)
        trials = [
            _regroup(features, target, [*models, seed], scale)
            for seed in _seeds(features, target, misfit)
        ]
        for grown, regrouped, after in sorted(trials, key=lambda t: loss(t[2], scale).sum())[:2]:
            groups = [regrouped == k for k in range(len(grown))]
            if not (all(map(_lasts, groups)) and _distinct(grown)):
                continue
            gain = min(noise(after[r], target[r]) / noise(before[r], target[r]) for r in groups)
            if gain < 0.5:  # a real load at least halves the residual of its windows
                models, labels = grown, regrouped
                # A group that still mixes two loads is undetermined, until it is split in turn.
                if not any(_load(features[r], target[r]).problem for r in groups):
                    accepted = labels
                break
        else:
            break
    # Numbered in the order in which they came; a few stray windows do not count.
    met = [np.flatnonzero(accepted == k)[:_SHORTEST_LOAD].max() for k in np.unique(accepted)]
    return np.argsort(np.argsort(met))[accepted]


def _lasts(chosen: NDArray[np.bool_]) -> bool:
    """Whether enough windows come in one run. A load stays; pushes only add up."""
    others = np.flatnonzero(np.r_[True, ~chosen, True])
    return bool(np.diff(others).max() > _SHORTEST_LOAD)


def _seeds(features: Floats, target: Floats, misfit: Floats) -> list[Floats]:
    """Models of the few stretches that fit worst."""
    seeds: list[Floats] = []
    while len(seeds) < 4 and misfit.max() > 0:  # several, since the worst may be a push
        centre = int(misfit.argmax())
        rows = slice(max(0, centre - _SHORTEST_LOAD // 2), centre + _SHORTEST_LOAD // 2)
        seeds.append(solve(features[rows], target[rows]))
        misfit[max(0, centre - _SHORTEST_LOAD) : centre + _SHORTEST_LOAD] = 0
    return seeds


def _regroup(
    features: Floats, target: Floats, models: list[Floats], scale: float
) -> tuple[list[Floats], Ints, Floats]:
    """Alternate between giving each second its best model and refitting the models."""
    for _ in range(4):
        residuals = target - np.array(models) @ features.T
        labels = uniform_filter1d(loss(residuals, scale), _PERSISTENCE).argmin(axis=0)
        models = [
            solve(features[rows], target[rows], rounds=4)
            if (rows := labels == k).sum() > regression.FEWEST_ROWS
            else model
            for k, model in enumerate(models)
        ]
    return models, labels, target - regression.modelled(features, models, labels)


def _distinct(models: list[Floats]) -> bool:
    gain, stiffness = np.array(models)[:, [TORQUE, GRAVITY]].T
    if min(gain.min(), stiffness.min()) <= 0:
        return False
    logs = np.log([gain, stiffness / gain])
    apart = np.abs(logs[:, :, None] - logs[:, None, :]).max(axis=0)
    return bool(apart[np.triu_indices(len(models), 1)].min() > _DISTINCT)


def _load(features: Floats, target: Floats) -> Load:
    coefficients = solve(features, target)
    spread = regression.covariance(features, target, coefficients)
    errors = np.sqrt(np.diag(spread))
    clear = errors < _TOLERANCE * np.abs(coefficients)
    unexplained = noise(target - features @ coefficients, target) / noise(target, target)
    problem = None
    if unexplained > _UNEXPLAINED:
        problem = "most of the motion is noise, vibration or torque that was not recorded"
    elif not clear[TORQUE]:
        problem = "the effect of torque cannot be told from that of gravity and friction"
    elif coefficients[TORQUE] < 0:
        problem = "positive torque lowers the position: one of the two has the wrong sign"
    elif not clear[GRAVITY]:
        problem = "the rod does not swing far enough to show gravity"
    elif coefficients[GRAVITY] < 0:
        problem = "gravity pulls towards the given upright position"

    gain = coefficients[TORQUE] or math.nan
    known = problem is None
    estimates = {"inertia": Estimate(1 / gain, errors[TORQUE] / gain**2, known)}
    sizes = np.sqrt(np.mean(features**2, axis=0))
    for k, name in enumerate(("gravity", "damping", "coulomb", "offset"), start=1):
        value = coefficients[k] / gain
        gradient = (np.eye(5)[k] - value * np.eye(5)[TORQUE]) / gain
        error = math.sqrt(abs(gradient @ spread @ gradient))
        # A friction near zero is determined too, once its error is small beside gravity.
        slight = errors[k] * sizes[k] < 0.01 * coefficients[GRAVITY] * sizes[GRAVITY]
        sure = k == GRAVITY or error < 2 * _TOLERANCE * abs(value) or slight
        estimates[name] = Estimate(float(value), error, bool(known and sure))
    shown = bool(clear[GRAVITY] and coefficients[GRAVITY] > 0)
    stiffness = Estimate(coefficients[GRAVITY], errors[GRAVITY], shown)
    return Load(coefficients, len(target) * STRIDE, estimates, stiffness, problem)
