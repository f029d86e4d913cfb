"""The joints of a mechanism, as its controller or guard reports them."""

import ast
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mosaic_mr_ros.core.plotting import wrapped

_CUT = math.pi / 2  # a continuous joint is shown from −90° to 270°, so that 0 and π are inside


class Joint(NamedTuple):
    name: str
    zero: float = 0.0
    direction: int = 1
    driven: bool = True
    prismatic: bool = False
    continuous: bool = True

    @property
    def unit(self) -> str:
        """Of `shown`. In centimetres, a track fits on one axis with angles."""
        return " cm" if self.prismatic else "°"

    def shown(self, positions: ArrayLike) -> NDArray:
        if self.prismatic:
            return 100 * np.asarray(positions)
        return np.degrees(
            wrapped(np.subtract(positions, _CUT)) + _CUT if self.continuous else positions
        )

    def line(self, positions: NDArray) -> NDArray:
        """As `shown`, with a gap where a line would cross the plot."""
        line = self.shown(positions)
        if self.continuous:
            line[1:][np.abs(np.diff(line)) > 180] = np.nan
        return line


def reported(values: Mapping[str, str]) -> tuple[Joint, ...]:
    """From a node's diagnostic values; empty if they are incomplete or damaged."""
    try:
        if "joints" not in values:
            zero = float(values["upright_position"])
            return (Joint(values["joint"], zero, _sign(values["direction"])),)
        return tuple(_joint(name, values) for name in ast.literal_eval(values["joints"]))
    except (KeyError, ValueError, TypeError, SyntaxError):
        return ()


def _joint(name: str, values: Mapping[str, str]) -> Joint:
    def said(key: str) -> str:
        return values[f"mechanism.{name}.{key}"]

    return Joint(
        name,
        float(said("zero_position")),
        _sign(said("direction")),
        float(said("torque_limit")) > 0,
        said("kind") == "prismatic",
        said("travel") == "continuous",
    )


def _sign(direction: str) -> int:
    return -1 if int(direction) < 0 else 1
