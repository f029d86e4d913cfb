"""What a plan for a chain minimises: the reward that it loses against the best rest, and more.

Costs are rates, in spans of the reward, and time is in radians of the chain's own swing.
"""

from mosaic_mr_ros.core.chain.joints import EACH_JOINT, MAX_STATES, STATE, offset
from mosaic_mr_ros.core.chain.reward import evaluate
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.lanes import Block, Lanes, at_least, clip, sine_cosine, where
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record, layout

VARIABLES = MAX_STATES + MAX_JOINTS  # a state, and then a command
PULL = 0.1  # weight of the squared distance from rest, which leads where the reward is flat
_SPEED_PULL = 0.25  # share of that on speeds. At 1, a swing would gain nothing by growing.
STEP = 0.11  # radians of the swing from one knot of a plan to the next
_BARRIER = 40.0  # cost at a limit, twice over
CRUISE = 0.75  # share of `max_speed` from which speed costs

# What an RL module holds for its pair of models.
REST = layout(
    state=STATE,
    command=EACH_JOINT,
    peak=float,  # of the reward model there
    span=float,  # by which that exceeds its mean over all poses
    frequency=float,  # of the chain's slowest swing, rad/s
    cruise=EACH_JOINT,  # the speed from which speed costs
    curvature=STATE,  # of the lost reward there
    torque_cost=EACH_JOINT,
    effort=EACH_JOINT,  # weight of a command's squared departure from that at rest
    value=(float, (MAX_STATES, MAX_STATES)),  # the Hessian of the cost to go near rest
    feedback=(float, (MAX_JOINTS, MAX_STATES)),  # the regulator's
    hope=float,  # deviations of the reward model that are counted on, or against if negative
    found=bool,
)


@inner
def cost_rate(
    chain: Record,
    reward: Record,
    rest: Record,
    state: Block,
    command: Block,
    pull: float,
    slopes: Block,
    curvatures: Block,
) -> Lanes:
    """The rate, with its gradient and the diagonal of a Hessian that is never negative."""
    count = chain.joints
    lost = (rest.peak - evaluate(reward, state, slopes)) * (1 / rest.span)
    # A model that promises more than the best rest is extrapolating.
    total, along = at_least(lost, 0.0), where(lost > 0.0, -1 / rest.span, 0.0)
    for axis in range(2 * count):
        error = state[axis] - rest.state[axis]
        weight = pull if axis < count else _SPEED_PULL * pull / rest.frequency**2
        if axis < count and chain.periodic[axis]:
            slope, cosine = sine_cosine(error)
            distance = 1.0 - cosine
        else:
            slope, distance = error, 0.5 * error * error
        if axis < count:
            width, edge = chain.margin[axis], chain.reach[axis] - chain.margin[axis]
            used = state[axis] - chain.middle[axis]
        else:
            used, edge = state[axis], rest.cruise[axis - count]
            width = edge * (1 / CRUISE - 1)
        excess, barrier = used - clip(used, -edge, edge), _BARRIER / width**2
        total += weight * distance + 0.5 * barrier * excess * excess
        slopes[axis] = along * slopes[axis] + weight * slope + barrier * excess
        curvatures[axis] = rest.curvature[axis] + weight + where(abs(excess) > 0.0, barrier, 0.0)
    for index in range(chain.inputs):
        error, weight = (
            command[index] - rest.command[index],
            rest.effort[index] + rest.torque_cost[index],
        )
        held = rest.torque_cost[index] * rest.command[index]
        total += error * (held + 0.5 * weight * error)
        slopes[2 * count + index], curvatures[2 * count + index] = held + weight * error, weight
    return total


@hot
def distance(chain: Record, rest: Record, state: Block) -> Lanes:
    """The square of it, from rest, with speeds in radians of the swing."""
    total = 0.0 * state[0]
    for axis in range(2 * chain.joints):
        error = offset(chain, axis, state[axis], rest.state[axis])
        total += error * error * (1.0 if axis < chain.joints else rest.frequency**-2)
    return total
