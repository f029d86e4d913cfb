"""The benchmark task as a Gymnasium environment, on the plant that the simulator steps.

gymnasium.make("mosaic_mr_ros.world.environment:MosaicPendulum-v0", winds=[0, 2, 5])
"""

import itertools
import math
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Goal, Schema
from mosaic_mr_ros.world.laws import GOAL, WIND, state_reward
from mosaic_mr_ros.world.pendulum import ACCELERATION_NOISE, Pendulum, in_wind, step

Observation = NDArray[np.float64]

_PIXELS = 128  # a frame's width and height
_ROD_LENGTH, _ROD_RADIUS = 54, 3  # pixels, so that the rod stays within the frame
_PALETTE = np.array([(255, 255, 255), (31, 119, 180)], dtype=np.uint8)  # background and rod


class EnvironmentSettings(Schema):
    """The defaults are the benchmark."""

    winds: tuple[float, ...] = Field((0.0, WIND), min_length=1, max_length=64, description="N.")
    goals: Goal[tuple[float, ...]] = Field(
        (-GOAL, GOAL), min_length=1, max_length=64, description="rad."
    )
    start_spread: float = Field(
        math.pi / 4, ge=0, le=math.pi, description="Starts lie this near to hanging, rad."
    )
    torque_limit: float = Field(15.0, gt=0, le=1e4, description="Nm.")
    torque_cost: float = Field(0.005, ge=0, description="c in the cost ½·c·torque².")
    max_speed: float = Field(4 * math.pi, gt=0, description="A trial ends past it, rad/s.")
    period: float = Field(0.05, ge=0.002, le=0.2, description="Length of a step, s.")
    duration: float = Field(10.0, ge=0.2, description="Length of a trial, s.")


class Start(Schema):
    """The `options` of `reset`: each is drawn unless it is given."""

    wind: float
    goal: Goal[float]
    angle: float


class PendulumEnvironment(gymnasium.Env[Observation, NDArray[np.floating]]):
    """Swing up and hold near a hidden goal, in a hidden wind.

    The observation is (angle, velocity, state reward): the arguments of `Agent.act`. The action is
    the torque in Nm. A step's reward is the reward rate times the period, so that an episode's sum
    is the studies' `return`. Contexts come in shuffled rounds; only `reset`'s info names them.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(
        self, pendulum: Pendulum | None = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be 'rgb_array' or None, got {render_mode!r}")
        self.settings = EnvironmentSettings.parse(settings)
        self.render_mode = render_mode
        self.metadata = {**self.metadata, "render_fps": round(1 / self.settings.period)}
        self.pendulum = Pendulum(*map(float, pendulum or Pendulum()))
        self.contexts = list(itertools.product(self.settings.winds, self.settings.goals))
        bound = np.array([math.pi, np.finfo(np.float32).max, 1.0])
        self.observation_space = gymnasium.spaces.Box(-bound, bound, dtype=np.float64)
        limit = self.settings.torque_limit
        self.action_space = gymnasium.spaces.Box(-limit, limit, (1,))
        self._round: list[int] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._round:
            self._round = self.np_random.permutation(len(self.contexts)).tolist()
        wind, goal = self.contexts[self._round.pop()]
        angle = math.pi + self.settings.start_spread * self.np_random.uniform(-1, 1)
        start = Start.parse({"wind": wind, "goal": goal, "angle": angle, **(options or {})})
        # Its own stream: a seed then gives the same trials to agents that end some early.
        self._noise = np.random.default_rng(self.np_random.integers(2**63))
        self._plant = in_wind(self.pendulum, start.wind)
        self._goal, self._angle, self._velocity = start.goal, start.angle, 0.0
        self._steps_left = round(self.settings.duration / self.settings.period)
        return self._observe(), start.model_dump()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        settings = self.settings
        torque = float(np.asarray(action).item())
        if math.isnan(torque):
            raise InputError("the action is NaN")
        torque = min(max(torque, -settings.torque_limit), settings.torque_limit)
        rate = state_reward(self._angle, self._goal) - 0.5 * settings.torque_cost * torque**2
        noise = ACCELERATION_NOISE * self._noise.standard_normal()
        self._angle, self._velocity = step(
            self._plant, self._angle, self._velocity, torque, settings.period, noise
        )
        self._steps_left -= 1
        too_fast = abs(self._velocity) > settings.max_speed
        return self._observe(), rate * settings.period, too_fast, self._steps_left <= 0, {}

    def render(self) -> Any:
        """An RGB image of the rod. Like the observation, it shows neither goal nor wind."""
        if self.render_mode is None:
            return None
        offsets = (_PIXELS - 1) / 2 - np.arange(_PIXELS)
        # Each pixel in the rod's frame, with the real axis along it.
        points = (offsets[:, None] - 1j * offsets) * np.exp(-1j * self._angle)
        on_rod = np.abs(points - points.real.clip(0, _ROD_LENGTH)) <= _ROD_RADIUS
        return _PALETTE.take(on_rod.astype(np.intp), axis=0)

    def _observe(self) -> Observation:
        return np.array([wrap(self._angle), self._velocity, state_reward(self._angle, self._goal)])


gymnasium.register("MosaicPendulum-v0", f"{__name__}:PendulumEnvironment")
