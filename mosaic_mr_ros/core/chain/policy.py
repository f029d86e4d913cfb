"""The linear law that planning leaves for the next tick."""

from mosaic_mr_ros.core.chain.joints import EACH_JOINT, MAX_STATES, STATE, offset
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

POLICY = layout(
    ready=bool,  # it was made for the coming tick
    holding=bool,  # it is the regulator's
    full=bool,  # an RL module had to be recycled
    start=STATE,  # where the coming tick is expected
    reference=STATE,
    command=EACH_JOINT,
    feedback=(float, (MAX_JOINTS, MAX_STATES)),
)


@inner
def follow(chain: Record, policy: Record, present: Array, command: Array) -> None:
    state = vector(MAX_STATES)
    for axis in range(2 * chain.joints):
        state[axis] = present[axis]
        state[axis] = offset(chain, axis, state[axis], policy.reference[axis])
    for index in range(chain.inputs):
        command[index] = policy.command[index]
        for axis in range(2 * chain.joints):
            command[index] += policy.feedback[index, axis] * state[axis][0]
