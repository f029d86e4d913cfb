"""sim.launch.py with a partner and the observer. It learns the solo models first."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription

from mosaic_mr_ros.nodes.bringup.configuration import shipped


def generate_launch_description() -> LaunchDescription:
    config = DeclareLaunchArgument(
        "config", default_value=str(shipped("collaborate.yaml")), description="The parameter file."
    )
    simulation = IncludeLaunchDescription(str(Path(__file__).with_name("sim.launch.py")))
    return LaunchDescription([config, simulation])
