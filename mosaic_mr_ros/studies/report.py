"""What every study writes: summary.csv, report.md and figures in one style."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.markdown import markdown_table
from mosaic_mr_ros.studies.runner import Study

# The hues that Sugimoto et al. (2012) give the four contexts.
CASE_COLOURS = {
    "calm-left": "#8e44ad",
    "calm-right": "#17a2c4",
    "wind-left": "#dba400",
    "wind-right": "#2e9147",
}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "savefig.dpi": 130,
}


class _Metric(NamedTuple):
    method: str
    case: str
    metric: str
    values: Array  # one for each seed
    at_least: float | None
    at_most: float | None
    shown: bool


def spread(values: ArrayLike) -> Array:
    """The sample standard deviation over seeds (the first axis); zero for one seed."""
    values = np.asarray(values, float)
    return values.std(axis=0, ddof=int(len(values) > 1))


def mean_and_spread(values: ArrayLike) -> str:
    return f"{np.asarray(values, float).mean():.3f} ± {spread(values):.3f}"


def band(axes: Any, x: ArrayLike, values: ArrayLike, **line: Any) -> None:
    """Plot the mean of `values` [seed, x], with one standard deviation shaded."""
    mean, deviation = np.asarray(values, float).mean(axis=0), spread(values)
    colour = axes.plot(x, mean, **line)[0].get_color()
    axes.fill_between(x, mean - deviation, mean + deviation, color=colour, alpha=0.2, linewidth=0)


class Report:
    """Collects rows, text and figures; `write` comes last."""

    def __init__(self, study: Study, title: str) -> None:
        self._study, self._title = study, title
        self._rows: list[_Metric] = []
        self._parts: list[str] = []
        study.out.mkdir(parents=True, exist_ok=True)

    def add(
        self,
        method: str,
        case: str,
        metric: str,
        values: ArrayLike,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        shown: bool = True,
    ) -> None:
        """A row of summary.csv from one value for each seed. A target judges the worst seed.

        With `shown` false the row stays out of the report's table.
        """
        array = np.asarray(values, float).ravel()
        self._rows.append(_Metric(method, case, metric, array, at_least, at_most, shown))

    def add_regrets(self, earned: Array, best: Array, at_most: float) -> None:
        """The default method beside the optimum, from returns of shape [seed, case]."""
        for case, ours, most in zip(CASE_COLOURS, earned.T, best.T, strict=True):
            self.add("default", case, "return", ours)
            self.add("optimum", case, "return", most)
            self.add("default", case, "regret", most - ours, at_most=at_most)

    def text(self, markdown: str) -> None:
        self._parts.append(markdown)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self._parts.append(markdown_table(header, rows))

    @contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        rows: int = 1,
        columns: int = 1,
        size: tuple[float, float] | None = None,
        **subplots: Any,
    ) -> Iterator[Any]:
        """Yield the axes of `Figure.subplots`, then save NAME.png and link it in the report."""
        with matplotlib.rc_context(_STYLE):
            figure = Figure(size or (2 + 3.4 * columns, 0.8 + 2.2 * rows), layout="constrained")
            yield figure.subplots(rows, columns, **subplots)
            figure.savefig(self._study.out / f"{name}.png")
        self._parts.append(f"![{name}]({name}.png)\n\n{caption}")

    def write(self) -> None:
        study = self._study
        with (study.out / "summary.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(("method", "case", "metric", "mean", "sd"))
            for row in self._rows:
                writer.writerow((*row[:3], f"{row.values.mean():.6g}", f"{spread(row.values):.6g}"))
        command = (
            f"`mosaic-mr study {study.name} --methods {','.join(study.methods)} "
            f"--seeds {len(study.seeds)}{' --short' * study.short}`"
        )
        header = ("method", "case", "metric", "mean ± sd", "worst seed", "target", "met")
        shown = [_cells(row) for row in self._rows if row.shown]
        parts = [
            f"# {self._title}",
            command,
            *[markdown_table(header, shown)] * bool(shown),
            *self._parts,
        ]
        (study.out / "report.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _cells(row: _Metric) -> tuple[str, ...]:
    verdict = ("", "", "")
    if row.at_least is not None:
        worst = row.values.min()
        verdict = (f"{worst:.3f}", f"≥ {row.at_least:g}", "yes" if worst >= row.at_least else "NO")
    elif row.at_most is not None:
        worst = row.values.max()
        verdict = (f"{worst:.3f}", f"≤ {row.at_most:g}", "yes" if worst <= row.at_most else "NO")
    return (*row[:3], mean_and_spread(row.values), *verdict)
