"""A weak simulated pendulum imitates a strong one, or any joint_states topic."""

from launch import Action, LaunchDescription
from launch.actions import DeclareLaunchArgument

from mosaic_mr_ros.nodes.bringup.configuration import Configuration
from mosaic_mr_ros.nodes.bringup.imitation import imitation
from mosaic_mr_ros.nodes.bringup.launching import Arguments, describe, scratch, simulate
from mosaic_mr_ros.nodes.bringup.stack import SIM_NAMESPACE
from mosaic_mr_ros.nodes.bringup.tools import tool_arguments, tools
from mosaic_mr_ros.nodes.support.names import GUARD


def build(arguments: Arguments) -> list[Action]:
    namespace = arguments["namespace"]
    imitator, demonstrator = imitation(
        Configuration(arguments["config"]), arguments["demonstrator"], scratch()
    )
    return [
        *simulate(imitator, namespace),
        *simulate(demonstrator, f"{namespace}/demonstrator"),
        *tools(arguments, imitator[GUARD]),
    ]


def generate_launch_description() -> LaunchDescription:
    demonstrator = DeclareLaunchArgument(
        "demonstrator",
        default_value="",
        description="A JointState topic to imitate. Unset: a second simulated pendulum.",
    )
    return describe(build, "imitation.yaml", SIM_NAMESPACE, demonstrator, *tool_arguments())
