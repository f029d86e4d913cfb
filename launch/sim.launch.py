"""A simulated pendulum that learns while wind and goal change."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import checkpoint_argument, describe
from mosaic_mr_ros.bringup.tools import tool_arguments
from mosaic_mr_ros.graph.names import SIM_NAMESPACE


def generate_launch_description() -> LaunchDescription:
    return describe("sim", "sim.yaml", SIM_NAMESPACE, checkpoint_argument(), *tool_arguments())
