"""The two ways to live nodes: starting a simulation's, and joining those of a launch."""

from pathlib import Path
from typing import Any

from mosaic_mr_ros.apps.processes import Processes
from mosaic_mr_ros.apps.stack import Stack
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.node import ExperimentNode
from mosaic_mr_ros.experiments.session import say
from mosaic_mr_ros.graph.claim import TAKEN
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, OBSERVER, SIMULATOR, TASK
from mosaic_mr_ros.nodes.support.settings import ObserverSettings

_COMPILING = 900.0  # s: a first start, on a slow and busy computer
_OBSERVERS_KEYS = (*ObserverSettings.model_fields, "use_sim_time")
_OBSERVED_SAVES = 10.0  # s between saves, from which the observer takes the models
_LAUNCHING = 45.0  # s that a launch may take to start its nodes
_DISCOVERY = 1.0  # s in which the other nodes are usually found
_LATE_DISCOVERY = 4.0  # s: a new node can take 3 s to find a running one


def start(node: ExperimentNode, processes: Processes, nodes: Stack, agent: Path) -> None:
    """The controller is deactivated before there is a plant for it to move."""
    if node.spin(_DISCOVERY, lambda: node.neighbours() & nodes.keys()):
        raise InputError(TAKEN)
    say("Starting the nodes. The first run compiles, for up to a minute.")
    kept = {"checkpoint": str(agent.absolute())}
    frame = {key: value for key, value in nodes[GUARD].items() if key in _OBSERVERS_KEYS}
    nodes = nodes | {CONTROLLER: {"save_period": _OBSERVED_SAVES} | nodes[CONTROLLER] | kept}
    if OBSERVER in nodes or frame.get("joints"):
        nodes[OBSERVER] = nodes.get(OBSERVER, frame) | kept
    namespace, first = node.get_namespace().lstrip("/"), (GUARD, CONTROLLER)
    processes.start_nodes({name: nodes[name] for name in first}, namespace)
    node.expect(lambda: node.values.get("mode") == "waiting", "the controller", _COMPILING)
    node.transition("deactivate")
    processes.start_nodes({k: values for k, values in nodes.items() if k not in first}, namespace)
    node.expect(lambda: nodes.keys() <= node.reporting, "the other nodes", _COMPILING)


def join(node: ExperimentNode, simulated: bool) -> Stack:
    """The running nodes' parameters. This changes nothing on them."""
    launch = "sim.launch.py" if simulated else "rig.launch.py"
    if not node.spin(_LATE_DISCOVERY, lambda: node.guard and node.message):
        say(f"Waiting for the nodes of {launch}.")
    if not node.spin(_LAUNCHING, lambda: node.guard and node.message):
        raise InputError(
            f"no guard and controller answer in the namespace {node.get_namespace()}: start "
            f"{launch} first, and check --namespace and ROS_DOMAIN_ID"
        )
    if node.guard and node.guard.autostart != simulated:
        kind, option = ("a rig's", "--rig") if simulated else ("a simulation's", "--join")
        raise InputError(f"these nodes are {kind}: pass {option}")
    if "loading" in node.message:
        say("Waiting for the controller, which is loading its agent.")
        node.expect(lambda: "mode" in node.values, "the controller", _COMPILING)
    if "mode" not in node.values:
        raise InputError(f"the controller is not ready: {node.message}")
    wanted = {CONTROLLER, TASK, *([SIMULATOR] if simulated else [])}
    node.spin(_LATE_DISCOVERY, lambda: wanted <= node.neighbours())
    names = (GUARD, *sorted(wanted - ({TASK} - node.neighbours())))
    return {name: node.read_parameters(name) for name in names}


def agent_of(node: ExperimentNode, controller: Any) -> str:
    """Where a launched controller keeps what it has learnt."""
    return controller.checkpoint or (
        f"that of the controller {node.controller_identity()}, which had no checkpoint"
    )
