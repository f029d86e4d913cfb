"""What the launch files share. It needs `launch`, which the ROS wheels lack."""

import atexit
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch_ros.actions import Node

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.nodes.bringup import stack
from mosaic_mr_ros.nodes.bringup.configuration import shipped
from mosaic_mr_ros.nodes.support.claim import claim_simulator
from mosaic_mr_ros.nodes.support.discovery import REMOTE_DISCOVERY
from mosaic_mr_ros.nodes.support.names import GUARD

Arguments = dict[str, str]

PREFIX = " ".join(stack.END_WITH_PARENT)


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    choices = ["true", "false", "True", "False"]
    return DeclareLaunchArgument(
        name, default_value=str(default).lower(), description=description, choices=choices
    )


def is_on(value: str) -> bool:
    return value.lower() == "true"


def describe(
    build: Callable[[Arguments], list[Action]],
    config: str,
    namespace: str,
    *more: DeclareLaunchArgument,
) -> LaunchDescription:
    """The shared arguments, with these defaults, and the actions that `build` makes of them."""

    def expand(context: LaunchContext) -> list[Action]:
        arguments = {item.name: context.launch_configurations[item.name] for item in declared}
        arguments["namespace"] = arguments["namespace"].strip("/")
        discovery = arguments["discovery"]
        actions = [SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", discovery.upper())]
        if discovery == "localhost":
            actions += [UnsetEnvironmentVariable(name) for name in REMOTE_DISCOVERY]
        return actions + build(arguments)

    declared = [
        DeclareLaunchArgument(
            "config", default_value=str(shipped(config)), description="The parameter file."
        ),
        DeclareLaunchArgument("namespace", default_value=namespace, description="Of every node."),
        DeclareLaunchArgument(
            "discovery",
            default_value="localhost",
            description="subnet lets other computers see these nodes, and command them.",
            choices=["localhost", "subnet"],
        ),
        *more,
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=expand)])


def simulate(chosen: stack.Stack, namespace: str) -> list[Action]:
    """Simulated nodes. When one ends, all do."""
    if not namespace.startswith(stack.SIM_NAMESPACE):
        raise InputError(
            f"namespace:={namespace or '/'} could be a real motor's: that of a simulation must "
            f"start with {stack.SIM_NAMESPACE}"
        )
    claim_simulator(namespace).close()  # before a second guard can disturb the first
    return _nodes(chosen, namespace, on_exit=Shutdown)


def drive(chosen: stack.Stack, namespace: str) -> list[Action]:
    """Nodes for a real motor. The guard outlives the others."""
    if namespace.startswith(stack.SIM_NAMESPACE):
        raise InputError(f"namespace:={namespace} is a simulation's: a rig needs another")
    return _nodes(chosen, namespace)


def _nodes(
    chosen: stack.Stack, namespace: str, on_exit: Callable[[], Action] | None = None
) -> list[Action]:
    """A guard that dies is restarted; when another node ends, `on_exit()` happens."""
    folder = Path(tempfile.mkdtemp(dir=scratch()))
    return [
        Node(
            package="mosaic_mr_ros",
            executable=node,
            exec_name=node,
            namespace=f"/{namespace}",
            parameters=[stack.write_parameters(parameters, folder / f"{node}.yaml")],
            prefix=PREFIX,
            output="screen",
            respawn=node == GUARD,
            on_exit=on_exit() if on_exit and node != GUARD else None,
            sigterm_timeout="10",
        )
        for node, parameters in chosen.items()
    ]


@cache
def scratch() -> Path:
    """A folder that lasts as long as this launch."""
    folder = tempfile.mkdtemp(prefix="mosaic-mr-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
