"""The linear feedback that holds a chain at its best rest."""

import math

from mosaic_mr_ros.core.chain.cost import PULL, VARIABLES
from mosaic_mr_ros.core.chain.dynamics import gain
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.chain.reward import evaluate
from mosaic_mr_ros.core.chain.riccati import AFFINE, back_up, linearise
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lanes import (
    clip,
    matrix,
    ramp,
    vector,
)
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record

_EFFORT = 0.3  # in spans, twice over: the least that full torque costs a plan, even if it is free
_BANDWIDTH, _BANDWIDTH_TIME = 14.0, 0.5  # of the feedback: rad/s, and times the loop's rate
_PROBE = 0.2  # rad either side, over which the reward's curvature is taken
_SETTLING = 2.0  # radians of the swing by which the regulator's value is backed up in a tick
_FIRST_SETTLING = 10  # times as far, for a new pair
_UNBOUNDED = 1e12  # a value that shows that no feedback can hold the rest


@kernel
def regulate(chain: Record, forward: Record, reward: Record, rest: Record) -> None:
    """Move the regulator's value and feedback towards those of the present rest."""
    count, size, inputs = chain.joints, 2 * chain.joints, chain.inputs
    state, command, step = vector(MAX_STATES), vector(MAX_JOINTS), matrix(MAX_STATES, VARIABLES)
    slopes, curvatures = vector(VARIABLES), vector(VARIABLES)
    value, law = matrix(MAX_STATES, AFFINE), matrix(MAX_JOINTS, AFFINE)
    for axis in range(size):
        state[axis] = rest.state[axis]
    for axis in range(size):
        width = _PROBE * (1.0 if axis < count else rest.frequency)
        state[axis] += width * (2.0 * clip(ramp(), 0.0, 1.0) - 1.0)
        evaluate(reward, state, slopes)
        rest.curvature[axis] = max(
            (slopes[axis][0] - slopes[axis][1]) / (2 * width * rest.span), 0.0
        )
        curvatures[axis] = rest.curvature[axis] + PULL * (
            1.0 if axis < count else rest.frequency**-2
        )
        state[axis] = rest.state[axis]
    for index in range(inputs):
        command[index] = rest.command[index]
    linearise(chain, forward, state, command, chain.period, step)

    # Noise and delay limit how stiff the feedback may be, however strong the drive is.
    bandwidth = min(_BANDWIDTH, _BANDWIDTH_TIME / (chain.period + forward.delay))
    for index in range(inputs):
        joint = chain.drives[index]
        power = gain(forward, forward.weights, index) / forward.scale[joint]
        rest.effort[index] = (
            max(_EFFORT - rest.torque_cost[index], 0.0)
            + curvatures[joint][0] * power**2 / bandwidth**4
        )
        curvatures[size + index], command[index] = rest.effort[index] + rest.torque_cost[index], 0.0
    sound = True
    for a in range(size + inputs):
        slopes[a] = 0.0
    for a in range(size):
        value[a, size] = 0.0
        for b in range(size):
            value[a, b] = rest.value[a, b]
    weight = rest.frequency * chain.period
    for _ in range(math.ceil(_SETTLING / weight * (1 if rest.value[0, 0] else _FIRST_SETTLING))):
        back_up(chain, step, slopes, curvatures, weight, command, math.inf, value, law)
    for a in range(size):
        sound &= abs(value[a, a][0]) < _UNBOUNDED
    for a in range(size):
        for b in range(size):
            rest.value[a, b] = value[a, b][0] if sound else 0.0
        for index in range(inputs):
            rest.feedback[index, a] = law[index, a][0] if sound else 0.0
