"""The plan of a protocol that brings its own simulation, offline or over ROS."""

from pathlib import Path
from typing import Any

from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration
from mosaic_mr_ros.apps.overrides import Overrides
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.entry import Entry
from mosaic_mr_ros.experiments.plan import Plan
from mosaic_mr_ros.experiments.protocol import Protocol
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, SIMULATOR
from mosaic_mr_ros.world.presets import PRESETS

_FILES = ("model", "urdf", "checkpoint")


def simulated_plan(protocol: Protocol, scratch: Path) -> Plan:
    """`simulation` is a parameter file, or the keys that one would have under `/**`."""
    given = protocol.keys.get("simulation")
    mechanism = protocol.keys.get("mechanism")
    model = _beside(protocol, mechanism.text()) if mechanism else ""
    model = "" if model == "pendulum" else model
    if given and isinstance(given.value, str) and not given.says_no:
        file = Path(_beside(protocol, given.value))
    else:
        values = given.typed() if given and not given.says_no and given.members() else {}
        values |= {key: _beside(protocol, str(values[key])) for key in _FILES if values.get(key)}
        file = stack.write_parameters(values, scratch / "simulation.yaml")
    keys = {key: protocol.keys[key] for key in ("mechanism",) if key in protocol.keys}
    if given and isinstance(given.value, dict):
        keys |= given.value
    culprit = Entry(keys, protocol.path, (given or mechanism or protocol.root).line)
    with culprit.blamed():
        try:
            configuration = Configuration(file, Overrides({"mechanism": model}))
            nodes = stack.simulation(configuration, scratch)
        except InputError as error:
            cause = str(error).replace(f"{scratch / 'simulation.yaml'}: ", "")
            raise InputError(cause.replace(" under /**", "")) from None
        if not (nodes[CONTROLLER]["autostart"] and nodes[GUARD]["autostart"]):
            raise InputError("a simulated experiment needs autostart, as it has nobody to arm it")
        checkpoint = configuration.given(CONTROLLER).get("checkpoint")
        if checkpoint and not Path(checkpoint).expanduser().is_file():
            raise InputError(f"the checkpoint to start from, {checkpoint}, does not exist")
        for node in (SIMULATOR, CONTROLLER):
            nodes[node].setdefault("seed", protocol.seed)
        return Plan(protocol, nodes)


def _beside(protocol: Protocol, name: Any) -> str:
    """A relative path starts from the protocol's folder. Any other name stays as it is."""
    path = protocol.path.parent / Path(name).expanduser()
    return str(path.resolve()) if name not in ("", *PRESETS) and path.is_file() else name
