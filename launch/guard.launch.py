"""The guard alone, and the CAN bridge if it is configured, for the motor's computer."""

from launch import Action, LaunchDescription

from mosaic_mr_ros.nodes.bringup import stack
from mosaic_mr_ros.nodes.bringup.configuration import Configuration
from mosaic_mr_ros.nodes.bringup.launching import Arguments, describe, drive


def build(arguments: Arguments) -> list[Action]:
    return drive(stack.driver_side(Configuration(arguments["config"])), arguments["namespace"])


def generate_launch_description() -> LaunchDescription:
    return describe(build, "rig.yaml", "/")
