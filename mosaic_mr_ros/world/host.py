"""What every world does with its plugins: their settings, their randomness and the clock."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, create_model, field_validator

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.world.imposed import Imposed, Restarted
from mosaic_mr_ros.world.plugin import Plugin, find_plugin, installed_plugins


class HostSettings(Schema):
    """Each listed plugin adds a namespace of its own name."""

    rate: float = Field(200.0, ge=5, le=2000, description="Steps and readings a second, Hz.")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of all randomness.")
    plugins: tuple[str, ...] = Field(
        ("wind",), max_length=64, description="Plugins, in the order in which they act."
    )
    imposed: str = Field(
        "", description="A trial's load and partner, as JSON. `mosaic-mr experiment` sets it."
    )

    @field_validator("plugins", mode="before")
    @classmethod
    def _none_is_empty(cls, plugins: Any) -> Any:
        return () if plugins is None else plugins  # ROS hands over `[]` as no value

    @classmethod
    def for_plugins(cls, values: Mapping[str, Any]) -> type[Self]:
        """This schema with a namespace for each plugin that `values` lists."""
        listed = HostSettings.parse({k: v for k, v in values.items() if k == "plugins"}).plugins
        namespaces: dict[str, Any] = {}
        for name in listed:
            if name in namespaces or name in cls.model_fields:
                raise InputError(f"plugins: the name {name} is used twice")
            schema = find_plugin(name).Settings
            namespaces[name] = (schema, Field({}, validate_default=True))
        return create_model(cls.__name__, __base__=cls, **namespaces)

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        if problem["type"] == "extra_forbidden" and problem["loc"][0] in installed_plugins():
            name = problem["loc"][0]
            if name not in cls.model_fields:
                return f"{name} is not listed in plugins"
        return super()._explain(problem)


class Host[SettingsT: HostSettings, TorqueT, ReadingT](ABC):
    """A plant's subclass says how it moves and what it reads."""

    def __init__(self, settings: SettingsT) -> None:
        # One stream each, so that listing a sensor fault leaves the motion as it was.
        self._random = np.random.default_rng(settings.seed)
        self.plugins: dict[str, Plugin] = {
            name: find_plugin(name)(
                getattr(settings, name), np.random.default_rng([settings.seed, *name.encode()])
            )
            for name in settings.plugins
        }
        self.acting = list(self.plugins.values())  # with those imposed
        self.time = self._read_at = 0.0
        self._imposed = ""
        self.configure(settings)
        self.truth: dict[str, float] = {}
        self._impulse: Any = 0.0

    def configure(self, settings: SettingsT) -> None:
        """Take new settings for the same plugins, without disturbing the motion."""
        if settings.imposed != self._imposed:
            self.impose(Imposed.from_json(settings.imposed or "{}"), settings.seed)
        self.settings, self._imposed = settings, settings.imposed
        for name, plugin in self.plugins.items():
            plugin.settings = getattr(settings, name)

    def impose(self, imposed: Imposed, seed: int) -> None:
        """Start a trial's plugins, in place of the last trial's."""
        acting: dict[str, Plugin | None] = dict(self.plugins)
        for name, values in imposed.plugins.items():
            acting[name] = None
            if values is not None:
                kind = find_plugin(name)
                random = np.random.default_rng([seed, imposed.trial, *name.encode()])
                plugin = kind(kind.Settings.parse(values, name), random)
                self._admit(name, plugin)
                acting[name] = Restarted(plugin, self.time)
        self.acting = [plugin for plugin in acting.values() if plugin]

    @abstractmethod
    def _admit(self, name: str, plugin: Plugin) -> None:
        """Fit a new plugin to this plant, or refuse one that would have no effect on it."""

    def set(self, plugin: str, **values: Any) -> None:
        """Change some settings of one plugin: `world.set("wind", force=5)`."""
        if plugin not in self.plugins:
            raise InputError(f"{plugin} is not among the plugins {', '.join(self.plugins)}")
        current = self.settings.model_dump()
        current[plugin].update(values)
        self.configure(self.settings.parse(current))

    def step(self, torque: TorqueT, dt: float) -> ReadingT | None:
        """Hold `torque` for `dt` while the sensors run; their last reading, None if it is lost."""
        steps = self._steps(dt)
        for _ in range(steps):
            self._move(torque, dt / steps)
            reading = self.read()
        return reading

    def advance(self, torque: TorqueT, dt: float) -> None:
        """Hold `torque` for `dt` without reading the sensors."""
        steps = self._steps(dt)
        for _ in range(steps):
            self._move(torque, dt / steps)

    @abstractmethod
    def read(self) -> ReadingT | None:
        """What the sensors report now, or None if that is lost."""

    @abstractmethod
    def _move(self, torque: TorqueT, dt: float) -> None:
        """Take one step, and add it to `time` and the motor's torque to `_impulse`."""

    def _take_effort(self) -> Any:
        """The motor's mean torque since this was last called."""
        elapsed = self.time - self._read_at
        effort = self._impulse / elapsed if elapsed else 0.0
        self._impulse, self._read_at = 0.0, self.time
        return effort

    def _steps(self, dt: float) -> int:
        if not 0 < dt < math.inf:
            raise InputError(f"dt must be a positive time, got {dt}")
        return max(1, round(dt * self.settings.rate))
