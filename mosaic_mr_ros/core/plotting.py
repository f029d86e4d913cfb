"""Angles as every figure shows them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def wrapped(angles: ArrayLike) -> NDArray:
    """The same directions in [-π, π)."""
    return (np.asarray(angles) + np.pi) % (2 * np.pi) - np.pi


def degrees(angles: NDArray) -> NDArray:
    """Wrapped to ±180°, with a gap where a line would cross the plot."""
    line = np.degrees(wrapped(angles))
    line[1:][np.abs(np.diff(line)) > 180] = np.nan
    return line
