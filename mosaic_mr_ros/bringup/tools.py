"""The launch arguments rqt:=, rviz:= and record:=."""

import re
import time
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import Action
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch_ros.actions import Node

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.lifetime import END_WITH_PARENT

PACKAGE = "mosaic_mr_ros"
PREFIX = " ".join(END_WITH_PARENT)
_RECORDED = (
    "joint_states|reward|torque_command|effort_controller/commands|partner_torque|guard_.*"
    "|resting_angle|td_error|responsibility/.*|mosaic_.*"
)


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    choices = ["true", "false", "True", "False"]
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), description=description, choices=choices
    )


def tool_arguments() -> list[DeclareLaunchArgument]:
    return [
        switch("rqt", False, "Open the MOSAIC monitor."),
        switch("rviz", False, "Show the mechanism in RViz."),
        DeclareLaunchArgument(
            "record", default_value="false", description="Record a bag: true, or a new folder."
        ),
    ]


def tools(arguments: dict[str, str], namespace: str, view: str) -> list[Action]:
    """rqt, RViz and rosbag2, where asked for. `view` is robot_state_publisher's parameter file."""
    asked = {name for name, value in arguments.items() if value.lower() != "false"}
    actions = []
    if "rqt" in asked:
        _require("rqt", "rqt_gui", "rqt_gui_py")
        plugin = "mosaic_mr_ros.monitor.plugin.MonitorPlugin"
        actions.append(_tool("rqt_gui", namespace, ["--force-discover", "--standalone", plugin]))
    if "rviz" in asked:
        _require("rviz", "robot_state_publisher", "rviz2")
        actions += _view(namespace, view)
    if "record" in asked:
        _require("record", "ros2bag")
        actions.append(_recorder(namespace, arguments["record"]))
    return actions


def _require(argument: str, *packages: str) -> None:
    installed = get_packages_with_prefixes()
    if missing := [package for package in packages if package not in installed]:
        debs = " ".join(f"ros-$ROS_DISTRO-{package.replace('_', '-')}" for package in missing)
        raise InputError(
            f"{argument}:= needs {' and '.join(missing)}, not installed: sudo apt install {debs}"
        )


def _tool(package: str, namespace: str, arguments: list[str], **options: Any) -> Node:
    return Node(
        package=package,
        executable=package,
        exec_name=package,
        namespace=namespace,
        arguments=arguments,
        # Without our plugin, rqt answers SIGTERM by ending its context, and stays open.
        prefix=PREFIX.replace("TERM", "KILL"),
        **options,
    )


def _view(namespace: str, file: str) -> list[Action]:
    layout = get_package_share_path(PACKAGE) / "config" / "pendulum.rviz"
    # A rig has its own description, which ros2_control reads, and its own frames.
    apart = [
        (topic, f"view/{topic.lstrip('/')}") for topic in ("robot_description", "/tf", "/tf_static")
    ]
    return [
        _tool(
            "robot_state_publisher",
            namespace,
            [],
            name="view_state_publisher",
            parameters=[file],
            remappings=apart,
        ),
        _tool("rviz2", namespace, ["-d", str(layout)], remappings=apart),
    ]


def _recorder(namespace: str, target: str) -> ExecuteProcess:
    name = time.strftime("mosaic_%Y_%m_%d-%H_%M_%S") if target.lower() == "true" else target
    folder = Path(name).expanduser().absolute()
    if folder.exists():
        raise InputError(f"record:={target}: {folder} exists, and a bag needs a new folder")
    topics = f"^({re.escape(namespace.rstrip('/'))}/({_RECORDED})|/diagnostics|/clock)$"
    return ExecuteProcess(
        cmd=["ros2", "bag", "record", "--output", str(folder), "--regex", topics],
        name="rosbag2",
        prefix=PREFIX,
        output="screen",
    )
