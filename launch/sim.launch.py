"""A simulated pendulum that learns while wind and goal change."""

from launch import Action, LaunchDescription

from mosaic_mr_ros.nodes.bringup.configuration import Configuration
from mosaic_mr_ros.nodes.bringup.launching import Arguments, describe, scratch, simulate
from mosaic_mr_ros.nodes.bringup.stack import SIM_NAMESPACE, simulation
from mosaic_mr_ros.nodes.bringup.tools import tool_arguments, tools
from mosaic_mr_ros.nodes.support.names import GUARD


def build(arguments: Arguments) -> list[Action]:
    nodes = simulation(Configuration(arguments["config"]), scratch())
    return simulate(nodes, arguments["namespace"]) + tools(arguments, nodes[GUARD])


def generate_launch_description() -> LaunchDescription:
    return describe(build, "sim.yaml", SIM_NAMESPACE, *tool_arguments())
