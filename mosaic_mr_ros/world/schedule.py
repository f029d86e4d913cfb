"""A value that is constant, that cycles through a list, or that swings."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

# Sums of time steps fall a rounding error short of the instants that they should reach.
TIME_TOLERANCE = 1e-7


def _listed(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(item, bool) for item in values):
        raise ValueError("true or false is not a valid value here")
    return values


_LIST = Field(min_length=1, max_length=10_000)  # a longer list is a mistake, not a schedule
# Settings of these types take one number, or a list of them.
Schedule = Annotated[
    tuple[Annotated[float, Field(ge=-1e4, le=1e4)], ...], _LIST, BeforeValidator(_listed)
]
UnsignedSchedule = Annotated[
    tuple[Annotated[float, Field(ge=0, le=1e3)], ...], _LIST, BeforeValidator(_listed)
]
Dwell = Annotated[float, Field(ge=0.001, description="Time on each value of a list, s.")]


def scheduled(values: tuple[float, ...], every: float, time: float) -> float:
    """The value in force at `time`, when each holds for `every` seconds and the list repeats."""
    return values[int((time + TIME_TOLERANCE) / every) % len(values)]


def oscillation(amplitude: float, period: float, time: float) -> float:
    return amplitude * math.sin(math.tau * time / period)
