"""Plugins for the physics that real rigs add to an ideal pendulum."""

import math

from pydantic import Field

from mosaic_mr_ros.core.schema import Goal, Schema
from mosaic_mr_ros.world.plugin import Plugin, Scene


class Motor(Plugin):
    """A motor that ignores small commands and saturates on large ones."""

    class Settings(Schema):
        dead_band: float = Field(0.0, ge=0, le=1e4, description="Command that is lost, Nm.")
        saturation: float | None = Field(
            None, gt=0, le=1e4, description="Torque that it nears along a tanh, Nm. Unset: none."
        )

    def act(self, scene: Scene) -> None:
        size, most = max(abs(scene.torque) - self.settings.dead_band, 0.0), self.settings.saturation
        scene.torque = math.copysign(most * math.tanh(size / most) if most else size, scene.torque)


class Drag(Plugin):
    """Air resistance, which grows with the square of the speed."""

    class Settings(Schema):
        coefficient: float = Field(0.05, ge=0, le=100, description="Torque at 1 rad/s, Nm.")

    def act(self, scene: Scene) -> None:
        damping = scene.pendulum.damping + self.settings.coefficient * abs(scene.velocity)
        scene.pendulum = scene.pendulum._replace(damping=damping)


class Magnet(Plugin):
    """Pulls the rod towards one angle when it is near."""

    class Settings(Schema):
        angle: Goal[float] = Field(0.5, description="Where it is, rad from upright.")
        torque: float = Field(2.0, ge=-1e4, le=1e4, description="Its strongest pull, Nm.")
        width: float = Field(0.3, ge=0.01, le=1, description="Distance of that pull, rad.")

    def act(self, scene: Scene) -> None:
        widths = math.remainder(scene.angle - self.settings.angle, math.tau) / self.settings.width
        scene.load -= self.settings.torque * widths * math.exp((1 - widths**2) / 2)
