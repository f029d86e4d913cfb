"""The loop's timing and each node's diagnostic."""

from html import escape

from pyqtgraph.Qt import QtWidgets

from mosaic_mr_ros.graph.names import CONTROLLER
from mosaic_mr_ros.monitor.history import Status
from mosaic_mr_ros.monitor.plots import GOAL, INK, MUTED

_LEVELS = [
    f"<b style='color:{colour}'>{word}</b>&nbsp;"
    for word, colour in (("OK", GOAL), ("WARN", "#b86e00"), ("ERROR", "#c62828"), ("STALE", MUTED))
]
_TIMING = ("latency", "period", "overrun")


class Health(QtWidgets.QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setStyleSheet(f"QTextBrowser {{background: white; color: {INK}; border: none}}")
        self.document().setDocumentMargin(12)
        self._shown = ""

    def draw(self, statuses: dict[str, Status]) -> None:
        values = statuses[CONTROLLER].values if CONTROLLER in statuses else {}
        timing = "".join(
            f"<tr><td>{escape(key.replace('_ms', ' (ms)').replace('_', ' '))}</td>"
            f"<td align='right'>{escape(_rounded(value))}</td></tr>"
            for key, value in values.items()
            if any(word in key for word in _TIMING)
        )
        nodes = "".join(
            f"<tr><td>{_LEVELS[status.level]} {escape(node.removeprefix('mosaic_'))}: "
            f"{escape(status.message)}</td></tr>"
            for node, status in statuses.items()
        )
        text = "".join(
            f"<p><b>{title}</b></p><table width='100%' cellpadding='2'>{rows}</table>"
            for title, rows in (("Nodes", nodes), ("Control loop", timing))
            if rows
        )
        if text != self._shown:
            self._shown = text
            position = self.verticalScrollBar().value()
            self.setHtml(text)
            self.verticalScrollBar().setValue(position)


def _rounded(value: str) -> str:
    try:
        return f"{float(value):.2f}" if "." in value else value
    except ValueError:
        return value
