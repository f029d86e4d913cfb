"""Plugins that change the pendulum's dynamics."""

from pydantic import Field

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.world.pendulum import in_wind
from mosaic_mr_ros.world.plugin import Plugin, Scene
from mosaic_mr_ros.world.schedule import Dwell, Schedule, UnsignedSchedule, oscillation, scheduled

_GRAVITY = 9.81  # m/s², as in the paper's pendulum


class Wind(Plugin):
    """A downward force at the tip (equation 3.3)."""

    class Settings(Schema):
        force: Schedule = Field((0.0,), description="Force, N: one value, or a list to cycle.")
        every: Dwell = 10.0
        swing: float = Field(
            0.0, ge=0, le=1e4, description="Amplitude of a sine that is added to the force, N."
        )
        swing_period: float = Field(60.0, ge=0.1, description="Period of that sine, s.")

    def act(self, scene: Scene) -> None:
        settings = self.settings
        force = scheduled(settings.force, settings.every, scene.time)
        force += oscillation(settings.swing, settings.swing_period, scene.time)
        scene.pendulum = in_wind(scene.pendulum, force)
        scene.truth["wind"] = force


class Payload(Plugin):
    """A point mass at the tip."""

    class Settings(Schema):
        mass: UnsignedSchedule = Field(
            (0.0,), description="Mass, kg: one value, or a list to cycle."
        )
        every: Dwell = 10.0

    def act(self, scene: Scene) -> None:
        mass = scheduled(self.settings.mass, self.settings.every, scene.time)
        bare = scene.pendulum
        scene.pendulum = bare._replace(
            inertia=bare.inertia + mass * bare.length**2,
            gravity=bare.gravity + mass * _GRAVITY * bare.length,
        )
        scene.truth["payload"] = mass


class Friction(Plugin):
    """Coulomb friction on top of the pendulum's own."""

    class Settings(Schema):
        coulomb: UnsignedSchedule = Field(
            (0.1,), description="Friction torque, Nm: one value, or a list to cycle."
        )
        every: Dwell = 10.0

    def act(self, scene: Scene) -> None:
        coulomb = scheduled(self.settings.coulomb, self.settings.every, scene.time)
        scene.pendulum = scene.pendulum._replace(coulomb=scene.pendulum.coulomb + coulomb)
        scene.truth["friction"] = coulomb
