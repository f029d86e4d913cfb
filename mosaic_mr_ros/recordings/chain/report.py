"""A chain's fit in words and in a picture."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mosaic_mr_ros.recordings.chain.fit import BLOCKS, HORIZONS, ChainFit
from mosaic_mr_ros.recordings.report import CLOSE_UP, row, with_error

_LABELS = {"inertia": "mean inertia", "damping": "viscous friction", "coulomb": "Coulomb friction"}
_UNITS = {
    "revolute": {"length": "rad", "inertia": "kg m²", "damping": "Nm s/rad", "coulomb": "Nm"},
    "prismatic": {"length": "m", "inertia": "kg", "damping": "N s/m", "coulomb": "N"},
}
_ADVICE = (
    "Check the columns above and the order of the joints. Record 20 s or more in which every "
    "joint moves widely, with one load, under torques that change at random a few times a second."
)


def text(fit: ChainFit) -> str:
    """Plain text. Whatever comes from a file is quoted with its control characters escaped."""
    lines, joints = [], fit.agent.mechanism.joints
    for title, files in (("File", fit.files), ("Held-out file", fit.held_out)):
        for file in files:
            seconds = sum(run.duration for run in file.runs)
            lines += [f"{title} {file.name!r}, {seconds:.1f} s", *(f"  {n}" for n in file.notes)]
    if fit.problem:
        lines += ["", f"The recording cannot determine a model: {fit.problem}.", _ADVICE]
    else:
        delay = round(fit.agent.delay * 1e3)
        lines += ["", f"Torque delay: {f'{delay} ms' if delay else 'none seen'}"]
        for index, joint in enumerate(joints):
            lines += ["", f"Joint {joint.name} (± one standard error)"]
            for name, (values, errors) in fit.estimates.items():
                number = with_error(values[index], errors[index], _UNITS[joint.kind][name])
                lines.append(row(_LABELS[name], number))
        if fit.agent.torque_reversed:
            lines += ["", "A positive torque moves some joint the negative way: check its sign."]
    source = "the held-out files" if fit.held_out else f"each of {BLOCKS} blocks, left out in turn"
    for horizon, predictions in fit.predictions.items():
        lines += ["", f"Error {horizon * 1e3:.0f} ms ahead (RMS) on {source}"]
        errors = np.column_stack(list(predictions.errors().values()))
        for joint, (position, velocity, constant) in zip(joints, errors, strict=True):
            unit = _UNITS[joint.kind]["length"]
            found = f"{position:.4f} {unit}, {velocity:.3f} {unit}/s"
            lines.append(row(str(joint.name), f"{found} (constant velocity: {constant:.3f})"))
    return "\n".join(lines) + "\n"


def summary(fit: ChainFit) -> dict[str, Any]:
    """The same figures for programs; a number that is not finite is None."""

    def number(value: float) -> float | None:
        return float(value) if math.isfinite(value) else None

    errors = {horizon: each.errors() for horizon, each in fit.predictions.items()}
    joints: dict[str, dict[str, Any]] = {name: {} for name in fit.agent.settings.joints}
    for k, entry in enumerate(joints.values()):
        for name, (values, spreads) in fit.estimates.items():
            entry[name] = {"value": number(values[k]), "error": number(spreads[k])}
        entry["held_out_rmse"] = {
            str(horizon): {name: number(values[k]) for name, values in each.items()}
            for horizon, each in errors.items()
        }
    return {
        "files": [file.name for file in fit.files],
        "held_out_files": [file.name for file in fit.held_out],
        "problem": fit.problem or None,
        "delay": fit.agent.delay,
        "joints": joints,
    }


def plot(fit: ChainFit, path: Path) -> None:
    """Each joint's velocity and its held-out prediction, over the fastest ten seconds."""
    joints, horizon = fit.agent.mechanism.joints, max(HORIZONS)
    time, _, predicted, recorded = fit.predictions[horizon]
    speeds = np.abs(recorded[:, 1]) / [joint.max_speed for joint in joints]
    start = min(time[speeds.sum(axis=1).argmax()] - CLOSE_UP / 2, time[-1] - CLOSE_UP)
    close = (time >= start) & (time <= max(start, 0.0) + CLOSE_UP)
    figure = Figure(figsize=(11, 2.5 * len(joints) + 1))
    panels = figure.subplots(len(joints), sharex=True, squeeze=False)[:, 0]
    label = f"predicted {horizon * 1e3:.0f} ms earlier, held out"
    for k, (joint, axes) in enumerate(zip(joints, panels, strict=True)):
        axes.plot(time[close] + horizon, recorded[close, 1, k], "0.7", label="recorded")
        axes.set_ylim(axes.get_ylim())  # a prediction may run away
        axes.plot(time[close] + horizon, predicted[close, 1, k], "C3.", markersize=3, label=label)
        axes.set_ylabel(f"{joint.name} ({_UNITS[joint.kind]['length']}/s)", parse_math=False)
    panels[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    panels[-1].set_xlabel("time (s)")
    figure.savefig(path, dpi=120)
