"""The description of a true plant with several joints: its links, drives and limits."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.core.settings import ordered
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world import chain
from mosaic_mr_ros.world.pendulum import GRAVITY
from mosaic_mr_ros.world.vectors import UNTURNED, ZERO, Vector, about, compose

_AXES = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
_LIMITS = {"kind", "torque_limit", "max_speed", "travel"}  # all that an agent is told


class Link(Schema):
    """A joint and the body that it moves, placed as in a URDF. Units are SI."""

    name: str = Field(min_length=1, description="The joint's name.")
    kind: Literal["revolute", "prismatic"] = "revolute"
    origin: Vector = Field(ZERO, description="The joint's place in the last link's frame.")
    orientation: Vector = Field(ZERO, description="Its roll, pitch and yaw in that frame.")
    axis: Vector = Field(description="The joint's axis in its own frame.")
    zero: float = Field(0.0, description="What the joint reads in the pose that is described.")
    start: float = Field(0.0, description="Where trials start, from that pose.")
    mass: float = Field(gt=0)
    centre: Vector = Field(ZERO, description="The centre of mass.")
    inertia: tuple[float, float, float, float, float, float] = Field(
        description="About the centre of mass: xx, yy, zz, xy, xz, yz."
    )
    damping: float = Field(0.0, ge=0, description="Viscous friction.")
    coulomb: float = Field(0.0, ge=0, description="Coulomb friction.")
    stiffness: float = Field(0.0, ge=0, description="Of a spring that pulls to `zero`.")
    gain: float = Field(1.0, description="Torque for a unit of command.")
    back_emf: float = Field(0.0, ge=0, description="Command that a unit of speed cancels.")
    torque_limit: float | None = Field(None, gt=0, description="Largest command. Unset: passive.")
    max_speed: float = Field(gt=0)
    travel: tuple[float, float] | None = Field(
        None, description="From the pose that is described. No end stop enforces it."
    )

    @field_validator("axis")
    @classmethod
    def _unit(cls, axis: Vector) -> Vector:
        if not (length := math.hypot(*axis)):
            raise ValueError("must not be zero")
        return axis[0] / length, axis[1] / length, axis[2] / length

    @field_validator("inertia")
    @classmethod
    def _positive(cls, inertia: tuple[float, ...]) -> tuple[float, ...]:
        if np.linalg.eigvalsh(_tensor(inertia))[0] <= 0:
            raise ValueError("must be positive definite")
        return inertia

    _travel = field_validator("travel")(ordered)

    def changed(self, **values: Any) -> "Link":
        return self.parse({**self.model_dump(), **values}, self.name)


def _tensor(inertia: tuple[float, ...]) -> Array:
    xx, yy, zz, xy, xz, yz = inertia
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


@dataclass(frozen=True)
class Plant:
    """A serial chain from its base. Gravity pulls along −z."""

    links: tuple[Link, ...]
    tip: Vector  # in the last link's frame
    period: float  # s between commands, as its users run it
    gravity: float = GRAVITY

    def __post_init__(self) -> None:
        if not self.links:
            raise InputError("a plant needs at least one link")
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise InputError(f"two joints are named {twice[0]}")
        if not 0 < self.period < math.inf:
            raise InputError(f"period must be a positive time, got {self.period}")
        if len(self.tip) != 3 or not np.isfinite([*self.tip, self.gravity]).all():
            raise InputError("tip must be three finite numbers, and gravity must be finite")

    @property
    def names(self) -> list[str]:
        return [link.name for link in self.links]

    @property
    def joints(self) -> dict[str, dict[str, Any]]:
        """What a user would tell the agent: `Agent(joints=plant.joints, period=plant.period)`."""
        joints = {}
        for link in self.links:
            joints[link.name] = link.model_dump(include=_LIMITS, exclude_none=True)
            if link.travel:
                joints[link.name]["travel"] = tuple(end + link.zero for end in link.travel)
        return joints

    @cached_property
    def driven(self) -> Array:
        """The indices of the driven joints."""
        return np.flatnonzero([link.torque_limit is not None for link in self.links])

    @cached_property
    def torque_limits(self) -> Array:
        """One for each driven joint."""
        return np.array([self.links[index].torque_limit for index in self.driven], float)

    @cached_property
    def continuous(self) -> Array:
        """Whether each joint turns without end."""
        return np.array([link.kind == "revolute" and not link.travel for link in self.links])

    @cached_property
    def zeros(self) -> Array:
        return np.array([link.zero for link in self.links])

    @property
    def start(self) -> Array:
        """The positions from which trials start."""
        return self.zeros + [link.start for link in self.links]

    @cached_property
    def start_tip(self) -> Array:
        return self.tip_at(self.start)

    @cached_property
    def records(self) -> Array:
        """The links as the kernels of `chain.py` take them."""
        records = np.zeros(len(self.links) + 1, chain.LINK)
        records["gravity"], records["orientation"] = self.gravity, (UNTURNED[0], *ZERO)
        records["origin"][-1] = self.tip
        for record, link in zip(records, self.links, strict=False):
            for name in ("zero", "mass", "coulomb", "stiffness", "origin", "axis", "centre"):
                record[name] = getattr(link, name)
            rotation = UNTURNED
            for axis, angle in zip(_AXES, link.orientation, strict=True):
                rotation = compose(about(axis, angle), rotation)
            record["orientation"] = rotation[0], *rotation[1]
            record["prismatic"], record["inertia"] = link.kind == "prismatic", _tensor(link.inertia)
            record["damping"] = link.damping + abs(link.gain) * link.back_emf
        return records

    def step(self, load: chain.Load, acting: Array, state: Array, dt: float) -> Array:
        """The state after `dt`. The arrays are those of `chain.py:step`."""
        return chain.step(self.records, load, acting, state, dt)

    def points(self, positions: ArrayLike) -> Array:
        """Where each joint is, and then the tip, in m. The shape is (n + 1, 3)."""
        return chain.points(self.records, self.per_joint(positions, "positions"))

    def tip_at(self, positions: ArrayLike) -> Array:
        return self.points(positions)[-1]

    def limited(self, command: ArrayLike) -> Array:
        """The command within the drives' limits."""
        limits = self.torque_limits
        return np.minimum(np.maximum(self.per_drive(command), -limits), limits)

    def per_drive(self, command: ArrayLike) -> Array:
        return _checked(command, len(self.driven), "the command", "driven joint")

    def per_joint(self, values: ArrayLike, what: str) -> Array:
        return _checked(values, len(self.links), what, "joint")


def _checked(values: ArrayLike, count: int, what: str, each: str) -> Array:
    """`values` as `count` finite floats. Kernels do not check their bounds."""
    try:
        array = np.array(values, float, ndmin=1)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (count,) or not math.isfinite(sum(array.tolist())):
        raise InputError(
            f"{what} must be {count} finite numbers, one for each {each}, got {values!r:.60}"
        )
    return array
