"""The guard alone, and the CAN bridge if it is configured, for the motor's computer."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("guard", "rig.yaml", "")
