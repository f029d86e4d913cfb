"""The study's learning curves and filmstrips."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.studies.mechanisms.learner import FRAMES
from mosaic_mr_ros.studies.report import Report, band
from mosaic_mr_ros.studies.runner import Result

_COLUMNS = 4


class Axis(NamedTuple):
    """What a row's `curve` holds, and from where to where it runs."""

    measure: str
    along: str
    first: float
    last: float


def draw_curves(report: Report, results: dict[str, Result], axes_of: dict[str, Axis]) -> None:
    columns = min(_COLUMNS, len(results))
    rows = math.ceil(len(results) / columns)
    caption = "Learning from scratch: mean and standard deviation over seeds."
    size = 3.0 * columns, 2.0 * rows
    with report.figure("curves", caption, rows, columns, size, squeeze=False) as grid:
        for axes, (name, result) in zip(grid.flat, results.items(), strict=False):
            axis, curves = axes_of[name], result["curve"]
            band(axes, np.linspace(axis.first, axis.last, curves.shape[1]), curves)
            axes.set(title=name, xlabel=axis.along, ylabel=axis.measure)
            axes.locator_params(axis="x", integer=True)
        for axes in grid.flat[len(results) :]:
            axes.set_visible(False)


def draw_filmstrips(report: Report, results: dict[str, Result]) -> None:
    filmed = {name: result for name, result in results.items() if "film" in result}
    caption = "The first seed's swing-ups, seen from the side. The cross is the base."
    size = 1.0 * FRAMES, 1.2 * len(filmed)
    with report.figure("filmstrips", caption, len(filmed), FRAMES, size, squeeze=False) as grid:
        for strip, (name, result) in zip(grid, filmed.items(), strict=True):
            frames = result["film"][0]
            across = np.ptp(frames[..., :2], axis=(0, 1)).argmax()  # where it moves most
            extent = 1.1 * np.abs(frames).max()
            for axes, points, time in zip(strip, frames, result["film_times"][0], strict=True):
                axes.plot(0, 0, "+", color="0.6")
                axes.plot(points[:, across], points[:, 2], "o-", markersize=2.5, linewidth=2)
                axes.set(xlim=(-extent, extent), ylim=(-extent, extent), xticks=[], yticks=[])
                axes.set_aspect("equal")
                axes.set_xlabel(f"{time:.1f} s", labelpad=0)
                axes.spines[:].set_visible(False)
            strip[0].set_ylabel(name, fontsize=8)
