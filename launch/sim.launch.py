"""A simulated mechanism that learns while wind and goal change."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import checkpoint_argument, describe, optional
from mosaic_mr_ros.bringup.tools import tool_arguments
from mosaic_mr_ros.graph.names import SIM_NAMESPACE


def generate_launch_description() -> LaunchDescription:
    mechanism = optional(
        "mechanism",
        "cart_pole, rotary, pendubot, acrobot, arm, three_link_arm, or a URDF or MJCF file. "
        "Unset: one pendulum.",
    )
    return describe("sim", "", SIM_NAMESPACE, mechanism, checkpoint_argument(), *tool_arguments())
