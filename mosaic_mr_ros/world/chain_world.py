"""A plant with several joints, and its plugins."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world import chain
from mosaic_mr_ros.world.host import Host, HostSettings
from mosaic_mr_ros.world.plant import Plant
from mosaic_mr_ros.world.plugin import ChainReading, ChainScene, Plugin
from mosaic_mr_ros.world.presets import preset


class ChainSettings(HostSettings):
    start_spread: float = Field(
        0.0, ge=0, le=np.pi, description="Half-width of a uniform spread of each joint's start."
    )
    positions_only: bool = Field(False, description="The sensors give no velocities.")


class ChainWorld(Host[ChainSettings, ArrayLike, ChainReading]):
    """`ChainWorld("cart_pole", plugins=["payload"]).step([2.0], 0.05)` gives the next reading.

    Unless `rate` is given, the plugins act once in each of the plant's periods.
    """

    def __init__(
        self, plant: Plant | str, settings: ChainSettings | None = None, /, **values: Any
    ) -> None:
        self.plant = plant = plant if isinstance(plant, Plant) else preset(plant)
        values = {"rate": 1 / plant.period, "plugins": (), **values}
        super().__init__(settings or ChainSettings.for_plugins(values).parse(values))
        for name, plugin in self.plugins.items():
            self._admit(name, plugin)
        # From the commands of the driven joints to the torques of all.
        self._drive = np.diag([link.gain for link in plant.links])[:, plant.driven]
        self.load = chain.Load()
        self.reset()

    @property
    def positions(self) -> Array:
        """True and unwrapped."""
        return self._state[0]

    @property
    def velocities(self) -> Array:
        return self._state[1]

    def configure(self, settings: ChainSettings) -> None:
        chosen = {name: self._joints_of(name, getattr(settings, name)) for name in self.plugins}
        super().configure(settings)
        for name, plugin in self.plugins.items():
            plugin.joints = chosen[name]

    def reset(
        self, positions: ArrayLike | None = None, velocities: ArrayLike | None = None
    ) -> None:
        """Put the mechanism back, as a hand would. Time, schedules and delays run on."""
        plant, spread = self.plant, self.settings.start_spread
        if positions is None:
            positions = plant.start + self._random.uniform(-spread, spread, len(plant.links))
        state = np.zeros((2, len(plant.links)))
        state[0] = plant.per_joint(positions, "positions")
        if velocities is not None:
            state[1] = plant.per_joint(velocities, "velocities")
        self._state = state

    def read(self) -> ChainReading | None:
        state = self._state.copy()  # whoever gets the reading may write to it
        efforts = np.zeros(len(self.plant.driven)) + self._take_effort()
        reading = ChainReading(self.time, state[0], state[1], efforts)
        for plugin in self.acting:
            sensed = plugin.sense_chain(reading)
            if sensed is None:
                return None
            reading = sensed
        return reading._replace(velocities=None) if self.settings.positions_only else reading

    def _admit(self, name: str, plugin: Plugin) -> None:
        if not plugin.suits_chains():
            raise InputError(f"plugins: {name} acts only on a pendulum with one joint")
        plugin.joints = self._joints_of(name, plugin.settings)

    def _joints_of(self, name: str, settings: Any) -> Array:
        names, joint = self.plant.names, getattr(settings, "joint", None)
        if joint not in (None, *names):
            raise InputError(f"{name}.joint: no joint is {joint!r} (valid: {', '.join(names)})")
        return np.array([joint in (None, each) for each in names], float)

    def _move(self, torque: ArrayLike, dt: float) -> None:
        command = self.plant.per_drive(torque)
        state, acting = self._state, np.zeros(self._state.shape)
        turning = self.plant.continuous
        scene = ChainScene(
            self.time, dt, state[0], state[1], command, acting[0], acting[1], turning
        )
        for plugin in self.acting:
            plugin.act_on_chain(scene)
        acting[0], acting[1] = scene.external + self._drive.dot(scene.torque), scene.coulomb
        x, y, z = map(float, scene.force)
        places = int(scene.payload_link), int(scene.force_link)
        self.load = chain.Load(float(scene.payload), (x, y, z), float(scene.curl), *places)
        self._state = self.plant.step(self.load, acting, state, dt)
        self.time += dt
        self._impulse = self._impulse + scene.torque * dt
        self.truth = scene.truth
