"""Angles as every figure shows them."""

import numpy as np
from numpy.typing import NDArray


def degrees(angles: NDArray) -> NDArray:
    """Wrapped to ±180°, with a gap where a line would cross the plot."""
    wrapped = (np.degrees(angles) + 180) % 360 - 180
    wrapped[1:][np.abs(np.diff(wrapped)) > 180] = np.nan
    return wrapped
