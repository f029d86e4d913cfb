"""Doya et al. (2003), section 3.1: control, imitation, cooperation and communication."""

from typing import Any

import numpy as np

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies import hierarchy_tasks as tasks
from mosaic_mr_ros.studies.report import Report, band
from mosaic_mr_ros.studies.runner import Result, Study

METHODS = ("hierarchy",)

_COLOURS = {"hierarchy": "C0", "mimic": "C1", "blind": "C3", "told": "k"}
_TARGET = 0.95  # of `told`; the start of a swing is lost before the context shows
_SCORED = 0.3  # of the trials, at the end
_SMOOTHING = 4  # trials, since single returns jump with the wind


def run(study: Study) -> None:
    paid, shared, watched, sent = (30, 60, 4, 9) if study.short else (200, 100, 30, 30)
    results = {
        "control": study.each_seed(tasks.control, paid),
        "imitation": study.each_seed(tasks.imitation, watched),
        "cooperation": study.each_seed(tasks.cooperation, False, shared),
        "cooperation-counter": study.each_seed(tasks.cooperation, True, shared),
    }
    messages = study.each_seed(tasks.communication, sent)

    report = Report(study, "The upper level")
    for case, result in results.items():
        scored = watched if case == "imitation" else round(_SCORED * result["told"].shape[1])
        returns = {m: result[m][:, -scored:].mean(axis=1) for m in _COLOURS if m in result}
        for method, earned in returns.items():
            report.add(method, case, "return", earned, shown=method == "told")
            if method != "told":
                share = earned / returns["told"]
                report.add(method, case, "share_of_told", share, at_least=_target(method))
    report.add("hierarchy", "imitation", "context_named", results["imitation"]["context_named"])
    for method in ("hierarchy", "blind"):
        reached = abs(messages[method] - messages["targets"]) < tasks.REACHED
        report.add(
            method, "communication", "reached", reached.mean(axis=1), at_least=_target(method)
        )
    report.text(
        f"Returns are means over the last {_SCORED:.0%} of the trials; in imitation, over all "
        "those done alone. `blind` lacks the context in control and imitation, the partner's goal "
        "in cooperation, and the sight of A in communication, where chance is 1/3."
    )
    _draw(report, results, messages)
    report.write()


def _target(method: str) -> float | None:
    return _TARGET if method == "hierarchy" else None


def _smoothed(returns: Array) -> Array:
    return np.lib.stride_tricks.sliding_window_view(returns, _SMOOTHING, axis=1).mean(axis=2)


def _draw(report: Report, results: dict[str, Result], messages: Result) -> None:
    caption = f"Mean and deviation over seeds; returns are running means of {_SMOOTHING} trials."
    with report.figure("hierarchy", caption, 2, 3, size=(10, 5.4)) as grid:
        axes: Any = grid.ravel()
        for axis, (case, result) in zip(axes, results.items(), strict=False):
            for method, colour in _COLOURS.items():
                if method in result:
                    returns = _smoothed(result[method])
                    trials = np.arange(returns.shape[1]) + _SMOOTHING
                    style = "--" if method == "told" else "-"
                    band(axis, trials, returns, color=colour, linestyle=style, label=method)
            alone = " alone, after watching" * (case == "imitation")
            axis.set(title=case, xlabel=f"trial{alone}", ylabel="return")
        targets = np.degrees(messages["targets"]).ravel()
        jitter = np.linspace(-8, 8, len(targets))
        for method, offset in (("hierarchy", -10), ("blind", 10)):
            ends = np.degrees(messages[method]).ravel()
            axes[4].plot(targets + offset + jitter, ends, ".", color=_COLOURS[method], ms=2)
        ticks = np.degrees(tasks.GOALS).round()
        axes[4].set(title="communication", xlabel="A's target (°)", ylabel="B's last angle (°)")
        axes[4].set(xticks=ticks, yticks=ticks)
        axes[5].axis("off")
        axes[5].legend(*axes[3].get_legend_handles_labels(), loc="center")
