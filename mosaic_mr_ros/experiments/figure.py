"""curves.png: every trial's error, and the three curves of a motor-learning experiment."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from mosaic_mr_ros.experiments.curves import Curves
from mosaic_mr_ros.experiments.tables import Row

_WIDTH = 130  # characters of blocks' names across the figure
_SHORTEST_NAME = 5  # characters, under which a block is too narrow to be named
_LONGEST_LABEL = 30  # characters in a legend
_MOST_CURVES = 5  # in one panel
_MOST_MARKERS = 300  # on one line, beyond which they would merge
_WIDE_RANGE = 4.0  # times, at which the first trials would flatten the others on a linear scale
_CATCH: dict[str, Any] = {"color": "C3", "marker": "x", "linestyle": "", "label": "catch trials"}


def draw(rows: Iterable[Row], title: str, path: Path) -> None:
    curves = Curves(rows)
    # Users' names are plain text, whatever dollar signs or scripts they hold.
    with rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(12, 7), layout="constrained")
        figure.suptitle(_short(title, _WIDTH // 2))
        axes = figure.subplot_mosaic([["all"] * 3, ["Adaptation", "After-effect", "Savings"]])
        _overview(axes.pop("all"), curves)
        _panels(axes, curves)
        figure.savefig(path, dpi=110)


def _overview(axes: Axes, curves: Curves) -> None:
    trials, start = curves.trials, 0.5
    _line(axes, [trial.error for trial in trials], color="C0")
    if caught := [(i, trial.error) for i, trial in enumerate(trials, 1) if trial.catch]:
        axes.plot(*zip(*caught, strict=True), **_CATCH, markersize=9)
        axes.legend(loc="upper right")
    shaded, across = [], axes.get_xaxis_transform()
    for (block, name), members in groupby(trials, lambda trial: trial[:2]):
        size = len(list(members))
        shaded += [] if block % 2 else [(start, size)]
        if (room := _WIDTH * size // len(trials)) >= _SHORTEST_NAME:
            axes.text(start + size / 2, 1.02, _short(name, room), transform=across, ha="center")
        start += size
    axes.broken_barh(shaded, (0, 1), transform=across, color="0.92")
    errors = [trial.error for trial in trials]
    if curves.unit and 0 < _WIDE_RANGE * min(errors) < max(errors):
        axes.set_yscale("log")
        for set_formatter in (axes.yaxis.set_major_formatter, axes.yaxis.set_minor_formatter):
            set_formatter(lambda value, _: f"{value:g}" if f"{value:e}"[0] in "125" else "")
    axes.set(xlabel="trial", ylabel=_measure(curves), xlim=(0.5, start))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _panels(panels: dict[str, Axes], curves: Curves) -> None:
    adaptation, after, savings = panels.values()
    for condition, curve in islice(curves.adaptation.items(), _MOST_CURVES):
        _line(adaptation, curve, label=_label(condition))
    if curves.after_effect:
        _line(after, curves.after_effect, label="back at the baseline")
    if curves.catches:
        after.plot(range(1, len(curves.catches) + 1), curves.catches, **_CATCH)
    for i, (condition, curve) in enumerate(islice(curves.savings.items(), _MOST_CURVES)):
        first, name = curves.adaptation[condition][: len(curve)], _label(condition)
        _line(savings, first, color=f"C{i}", linestyle=":", label=f"{name}, first time")
        _line(savings, curve, color=f"C{i}", label=f"{name}, again")
    lacks = ("never changes", "never returns to the baseline's", "is never met again")
    for (title, axes), lack in zip(panels.items(), lacks, strict=True):
        axes.set(title=title, xlabel="trial since the change")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if axes is not adaptation:
            axes.sharey(adaptation)
        if lines := axes.get_lines():
            # Given in full, or a name that begins with an underscore would be left out.
            axes.legend(lines, [f" {line.get_label()}" for line in lines], fontsize=9)
            axes.axhline(0, color="0.6", linewidth=0.8)
        else:
            note = f"The {curves.varied} {lack}."
            axes.text(0.5, 0.5, note, transform=axes.transAxes, ha="center", color="0.4")
    if curves.catches:
        after.set_xlabel("trial since the change, or number of the catch trial")
    adaptation.set_ylabel(f"{_measure(curves)}\nbeyond the baseline's")


def _line(axes: Axes, values: Sequence[float], **style: Any) -> None:
    marker = "o" if len(values) <= _MOST_MARKERS else ""
    axes.plot(range(1, len(values) + 1), values, marker=marker, markersize=4, **style)


def _measure(curves: Curves) -> str:
    return f"mean error, {curves.unit}" if curves.unit else "minus the mean reward"


def _label(condition: str) -> str:
    return _short(condition or "none", _LONGEST_LABEL)


def _short(text: str, length: int) -> str:
    line = "".join(c if c.isprintable() else " " for c in text)
    return line if len(line) <= length else f"{line[: length - 1]}…"
