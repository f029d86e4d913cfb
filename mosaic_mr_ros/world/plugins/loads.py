"""Plugins that change the plant's dynamics."""

from pydantic import Field

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.world.pendulum import GRAVITY, in_wind
from mosaic_mr_ros.world.plugin import ChainScene, JointName, LinkName, Plugin, Scene
from mosaic_mr_ros.world.schedule import Dwell, Schedule, UnsignedSchedule, oscillation, scheduled
from mosaic_mr_ros.world.vectors import add


class Wind(Plugin):
    """A downward force at the tip (equation 3.3)."""

    class Settings(Schema):
        force: Schedule = Field((0.0,), description="Force, N: one value, or a list to cycle.")
        every: Dwell = 10.0
        swing: float = Field(
            0.0, ge=0, le=1e4, description="Amplitude of a sine that is added to the force, N."
        )
        swing_period: float = Field(60.0, ge=0.1, description="Period of that sine, s.")
        joint: LinkName = None

    def act(self, scene: Scene) -> None:
        scene.pendulum = in_wind(scene.pendulum, self._force(scene))

    def act_on_chain(self, scene: ChainScene) -> None:
        scene.force = add(scene.force, (0.0, 0.0, -self._force(scene)))
        scene.force_link = self.link

    def _force(self, scene: Scene | ChainScene) -> float:
        settings = self.settings
        force = scheduled(settings.force, settings.every, scene.time)
        force += oscillation(settings.swing, settings.swing_period, scene.time)
        scene.truth["wind"] = force
        return force


class Payload(Plugin):
    """A point mass at the tip."""

    class Settings(Schema):
        mass: UnsignedSchedule = Field(
            (0.0,), description="Mass, kg: one value, or a list to cycle."
        )
        every: Dwell = 10.0
        joint: LinkName = None

    def act(self, scene: Scene) -> None:
        mass, bare = self._mass(scene), scene.pendulum
        scene.pendulum = bare._replace(
            inertia=bare.inertia + mass * bare.length**2,
            gravity=bare.gravity + mass * GRAVITY * bare.length,
        )

    def act_on_chain(self, scene: ChainScene) -> None:
        scene.payload += self._mass(scene)
        scene.payload_link = self.link

    def _mass(self, scene: Scene | ChainScene) -> float:
        scene.truth["payload"] = scheduled(self.settings.mass, self.settings.every, scene.time)
        return scene.truth["payload"]


class CurlField(Plugin):
    """A force at the tip, at right angles to its velocity. It cannot turn a single joint."""

    class Settings(Schema):
        viscosity: Schedule = Field(
            (13.0,),
            description="Force at 1 m/s, N, anticlockwise about the last joint's axis: "
            "one value, or a list to cycle.",
        )
        every: Dwell = 10.0

    def act_on_chain(self, scene: ChainScene) -> None:
        viscosity = scheduled(self.settings.viscosity, self.settings.every, scene.time)
        scene.curl += viscosity
        scene.truth["curl_field"] = viscosity


class Friction(Plugin):
    """Coulomb friction on top of the plant's own."""

    class Settings(Schema):
        coulomb: UnsignedSchedule = Field(
            (0.1,), description="Friction torque, Nm: one value, or a list to cycle."
        )
        every: Dwell = 10.0
        joint: JointName = None

    def act(self, scene: Scene) -> None:
        coulomb = scene.pendulum.coulomb + self._coulomb(scene)
        scene.pendulum = scene.pendulum._replace(coulomb=coulomb)

    def act_on_chain(self, scene: ChainScene) -> None:
        scene.coulomb += self._coulomb(scene) * self.joints

    def _coulomb(self, scene: Scene | ChainScene) -> float:
        scene.truth["friction"] = scheduled(self.settings.coulomb, self.settings.every, scene.time)
        return scene.truth["friction"]
