"""Plans for a chain, by iterative LQR. Lane 0 is followed, and the other lanes challenge it."""

import math

from mosaic_mr_ros.core.chain.cost import PULL, VARIABLES, cost_rate
from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.joints import MAX_STATES, offset
from mosaic_mr_ros.core.chain.riccati import AFFINE, back_up, linearise
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.lanes import WIDTH, Lanes, block, clip, matrix, vector, where
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

MAX_KNOTS = 150
_ARRIVAL, _FINAL = 0.7, 4.0  # the pull towards rest: by the end, and on the last state
_RESERVE, _IMMEDIATE = 0.9, 0.6  # share of a limit that is planned on, after so many radians
_RUNAWAY = 3.0  # times `max_speed` at which a rollout is held, so that it stays finite
_BETTER = 0.97  # of the cost, which a challenger must undercut

_PATH = {
    "states": (float, (MAX_KNOTS + 1, MAX_STATES, WIDTH)),
    "commands": (float, (MAX_KNOTS, MAX_JOINTS, WIDTH)),
}
PLAN = layout(
    **_PATH,
    laws=(float, (MAX_KNOTS, MAX_JOINTS, AFFINE, WIDTH)),
    trial=layout(**_PATH),
    cost=(float, (1, WIDTH)),
    stride=(float, (1, WIDTH)),  # the share of a full step that is tried next
    age=(int, WIDTH),
    knots=int,  # 0 while there is no plan
    step=float,
    first=float,  # the length of the first step, which shrinks as time passes
)


@inner
def _pull(plan: Record, knot: int) -> float:
    return PULL + _ARRIVAL * (knot / plan.knots) ** 4 if knot < plan.knots else _FINAL


@inner
def _limit(plan: Record, rest: Record, knot: int) -> float:
    return 1.0 if knot * plan.step * rest.frequency < _IMMEDIATE else _RESERVE


@inner
def copy_knot(chain: Record, plan: Record, source: int, donor: int, knot: int, lane: int) -> None:
    for axis in range(2 * chain.joints):
        plan.states[knot, axis, lane] = plan.states[source, axis, donor]
        for index in range(chain.inputs if knot < plan.knots else 0):
            plan.laws[knot, index, axis, lane] = plan.laws[source, index, axis, donor]
            plan.commands[knot, index, lane] = plan.commands[source, index, donor]


@kernel
def optimise(
    chain: Record,
    forward: Record,
    reward: Record,
    rest: Record,
    start: Array,
    iterations: int,
    plan: Record,
) -> None:
    """Improve every lane from the state `start`, and put the best in lane 0."""
    cost, stride, size = block(plan.cost), block(plan.stride), 2 * chain.joints
    states, commands = block(plan.states), block(plan.commands)
    cost[0] = math.inf
    for iteration in range(iterations + 1):
        # The first pass only follows the old plans from the new start.
        if iteration:
            _sweep_back(chain, forward, reward, rest, plan)
        tried = _roll_out(chain, forward, reward, rest, start, stride[0], iteration > 0, plan)
        better = tried < cost[0]
        for knot in range(plan.knots + 1):
            for axis in range(size):
                states[knot, axis] = where(
                    better, block(plan.trial.states)[knot, axis], states[knot, axis]
                )
            for index in range(chain.inputs if knot < plan.knots else 0):
                commands[knot, index] = where(
                    better, block(plan.trial.commands)[knot, index], commands[knot, index]
                )
        cost[0] = where(better, tried, cost[0])
        if iteration:
            stride[0] = clip(stride[0] * where(better, 2.0, 0.25), 0.01, 1.0)
    best = 0
    for lane in range(WIDTH):
        plan.age[lane] += iterations
        if plan.cost[0, lane] < plan.cost[0, best] * (1.0 if best else _BETTER):
            best = lane
    if best:
        for knot in range(plan.knots + 1):
            copy_knot(chain, plan, knot, best, knot, 0)
        plan.cost[0, 0], plan.cost[0, best] = plan.cost[0, best], math.inf


@inner
def _roll_out(
    chain: Record,
    forward: Record,
    reward: Record,
    rest: Record,
    start: Array,
    stride: Lanes,
    stepping: bool,
    plan: Record,
) -> Lanes:
    """Follow the plans under their feedback, into `trial`. Returns each one's cost."""
    count, size, total = chain.joints, 2 * chain.joints, 0.0 * stride
    state, command, error = vector(MAX_STATES), vector(MAX_JOINTS), vector(MAX_STATES)
    slopes, curvatures = vector(VARIABLES), vector(VARIABLES)
    for axis in range(size):
        state[axis] = start[axis]
    for knot in range(plan.knots + 1):
        dt, limit = plan.step if knot else plan.first, _limit(plan, rest, knot)
        for axis in range(size):
            block(plan.trial.states)[knot, axis] = state[axis]
            error[axis] = offset(chain, axis, state[axis], block(plan.states)[knot, axis])
        for index in range(chain.inputs if knot < plan.knots else 0):
            law, wanted = block(plan.laws)[knot, index], block(plan.commands)[knot, index]
            if stepping:
                wanted += stride * law[size]
            for axis in range(size):
                wanted += law[axis] * error[axis]
            block(plan.trial.commands)[knot, index] = command[index] = clip(wanted, -limit, limit)
        rate = cost_rate(chain, reward, rest, state, command, _pull(plan, knot), slopes, curvatures)
        total += rate * (dt * rest.frequency if knot < plan.knots else 1.0)
        if knot < plan.knots:
            advance(chain, forward, state, command, dt)
            for joint in range(count):
                fastest = _RUNAWAY * chain.max_speed[joint]
                state[count + joint] = clip(state[count + joint], -fastest, fastest)
    return total


@inner
def _sweep_back(chain: Record, forward: Record, reward: Record, rest: Record, plan: Record) -> None:
    size, states, commands = 2 * chain.joints, block(plan.states), block(plan.commands)
    slopes, curvatures, middle = vector(VARIABLES), vector(VARIABLES), vector(MAX_STATES)
    value, step = matrix(MAX_STATES, AFFINE), matrix(MAX_STATES, VARIABLES)
    for knot in range(plan.knots, -1, -1):
        state, command = states[knot], commands[min(knot, plan.knots - 1)]
        cost_rate(chain, reward, rest, state, command, _pull(plan, knot), slopes, curvatures)
        if knot == plan.knots:
            for a in range(size):
                for b in range(size):
                    value[a, b] = curvatures[a] * (1.0 * (a == b))
                value[a, size] = slopes[a]
            continue
        dt, limit = plan.step if knot else plan.first, _limit(plan, rest, knot)
        for axis in range(size):
            middle[axis] = 0.5 * (state[axis] + states[knot + 1, axis])
        linearise(chain, forward, middle, command, dt, step)
        law = block(plan.laws)[knot]
        back_up(chain, step, slopes, curvatures, dt * rest.frequency, command, limit, value, law)
