"""What a simulation's nodes are told of its `model`: the joints and limits, never the plant."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mosaic_mr_ros.apps.configuration import Configuration, schema_of, shipped
from mosaic_mr_ros.apps.overrides import Values
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD, SIMULATOR, TASK

# What all nodes must agree on, or commands and rewards would go to the wrong joint or pose.
_FRAME = ("kind", "zero_position", "direction")


def usual_config(mechanism: str) -> Path:
    """The shipped parameter file for `mechanism:=`, which may be unset."""
    if not mechanism:
        return shipped("sim.yaml")
    own = shipped(f"sim_{mechanism}.yaml")
    return own if mechanism.isidentifier() and own.is_file() else shipped("sim_model.yaml")


def model_defaults(configuration: Configuration, simulator: Values) -> dict[str, Values]:
    """By node. The controller takes the guard's as well."""
    settings = _settings(SIMULATOR, simulator)
    try:
        period = settings.driver().world.plant.period
    except InputError as error:
        raise InputError(f"{SIMULATOR}: {error}") from None
    joints = {key: simulator[key] for key in ("joints", "mechanism")}
    task = {**joints, "model": settings.model}
    if "goal" in configuration.given(TASK):
        if not settings.rod:
            raise configuration.error(
                f"{TASK}: `goal` is the angle of the one joint that has a hanging_position. "
                "With several joints, set goals.NAME"
            )
        task = dict(settings.rod)
    return {GUARD: joints, CONTROLLER: {"period": period}, TASK: task}


def check_model(configuration: Configuration, stack: dict[str, Values]) -> None:
    """Refuse what would otherwise fail only once the nodes run."""
    from mosaic_mr_ros.signals.goals import Goals  # loads numba

    def layout(settings: Any) -> list[Any]:
        frames = [[getattr(joint, key) for key in _FRAME] for joint in settings.chain.values()]
        return [settings.joints, list(settings.driven), frames]

    simulated = layout(_settings(SIMULATOR, stack[SIMULATOR]))
    for node in (GUARD, CONTROLLER, TASK):
        if "joints" not in stack[node]:
            continue
        if layout(settings := _settings(node, stack[node])) != simulated:
            raise configuration.error(
                f"{node} and {SIMULATOR} differ in their joints, motors, zeros or directions: "
                "set them once, under /**"
            )
        if node == TASK:
            Goals(settings, settings.usual_task())


def model_description(simulator: Values) -> str:
    """The text for robot_state_publisher: the user's own URDF if it has shapes to show."""
    from mosaic_mr_ros.signals.model import PRESETS, is_urdf  # loads numba
    from mosaic_mr_ros.world.description import describe, refit

    settings = _settings(SIMULATOR, simulator)
    robot = ElementTree.fromstring(describe(settings.usual_task().plant))
    if settings.model not in PRESETS and is_urdf(settings.model):
        own = ElementTree.parse(Path(settings.model).expanduser()).getroot()
        robot = _on_base_link(own) if own.findall("link/visual") else robot
    for joint in robot.findall("joint"):
        if limits := settings.chain.get(joint.get("name")):
            refit(joint, limits.zero_position, limits.direction)
    return ElementTree.tostring(robot, encoding="unicode")


def _on_base_link(robot: ElementTree.Element) -> ElementTree.Element:
    """RViz's fixed frame is base_link, whatever the user named the root."""
    links = {link.attrib["name"] for link in robot.findall("link")}
    if "base_link" not in links:
        root = min(links - {child.get("link") for child in robot.findall("joint/child")})
        ElementTree.SubElement(robot, "link", name="base_link")
        joint = ElementTree.SubElement(robot, "joint", name="base_link_mount", type="fixed")
        ElementTree.SubElement(joint, "parent", link="base_link")
        ElementTree.SubElement(joint, "child", link=root)
    return robot


def _settings(node: str, parameters: Values) -> Any:
    values = {key: value for key, value in parameters.items() if key != "use_sim_time"}
    return schema_of(node, values).parse(values)
