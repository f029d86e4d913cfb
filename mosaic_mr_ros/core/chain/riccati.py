"""One step back of the Riccati recursion, for trajectories and for the regulator alike."""

from mosaic_mr_ros.core.chain.cost import VARIABLES
from mosaic_mr_ros.core.chain.dynamics import rates
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import Block, clip, matrix, solve, vector, where
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record

AFFINE = MAX_STATES + 1  # columns of a value or a law: one for each axis, and then a constant
_WITH_SLOPES = VARIABLES + 1
_NUDGE = 1e-5  # of a finite difference, far above the error of the sines
_ORDER = 3  # of the series for the matrix exponential
_FIXED = 1e6  # times its own curvature, which holds a command at its limit
_FLOORS = (1e-12,) * MAX_JOINTS


@inner
def linearise(
    chain: Record, model: Record, state: Block, command: Block, dt: float, step: Block
) -> None:
    """Fill a [MAX_STATES, VARIABLES] block with the Jacobian of a step whose middle is `state`."""
    count, size, variables = chain.joints, 2 * chain.joints, 2 * chain.joints + chain.inputs
    base, moved, slopes = vector(MAX_STATES), vector(MAX_STATES), matrix(VARIABLES, MAX_JOINTS)
    rates(chain, model, state, command, dt, base)
    for column in range(variables):
        if column < size:
            kept = state[column]
            state[column] = kept + _NUDGE
            rates(chain, model, state, command, dt, moved)
            state[column] = kept
        else:
            kept = command[column - size]
            command[column - size] = kept + _NUDGE
            rates(chain, model, state, command, dt, moved)
            command[column - size] = kept
        for joint in range(count):
            slopes[column, joint] = (moved[count + joint] - base[count + joint]) * (1 / _NUDGE)
    for column in range(variables):
        for axis in range(size):
            base[axis] = 1.0 * (axis == column)
        for order in range(_ORDER, 0, -1):
            for joint in range(count):
                total = slopes[column, joint] * (1.0 * (column >= size))
                for axis in range(size):
                    total += slopes[axis, joint] * base[axis]
                moved[joint], moved[count + joint] = base[count + joint], total
            for axis in range(size):
                step[axis, column] = base[axis] = 1.0 * (axis == column) + dt / order * moved[axis]


@inner
def back_up(
    chain: Record,
    step: Block,
    slopes: Block,
    curvatures: Block,
    weight: float,
    command: Block,
    limit: float,
    value: Block,
    law: Block,
) -> None:
    """Replace `value`, a Hessian and its gradient, by that of one step earlier.

    `weight` multiplies the step's cost. `law` takes the feedback and then the change of `command`,
    which keeps within ±`limit`.
    """
    size, inputs = 2 * chain.joints, chain.inputs
    variables, ahead = size + inputs, vector(MAX_STATES)
    worth, system = matrix(VARIABLES, _WITH_SLOPES), matrix(MAX_JOINTS, _WITH_SLOPES)
    for a in range(variables):
        slope = weight * slopes[a]
        for i in range(size):
            total = value[i, 0] * step[0, a]
            for j in range(1, size):
                total += value[i, j] * step[j, a]
            ahead[i], slope = total, slope + step[i, a] * value[i, size]
        for b in range(a + 1):
            total = weight * (a == b) * curvatures[a]
            for i in range(size):
                total += step[i, b] * ahead[i]
            worth[a, b] = worth[b, a] = total
        worth[a, variables] = slope

    # Solve freely, and then again with each command that went past its limit held there.
    for again in range(2):
        for i in range(inputs):
            for j in range(inputs):
                system[i, j] = worth[size + i, size + j]
            for axis in range(size):
                system[i, inputs + axis] = -worth[size + i, axis]
            system[i, variables] = -worth[size + i, variables]
            if again:
                wanted = command[i] + law[i, size]
                held = where(abs(wanted) > limit, _FIXED * system[i, i], 0.0)
                system[i, i] += held
                system[i, variables] += held * (clip(wanted, -limit, limit) - command[i])
        solve(system, inputs, size + 1, _FLOORS)
        for i in range(inputs):
            for column in range(size + 1):
                law[i, column] = system[i, inputs + column]

    for b in range(size + 1):
        column = b if b < size else variables
        for i in range(inputs):
            total = worth[size + i, column]
            for j in range(inputs):
                total += worth[size + i, size + j] * law[j, b]
            ahead[i] = total
        for a in range(min(b + 1, size)):
            total = worth[a, column]
            for i in range(inputs):
                total += law[i, a] * ahead[i] + worth[size + i, a] * law[i, b]
            value[a, b] = total
            if b < size:
                value[b, a] = total
