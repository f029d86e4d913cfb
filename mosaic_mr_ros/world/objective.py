"""What a task pays for: a goal that may jump or move, and the shape of the reward around it."""

import math
from collections.abc import Callable
from typing import Literal

from pydantic import Field

from mosaic_mr_ros.core.schema import Goal, Schema
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.schedule import Dwell, Schedule, oscillation, scheduled

Shape = Literal["cosine", "square", "cone", "bump", "spike", "lopsided", "sparse"]

_LOPSIDED = 3.0  # times as wide on the positive side

# Of the wrapped error and the width. Each is 1 at the goal, and no less than −1.
_SHAPES: dict[Shape, Callable[[float, float], float]] = {
    "cosine": lambda error, _: math.cos(error),
    "square": lambda error, _: 1 - 2 * (error / math.pi) ** 2,
    "cone": lambda error, _: 1 - 2 * abs(error) / math.pi,
    "bump": lambda error, width: _bump(error / width),
    "spike": lambda error, width: math.exp(-abs(error) / width),
    "lopsided": lambda error, width: _bump(error / width / (_LOPSIDED if error > 0 else 1)),
    "sparse": lambda error, width: float(abs(error) <= width),
}


def _bump(widths: float) -> float:
    return math.exp(-(widths**2) / 2)


class Objective(Schema):
    goal: Goal[Schedule] = Field(
        (GOAL,), description="Angle from upright, rad: one value, or a list to cycle."
    )
    every: Dwell = 10.0
    drift: float = Field(0.0, ge=-10, le=10, description="Steady speed of the goal, rad/s.")
    swing: float = Field(
        0.0, ge=0, le=math.pi, description="Amplitude of a sine that is added to the goal, rad."
    )
    swing_period: float = Field(10.0, ge=0.1, description="Period of that sine, s.")
    shape: Shape = Field("cosine", description="Shape of the reward around the goal.")
    width: float = Field(
        0.3, ge=0.01, le=math.pi, description="Half-width of the last four shapes, rad."
    )
    speed_cost: float = Field(
        0.0, ge=0, le=100, description="Reward lost for each (rad/s)² of speed."
    )

    def goal_at(self, time: float) -> float:
        goal = scheduled(self.goal, self.every, time) + self.drift * time
        return math.remainder(goal + oscillation(self.swing, self.swing_period, time), math.tau)

    def reward(self, error: float, velocity: float) -> float:
        """The state's part of the reward, for an angle that is `error` past the goal."""
        shaped = _SHAPES[self.shape](math.remainder(error, math.tau), self.width)
        return shaped - self.speed_cost * velocity**2
