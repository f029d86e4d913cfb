"""The MOSAIC monitor, for rqt and for a window of its own.

Qt comes through pyqtgraph, which takes the binding that rqt has loaded.
"""

import atexit
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pyqtgraph.Qt import QtCore, QtWidgets

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.lifetime import STOP_SIGNALS
from mosaic_mr_ros.monitor.connection import Connection, absolute
from mosaic_mr_ros.monitor.drawing import Drawing
from mosaic_mr_ros.monitor.health import Health
from mosaic_mr_ros.monitor.history import LONGEST_SPAN, STALE_AFTER
from mosaic_mr_ros.monitor.plots import Plots

TITLE = "MOSAIC monitor"
_POLL_MS = 40  # one poll for each slot of the history
_PLOT_PERIOD = 0.1  # s at least, since drawing the plots is the monitor's main cost
_PLOT_SHARE = 0.15  # of one core: on a slow computer the plots are drawn less often
_BUTTONS = {
    "activate": "Start the controller. The motor moves.",
    "deactivate": "Lower the rod with damping, then send zero.",
    "clear": "Clear the guard's stop. Nothing moves until Activate.",
    "stop": "Zero torque now: the rod drops. No substitute for a hardware stop.",
}


def on_stop_signal(close: Callable[[], object]) -> None:
    """Call `close` from the event loop, so never amid a refresh, nor before the loop runs."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: QtCore.QTimer.singleShot(0, close))
        # Python drops its handlers as it exits, and `ros2 launch` repeats a Ctrl-C.
        atexit.register(signal.signal, number, signal.SIG_IGN)


class Monitor(QtWidgets.QWidget):
    """With no `namespace`, given or saved, it shows the only one that has a controller."""

    def __init__(self, namespace: str | None = None) -> None:
        super().__init__()
        self.connection = Connection(namespace or "/")
        self._given = self._chosen = namespace is not None
        self._plotted_at = self._next_search = 0.0
        self.setObjectName("MosaicMonitor")
        self.setWindowTitle(TITLE)
        self.drawing, self.health, self.plots = Drawing(), Health(), Plots()
        self.banner, self.notice = _plain_label(), _plain_label()
        self.banner.setStyleSheet("background: #fff3cd; color: #664d03; padding: 6px")
        self._lay_out(self._toolbar())
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(_POLL_MS)

    def refresh(self) -> None:
        self.connection.poll()
        now, history = time.monotonic(), self.connection.history
        paused = self.pause.isChecked()
        # Warnings and health stay live in a pause: the motor does not pause.
        warnings = ["display paused" if paused else "", history.staleness(now)]
        warning = "; ".join(filter(None, warnings))
        self.banner.setText(f"{self.connection.namespace}: {warning}" if warning else "")
        self.banner.setVisible(bool(warning))
        self.notice.setText(self.connection.notice)
        self.notice.setVisible(bool(self.connection.notice))
        self.health.draw(history.statuses(now))
        if not paused and self.isVisible():
            self.drawing.draw(history, now)
            rest = min(max(self.plots.cost / _PLOT_SHARE, _PLOT_PERIOD), STALE_AFTER)
            if now >= self._plotted_at + rest:
                self._plotted_at = now
                self.plots.draw(history, now, self.span.value())
        if now >= self._next_search:
            self._next_search = now + 1.0
            self._search()

    def choose(self, namespace: str) -> None:
        """Watch and command another namespace. A bad name leaves everything as it was."""
        try:
            if absolute(namespace) != self.connection.namespace:
                previous, self.connection = self.connection, Connection(namespace)
                previous.close()
                self.pause.setChecked(False)
            self._chosen = True
        except InputError as error:
            self.connection.notice = str(error)
        self.chooser.setEditText(self.connection.namespace)

    def save(self, store: Callable[[str, Any], None]) -> None:
        store("namespace", self.connection.namespace if self._chosen else "")
        store("span", self.span.value())

    def restore(self, read: Callable[[str], Any]) -> None:
        """A namespace given at the start wins over a saved one."""
        if read("namespace") and not self._given:
            self.choose(str(read("namespace")))
        with suppress(TypeError, ValueError, OverflowError):
            self.span.setValue(int(read("span")))

    def shut_down(self) -> None:
        self._timer.stop()
        self.connection.close()

    def _search(self) -> None:
        found = self.connection.namespaces()
        for namespace in found:
            if self.chooser.findText(namespace) < 0 and self.chooser.count() < 100:
                self.chooser.addItem(namespace)
        if len(found) == 1 and not self._chosen:
            self.choose(found[0])

    def _toolbar(self) -> QtWidgets.QHBoxLayout:
        self.chooser = QtWidgets.QComboBox(editable=True, minimumContentsLength=12)
        self.chooser.setInsertPolicy(QtWidgets.QComboBox.InsertPolicy.NoInsert)
        self.chooser.setCompleter(None)
        self.chooser.addItem(self.connection.namespace)
        self.chooser.textActivated.connect(self.choose)
        # Kept, or the garbage collector would free its slots while Qt can still call them.
        editor = self._editor = self.chooser.lineEdit()
        editor.returnPressed.connect(lambda: self.choose(editor.text()))
        # A name left half typed must not pass for the one that the buttons command.
        editor.editingFinished.connect(lambda: editor.setText(self.connection.namespace))
        self.span = QtWidgets.QSpinBox(minimum=5, maximum=int(LONGEST_SPAN), suffix=" s")
        self.span.setValue(30)
        self.pause = QtWidgets.QPushButton("Pause", checkable=True)
        self.pause.setToolTip("Hold the picture, to zoom in it. The controller runs on.")
        self.pause.toggled.connect(self.plots.allow_zoom)
        self.pause.toggled.connect(self.span.setDisabled)
        bar = QtWidgets.QHBoxLayout()
        bar.setContentsMargins(8, 6, 8, 6)
        bar.setSpacing(8)
        for label, widget in (("Namespace", self.chooser), ("History", self.span)):
            bar.addWidget(QtWidgets.QLabel(label))
            bar.addWidget(widget)
        bar.addWidget(self.pause)
        bar.addStretch()
        self.buttons = {}
        for name, tip in _BUTTONS.items():
            button = self.buttons[name] = QtWidgets.QPushButton(name.capitalize(), toolTip=tip)
            # A click leaves no focus, so a stray space bar cannot start the motor again.
            button.setFocusPolicy(QtCore.Qt.FocusPolicy.TabFocus)
            button.clicked.connect(lambda _=False, name=name: self.connection.command(name))
            bar.addWidget(button)
        self.buttons["stop"].setStyleSheet(
            "background: #c62828; color: white; font-weight: bold; padding: 4px 28px"
        )
        return bar

    def _lay_out(self, toolbar: QtWidgets.QHBoxLayout) -> None:
        side = QtWidgets.QWidget()
        column = QtWidgets.QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.drawing, 1)
        column.addWidget(self.health, 1)
        splitter = QtWidgets.QSplitter()
        splitter.addWidget(side)
        splitter.addWidget(self.plots)
        splitter.setSizes([270, 730])
        layout = QtWidgets.QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(toolbar)
        layout.addWidget(self.banner)
        layout.addWidget(splitter, 1)
        layout.addWidget(self.notice)

    def sizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(1280, 860)


def _plain_label() -> QtWidgets.QLabel:
    label = QtWidgets.QLabel(wordWrap=True, margin=4)
    label.setTextFormat(QtCore.Qt.TextFormat.PlainText)
    return label
