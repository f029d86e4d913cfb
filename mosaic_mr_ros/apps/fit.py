"""`mosaic-mr fit`, which takes a chain's joints from where the controller does."""

import argparse
from pathlib import Path

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.recordings import command

_ONE_JOINT = {"joint": None, "upright_position": None, "direction": 1, "torque_limit": None}


def configure(parser: argparse.ArgumentParser) -> None:
    command.configure(parser)
    group = parser.add_argument_group(
        "several joints", "name columns as in --column cart.position=x"
    )
    source = group.add_mutually_exclusive_group()
    source.add_argument("--config", metavar="FILE", help="the rig's parameters, with its joints")
    source.add_argument("--urdf", metavar="FILE", help="a URDF with the joints and their limits")
    group.add_argument(
        "--held-out",
        nargs="+",
        action="extend",
        default=[],
        type=Path,
        metavar="FILE",
        help="recordings to predict and not to fit (default: each fifth of the others in turn)",
    )


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.config or arguments.urdf):
        if arguments.held_out:
            raise InputError("--held-out is for several joints, and needs --config or --urdf")
        return command.run(arguments)
    for name, default in _ONE_JOINT.items():
        if getattr(arguments, name) != default:
            option = "--" + name.replace("_", "-")
            raise InputError(f"{option} is for one joint: a chain's settings come from --config")
    # Imported here, so that a fit of one joint does not wait for them.
    from mosaic_mr_ros.apps.configuration import Configuration
    from mosaic_mr_ros.graph.names import CONTROLLER
    from mosaic_mr_ros.nodes.support.settings import ControllerSettings
    from mosaic_mr_ros.recordings.chain import command as chain
    from mosaic_mr_ros.recordings.chain.runs import Frame

    given = {"urdf": arguments.urdf}
    if arguments.config:
        given = Configuration(arguments.config).given(CONTROLLER)
        given.pop("use_sim_time", None)
        if not (given.get("joints") or given.get("urdf")):
            raise InputError(
                f"{arguments.config} has neither `joints` nor `urdf`. One rod needs no --config"
            )
    controller = ControllerSettings.parse(given, arguments.config)
    frames = [Frame(joint.zero_position, joint.direction) for joint in controller.chain.values()]
    return chain.run(arguments, ChainSettings.parse(controller.for_agent()), frames)
