"""The pendulum, with its goal, the wind and the torques on it."""

import math

from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from mosaic_mr_ros.monitor.history import History
from mosaic_mr_ros.monitor.plots import GOAL, INK, MUTED, PARTNER, REST, WIND

_SIGNALS = ("angle", "goal", "rest", "wind", "torque", "partner")
_ROD = 100.0  # the drawing's unit: it is 2.7 rods wide


def _tip(angle: float, radius: float = _ROD) -> QtCore.QPointF:
    """Positive angles lean to the right."""
    return QtCore.QPointF(radius * math.sin(angle), -radius * math.cos(angle))


def _pen(colour: str, width: float, dashed: bool = False) -> QtGui.QPen:
    pen = QtGui.QPen(QtGui.QColor(colour), width)
    pen.setCapStyle(QtCore.Qt.PenCapStyle.RoundCap)
    if dashed:
        pen.setDashPattern([3, 3])
    return pen


class Drawing(QtWidgets.QWidget):
    """What is unknown or stale is left out, so that no old pose passes for the present one."""

    def __init__(self) -> None:
        super().__init__()
        self.values = dict.fromkeys(_SIGNALS, math.nan)
        self._largest_torque = 1e-6
        self.setMinimumSize(240, 240)

    def draw(self, history: History, now: float) -> None:
        self.values = {name: history.series[name].latest(now) for name in _SIGNALS}
        torques = (abs(self.values[name]) for name in ("torque", "partner"))
        self._largest_torque = max(self._largest_torque, *torques)
        self.update()

    def paintEvent(self, _: QtGui.QPaintEvent) -> None:
        painter = QtGui.QPainter(self)
        painter.fillRect(self.rect(), QtGui.QColor("white"))
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        painter.translate(self.width() / 2, self.height() / 2)
        scale = min(self.width(), self.height()) / (2.7 * _ROD)
        painter.scale(scale, scale)
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        self._paint_scene(painter)
        painter.end()

    def _paint_scene(self, painter: QtGui.QPainter) -> None:
        angle, goal, rest, wind, torque, partner = (self.values[name] for name in _SIGNALS)
        centre = QtCore.QPointF()
        painter.setPen(_pen("#dde2e7", 1))
        painter.drawEllipse(centre, _ROD, _ROD)
        painter.drawLine(centre, _tip(0))
        if abs(wind) > 0:
            for x in (-120, -108, 108, 120):
                ends = (QtCore.QPointF(x, -128), QtCore.QPointF(x, -102))
                _arrow(painter, list(ends if wind > 0 else ends[::-1]), WIND, 1.5)
            _text(painter, QtCore.QPointF(0, -124), f"wind {wind:.3g} N", WIND)
        if not math.isnan(goal):
            painter.setPen(_pen(GOAL, 1.5, dashed=True))
            painter.drawLine(centre, _tip(goal, _ROD - 13))
            painter.setPen(_pen(GOAL, 2))
            painter.drawEllipse(_tip(goal), 12.0, 12.0)
            _text(painter, _tip(goal) + QtCore.QPointF(0, 21), "goal", GOAL)
        if not math.isnan(rest):
            painter.setPen(_pen(REST, 3))
            painter.drawLine(_tip(rest, _ROD + 10), _tip(rest, _ROD + 18))
            _text(painter, _tip(rest, _ROD + 16) - QtCore.QPointF(0, 10), "best rest", REST)
        if math.isnan(angle):
            _text(painter, QtCore.QPointF(0, 20), "no joint state", MUTED)
            return
        for value, radius, colour, x, label in (
            (torque, 30, INK, -65, "own"),
            (partner, 44, PARTNER, 65, "partner"),
        ):
            if not math.isnan(value):
                sweep = math.pi * value / self._largest_torque
                if abs(sweep) > 0.15:
                    arc = [_tip(angle + sweep * i / 24, radius) for i in range(25)]
                    _arrow(painter, arc, colour, 2)
                where = QtCore.QPointF(0 if math.isnan(partner) else x, 124)
                _text(painter, where, f"{label} {value:+.2f} Nm", colour)
        painter.setPen(_pen(INK, 5))
        painter.drawLine(centre, _tip(angle))
        painter.setBrush(QtGui.QColor(INK))
        painter.drawEllipse(_tip(angle), 8.0, 8.0)
        painter.setPen(_pen(INK, 2))
        painter.setBrush(QtGui.QColor("white"))
        painter.drawEllipse(centre, 5.0, 5.0)


def _arrow(painter: QtGui.QPainter, path: list[QtCore.QPointF], colour: str, width: float) -> None:
    painter.setPen(_pen(colour, width))
    painter.drawPolyline(QtGui.QPolygonF(path))
    for turn in (-30, 30):
        barb = QtCore.QLineF(path[-1], path[-2])
        barb.setLength(6)
        barb.setAngle(barb.angle() + turn)
        painter.drawLine(barb)


def _text(painter: QtGui.QPainter, centre: QtCore.QPointF, text: str, colour: str) -> None:
    painter.setPen(QtGui.QColor(colour))
    box = QtCore.QRectF(centre.x() - 70, centre.y() - 10, 140, 20)
    painter.drawText(box, QtCore.Qt.AlignmentFlag.AlignCenter, text)
