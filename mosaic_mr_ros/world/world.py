"""The pendulum with its plugins, for the simulator node and for offline use."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field, create_model, field_validator

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, step
from mosaic_mr_ros.world.plugin import Plugin, Reading, Scene, find_plugin, installed_plugins
from mosaic_mr_ros.world.schedule import TIME_TOLERANCE

_PAPER = Pendulum()
_NOISE_PERIOD = 0.05  # s: the paper draws once in each of its steps
_GRIP = 0.02  # s, the time constant with which a hand stops the rod


class WorldSettings(Schema):
    """The plant. Each listed plugin adds a namespace of its own name."""

    inertia: float = Field(_PAPER.inertia, ge=1e-4, le=1e4, description="Inertia, kg m².")
    gravity: float = Field(
        _PAPER.gravity, ge=0, le=1e4, description="Torque of the weight when horizontal, Nm."
    )
    damping: float = Field(_PAPER.damping, ge=0, le=1e3, description="Viscous friction, Nm s/rad.")
    coulomb: float = Field(_PAPER.coulomb, ge=0, le=1e3, description="Coulomb friction, Nm.")
    length: float = Field(
        _PAPER.length, gt=0, le=100, description="Lever of the wind and of a payload, m."
    )
    noise: float = Field(
        ACCELERATION_NOISE,
        ge=0,
        le=1e3,
        description="Standard deviation of the acceleration noise, drawn every 50 ms, rad/s².",
    )
    start_angle: float = Field(
        math.pi, ge=-1e6, le=1e6, description="Angle at the start and after a reset, rad."
    )
    start_spread: float = Field(
        0.0, ge=0, le=math.pi, description="Half-width of a uniform spread of that angle, rad."
    )
    rate: float = Field(200.0, ge=5, le=2000, description="Steps and readings a second, Hz.")
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of all randomness.")
    plugins: tuple[str, ...] = Field(
        ("wind",), max_length=64, description="Plugins, in the order in which they act."
    )

    @field_validator("plugins", mode="before")
    @classmethod
    def _none_is_empty(cls, plugins: Any) -> Any:
        return () if plugins is None else plugins  # ROS hands over `[]` as no value

    @classmethod
    def for_plugins(cls, values: Mapping[str, Any]) -> type[Self]:
        """This schema with a namespace for each plugin that `values` lists."""
        listed = WorldSettings.parse({k: v for k, v in values.items() if k == "plugins"}).plugins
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


class World:
    """`World(plugins=["wind"], wind={"force": 5}).step(torque, 0.05)` gives the next reading."""

    def __init__(self, settings: WorldSettings | None = None, /, **values: Any) -> None:
        settings = settings or WorldSettings.for_plugins(values).parse(values)
        # One stream each, so that listing a sensor fault leaves the motion as it was.
        self._random = np.random.default_rng(settings.seed)
        self.plugins: dict[str, Plugin] = {
            name: find_plugin(name)(
                getattr(settings, name), np.random.default_rng([settings.seed, *name.encode()])
            )
            for name in settings.plugins
        }
        self.configure(settings)
        self.time = 0.0
        self.truth: dict[str, float] = {}
        self._noise = self._next_draw = 0.0
        self._impulse = self._read_at = 0.0
        self.reset()

    def configure(self, settings: WorldSettings) -> None:
        """Take new settings for the same plugins, without disturbing the motion."""
        self.settings = settings
        self._pendulum = Pendulum(*(getattr(settings, name) for name in Pendulum._fields))
        for name, plugin in self.plugins.items():
            plugin.settings = getattr(settings, name)

    def set(self, plugin: str, **values: Any) -> None:
        """Change some settings of one plugin: `world.set("wind", force=5)`."""
        if plugin not in self.plugins:
            raise InputError(f"{plugin} is not among the plugins {', '.join(self.plugins)}")
        current = self.settings.model_dump()
        current[plugin].update(values)
        self.configure(self.settings.parse(current))

    def reset(self, angle: float | None = None, velocity: float = 0.0) -> None:
        """Put the rod back, as a hand would. Time, schedules, delays and fatigue run on."""
        if angle is None:
            spread = self.settings.start_spread
            angle = self.settings.start_angle + self._random.uniform(-spread, spread)
        self.angle, self.velocity = float(angle), float(velocity)

    def step(self, torque: float, dt: float) -> Reading | None:
        """Hold `torque` for `dt` while the sensors run; their last reading, None if it is lost."""
        steps = self._steps(dt)
        for _ in range(steps):
            self._move(torque, dt / steps)
            reading = self.read()
        return reading

    def advance(self, torque: float, dt: float) -> None:
        """Hold `torque` for `dt` without reading the sensors."""
        steps = self._steps(dt)
        for _ in range(steps):
            self._move(torque, dt / steps)

    def read(self) -> Reading | None:
        """What the joint reports now, or None if that is lost."""
        elapsed = self.time - self._read_at
        effort = self._impulse / elapsed if elapsed else 0.0
        self._impulse, self._read_at = 0.0, self.time
        reading = Reading(self.time, self.angle, self.velocity, effort)
        for plugin in self.plugins.values():
            sensed = plugin.sense(reading)
            if sensed is None:
                return None
            reading = sensed
        return reading

    def _steps(self, dt: float) -> int:
        if not 0 < dt < math.inf:
            raise InputError(f"dt must be a positive time, got {dt}")
        return max(1, round(dt * self.settings.rate))

    def stage(self, time: float, dt: float, angle: float, velocity: float, torque: float) -> Scene:
        """A step as the plugins leave it, before it is taken."""
        scene = Scene(time, dt, angle, velocity, self._pendulum, float(torque))
        for plugin in self.plugins.values():
            plugin.act(scene)
        return scene

    def _move(self, torque: float, dt: float) -> None:
        scene = self.stage(self.time, dt, self.angle, self.velocity, torque)
        if self.time + TIME_TOLERANCE >= self._next_draw:
            self._noise = self._random.normal(0, self.settings.noise)
            self._next_draw = self.time + _NOISE_PERIOD
        if scene.held:
            lost = -self.velocity * math.expm1(-dt / _GRIP)
            self.angle += lost * _GRIP
            self.velocity -= lost
        else:
            total = scene.torque + scene.external + scene.load
            self.angle, self.velocity = step(
                scene.pendulum, self.angle, self.velocity, total, dt, self._noise
            )
        self.time += dt
        self._impulse += scene.torque * dt
        self.truth = {"wind": 0.0, "partner_torque": scene.external, **scene.truth}
