"""A real pendulum. Nothing moves until the guard is cleared and the controller activated."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import checkpoint_argument, describe
from mosaic_mr_ros.bringup.tools import switch, tool_arguments


def generate_launch_description() -> LaunchDescription:
    return describe(
        "rig",
        "rig.yaml",
        "",
        switch("guard", True, "false where guard.launch.py runs on the motor's computer."),
        switch("task", True, "false where your own node publishes the reward."),
        checkpoint_argument(),
        *tool_arguments(),
    )
