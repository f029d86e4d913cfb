"""The arguments and actions that the launch files share.

`mosaic-mr plan` decides what runs. It has the Python of the build, with pydantic and numba.
"""

import atexit
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix, get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
    UnsetLaunchConfiguration,
)
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from mosaic_mr_ros.bringup.tools import PACKAGE, PREFIX, tools
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import REMOTE_DISCOVERY
from mosaic_mr_ros.graph.lifetime import END_WITH_PARENT
from mosaic_mr_ros.graph.names import GUARD

_REFUSED = 2  # the exit status with which mosaic-mr names a cause


def optional(name: str, description: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(name, default_value="", description=description)


def checkpoint_argument() -> DeclareLaunchArgument:
    return optional("checkpoint", "The file to resume from and save to. Replaces the config's.")


def describe(
    scenario: str, config: str, namespace: str, *more: DeclareLaunchArgument
) -> LaunchDescription:
    """A scenario of `mosaic-mr plan`, with these defaults for the shared arguments.

    With no `config`, the plan chooses the shipped one that suits the mechanism.
    """
    declared = [
        DeclareLaunchArgument(
            "config",
            default_value=config and str(get_package_share_path(PACKAGE) / "config" / config),
            description="The parameter file.",
        ),
        DeclareLaunchArgument("namespace", default_value=namespace, description="Of every node."),
        DeclareLaunchArgument(
            "discovery",
            default_value="localhost",
            description="subnet lets other computers see these nodes, and command them.",
            choices=["localhost", "subnet"],
        ),
        optional("torque_limit", "Nm. Replaces the config's."),
        optional("max_speed", "rad/s. Replaces the config's."),
        optional("travel", "continuous, or [lower,upper] in rad. Replaces the config's."),
        *more,
    ]
    expand = OpaqueFunction(function=_expand, args=[scenario, [item.name for item in declared]])
    # The group keeps our arguments and environment from a launch file that includes this one.
    return LaunchDescription([GroupAction([*declared, expand])])


def _expand(context: LaunchContext, scenario: str, names: list[str]) -> list[Action]:
    given = context.launch_configurations
    arguments = {name: given[name] for name in names}
    pushed = given.get("ros_namespace", "/")
    namespace = make_namespace_absolute(prefix_namespace(pushed, arguments["namespace"]))
    plan = _plan(
        scenario=scenario,
        namespace=namespace,
        arguments=arguments,
        undeclared={name: given[name] for name in given.keys() - names},
        parent_parameters=given.get("global_params", []),
        remappings=given.get("ros_remaps", []),
    )
    discovery = arguments["discovery"]
    remote = REMOTE_DISCOVERY if discovery == "localhost" else ()
    return [
        SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", discovery.upper()),
        *map(UnsetEnvironmentVariable, remote),
        *tools(arguments, namespace, plan["view"]),
        # The plan holds the parent's parameters, so each node has one source and no precedence.
        UnsetLaunchConfiguration("global_params"),
        *(_node(simulated=plan["simulated"], **node) for node in plan["nodes"]),
    ]


def _plan(**request: Any) -> dict[str, Any]:
    folder = Path(tempfile.mkdtemp(prefix="mosaic-mr-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "request.json").write_text(json.dumps(request, default=str))
    executable = Path(get_package_prefix(PACKAGE), "lib", PACKAGE, "mosaic-mr")
    command = [*END_WITH_PARENT, str(executable), "plan", str(folder)]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    if done.returncode == _REFUSED:
        raise InputError(done.stderr.strip())
    if done.returncode:
        raise InputError(
            f"{executable} ended with status {done.returncode}. If it lacks a module, build again "
            f"with the virtual environment's Python, as in docs/install.md.\n{done.stderr}"
        )
    return json.loads((folder / "plan.json").read_text())


def _node(executable: str, namespace: str, parameters: str, simulated: bool) -> Node:
    """A guard that dies is restarted. When another node of a simulation ends, all do."""
    return Node(
        package=PACKAGE,
        executable=executable,
        exec_name=executable,
        namespace=namespace,
        parameters=[parameters],
        prefix=PREFIX,
        output="screen",
        respawn=executable == GUARD,
        on_exit=Shutdown() if simulated and executable != GUARD else None,
        sigterm_timeout="10",
    )
