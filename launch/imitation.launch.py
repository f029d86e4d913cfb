"""A weak simulated pendulum imitates a strong one, or any joint_states topic."""

from launch import LaunchDescription

from mosaic_mr_ros.bringup.launching import checkpoint_argument, describe, optional
from mosaic_mr_ros.bringup.tools import tool_arguments
from mosaic_mr_ros.graph.names import SIM_NAMESPACE


def generate_launch_description() -> LaunchDescription:
    return describe(
        "imitation",
        "imitation.yaml",
        SIM_NAMESPACE,
        optional("demonstrator", "A JointState topic to imitate. Unset: a second simulation."),
        checkpoint_argument(),
        *tool_arguments(),
    )
