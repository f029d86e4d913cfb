"""`mosaic-mr monitor`: the rqt plugin's widget in a window of its own."""

import argparse
import signal

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.nodes.bringup.display import require_display
from mosaic_mr_ros.nodes.support.runner import STOP_SIGNALS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--namespace", help="such as sim (default: the last one chosen, or the only one running)"
    )


def run(arguments: argparse.Namespace) -> int:
    require_display()
    try:
        from pyqtgraph.Qt import QtCore, mkQApp

        from mosaic_mr_ros.monitor.widget import TITLE, Monitor
    except ImportError as error:
        raise InputError(f"the monitor needs Qt (pip install '.[monitor]'): {error}") from None
    application = mkQApp(TITLE)
    settings = QtCore.QSettings("mosaic_mr_ros", "monitor")
    for number in STOP_SIGNALS:
        # Through the event loop, which may not have started yet.
        signal.signal(number, lambda *_: QtCore.QTimer.singleShot(0, application.quit))
    monitor = Monitor(arguments.namespace)
    monitor.restore(settings.value)
    if isinstance(geometry := settings.value("geometry"), QtCore.QByteArray):
        monitor.restoreGeometry(geometry)
    monitor.show()
    application.exec()
    monitor.save(settings.setValue)
    settings.setValue("geometry", monitor.saveGeometry())
    settings.sync()
    monitor.shut_down()
    return 0
