"""A real pendulum. Nothing moves until the guard is cleared and the controller activated."""

from launch import Action, LaunchDescription

from mosaic_mr_ros.nodes.bringup import stack
from mosaic_mr_ros.nodes.bringup.configuration import Configuration
from mosaic_mr_ros.nodes.bringup.launching import Arguments, describe, drive, is_on, switch
from mosaic_mr_ros.nodes.bringup.tools import tool_arguments, tools
from mosaic_mr_ros.nodes.support.names import CAN_BRIDGE, CONTROLLER, GUARD, TASK


def build(arguments: Arguments) -> list[Action]:
    nodes = stack.rig(Configuration(arguments["config"]))
    if not is_on(arguments["guard"]):
        del nodes[GUARD]
        nodes.pop(CAN_BRIDGE, None)
    if not is_on(arguments["task"]):
        nodes.pop(TASK, None)
    return drive(nodes, arguments["namespace"]) + tools(arguments, nodes[CONTROLLER])


def generate_launch_description() -> LaunchDescription:
    return describe(
        build,
        "rig.yaml",
        "/",
        switch("guard", True, "false where guard.launch.py runs on the motor's computer."),
        switch("task", True, "false where your own node publishes the reward."),
        *tool_arguments(),
    )
