"""`mosaic-mr plan`: the checked parameters of each node that a launch file is to start."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration, settings_of, shipped
from mosaic_mr_ros.apps.description import mechanism_description, robot_description
from mosaic_mr_ros.apps.modelled import model_urdf, usual_config
from mosaic_mr_ros.apps.overrides import OF_A_JOINT, Overrides, refuse_stray_limits
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.claim import claim_simulator
from mosaic_mr_ros.graph.names import CAN_BRIDGE, EFFORT_COMMANDS, GUARD, SIMULATOR, TORQUE_COMMAND
from mosaic_mr_ros.monitor.display import require_display
from mosaic_mr_ros.signals.urdf import read_text

# sim, sim2, sim_left or simulation, but not simple_pendulum.
_SIMULATED = re.compile(r"/sim(?![a-z])|/simulat")
_SWITCHES = {GUARD: "guard", CAN_BRIDGE: "guard"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="holds request.json, and gets plan.json")


def run(arguments: argparse.Namespace) -> int:
    folder = arguments.folder
    request = json.loads((folder / "request.json").read_text())
    (folder / "plan.json").write_text(json.dumps(plan(folder, **request)))
    return 0


def plan(
    folder: Path,
    scenario: str,
    namespace: str,
    arguments: dict[str, str],
    undeclared: dict[str, Any],
    parent_parameters: list[Any],
    remappings: list[list[str]],
) -> dict[str, Any]:
    """Write a parameter file for each node into `folder`, or refuse the launch."""
    simulated = scenario in ("sim", "imitation")
    _keep_apart(simulated, namespace, remappings)
    of_joints = {key: str(text) for key, text in undeclared.items() if key.startswith(OF_A_JOINT)}
    stray = {key: text for key, text in undeclared.items() if key not in of_joints}
    refuse_stray_limits(stray, "launch argument")
    if arguments.get("rqt", "").lower() == "true":
        require_display()
    overrides = Overrides(arguments | of_joints, parent_parameters, namespace)
    configuration = Configuration(
        arguments["config"] or usual_config(arguments.get("mechanism", "")), overrides
    )
    demonstrator: stack.Stack = {}
    match scenario:
        case "sim":
            nodes = stack.simulation(configuration, folder)
        case "imitation":
            nodes, demonstrator = stack.imitation(configuration, arguments["demonstrator"], folder)
        case "rig":
            nodes = stack.rig(configuration, task=arguments.get("task", "").lower() != "false")
        case _:
            nodes = stack.driver_side(configuration)
    asked = arguments.get("rviz", "").lower() == "true"
    urdf = _description(configuration, nodes) if asked else ""
    if simulated:
        claim_simulator(namespace).close()  # before a second guard can disturb the first
    chosen = [
        (node, place, parameters)
        for place, members in ((namespace, nodes), (f"{namespace}/demonstrator", demonstrator))
        for node, parameters in members.items()
        if arguments.get(_SWITCHES.get(node, ""), "").lower() != "false"
    ]
    return {
        "simulated": simulated,
        "view": str(stack.write_parameters({"robot_description": urdf}, folder / "view.yaml")),
        "nodes": [
            {
                "executable": node,
                "namespace": place,
                "parameters": str(stack.write_parameters(values, folder / f"{i}-{node}.yaml")),
            }
            for i, (node, place, values) in enumerate(chosen)
        ],
    }


def _description(configuration: Configuration, nodes: stack.Stack) -> str:
    """What RViz shows."""
    guard = settings_of(GUARD, nodes[GUARD])
    if not guard.joints:
        return robot_description(shipped("pendulum.urdf"), **dict(stack.joint_of(nodes[GUARD])))
    if SIMULATOR in nodes:
        return mechanism_description(model_urdf(nodes[SIMULATOR]), guard.chain)
    if path := configuration.given(GUARD).get("urdf"):
        return mechanism_description(read_text(path), guard.chain)
    raise configuration.error("rviz:= needs `urdf`, which says what the mechanism looks like")


def _keep_apart(simulated: bool, namespace: str, remappings: list[list[str]]) -> None:
    """A simulation arms itself, so its torque must never reach a real motor."""
    if simulated and not _SIMULATED.search(namespace):
        raise InputError(
            f"the namespace {namespace} could be a real motor's: that of a simulation needs a "
            "part such as sim, sim2 or sim_left"
        )
    if not simulated and _SIMULATED.search(namespace):
        raise InputError(f"the namespace {namespace} is a simulation's: a rig needs another")
    for source, target in remappings if simulated else ():
        if source.endswith((TORQUE_COMMAND, EFFORT_COMMANDS, "*")):
            raise InputError(
                f"remapping {source} to {target} could send a simulation's torque to a real motor"
            )
