"""A world as a driver shows it: named joints, each with its own zero and direction."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.signals.joint import Columns, JointSettings
from mosaic_mr_ros.signals.model import ModelSettings
from mosaic_mr_ros.world.chain_world import ChainWorld, ChainWorldSettings
from mosaic_mr_ros.world.host import Host
from mosaic_mr_ros.world.world import World, WorldSettings

_ABSURD_TORQUE = 1e6  # Nm, a hundred times the largest torque_limit


class ClockSettings(Schema):
    clock: bool = Field(False, description="Keep simulated time and publish it on /clock.")
    real_time_factor: float = Field(
        1.0, ge=0.05, le=20, description="Simulated seconds in a real one, at most. Needs `clock`."
    )

    @model_validator(mode="after")
    def _factor_needs_clock(self) -> Self:
        if self.real_time_factor != 1 and not self.clock:
            raise ValueError("real_time_factor needs clock: true")
        return self


class RodSettings(ClockSettings, JointSettings, WorldSettings):
    """The plant's and the plugins' settings can be set while it runs."""

    def driver(self) -> "SimulatedDriver":
        return _Rod(World(self), [self], [0])


class ModelledSettings(ClockSettings, ChainWorldSettings, ModelSettings):
    """The plugins' settings can be set while it runs."""

    def driver(self) -> "SimulatedDriver":
        world = ChainWorld(self.usual_task().plant, self)
        frames = [joint.frame(name) for name, joint in self.chain.items()]
        return _Chain(world, frames, world.plant.driven.tolist())


def simulator_schema(values: Mapping[str, Any]) -> type[RodSettings] | type[ModelledSettings]:
    return (ModelledSettings if values.get("model") else RodSettings).for_plugins(values)


class SimulatedDriver(ABC):
    """Like forward_command_controller, it keeps the last command until another comes."""

    def __init__(
        self, world: Host[Any, Any, Any], frames: Sequence[JointSettings], driven: list[int]
    ) -> None:
        self.world, self.driven = world, driven
        self.names = [frame.joint for frame in frames]
        self._zeros = np.array([frame.upright_position for frame in frames])
        self._signs = np.array([frame.direction for frame in frames], float)
        self._torques = np.zeros(len(driven))

    def accepts(self, command: Sequence[float]) -> bool:
        return len(command) == len(self.driven) and all(abs(u) < _ABSURD_TORQUE for u in command)

    def hold(self, command: Sequence[float]) -> None:
        self._torques = self._signs[self.driven] * command

    def read(self) -> Columns | None:
        """None if the reading is lost. A passive joint's effort is 0."""
        if (reading := self.world.read()) is None:
            return None
        _, positions, velocities, driven_efforts = reading
        signs, efforts = self._signs, np.zeros(len(self.names))
        efforts[self.driven] = driven_efforts
        speeds = [] if velocities is None else (signs * velocities).tolist()
        return (self._zeros + signs * positions).tolist(), speeds, (signs * efforts).tolist()

    @abstractmethod
    def advance(self, dt: float) -> None: ...

    @abstractmethod
    def reset(self) -> str:
        """Put the mechanism back, and say where it is."""


class _Rod(SimulatedDriver):
    world: World

    def advance(self, dt: float) -> None:
        self.world.advance(self._torques.item(), dt)

    def reset(self) -> str:
        self.world.reset()
        return f"at rest, {math.degrees(self.world.angle):.0f}° from upright"


class _Chain(SimulatedDriver):
    world: ChainWorld

    def advance(self, dt: float) -> None:
        self.world.advance(self._torques, dt)

    def reset(self) -> str:
        self.world.reset()
        places = zip(self.names, self.world.positions, strict=True)
        return f"at rest, {', '.join(f'{name} at {position:.2f}' for name, position in places)}"
