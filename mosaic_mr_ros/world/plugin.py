"""What a simulator plugin sees and may change, and how one is found."""

from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.vectors import ZERO, Vector

ENTRY_POINT_GROUP = "mosaic_mr_ros.plugins"

# The type of a setting named `joint`, which gives `Plugin.joints`.
JointName = Annotated[
    str | None, Field(description="With several joints, the one that it acts on. Unset: all.")
]
LinkName = Annotated[
    str | None,
    Field(description="With several joints, the one at whose link's end it acts. Unset: the last."),
]


@dataclass(slots=True)
class Scene:
    """One step of the plant, about to be taken. It is built afresh for every step."""

    time: float  # s since the world began; a reset does not rewind it
    dt: float
    angle: float  # true and unwrapped, 0 upright
    velocity: float
    pendulum: Pendulum
    torque: float  # the motor's, Nm
    external: float = 0.0  # a partner's or a push's, Nm
    held: bool = False  # a hand stops the rod, whatever the torques
    truth: dict[str, float] = field(default_factory=dict)  # the node publishes each as ~/KEY
    load: float = 0.0  # any other torque, which is the plant's own and no partner's, Nm


class Reading(NamedTuple):
    """What the joint reports."""

    time: float
    angle: float
    velocity: float
    effort: float  # the motor's mean torque since the last reading


@dataclass(slots=True)
class ChainScene:
    """One step of a plant with several joints. Arrays have an element for each joint."""

    time: float
    dt: float
    positions: Array  # true and unwrapped
    velocities: Array
    torque: Array  # the command of each driven joint only, in its drive's unit
    external: Array  # any other torque or force, Nm or N
    coulomb: Array  # friction on top of the plant's own, Nm or N
    continuous: Array  # whether each joint turns without end
    payload: float = 0.0  # these five are those of `chain.py:Load`
    force: Vector = ZERO
    curl: float = 0.0
    payload_link: int = -1
    force_link: int = -1
    truth: dict[str, float] = field(default_factory=dict)


class ChainReading(NamedTuple):
    """What the joints report."""

    time: float
    positions: Array
    velocities: Any  # an array for plugins; afterwards None if the world gives positions only
    efforts: Array  # each driven joint's mean command since the last reading


class Plugin:
    """Override `act`, `sense` or both, and declare the plugin's namespace as `Settings`.

    `settings` is replaced when a parameter is set, so read it on every call.
    For plants with several joints, also override `act_on_chain` or `sense_chain`.
    """

    Settings: ClassVar[type[Schema]] = Schema
    joints: Array  # on a chain: 1 for each joint that the setting `joint` chooses, else 0

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        self.settings = settings
        self.random = random

    @property
    def link(self) -> int:
        """The index of the last joint that `joints` chooses."""
        return int(self.joints.nonzero()[0][-1])

    def act(self, scene: Scene) -> None:
        """Change the pendulum or the torques for this step."""

    def sense(self, reading: Reading) -> Reading | None:
        """The reading as this plugin leaves it, or None to lose it."""
        return reading

    def act_on_chain(self, scene: ChainScene) -> None:
        """Change the load or the torques for this step."""

    def sense_chain(self, reading: ChainReading) -> ChainReading | None:
        """As `sense`. Leave the arrays as they are: an earlier plugin may have kept them."""
        return reading

    @classmethod
    def suits_chains(cls) -> bool:
        return (cls.act_on_chain, cls.sense_chain) != (Plugin.act_on_chain, Plugin.sense_chain)


def installed_plugins() -> list[str]:
    return sorted(entry_points(group=ENTRY_POINT_GROUP).names)


@cache
def find_plugin(name: str) -> type[Plugin]:
    """The class that an installed package offers under `name`."""
    found = {point.value: point for point in entry_points(group=ENTRY_POINT_GROUP, name=name)}
    if not found:
        valid = ", ".join(installed_plugins()) or "none, so install this package again"
        raise InputError(f"plugins: unknown plugin {name!r} (installed: {valid})")
    if len(found) > 1:
        raise InputError(f"plugins: {name} is offered by both {' and '.join(found)}")
    [(target, point)] = found.items()
    try:
        plugin = point.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"plugins: {name} ({target}) does not load: {error}") from None
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        raise InputError(f"plugins: {name} ({target}) is not a subclass of Plugin")
    return plugin
