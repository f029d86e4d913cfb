"""`mosaic-mr monitor`: the rqt plugin's widget in a window of its own."""

import argparse

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.monitor.display import require_display


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--namespace", help="such as sim (default: the last one chosen, or the only one running)"
    )


def run(arguments: argparse.Namespace) -> int:
    require_display()
    try:
        from pyqtgraph.Qt import QtCore, mkQApp

        from mosaic_mr_ros.monitor.widget import TITLE, Monitor, on_stop_signal
    except ImportError as error:
        raise InputError(f"the monitor needs Qt (pip install '.[monitor]'): {error}") from None
    application = mkQApp(TITLE)
    settings = QtCore.QSettings("mosaic_mr_ros", "monitor")
    on_stop_signal(application.quit)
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
    # As rqt does. The garbage collector would free the plots in any order, which can crash Qt.
    monitor.deleteLater()
    application.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)
    return 0
