"""The normalised Gaussian network of equation D.1, on a lattice of angles and speeds.

The bases are separable and cut off two spacings from their centres, so a value is a weighted mean
of 4 × 4 weights. The mean never leaves the weights' range, which keeps planning from overshooting.
"""

import math
from typing import NamedTuple

from mosaic_mr_ros.core.jit import inlined, kernel
from mosaic_mr_ros.core.state import LATTICE, Array, Record, record

TAPS = 4

Taps = tuple[float, float, float, float]


class Stencil(NamedTuple):
    """φ at one state: basis (rows[a], column + b) has activation by_row[a] · by_column[b]."""

    rows: tuple[int, int, int, int]
    column: int
    by_row: Taps
    by_column: Taps


def make_lattice(
    rows: int,
    columns: int,
    span: float,
    width: float,
    warp: float = 0.0,
    travel: tuple[float, float] | None = None,
) -> Record:
    """Bases over the circle (or `travel`) and speeds within ±`span`.

    `width` is the Gaussians' deviation in spacings. With `warp` from 0 towards 1 the columns crowd
    around rest, where balancing needs them. One column, and with `travel` one row, lies beyond
    each end.
    """
    spacing = math.tau / rows if travel is None else (travel[1] - travel[0]) / (rows - 3)
    sharpness = 1 / width**2
    return record(
        LATTICE,
        rows=rows,
        columns=columns,
        periodic=travel is None,
        first_angle=0.0 if travel is None else travel[0] - spacing,
        spacing=spacing,
        span=span,
        warp=warp,
        sharpness=sharpness,
        falloff=math.exp(-sharpness / 2),
        cutoff=math.exp(-2 * sharpness),
    )


@inlined
def centre(lattice: Record, row: int, column: int) -> tuple[float, float]:
    """The angle and speed of one basis."""
    place = (2 * column - (lattice.columns - 1)) / (lattice.columns - 3)
    speed = lattice.span * place * (1 - lattice.warp + lattice.warp * abs(place))
    return lattice.first_angle + row * lattice.spacing, speed


@inlined
def position(lattice: Record, angle: float, velocity: float) -> tuple[float, float]:
    """The fractional row and column of a state: the inverse of `centre`, held inside the ends."""
    row = (angle - lattice.first_angle) / lattice.spacing
    if lattice.periodic:
        row = min(max(row - lattice.rows * math.floor(row / lattice.rows), 0), lattice.rows - 1e-9)
    else:
        row = min(max(row, 1.0), lattice.rows - 2 - 1e-9)
    speed, linear = velocity / lattice.span, 1 - lattice.warp
    place = 2 * speed / (linear + math.sqrt(linear * linear + 4 * lattice.warp * abs(speed)))
    column = (place * (lattice.columns - 3) + lattice.columns - 1) / 2
    return row, min(max(column, 1.0), lattice.columns - 2 - 1e-9)


@inlined
def _taps(lattice: Record, offset: float) -> Taps:
    """Activations of the bases at -1, 0, 1 and 2, for a state at `offset` in [0, 1)."""
    # Neighbouring Gaussians differ by powers of one factor.
    own = math.exp(-0.5 * lattice.sharpness * offset * offset)
    factor = math.exp(lattice.sharpness * offset)
    before = own * lattice.falloff / factor - lattice.cutoff
    after = own * lattice.falloff * factor - lattice.cutoff
    beyond = (own * factor * factor - 1) * lattice.cutoff
    own -= lattice.cutoff
    share = 1 / (before + own + after + beyond)
    return before * share, own * share, after * share, beyond * share


@kernel
def locate(lattice: Record, angle: float, velocity: float) -> Stencil:
    row, column = position(lattice, angle, velocity)
    r, c, n = int(row), int(column), lattice.rows
    rows = (r - 1 if r else n - 1, r, r + 1 if r + 1 < n else 0, r + 2 if r + 2 < n else r + 2 - n)
    return Stencil(rows, c - 1, _taps(lattice, row - r), _taps(lattice, column - c))


@inlined
def blend(values: Array, module: int, stencil: Stencil | Record) -> float:
    """Σ w φ for one module."""
    total = 0.0
    for a in range(TAPS):
        along = 0.0
        for b in range(TAPS):
            along += stencil.by_column[b] * values[module, stencil.rows[a], stencil.column + b]
        total += stencil.by_row[a] * along
    return total


@kernel
def value(lattice: Record, values: Array, module: int, angle: float, velocity: float) -> float:
    """V of equation D.1."""
    return blend(values, module, locate(lattice, angle, velocity))
