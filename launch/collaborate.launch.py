"""sim.launch.py with a partner and the observer. It learns the solo models first."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import checkpoint_argument, describe, optional
from mosaic_mr_ros.bringup.tools import tool_arguments
from mosaic_mr_ros.graph.names import SIM_NAMESPACE


def generate_launch_description() -> LaunchDescription:
    return describe(
        "sim",
        "collaborate.yaml",
        SIM_NAMESPACE,
        optional("goal_source", "reward, partner or cooperation. Replaces the config's."),
        checkpoint_argument(),
        *tool_arguments(),
    )
