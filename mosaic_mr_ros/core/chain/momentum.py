"""Examples for the forward modules: the balance of momentum, averaged under a Hann window.

That weak form of Lagrange's equations needs no accelerations, and the window takes the noise out
of the features, where it would bias the fit. The right weights make each joint's row sum to zero.
"""

import math

from mosaic_mr_ros.core.chain.dynamics import DRIVE, FRICTION, POTENTIAL, inertial_forces, lag
from mosaic_mr_ros.core.chain.joints import MAX_STATES, mean_command
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS, MAX_TERMS, TABLE, tabulate, term
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.lanes import WIDTH, Lanes, matrix, ramp, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

OVERLAP = 4  # windows that are open at once
_STRIDE = 0.035  # s between windows, so that one is short beside a swing
# Newton and Cotes' weights for WIDTH even points of a tick.
_QUADRATURE = tuple(n / 17280 for n in (751, 3577, 1323, 2989, 2989, 1323, 3577, 751))

WINDOWS = layout(ticks=int, sums=(float, (OVERLAP, MAX_JOINTS, MAX_TERMS)))


@inner
def stride(chain: Record) -> int:
    """Ticks from one example to the next."""
    return max(round(_STRIDE / chain.period), 1)


@hot
def _mean(values: Lanes) -> float:
    total = 0.0
    for lane in range(WIDTH):
        total += _QUADRATURE[lane] * values[lane]
    return total


@inner
def extend(
    chain: Record, basis: Record, reading: Record, dt: float, windows: Record, rows: Array
) -> bool:
    """Add the last tick to each window. True if one has closed, and `rows` holds its features.

    The row after the joints' has the value of each term of the mass matrix at the window's end.
    """
    count, terms = chain.joints, basis.first[MAX_OUTPUTS]
    _balance(chain, basis, reading, dt, rows)
    step, closed = stride(chain), -1
    length = OVERLAP * step
    for window in range(min(OVERLAP, windows.ticks // step + 1)):
        age = (windows.ticks - window * step) % length
        weight = 2 / length * math.sin(math.pi * (age + 0.5) / length) ** 2
        closed = window if age == length - 1 else closed
        for joint in range(count):
            sums = windows.sums[window, joint]
            for index in range(terms):
                sums[index] = (sums[index] if age else 0.0) + weight * rows[joint, index]
    windows.ticks += 1
    for joint in range(count if closed >= 0 else 0):
        for index in range(terms):
            rows[joint, index] = windows.sums[closed, joint, index]
    return closed >= 0


@inner
def _balance(chain: Record, basis: Record, reading: Record, dt: float, rows: Array) -> None:
    """Each term's part in the rate of momentum less the forces, over one tick."""
    count, path, table, forces = (
        chain.joints,
        vector(MAX_STATES),
        matrix(TABLE, 2),
        vector(MAX_JOINTS),
    )
    along, old, new = ramp() * (1 / (WIDTH - 1)), reading.before, reading.state
    for joint in range(count):
        change = new[count + joint] - old[count + joint]
        bend = 0.5 * dt * change * along * (along - 1.0)
        path[joint] = old[joint] + along * (new[joint] - old[joint]) + bend
        path[count + joint] = old[count + joint] + along * change
    tabulate(basis, path, table)
    for which in range(DRIVE):
        i, j = which // MAX_JOINTS, which % MAX_JOINTS
        for index in range(basis.first[which], basis.first[which + 1]):
            parts = term(basis, index, table)
            for joint in range(count):
                forces[joint] = -parts[1 + joint] if which == POTENTIAL else 0.0 * along
            if which < POTENTIAL:
                inertial_forces(count, path, i, j, parts, forces)
                for row, moving in ((i, j), (j, i)):
                    momentum = parts[0] * path[count + moving]
                    forces[row] -= (
                        (0.5 if i == j else 1.0) * (momentum[WIDTH - 1] - momentum[0]) / dt
                    )
                rows[count, index] = parts[0][WIDTH - 1]
            elif which >= FRICTION:
                forces[which - FRICTION] = -parts[0]
            for joint in range(count):
                rows[joint, index] = -_mean(forces[joint])
    for index in range(chain.inputs):
        row, first = rows[chain.drives[index]], basis.first[DRIVE + index]
        now = mean_command(reading, index, 0.0, dt)
        last = mean_command(reading, index, lag(chain), dt)
        earlier = mean_command(reading, index, 2 * lag(chain), dt)
        row[first], row[first + 1], row[first + 2] = -now, now - last, 2 * last - now - earlier
