"""The nodes of imitation.launch.py."""

from pathlib import Path

from mosaic_mr_ros.apps.configuration import Configuration, shipped
from mosaic_mr_ros.apps.stack import Stack, simulation
from mosaic_mr_ros.graph.names import CONTROLLER
from mosaic_mr_ros.social.settings import Demonstrator


def imitation(configuration: Configuration, topic: str, folder: Path) -> tuple[Stack, Stack]:
    """The imitator's nodes, and a simulated demonstrator's unless another topic is named."""
    given = configuration.parameters(CONTROLLER, torque_limit=1.0)
    if given.get("goal_source") != "demonstrator":
        raise configuration.error(f"{CONTROLLER} needs `goal_source: demonstrator` to imitate")
    watched = {**given.get("demonstrator", {}), **({"topic": topic} if topic else {})}
    simulated = Demonstrator.parse(watched, "demonstrator:=").topic == Demonstrator().topic
    imitator = simulation(configuration, folder)
    if watched:
        imitator[CONTROLLER]["demonstrator"] = watched
    if not simulated:
        return imitator, {}
    return imitator, simulation(Configuration(shipped("demonstrator.yaml")), folder)
