"""The normalised Gaussian network of equation D.1, on a lattice of angles and speeds.

The bases are separable and cut off two spacings from their centres, so a value is a weighted mean
of 4 × 4 weights. The mean never leaves the weights' range, which keeps planning from overshooting.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.state import Array, Record, layout, record

TAPS = 4  # bases that reach a state, along each axis

_LATTICE = layout(
    rows=int,
    columns=int,
    periodic=bool,
    first_angle=float,
    spacing=float,
    span=float,
    warp=float,
    sharpness=float,  # 1 / width²
    falloff=float,  # a Gaussian's height at one spacing
    cutoff=float,  # and at two
)

Taps = tuple[float, float, float, float]


class Stencil(NamedTuple):
    """φ at one state: basis (rows[a], column + b) has activation by_row[a] · by_column[b]."""

    rows: tuple[int, int, int, int]
    column: int
    by_row: Taps
    by_column: Taps


class Tangent(NamedTuple):
    """φ at one state, with the derivatives of `by_row` by angle and of `by_column` by speed."""

    stencil: Stencil
    row_slopes: Taps
    column_slopes: Taps


class Surface(NamedTuple):
    """V, ∂V/∂θ and ∂V/∂ω at one state."""

    value: float
    by_angle: float
    by_speed: float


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
        _LATTICE,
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


@hot
def centre(lattice: Record, row: int, column: int) -> tuple[float, float]:
    """The angle and speed of one basis."""
    place = (2 * column - (lattice.columns - 1)) / (lattice.columns - 3)
    speed = lattice.span * place * (1 - lattice.warp + lattice.warp * abs(place))
    return lattice.first_angle + row * lattice.spacing, speed


def axes(lattice: Record) -> tuple[Array, Array]:
    """The angle of each row and the speed of each column."""
    indices: Any = np.arange(lattice.rows), np.arange(lattice.columns)
    angles, speeds = map(np.asarray, centre(lattice, *indices))
    return angles, speeds


@hot
def position(lattice: Record, angle: float, velocity: float) -> tuple[float, float]:
    """The fractional row and column of a state: the inverse of `centre`, held inside the ends."""
    # Reciprocals do not wait for the state, as divisions would: planning is bound by this chain.
    row = (angle - lattice.first_angle) * (1 / lattice.spacing)
    if lattice.periodic:
        row -= lattice.rows * np.floor(row * (1 / lattice.rows))
        row = min(max(row, 0.0), lattice.rows - 1e-9)
    else:
        row = min(max(row, 1.0), lattice.rows - 2 - 1e-9)
    speed, linear = velocity * (1 / lattice.span), 1 - lattice.warp
    place = 2 * speed / (linear + math.sqrt(linear * linear + 4 * lattice.warp * abs(speed)))
    column = (place * (lattice.columns - 3) + lattice.columns - 1) / 2
    return row, min(max(column, 1.0), lattice.columns - 2 - 1e-9)


@hot
def nearest(lattice: Record, angle: float, velocity: float) -> tuple[int, int]:
    """The row and column of the centre nearest to a state."""
    row, column = position(lattice, angle, velocity)
    return int(row + 0.5) % lattice.rows, int(column + 0.5)


@hot
def _bells(lattice: Record, offset: float) -> Taps:
    """The cut-off Gaussians at -1, 0, 1 and 2, for a state at `offset` in [0, 1)."""
    # Neighbouring Gaussians differ by powers of one factor.
    here = math.exp(-0.5 * lattice.sharpness * offset * offset)
    factor = math.exp(lattice.sharpness * offset)
    before = here * lattice.falloff / factor - lattice.cutoff
    after = here * lattice.falloff * factor - lattice.cutoff
    beyond = (here * factor * factor - 1) * lattice.cutoff
    return before, here - lattice.cutoff, after, beyond


@hot
def _taps(lattice: Record, offset: float) -> Taps:
    """The normalised activations."""
    before, here, after, beyond = _bells(lattice, offset)
    share = 1 / (before + here + after + beyond)
    return before * share, here * share, after * share, beyond * share


@inner
def _tap_slopes(lattice: Record, offset: float, rate: float) -> Taps:
    """The derivative of `_taps` by a coordinate that moves `offset` at `rate`."""
    a, b, c, d = _bells(lattice, offset)
    share, cutoff = 1 / (a + b + c + d), lattice.cutoff
    da, db = (a + cutoff) * (-1 - offset), (b + cutoff) * -offset
    dc, dd = (c + cutoff) * (1 - offset), (d + cutoff) * (2 - offset)
    mean, scale = (da + db + dc + dd) * share, lattice.sharpness * share * rate
    return (
        (da - a * mean) * scale,
        (db - b * mean) * scale,
        (dc - c * mean) * scale,
        (dd - d * mean) * scale,
    )


@hot
def locate(lattice: Record, angle: float, velocity: float) -> Stencil:
    row, column = position(lattice, angle, velocity)
    r, c, n = int(row), int(column), lattice.rows
    rows = (r - 1 if r else n - 1, r, r + 1 if r + 1 < n else 0, r + 2 if r + 2 < n else r + 2 - n)
    return Stencil(rows, c - 1, _taps(lattice, row - r), _taps(lattice, column - c))


@hot
def store(stencil: Stencil, kept: Record) -> None:
    """Copy a stencil into a record with the same fields."""
    kept.column = stencil.column
    for tap in range(TAPS):
        kept.rows[tap], kept.by_row[tap] = stencil.rows[tap], stencil.by_row[tap]
        kept.by_column[tap] = stencil.by_column[tap]


@inner
def copy_module(tables: Array, source: int, target: int) -> None:
    """Give one module the weights of another. A slice would take seconds longer to compile."""
    for row in range(tables.shape[1]):
        for column in range(tables.shape[2]):
            tables[target, row, column] = tables[source, row, column]


@hot
def blend(values: Array, module: int, stencil: Stencil | Record) -> float:
    """Σ w φ for one module."""
    total = 0.0
    for a in range(TAPS):
        along = 0.0
        for b in range(TAPS):
            along += stencil.by_column[b] * values[module, stencil.rows[a], stencil.column + b]
        total += stencil.by_row[a] * along
    return total


@hot
def value(lattice: Record, values: Array, module: int, angle: float, velocity: float) -> float:
    """V of equation D.1."""
    return blend(values, module, locate(lattice, angle, velocity))


@inner
def locate_tangent(lattice: Record, angle: float, velocity: float) -> Tangent:
    """Beyond the lattice's ends the slopes are those at the end."""
    row, column = position(lattice, angle, velocity)
    place = (2 * column - (lattice.columns - 1)) / (lattice.columns - 3)
    stretch = lattice.span * (1 - lattice.warp + 2 * lattice.warp * abs(place))
    return Tangent(
        locate(lattice, angle, velocity),
        _tap_slopes(lattice, row - int(row), 1 / lattice.spacing),
        _tap_slopes(lattice, column - int(column), (lattice.columns - 3) / (2 * stretch)),
    )


@hot
def surface(values: Array, module: int, tangent: Tangent) -> Surface:
    """Equation D.1 and its gradient, for one module."""
    stencil = tangent.stencil
    height = by_angle = by_speed = 0.0
    for a in range(TAPS):
        along = rise = 0.0
        for b in range(TAPS):
            weight = values[module, stencil.rows[a], stencil.column + b]
            along += stencil.by_column[b] * weight
            rise += tangent.column_slopes[b] * weight
        height += stencil.by_row[a] * along
        by_angle += tangent.row_slopes[a] * along
        by_speed += stencil.by_row[a] * rise
    return Surface(height, by_angle, by_speed)
