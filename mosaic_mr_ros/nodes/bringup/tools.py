"""The launch arguments rqt:=, rviz:= and record:=."""

import re
import time
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_packages_with_prefixes
from launch import Action
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch_ros.actions import Node

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.nodes.bringup import stack
from mosaic_mr_ros.nodes.bringup.configuration import Values, shipped
from mosaic_mr_ros.nodes.bringup.description import robot_description
from mosaic_mr_ros.nodes.bringup.display import require_display
from mosaic_mr_ros.nodes.bringup.launching import PREFIX, Arguments, is_on, scratch, switch

_RECORDED = (
    "joint_states|reward|torque_command|effort_controller/commands|partner_torque|guard_status"
    "|td_error|responsibility/.*|mosaic_.*"
)


def tool_arguments() -> list[DeclareLaunchArgument]:
    return [
        switch("rqt", False, "Open the MOSAIC monitor."),
        switch("rviz", False, "Show the pendulum in RViz."),
        DeclareLaunchArgument(
            "record", default_value="false", description="Record a bag: true, or a new folder."
        ),
    ]


def tools(arguments: Arguments, joint: Values) -> list[Action]:
    """rqt, RViz and rosbag2, where asked for. `joint` is the parameters of a node that reads it."""
    namespace = f"/{arguments['namespace']}"
    actions = []
    if is_on(arguments["rqt"]):
        _require("rqt", "rqt_gui", "rqt_gui_py")
        require_display()
        plugin = "mosaic_mr_ros.monitor.plugin.MonitorPlugin"
        actions.append(_tool("rqt_gui", namespace, ["--force-discover", "--standalone", plugin]))
    if is_on(arguments["rviz"]):
        _require("rviz", "robot_state_publisher", "rviz2")
        actions += _view(namespace, joint)
    if arguments["record"].lower() != "false":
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
        # rqt answers SIGTERM by ending its ROS context, and keeps its window open.
        prefix=PREFIX.replace("TERM", "KILL"),
        **options,
    )


def _view(namespace: str, joint: Values) -> list[Action]:
    urdf = robot_description(shipped("pendulum.urdf"), **dict(stack.joint_of(joint)))
    file = stack.write_parameters({"robot_description": urdf}, scratch() / "view.yaml")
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
        _tool("rviz2", namespace, ["-d", str(shipped("pendulum.rviz"))], remappings=apart),
    ]


def _recorder(namespace: str, target: str) -> ExecuteProcess:
    name = time.strftime("mosaic_%Y_%m_%d-%H_%M_%S") if is_on(target) else target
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
