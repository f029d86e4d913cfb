"""A Gymnasium environment for each preset mechanism.

gymnasium.make("mosaic_mr_ros.world.chain_environment:MosaicCartPole-v0", plugins=["wind"])
"""

from typing import Any

import gymnasium
import numpy as np
from pydantic import Field

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.chain_rollout import excursions
from mosaic_mr_ros.world.chain_task import Task, preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld, ChainWorldSettings
from mosaic_mr_ros.world.plugin import ChainReading
from mosaic_mr_ros.world.presets import PRESETS

# Earned for each second within the limits. No task costs as much, so leaving them never pays.
HEALTHY_REWARD = 2.0
_START_SPREAD = 0.01  # m or rad: a mechanism that has nearly come to rest


class EnvironmentSettings(ChainWorldSettings):
    duration: float = Field(10.0, ge=0.2, le=1e6, description="Length of a trial, s.")


class Start(Schema):
    """The `options` of `reset`: each is drawn unless it is given."""

    positions: tuple[float, ...]
    goal: int = Field(ge=0)


class ChainEnvironment(gymnasium.Env[Array, Array]):
    """Reach and hold a hidden goal. `settings` are those of `ChainWorld`, and `duration`.

    The observation is the positions, the velocities if they are sensed, and the state's reward;
    `arguments` splits it for `Agent.act`. The action is the command of each driven joint. A step's
    reward is the reward rate times the period. A trial ends past a joint's travel or speed.
    """

    def __init__(self, task: Task | str, render_mode: None = None, **settings: Any) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode must be None, got {render_mode!r}")
        self.task = task if isinstance(task, Task) else preset_task(task)
        plant = self.task.plant
        self.joints, self.period = self.task.joints, plant.period
        given = {"rate": 1 / plant.period, "plugins": (), "start_spread": _START_SPREAD, **settings}
        self.settings = EnvironmentSettings.for_plugins(given).parse(given)
        self.world = ChainWorld(plant, self.settings)
        size = len(plant.links) * (1 if self.settings.positions_only else 2) + 1
        bound = float(np.finfo(np.float32).max)
        self.observation_space = gymnasium.spaces.Box(-bound, bound, (size,), np.float64)
        limits = plant.torque_limits.astype(np.float32)
        self.action_space = gymnasium.spaces.Box(-limits, limits)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """A new world, so that schedules and delays start again and a seed repeats a trial."""
        super().reset(seed=seed)
        own, goals = int(self.np_random.integers(2**63)), len(self.task.goals)
        world = ChainWorld(self.task.plant, self.settings.model_copy(update={"seed": own}))
        drawn = {"positions": world.positions.tolist(), "goal": int(self.np_random.integers(goals))}
        start = Start.parse({**drawn, **(options or {})})
        if start.goal >= goals:
            raise InputError(f"goal must be an index from 0 to {goals - 1}, got {start.goal}")
        world.reset(start.positions)
        self.world, self._goal = world, start.goal
        self._steps_left = round(self.settings.duration / self.period)
        self._reading = ChainReading(0.0, world.positions, world.velocities, np.zeros(0))
        return self._observe(world.read()), start.model_dump()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        world, command = self.world, self.task.plant.limited(action)
        rate = HEALTHY_REWARD + self.task.reward(world.positions, self._goal)
        rate -= float(self.task.torque_costs.dot(command**2)) / 2
        observation = self._observe(world.step(command, self.period))
        self._steps_left -= 1
        outside = any(excursions(self.joints, world.positions, world.velocities))
        return observation, rate * self.period, outside, self._steps_left <= 0, {}

    def arguments(self, observation: Array) -> tuple[Array, Array | None, float]:
        """The positions, velocities and reward, as `Agent.act` takes them."""
        count = len(self.joints)
        velocities = None if self.settings.positions_only else observation[count:-1]
        return observation[:count], velocities, float(observation[-1])

    def _observe(self, reading: ChainReading | None) -> Array:
        self._reading = reading = reading or self._reading  # a lost reading repeats the last
        velocities = () if self.settings.positions_only else reading.velocities
        reward = self.task.reward(reading.positions, self._goal)
        return np.concatenate((reading.positions, velocities, [reward]))


for _name in PRESETS:
    _id = f"Mosaic{_name.title().replace('_', '')}-v0"
    gymnasium.register(_id, f"{__name__}:ChainEnvironment", kwargs={"task": _name})
