"""A fit in words and in a picture."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.recordings.fit import Fit
from mosaic_mr_ros.recordings.identify import Estimate, Load
from mosaic_mr_ros.recordings.regression import modelled, thin
from mosaic_mr_ros.recordings.validate import HORIZON
from mosaic_mr_ros.recordings.windows import WIDTH

_LABELS = {
    "inertia": ("inertia", "kg m²"),
    "gravity": ("gravity torque", "Nm"),
    "damping": ("viscous friction", "Nm s/rad"),
    "coulomb": ("Coulomb friction", "Nm"),
    "offset": ("torque offset", "Nm"),
}
CLOSE_UP = 10.0  # s: few enough swings to tell each apart
_ADVICE = (
    "Record 20 s or more of wide swings under a torque that changes sign at random, a few times "
    "a second, with nobody touching the rod."
)


def text(fit: Fit) -> str:
    """Plain text. Whatever comes from a file is quoted with its control characters escaped."""
    recording, check = fit.recording, fit.validation
    lines = []
    for samples, upright in zip(fit.files, fit.found.upright, strict=True):
        lines += [f"File {samples.name!r}", *(f"  {note}" for note in samples.notes)]
        if any(load.stiffness.determined for load in fit.found.loads):
            lines.append(f"  upright position: {upright:.3f} rad")
    lines += [
        "",
        f"{len(recording.time):,} rows, {recording.duration:.1f} s at {1 / recording.step:.0f} Hz",
        row("encoder step", f"{fit.encoder_step:.2g} rad" if fit.encoder_step else "none seen"),
        row("velocity noise", f"{check.velocity_noise:.2g} rad/s"),
        row("torque delay", f"{fit.delay * 1e3:.0f} ms" if fit.delay else "none seen"),
    ]
    for number, load in enumerate(fit.found.loads, start=1):
        lines += ["", f"Load {number}, {load.seconds:.1f} s (± one standard error)", *_load(load)]
    lines += ["", f"Held-out error of velocity {HORIZON * 1e3:.0f} ms ahead (RMS)"]
    lines += [row(name, f"{error:.3f} rad/s") for name, error in check.errors.items()]
    return "\n".join(lines) + "\n"


def summary(fit: Fit) -> dict[str, Any]:
    """The same figures for programs; a number that is not finite is None."""
    loads = [
        {
            "seconds": round(load.seconds, 2),
            "problem": load.problem,
            **{name: _entry(estimate) for name, estimate in load.estimates.items()},
            "gravity_over_inertia": _entry(load.stiffness),
        }
        for load in fit.found.loads
    ]
    return {
        "files": [samples.name for samples in fit.files],
        "upright_position": fit.found.upright.tolist(),
        "delay": fit.delay,
        "encoder_step": fit.encoder_step,
        "velocity_noise": fit.validation.velocity_noise,
        "loads": loads,
        "horizon": HORIZON,
        "held_out_rmse": fit.validation.errors,
    }


def _entry(estimate: Estimate) -> dict[str, Any]:
    value, error = (float(x) if math.isfinite(x) else None for x in estimate[:2])
    return {"value": value, "error": error, "determined": estimate.determined}


def row(label: str, value: str) -> str:
    return f"  {label:<24}{value}"


def _load(load: Load) -> list[str]:
    ratio = row("gravity over inertia", _value(load.stiffness, "s⁻²"))
    if load.problem:
        verdict = f"  The recording cannot determine inertia, gravity and friction: {load.problem}."
        return [verdict, f"  {_ADVICE}", *([ratio] if load.stiffness.determined else [])]
    rows = [
        row(label, _value(load.estimates[name], unit)) for name, (label, unit) in _LABELS.items()
    ]
    return [*rows, ratio]


def with_error(value: float, error: float, unit: str) -> str:
    size = math.log10(max(error, 1e-9)) if math.isfinite(error) else 0.0
    digits = min(6, max(1, 1 - math.floor(size)))
    return f"{value:.{digits}f} ± {error:.{digits}f} {unit}"


def _value(estimate: Estimate, unit: str) -> str:
    number = with_error(estimate.value, estimate.error, unit)
    return number if estimate.determined else f"not determined by this recording ({number})"


def plot(fit: Fit, path: Path) -> None:
    """The whole recording by load, then the fastest ten seconds, then the fit as a scatter."""
    recording, found, check = fit.recording, fit.found, fit.validation
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    axes = figure.subplot_mosaic([["angle"] * 3, ["velocity"] * 3, ["torque", "torque", "scatter"]])
    centres = fit.windows.end - WIDTH / 2
    fitted = modelled(found.features, [load.coefficients for load in found.loads], found.labels)

    angle = np.degrees(wrapped(recording.position - found.upright[recording.file]))
    shown = slice(None, None, 1 + len(angle) // 20_000)
    time = recording.time[shown]
    labels = found.labels.take(np.searchsorted(centres, time), mode="clip")
    for k in range(len(found.loads)):
        style: dict[str, Any] = {"color": f"C{k}", "marker": ".", "linestyle": "", "markersize": 2}
        axes["angle"].plot(
            time[labels == k], angle[shown][labels == k], label=f"load {k + 1}", **style
        )
        rows = np.flatnonzero(found.labels == k)
        rows = rows[thin(len(rows))]
        axes["scatter"].plot(fitted[rows], found.target[rows], **style)
    axes["angle"].set(
        xlabel="time (s)", ylabel="angle from upright (°)", yticks=range(-180, 181, 90)
    )
    axes["scatter"].axline((0, 0), slope=1, color="0.3", linewidth=0.6)
    axes["scatter"].set(xlabel="fitted acceleration (rad/s²)", ylabel="recorded (rad/s²)")

    fastest = centres[np.abs(fit.windows.velocity).argmax()]
    start = max(0.0, min(fastest - CLOSE_UP / 2, recording.time[-1] - CLOSE_UP))
    close = (recording.time >= start) & (recording.time <= start + CLOSE_UP)
    near = (check.time >= start) & (check.time <= start + CLOSE_UP)
    axes["velocity"].plot(recording.time[close], recording.velocity[close], "0.7", label="recorded")
    axes["velocity"].plot(
        check.time[near],
        check.predicted[near],
        "C3.",
        markersize=2,
        label=f"predicted {HORIZON * 1e3:.0f} ms earlier, held out",
    )
    axes["velocity"].set(xlabel="time (s)", ylabel="velocity (rad/s)")
    axes["torque"].plot(recording.time[close], recording.torque[close], "0.3", linewidth=0.7)
    axes["torque"].set(xlabel="time (s)", ylabel="torque (Nm)")
    for name in ("angle", "velocity"):
        axes[name].legend(
            loc="lower right", bbox_to_anchor=(1, 1), ncols=8, frameon=False, markerscale=4
        )
    figure.savefig(path, dpi=120)
