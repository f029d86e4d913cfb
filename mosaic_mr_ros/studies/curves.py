"""Panels for the counterparts of the paper's figures 3 to 6 and 8 to 10."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from mosaic_mr_ros.studies.comparison import module_use, per_trial
from mosaic_mr_ros.studies.report import CASE_COLOURS, Report
from mosaic_mr_ros.studies.runner import Result

_COLOURS = np.array([to_rgb(colour) for colour in CASE_COLOURS.values()])
_STYLES: Any = ("-", "--", "-.", ":")


def draw_returns(axes: Any, method: str, result: Result, pool: int = 1) -> None:
    """Mean and standard deviation over seeds, with `pool` blocks to a point."""
    seeds, blocks, cases = result["trials"].shape
    earned, trials = (
        result[name].reshape(seeds, -1, pool, cases).sum(axis=2) for name in ("earned", "trials")
    )
    returns = np.ma.masked_invalid(per_trial(earned, trials))
    middle = np.arange(0, blocks, pool) + (pool + 1) / 2
    for index, (case, colour) in enumerate(CASE_COLOURS.items()):
        met = returns[:, :, index].count(axis=0) > 0
        values = returns[:, met, index]
        line = {"color": colour, "label": case, "marker": ".", "elinewidth": 0.7}
        axes.errorbar(
            middle[met], values.mean(axis=0), values.std(axis=0, ddof=1).filled(0), **line
        )
    axes.set(title=method, xlabel="block", ylabel="return", xlim=(0, blocks + 1))
    axes.locator_params(axis="x", integer=True)
    axes.figure.legends.clear()
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=cases)


def draw_responsibilities(axes: Any, result: Result) -> None:
    """The first seed: hue is the block's case, intensity a module's mean responsibility."""
    trials = result["trials"][0]
    shares = result["responsibility"][0].sum(axis=1) / trials.sum(axis=1, keepdims=True)
    shares = shares[:, : np.flatnonzero(shares.any(axis=0)).max() + 1]
    hues = _COLOURS[trials.argmax(axis=1)]
    image = 1 - shares.T[:, :, None] * (1 - hues)
    extent = (0.5, len(trials) + 0.5, len(image) - 0.5, -0.5)
    axes.imshow(image.clip(0, 1), aspect="auto", interpolation="nearest", extent=extent)
    axes.set(xlabel="block", ylabel="RL module", yticks=range(len(image)))


def draw_td_errors(report: Report, names: dict[str, str], results: dict[str, Result]) -> None:
    """A figure of the given name for each of these methods that was run."""
    for method, name in names.items():
        if method in results:
            _draw_td_errors(report, name, f"TD errors of {method}.", results[method])


def _draw_td_errors(report: Report, name: str, caption: str, result: Result) -> None:
    """The first seed: each module's squared TD error in each case."""
    errors = per_trial(result["squared_td_error"][0], result["trials"][0])
    leaders = module_use(result)[0].argmax(axis=1)
    caption += " The thick line is the module with the most responsibility in that case."
    with report.figure(name, caption, 2, 2, sharex=True, sharey=True) as grid:
        for index, (axes, case) in enumerate(zip(grid.flat, CASE_COLOURS, strict=True)):
            met = np.flatnonzero(result["trials"][0, :, index])
            for module, style in enumerate(_STYLES):
                leads = module == leaders[index]
                line = {"color": CASE_COLOURS[case] if leads else "0.4", "lw": 2 if leads else 0.9}
                axes.plot(met + 1, errors[met, index, module], style, **line)
            axes.set(title=case, xlabel="block", ylabel="mean δ²", yscale="log")
            axes.label_outer()
        keys = [Line2D([], [], color="0.4", linestyle=style) for style in _STYLES]
        labels = [f"module {module}" for module in range(len(keys))]
        grid[0, 0].figure.legend(keys, labels, loc="outside upper center", ncols=len(keys))


def draw_side_by_side(
    report: Report, name: str, methods: tuple[str, ...], results: dict[str, Result], pool: int = 1
) -> None:
    """The returns of those of `methods` that were run."""
    shown = [method for method in methods if method in results]
    if shown:
        caption = f"Return of {' and '.join(shown)}: mean and standard deviation over seeds."
        with report.figure(name, caption, 1, len(shown), sharey=True, squeeze=False) as grid:
            for axes, method in zip(grid.flat, shown, strict=True):
                draw_returns(axes, method, results[method], pool)
