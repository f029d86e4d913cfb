"""What the families with local models keep of a sample, between `tick` and `learn`."""

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.local.caution import resume, watch
from mosaic_mr_ros.core.local.models import Transition, transition
from mosaic_mr_ros.core.samples import Sample, follows, reward_is_credible, state_is_credible
from mosaic_mr_ros.core.state import Record, layout

INTAKE = layout(
    learning=bool,  # `learn` followed the last tick
    has_goal=bool,
    strained=bool,  # see caution.is_strained
    known=bool,  # `angle` and `velocity` are those of the last tick
    angle=float,
    velocity=float,
    moved=bool,  # `move` is the tick that has just ended
    move=(float, 4),
    rewarded=bool,
    reward=float,
    reward_angle=float,
)


@kernel
def take_in(limits: Record, step: Record, caution: Record, sample: Sample) -> bool:
    """Keep what can be true of a sample. False if the rod must get no torque."""
    step.moved = step.rewarded = False
    caution.stall = max(caution.stall - limits.period, 0.0)
    if caution.stall or not state_is_credible(limits, sample.angle, sample.velocity):
        step.known = False
        return False
    # Over a sliver of a tick, any step in speed would be an enormous acceleration.
    timely = sample.dt > limits.period / 5
    if step.known and timely and follows(limits, step.angle, step.velocity, sample):
        if watch(limits, caution, sample.angle, sample.applied_torque, step.strained):
            step.known = False
            return False
        step.moved = True
        step.move[0], step.move[1], step.move[2], step.move[3] = transition(
            step.angle, step.velocity, sample
        )
    step.known, step.angle, step.velocity = True, sample.angle, sample.velocity
    if reward_is_credible(limits, sample):
        step.rewarded = step.has_goal = True
        step.reward, step.reward_angle = sample.reward, sample.reward_angle
    return True


@kernel
def last_move(step: Record) -> Transition:
    return Transition(step.move[0], step.move[1], step.move[2], step.move[3])


@kernel
def break_off(step: Record, caution: Record) -> None:
    """The trajectory broke."""
    step.known = step.moved = step.rewarded = step.strained = False
    resume(caution)
