"""The monitor as an rqt plugin; plugin.xml announces it."""

from typing import Any

from pyqtgraph.Qt import QtWidgets
from rqt_gui_py.plugin import Plugin

from mosaic_mr_ros.monitor.widget import TITLE, Monitor, on_stop_signal


class MonitorPlugin(Plugin):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("MonitorPlugin")
        # In place of rclpy's handlers, which end every context while rqt and we still spin them.
        on_stop_signal(QtWidgets.QApplication.closeAllWindows)
        # A launch file starts rqt in the namespace that it should show.
        namespace = context.node.get_namespace()
        self._monitor = Monitor(None if namespace == "/" else namespace)
        if context.serial_number() > 1:
            self._monitor.setWindowTitle(f"{TITLE} ({context.serial_number()})")
        context.add_widget(self._monitor)

    def save_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        self._monitor.save(instance_settings.set_value)

    def restore_settings(self, plugin_settings: Any, instance_settings: Any) -> None:
        self._monitor.restore(instance_settings.value)

    def shutdown_plugin(self) -> None:
        self._monitor.shut_down()
