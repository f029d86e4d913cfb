"""The pendulum or the mechanism, with its goal, the wind and the torques on it."""

import math

from numpy.typing import NDArray
from pyqtgraph.Qt import QtCore, QtGui, QtWidgets

from mosaic_mr_ros.monitor.camera import Picture
from mosaic_mr_ros.monitor.history import LOADS, History
from mosaic_mr_ros.monitor.joints import Joint
from mosaic_mr_ros.monitor.plots import GOAL, INK, MUTED, PARTNER, REST, WIND, joint_colour

_SIGNALS = ("angle", "goal", "rest", "wind", "torque", "partner")
_ROD = 100.0  # the drawing's unit: it is 2.7 rods wide
_FRAME = 1.15 * _ROD  # from the middle to the edge of a mechanism's picture, inside the captions
_FAINT = "#dde2e7"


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
        self.picture: Picture | None = None
        self._joints: tuple[Joint, ...] = ()
        self._captions = "", ""  # above and below a mechanism
        self._largest_torque = 1e-6
        self.setMinimumSize(240, 240)

    def draw(self, history: History, now: float) -> None:
        self.values = {name: history.series[name].latest(now) for name in _SIGNALS}
        torques = (abs(self.values[name]) for name in ("torque", "partner"))
        self._largest_torque = max(self._largest_torque, *torques)
        self._joints, self.picture = history.joints, history.picture(now)
        if self._joints:
            self._captions = _loads(history, now), _torques(history, now)
            if not self.picture:
                self._captions = "", "no joint state" if history.camera else history.undrawn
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
        (self._paint_mechanism if self._joints else self._paint_scene)(painter)
        painter.end()

    def _paint_mechanism(self, painter: QtGui.QPainter) -> None:
        above, below = self._captions
        if not (picture := self.picture):
            _text(painter, QtCore.QPointF(), below, MUTED)
            return
        _text(painter, QtCore.QPointF(0, -124), above, WIND)
        _text(painter, QtCore.QPointF(0, 124), below, INK)
        for track in picture.tracks:
            painter.setPen(_pen(_FAINT, 4))
            painter.drawPolyline(QtGui.QPolygonF(_places(track)))
            painter.setPen(_pen(MUTED, 7))
            painter.drawPoints(QtGui.QPolygonF(_places(track)))
        painter.setPen(_pen(GOAL, 1.5, dashed=True))
        painter.drawPolyline(QtGui.QPolygonF(_places(picture.goal)))
        painter.setPen(_pen(GOAL, 2))
        for place in _places(picture.tip_goal) or _places(picture.goal[-1:]):
            painter.drawEllipse(place, 10.0, 10.0)
        places = _places(picture.points)
        painter.setPen(_pen(INK, 4))
        painter.drawPolyline(QtGui.QPolygonF(places))
        painter.setBrush(QtGui.QColor(INK))
        painter.drawEllipse(places[-1], 4.0, 4.0)
        for index, (joint, place) in enumerate(zip(self._joints, places, strict=False)):
            painter.setPen(_pen(joint_colour(index), 2))
            painter.setBrush(QtGui.QColor(joint_colour(index) if joint.driven else "white"))
            if joint.prismatic:
                painter.drawRect(QtCore.QRectF(place.x() - 13, place.y() - 8, 26, 16))
            else:
                painter.drawEllipse(place, 5.0, 5.0)

    def _paint_scene(self, painter: QtGui.QPainter) -> None:
        angle, goal, rest, wind, torque, partner = (self.values[name] for name in _SIGNALS)
        centre = QtCore.QPointF()
        painter.setPen(_pen(_FAINT, 1))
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


def _places(points: NDArray) -> list[QtCore.QPointF]:
    return [QtCore.QPointF(_FRAME * right, -_FRAME * up) for right, up in points.tolist()]


def _loads(history: History, now: float) -> str:
    loads = (
        (label, history.series[name].latest(now), unit) for name, (label, unit) in LOADS.items()
    )
    return "   ".join(
        f"{label} {value:.3g} {unit}" for label, value, unit in loads if abs(value) > 0
    )


def _torques(history: History, now: float) -> str:
    """Without a unit, since a drive may take volts."""
    names = (joint.name for joint in history.joints if joint.driven)
    torques = zip(names, history.series["torque"].row(now), strict=False)
    said = [f"{name} {torque:+.2f}" for name, torque in torques if not math.isnan(torque)]
    return f"command: {', '.join(said)}" if said else ""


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
    box = QtCore.QRectF(centre.x() - 135, centre.y() - 20, 270, 40)
    painter.drawText(box, text, QtGui.QTextOption(QtCore.Qt.AlignmentFlag.AlignCenter))
