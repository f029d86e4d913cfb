"""What a demo showed, as a table and as a figure."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich import box
from rich.table import Table

from mosaic_mr_ros.apps.demo.terminal import BANKS
from mosaic_mr_ros.core.plotting import degrees
from mosaic_mr_ros.monitor.history import History

_STEP = 0.05  # s, the default tick: the responsibilities change no faster
_SETTLED = 20  # steps, a second, at the end of a stretch that describe it
_ANGLES = ("goal", "rest", "angle")
_JUMP = 0.1  # rad or N in a step: more than a goal or a wind that moves smoothly
_LONGEST = 200  # steps, 10 s, in one row
_SIGNALS = ("angle", "goal", "rest", "wind", "torque", "reward", "partner", "true_partner")


class Summary:
    def __init__(self, history: History, start: float, end: float) -> None:
        times = np.arange(start, end, _STEP)
        self.time = times - start
        self.signals = {name: history.series[name].sample(times)[:, 0] for name in _SIGNALS}
        self.modules = {name: history.series[name].used(end) for name in BANKS}
        self.shares = {
            name: np.nan_to_num(history.series[name].sample(times, modules))
            for name, modules in self.modules.items()
        }

    def table(self) -> Table:
        """A row for each stretch of 1 to 10 s in which neither wind nor goal jumped."""
        table = Table(
            box=box.SIMPLE_HEAD,
            caption="Each row describes the last second of its stretch. "
            "The rod aims for the best resting angle, which is short of the goal as torque costs.",
            caption_justify="left",
        )
        for heading in ("time, s", "wind, N", "goal", "best\nrest", "angle", "reward"):
            table.add_column(heading, justify="right")
        for label in BANKS.values():
            table.add_column(f"{label}\nmodule", justify="right")
        filled = {name: _filled(values) for name, values in self.signals.items()}
        steps = np.abs(np.diff([filled["wind"], np.unwrap(filled["goal"])])).max(axis=0)
        jumps = pairwise([0, *(np.flatnonzero(steps > _JUMP) + 1), len(self.time)])
        starts = [start for span in jumps for start in range(*span, _LONGEST)]
        for start, end in pairwise([*starts, len(self.time)]):
            if end - start <= _SETTLED:
                continue
            last = slice(end - _SETTLED, end)
            means = (np.exp(1j * filled[name][last]).mean() for name in _ANGLES)
            table.add_row(
                f"{start * _STEP:.0f}-{end * _STEP:.0f}",
                f"{filled['wind'][last].mean():.3g}",
                *(f"{np.angle(mean, deg=True):+.0f}°" for mean in means),
                f"{filled['reward'][last].mean():.2f}",
                *(self._leader(name, last) for name in BANKS),
            )
        return table

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(10, 9), layout="constrained")
        motion, torques, wind, *banks = figure.subplots(
            6, sharex=True, height_ratios=(3, 2, 1, 1, 1, 1)
        )
        signals = self.signals
        motion.plot(self.time, degrees(signals["goal"]), "C2--", label="goal (hidden)")
        motion.plot(self.time, degrees(signals["rest"]), "C4", linewidth=3, label="best rest")
        motion.plot(self.time, degrees(signals["angle"]), "k", label="pendulum")
        motion.set(ylabel="angle from upright, °", ylim=(-185, 185), yticks=range(-180, 181, 60))
        torques.plot(self.time, signals["torque"], "k", linewidth=1, label="motor")
        if np.nan_to_num(signals["true_partner"]).any():
            torques.plot(self.time, signals["true_partner"], "C3", label="partner")
        if np.isfinite(signals["partner"]).any():
            torques.plot(self.time, signals["partner"], "C0", linewidth=0.8, label="its estimate")
        torques.set(ylabel="torque, Nm")
        for axes in (motion, torques):
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        wind.fill_between(self.time, signals["wind"], color="0.7", step="post")
        wind.set(ylabel="wind, N\n(hidden)")
        for axes, (name, label) in zip(banks, BANKS.items(), strict=True):
            if modules := self.modules[name]:
                colours = [f"C{module}" for module in modules]
                axes.stackplot(self.time, self.shares[name].T, colors=colours, labels=modules)
                axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), ncols=2, frameon=False)
            axes.set(ylabel=f"{label}\nmodules", ylim=(0, 1), xlim=(0, self.time[-1]))
        banks[0].set_title("responsibilities", loc="left", fontsize="medium")
        banks[-1].set(xlabel="time, s")
        figure.savefig(path, dpi=120)

    def _leader(self, bank: str, steps: slice) -> str:
        modules = self.modules[bank]
        return str(modules[self.shares[bank][steps].sum(axis=0).argmax()]) if modules else "-"


def _filled(values: NDArray) -> NDArray:
    """With the last known value in each gap, and zero before the first."""
    known = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.nan_to_num(values[known])
