"""A forward model's motion under given commands, for those who check it from Python."""

from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lanes import WIDTH, block, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record


@kernel
def roll_out(chain: Record, model: Record, states: Array, commands: Array, dt: float) -> None:
    """Move [axis, start] states on in place, under [step, input, start] commands of `dt` s each.

    The number of starts is a multiple of WIDTH.
    """
    state, command = vector(MAX_STATES), vector(MAX_JOINTS)
    for run in range(states.shape[1] // WIDTH):
        for axis in range(len(states)):
            state[axis] = block(states[axis])[run]
        for step in range(len(commands)):
            for index in range(chain.inputs):
                command[index] = block(commands[step, index])[run]
            advance(chain, model, state, command, dt)
        for axis in range(len(states)):
            block(states[axis])[run] = state[axis]
