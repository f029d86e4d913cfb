"""The pendulum with its plugins, for the simulator node and for offline use."""

import math
from typing import Any

from pydantic import Field

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world.host import Host, HostSettings
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, step
from mosaic_mr_ros.world.plugin import Plugin, Reading, Scene
from mosaic_mr_ros.world.schedule import TIME_TOLERANCE

_PAPER = Pendulum()
_NOISE_PERIOD = 0.05  # s: the paper draws once in each of its steps
_GRIP = 0.02  # s, the time constant with which a hand stops the rod


class WorldSettings(HostSettings):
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


class World(Host[WorldSettings, float, Reading]):
    """`World(plugins=["wind"], wind={"force": 5}).step(torque, 0.05)` gives the next reading."""

    def __init__(self, settings: WorldSettings | None = None, /, **values: Any) -> None:
        super().__init__(settings or WorldSettings.for_plugins(values).parse(values))
        self._noise = self._next_draw = 0.0
        self.reset()

    def configure(self, settings: WorldSettings) -> None:
        super().configure(settings)
        self._pendulum = Pendulum(*(getattr(settings, name) for name in Pendulum._fields))

    def reset(self, angle: float | None = None, velocity: float = 0.0) -> None:
        """Put the rod back, as a hand would. Time, schedules, delays and fatigue run on."""
        if angle is None:
            spread = self.settings.start_spread
            angle = self.settings.start_angle + self._random.uniform(-spread, spread)
        self.angle, self.velocity = float(angle), float(velocity)

    def read(self) -> Reading | None:
        """What the joint reports now, or None if that is lost."""
        reading = Reading(self.time, self.angle, self.velocity, self._take_effort())
        for plugin in self.acting:
            sensed = plugin.sense(reading)
            if sensed is None:
                return None
            reading = sensed
        return reading

    def stage(self, time: float, dt: float, angle: float, velocity: float, torque: float) -> Scene:
        """A step as the plugins leave it, before it is taken."""
        scene = Scene(time, dt, angle, velocity, self._pendulum, float(torque))
        for plugin in self.acting:
            plugin.act(scene)
        return scene

    def _admit(self, name: str, plugin: Plugin) -> None:
        if (type(plugin).act, type(plugin).sense) == (Plugin.act, Plugin.sense):
            raise InputError(f"{name} acts only on a mechanism with several joints")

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
