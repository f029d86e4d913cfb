"""Lets one set of thresholds, written in radians, serve a sliding joint too."""

import math
from typing import NamedTuple

# m for each radian. A track stands for one turn, but the shortest has the sensor and the motor of
# a longer one, and the longest must not make every check blind.
_SMALLEST, _LARGEST = 0.1, 1.0


class Scale(NamedTuple):
    size: float  # what stands for one radian
    turn: float  # after which a position repeats
    unit: str
    torque_unit: str
    inertia_unit: str
    wrong_units: dict[str, float]  # what other units of velocity read for the right one

    def wrap(self, offset: float) -> float:
        return math.remainder(offset, self.turn)

    def turns(self, offset: float) -> float:
        """The whole turns nearest to `offset`, in rad."""
        return self.turn * count if (count := round(offset / self.turn)) else 0.0


REVOLUTE = Scale(
    1.0,
    math.tau,
    "rad",
    "Nm",
    "kg m²",
    {"rev/s": 1 / math.tau, "rpm": 60 / math.tau, "deg/s": 360 / math.tau},
)


def prismatic(travel: tuple[float, float]) -> Scale:
    size = min(max((travel[1] - travel[0]) / math.tau, _SMALLEST), _LARGEST)
    return Scale(size, math.inf, "m", "N", "kg", {"cm/s": 100.0, "mm/s": 1000.0})
