"""What a demo showed, as a table and as a figure."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from rich import box
from rich.table import Table

from mosaic_mr_ros.apps.demo.terminal import BANKS
from mosaic_mr_ros.core.plotting import degrees
from mosaic_mr_ros.monitor.history import LOADS, History

_STEP = 0.05  # s, the default tick: the responsibilities change no faster
_SETTLED = 20  # steps, a second, at the end of a stretch that describe it
_ANGLES = ("goal", "rest", "angle")
_JUMP = 0.1  # rad or N in a step: more than a goal or a wind that moves smoothly
_LONGEST = 200  # steps, 10 s, in one row
_SIGNALS = ("angle", "goal", "rest", "wind", "torque", "reward", "partner", "true_partner")


class Summary:
    """Of one rod."""

    _CAPTION = (
        "The rod aims for the best resting angle, which is short of the goal as torque costs."
    )

    def __init__(self, history: History, start: float, end: float) -> None:
        times = np.arange(start, end, _STEP)
        self.time = times - start
        self.signals = {name: history.series[name].sample(times)[:, 0] for name in _SIGNALS}
        self._filled = {name: _filled(values) for name, values in self.signals.items()}
        self.modules = {name: history.series[name].used(end) for name in BANKS}
        self.shares = {
            name: np.nan_to_num(history.series[name].sample(times, modules))
            for name, modules in self.modules.items()
        }

    def table(self) -> Table:
        """A row for each stretch of 1 to 10 s in which neither load nor goal jumped."""
        table = Table(
            box=box.SIMPLE_HEAD,
            caption=f"Each row describes the last second of its stretch. {self._CAPTION}",
            caption_justify="left",
        )
        for heading in ("time, s", *self._headings(), "reward"):
            table.add_column(heading, justify="right")
        for label in BANKS.values():
            table.add_column(f"{label}\nmodule", justify="right")
        jumps = pairwise([0, *(np.flatnonzero(self._jumps()) + 1), len(self.time)])
        starts = [start for span in jumps for start in range(*span, _LONGEST)]
        for start, end in pairwise([*starts, len(self.time)]):
            if end - start <= _SETTLED:
                continue
            last = slice(end - _SETTLED, end)
            table.add_row(
                f"{start * _STEP:.0f}-{end * _STEP:.0f}",
                *self._cells(last),
                f"{self._filled['reward'][last].mean():.2f}",
                *(self._leader(name, last) for name in BANKS),
            )
        return table

    def plot(self, path: Path) -> None:
        figure = Figure(figsize=(10, 9), layout="constrained")
        motion, torques, wind, *banks = figure.subplots(
            6, sharex=True, height_ratios=(3, 2, 1, 1, 1, 1)
        )
        self._plot_signals(motion, torques, wind)
        for axes in (motion, torques):
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        for axes, (name, label) in zip(banks, BANKS.items(), strict=True):
            if modules := self.modules[name]:
                colours = [f"C{module}" for module in modules]
                axes.stackplot(self.time, self.shares[name].T, colors=colours, labels=modules)
                axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), ncols=2, frameon=False)
            axes.set(ylabel=f"{label}\nmodules", ylim=(0, 1), xlim=(0, self.time[-1]))
        banks[0].set_title("responsibilities", loc="left", fontsize="medium")
        banks[-1].set(xlabel="time, s")
        figure.savefig(path, dpi=120)

    def _headings(self) -> list[str]:
        return ["wind, N", "goal", "best\nrest", "angle"]

    def _cells(self, last: slice) -> list[str]:
        means = (np.exp(1j * self._filled[name][last]).mean() for name in _ANGLES)
        angles = (f"{np.angle(mean, deg=True):+.0f}°" for mean in means)
        return [f"{self._filled['wind'][last].mean():.3g}", *angles]

    def _jumps(self) -> NDArray:
        hidden = [self._filled["wind"], np.unwrap(self._filled["goal"])]
        return np.abs(np.diff(hidden)).max(axis=0) > _JUMP

    def _plot_signals(self, motion: Axes, torques: Axes, wind: Axes) -> None:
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
        wind.fill_between(self.time, signals["wind"], color="0.7", step="post")
        wind.set(ylabel="wind, N\n(hidden)")

    def _leader(self, bank: str, steps: slice) -> str:
        modules = self.modules[bank]
        return str(modules[self.shares[bank][steps].sum(axis=0).argmax()]) if modules else "-"


class MechanismSummary(Summary):
    _CAPTION = "Each joint has its position, and after the stroke its goal."

    def __init__(self, history: History, start: float, end: float) -> None:
        super().__init__(history, start, end)
        self._joints = history.joints
        self._driven = [(index, j) for index, j in enumerate(self._joints) if j.driven]

        def columns(name: str, count: int) -> NDArray:
            return history.series[name].sample(start + self.time, range(count)).T

        self._positions = columns("angle", len(self._joints))
        self._goals, self._tip = columns("goals", len(self._joints)), columns("tip_goal", 3)
        self._commands = columns("torque", len(self._driven))
        self._loads = {
            f"{label}, {unit}": _filled(columns(name, 1)[0])
            for name, (label, unit) in LOADS.items()
            if history.series[name].active(end)
        }

    def _headings(self) -> list[str]:
        loads = (label.replace(", ", ",\n") for label in self._loads)
        return [*loads, *(f"{joint.name},\n{joint.unit.strip()}" for joint in self._joints)]

    def _cells(self, last: slice) -> list[str]:
        cells = [f"{np.median(load[last]):.3g}" for load in self._loads.values()]
        for joint, positions, goals in zip(self._joints, self._positions, self._goals, strict=True):
            at, goal = (np.median(joint.shown(_filled(each)[last])) for each in (positions, goals))
            cells.append(f"{at:.0f}" + (f"/{goal:.0f}" if np.isfinite(goals).any() else ""))
        return cells

    def _jumps(self) -> NDArray:
        """Loads have no common scale, so a jump is a share of each signal's own range."""
        hidden = np.array([*self._loads.values(), *map(_filled, (*self._goals, *self._tip))])
        return (np.abs(np.diff(hidden)) > _JUMP * np.ptp(hidden, axis=1)[:, None]).any(axis=0)

    def _plot_signals(self, motion: Axes, torques: Axes, wind: Axes) -> None:
        for index, joint in enumerate(self._joints):
            label = f"{joint.name}, {joint.unit.strip()}"
            motion.plot(self.time, joint.line(self._positions[index]), f"C{index}", label=label)
            motion.plot(self.time, joint.line(self._goals[index]), f"C{index}--", linewidth=1)
        motion.set(ylabel="position, and dashed\nits goal (hidden)")
        for (index, joint), commands in zip(self._driven, self._commands, strict=True):
            torques.plot(self.time, commands, f"C{index}", linewidth=1, label=joint.name)
        torques.set(ylabel="command")
        for load in self._loads.values():
            wind.fill_between(self.time, load, color="0.4", alpha=0.5, step="post")
        wind.set(ylabel="\n".join([*(self._loads or ["load"]), "(hidden)"]))


def _filled(values: NDArray) -> NDArray:
    """With the last known value in each gap, and zero before the first."""
    known = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
    return np.nan_to_num(values[known])
