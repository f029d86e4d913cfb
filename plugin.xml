<library path=".">
  <class name="MOSAIC monitor" type="mosaic_mr_ros.monitor.plugin.MonitorPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>Responsibilities, TD errors, torques and loop health of a MOSAIC-MR controller.</description>
    <qtgui>
      <group>
        <label>Visualization</label>
        <icon type="theme">folder</icon>
        <statustip>Plugins related to visualization.</statustip>
      </group>
      <label>MOSAIC monitor</label>
      <icon type="theme">utilities-system-monitor</icon>
      <statustip>Watch, start and stop a MOSAIC-MR controller.</statustip>
    </qtgui>
  </class>
</library>
