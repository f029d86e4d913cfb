"""The scrolling plots, on one time axis."""

import math
import time
from html import escape

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from pyqtgraph.Qt import QtCore, QtGui

from mosaic_mr_ros.core.plotting import degrees
from mosaic_mr_ros.monitor.history import LOADS, History
from mosaic_mr_ros.monitor.joints import Joint

INK, MUTED, GOAL, PARTNER, WIND = "#1f2933", "#7b8794", "#1a9850", "#d95f02", "#3b8bc2"
REST = "#b455c9"
_PALETTE = (
    *("#0072b2", "#e69f00", "#8c6bb1", "#56b4e9", "#009e73"),
    *("#d55e00", "#cc79a7", "#7a5c2e", "#a3a800", "#4d4d4d"),
)
_FIRST_COLOUR = {"reward_bank": 0, "forward": 2, "control": 4}  # the banks start apart
_POINTS = 600  # of a curve: about one for each pixel across
_WIDEST_LABEL = "-0.005"  # which the axes have room for; a longer number gets an exponent
_BOLD_CURVES = 4  # TD errors that are drawn wide and smooth, which takes ten times as long
_LANE_PIXELS = 160  # of the image that all lanes share


def module_colour(bank: str, index: int) -> QtGui.QColor:
    """Fixed by the module's place in its bank, whichever others are shown."""
    place = index + _FIRST_COLOUR[bank]
    if index < len(_PALETTE):
        return QtGui.QColor(_PALETTE[place % len(_PALETTE)])
    return QtGui.QColor.fromHsvF(place * 0.618034 % 1, 0.7, 0.75)  # golden ratio: hues stay apart


def joint_colour(index: int) -> str:
    return _PALETTE[index % len(_PALETTE)]


def _curve(plot: pg.PlotItem, colour: object, width: float = 2.0) -> pg.PlotCurveItem:
    curve = pg.PlotCurveItem(pen=pg.mkPen(colour, width=width), antialias=width > 1)
    # Qt takes far longer to smooth one wide path than to smooth its pieces.
    curve.setSegmentedLineMode("on" if width > 1 else "off")
    plot.addItem(curve)
    return curve


class _Axis(pg.AxisItem):
    """Labels that fit a low panel in any font."""

    def __init__(self) -> None:
        super().__init__("left")
        metrics = QtGui.QFontMetrics(self.font())
        self._line = metrics.capHeight() + metrics.descent()
        self._lanes: list[tuple[float, str]] | None = None
        self.setWidth(metrics.horizontalAdvance(f"{_WIDEST_LABEL}00"))

    def name_lanes(self, names: list[str]) -> None:
        """As many as there is room for."""
        step = math.ceil(len(names) * self._line / max(self.height(), self._line)) or 1
        ticks = [(lane + 0.5, name) for lane, name in enumerate(names)][::step]
        if ticks != self._lanes:
            self._lanes = ticks
            self.setTicks([ticks])

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        labels = [f"{round(value / spacing) * spacing:g}" for value in values]
        if max(map(len, labels), default=0) <= len(_WIDEST_LABEL):
            return labels
        power = math.floor(math.log10(spacing))
        return [f"{steps}e{power}" if (steps := round(v / 10**power)) else "0" for v in values]

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        least = abs(high - low) * self._line / max(size, self._line)
        if not least:
            return []
        decade = 10.0 ** math.floor(math.log10(least))
        return [(next(decade * step for step in (1, 2, 5, 10) if decade * step >= least), 0)]


class Lanes:
    """One lane for each used module, filled as high as its responsibility."""

    def __init__(self, plot: pg.PlotItem, bank: str, letter: str) -> None:
        self.modules: list[int] = []
        self.plot, self._bank, self._letter = plot, bank, letter
        self._image = pg.ImageItem(axisOrder="row-major")
        plot.addItem(self._image)
        plot.invertY()
        plot.getAxis("left").name_lanes([])

    def draw(self, history: History, times: NDArray) -> None:
        series = history.series[self._bank]
        modules = series.used(times[-1])
        count = len(modules)
        self.plot.getAxis("left").name_lanes([f"{self._letter}{each}" for each in modules])
        if modules != self.modules:
            self.modules = modules
            self.plot.setYRange(0, max(count, 1), padding=0)
        self._image.setVisible(bool(modules))
        if not modules:
            return
        rows = max(_LANE_PIXELS // count, 4)
        levels = 1.12 * (1 - (np.arange(rows) + 0.5) / rows)  # the top is a gap between lanes
        shares = series.sample(times, modules).T[:, None, :]
        colours = np.array([module_colour(self._bank, m).getRgb() for m in modules], np.uint8)
        solid = colours.view(np.uint32)[:, None].copy()
        colours[:, 3] = 22
        faint = colours.view(np.uint32)[:, None]
        pixels = np.where(shares > levels[:, None], solid, faint)
        pixels *= (levels[:, None] < 1) & ~np.isnan(shares)
        image = np.ascontiguousarray(pixels).view(np.uint8).reshape(count * rows, -1, 4)
        self._image.setImage(image, autoLevels=False)
        span = times[-1] - times[0]
        self._image.setRect(QtCore.QRectF(-span, 0, span, count))


class JointCurves:
    """A mechanism's panels: each joint's position with its goal, and each motor's command."""

    def __init__(self, positions: pg.PlotItem, commands: pg.PlotItem) -> None:
        self._plots = positions, commands
        self._joints: tuple[Joint, ...] = ()
        self.curves: dict[str, list[pg.PlotCurveItem]] = {}

    def draw(self, history: History, times: NDArray, offsets: NDArray) -> None:
        if history.joints != self._joints:
            self._lay_out(history.joints)
        for name, curves in self.curves.items():
            columns = history.series[name].sample(times, range(len(curves))).T
            for index, (curve, values) in enumerate(zip(curves, columns, strict=True)):
                _show(
                    curve, offsets, values if name == "torque" else self._joints[index].line(values)
                )

    def _lay_out(self, joints: tuple[Joint, ...]) -> None:
        self._joints, (positions, commands) = joints, self._plots
        colours = {joint: joint_colour(index) for index, joint in enumerate(joints)}
        driven = [joint for joint in joints if joint.driven]
        for plot in self._plots:
            plot.clear()
        self.curves = {
            "goals": [_curve(positions, _pale(colour), 5) for colour in colours.values()],
            "angle": [_curve(positions, colour) for colour in colours.values()],
            "torque": [_curve(commands, colours[joint]) for joint in driven],
        }
        keys = [(f"{joint.name} ({joint.unit.strip()})", colours[joint]) for joint in joints]
        positions.titleLabel.setText(_title("Positions, with the hidden goals pale", keys))
        commands.titleLabel.setText(_title("Commands", [(j.name, colours[j]) for j in driven]))


def _pale(colour: str) -> QtGui.QColor:
    """Opaque, since the pieces of a curve overlap."""
    hue, saturation, *_ = QtGui.QColor(colour).getHsvF()
    return QtGui.QColor.fromHsvF(hue, 0.3 * saturation, 0.95)


def _title(title: str, keys: list[tuple[str, str]]) -> str:
    return f"<b>{title}</b>" + "".join(
        f"&nbsp; &nbsp;<span style='color:{colour}'>━ {escape(label)}</span>"
        for label, colour in keys
    )


class Plots(pg.GraphicsLayoutWidget):
    """Each hidden truth stands above the bank that has to infer it."""

    def __init__(self) -> None:
        super().__init__()
        self.setBackground("w")
        self.setMinimumSize(520, 600)  # rqt opens a plugin at its smallest
        self.ci.setSpacing(0)
        self._plots: dict[pg.PlotItem, int] = {}  # with its share of the height
        self._span = 0.0
        self.cost = 0.0  # CPU time of the last `draw` and of the painting since, s
        self.curves: dict[str, pg.PlotCurveItem] = {}
        self._keys: dict[pg.PlotItem, tuple[str, list[tuple[str, str, str]]]] = {}
        angle = self._signals(
            "Angle from upright (°)",
            5,
            ("goal", "goal (hidden)", GOAL),
            ("rest", "best rest", REST),
            ("angle", "rod", INK),
        )
        angle.getAxis("left").setTicks([[(tick, str(tick)) for tick in range(-180, 181, 60)]])
        positions = self._add("", 5)
        self.lanes: dict[str, Lanes] = {}
        self._bank("reward_bank", "reward", "R", 2)
        loads = {
            self._signals(f"{label.capitalize()} ({unit})", 2, (name, "truth (hidden)", WIND)): (
                name,
            )
            for name, (label, unit) in LOADS.items()
        }
        self._bank("forward", "forward", "F", 2)
        self._bank("control", "RL", "C", 4)
        self._td_plot = self._add("TD error of each RL module", 4)
        self.td_curves: dict[int, pg.PlotCurveItem] = {}
        torque = self._signals("Own torque (Nm)", 3, ("torque", "", INK))
        commands = self._add("", 3)
        self.joints = JointCurves(positions, commands)
        self._of_a_mechanism = {angle: False, torque: False, positions: True, commands: True}
        partner = self._signals(
            "Partner's torque (Nm)",
            3,
            ("true_partner", "truth (hidden)", MUTED),
            ("partner", "estimate", PARTNER),
        )
        self._optional = {**loads, partner: ("true_partner", "partner")}
        bottom = self._bottom = self._signals("Reward", 2, ("reward", "", INK))
        bottom.showAxis("bottom")
        bottom.setLabel("bottom", "time before now (s)", color=INK)
        bottom.setPreferredHeight(bottom.preferredHeight() + 36)  # room for the axis
        for plot in self._plots.keys() - {bottom}:
            plot.setXLink(bottom)  # which is never hidden

    def draw(self, history: History, now: float, span: float) -> None:
        started = time.thread_time()
        # On a grid that stands still in time, so that the traces scroll without shimmering.
        step = span / _POINTS
        offsets = step * np.arange(-_POINTS, 1)
        times = now // step * step + offsets
        if span != self._span:
            self._span = span
            self._bottom.setXRange(-span, 0, padding=0)
        for name, curve in self.curves.items():
            values = history.series[name].sample(times)[:, 0]
            _show(curve, offsets, degrees(values) if name in ("angle", "goal", "rest") else values)
        for lanes in self.lanes.values():
            lanes.draw(history, times)
        modules = self.lanes["control"].modules
        errors = history.series["td_error"].sample(times, modules)
        if modules != list(self.td_curves):
            self._td_plot.clear()
            width = 2 if len(modules) <= _BOLD_CURVES else 1
            self.td_curves = {
                each: _curve(self._td_plot, module_colour("control", each), width)
                for each in modules
            }
        for curve, values in zip(self.td_curves.values(), errors.T, strict=True):
            _show(curve, offsets, values)
        self.joints.draw(history, times, offsets)
        wanted = {plot: of == bool(history.joints) for plot, of in self._of_a_mechanism.items()}
        for plot, names in self._optional.items():
            wanted[plot] = any(history.series[name].active(now) for name in names)
        if any(shown != plot.isVisible() for plot, shown in wanted.items()):
            self._arrange(wanted)
        for plot in self._keys:
            self._write_key(plot)
        # Ranges that change only as the painting begins would have it done twice.
        self.scene().prepareForPaint()
        self.cost = time.thread_time() - started

    def paintEvent(self, event: QtGui.QPaintEvent) -> None:
        started = time.thread_time()
        super().paintEvent(event)
        self.cost += time.thread_time() - started

    def allow_zoom(self, allowed: bool) -> None:
        for plot in self._plots:
            plot.setMouseEnabled(x=allowed, y=False)
        self._span = 0.0  # the next drawing restores the range

    def _arrange(self, wanted: dict[pg.PlotItem, bool]) -> None:
        """A hidden panel leaves the layout, which would keep room for its title."""
        layout = self.ci.layout
        for row, (plot, height) in enumerate(self._plots.items()):
            shown = wanted.get(plot, True)
            if shown and not plot.isVisible():
                layout.addItem(plot, row, 0)
            elif plot.isVisible() and not shown:
                layout.removeItem(plot)
            layout.setRowStretchFactor(row, height * shown)
            plot.setVisible(shown)

    def _bank(self, bank: str, name: str, letter: str, height: int) -> None:
        plot = self._add(f"Responsibility of each {name} module", height)
        self.lanes[bank] = Lanes(plot, bank, letter)

    def _signals(self, title: str, height: int, *signals: tuple[str, str, str]) -> pg.PlotItem:
        plot = self._add(title, height)
        self._keys[plot] = (title, list(signals))
        for name, _, colour in signals:
            self.curves[name] = _curve(plot, colour)
        return plot

    def _write_key(self, plot: pg.PlotItem) -> None:
        """The title, with a key to the curves that have data."""
        title, signals = self._keys[plot]
        drawn = (signal for signal in signals if self.curves[signal[0]].isVisible())
        text = _title(title, [(label, colour) for _, label, colour in drawn if label])
        if text != plot.titleLabel.text:
            plot.titleLabel.setText(text)

    def _add(self, title: str, height: int) -> pg.PlotItem:
        row = len(self._plots)
        plot = self.addPlot(row=row, col=0, enableMenu=False, axisItems={"left": _Axis()})
        self.ci.layout.setRowStretchFactor(row, height)
        plot.setPreferredHeight(30 + 16 * height)
        plot.setTitle(f"<b>{title}</b>", justify="left", color=INK, size="10pt")
        plot.hideButtons()
        plot.setMouseEnabled(x=False, y=False)
        plot.hideAxis("bottom")
        for side in ("left", "bottom"):
            plot.getAxis(side).setPen(MUTED)
            plot.getAxis(side).setTextPen(INK)
        self._plots[plot] = height
        return plot


def _show(curve: pg.PlotCurveItem, offsets: NDArray, values: NDArray) -> None:
    present = bool(np.isfinite(values).any())
    curve.setVisible(present)
    if present:
        curve.setData(offsets, values.astype(float), connect="finite")
