"""A tick of the `cmrl` method, and the learning that follows it.

The models learn from every tick. A trial ends at `reset` or after five seconds; the controllers'
update then runs in slices, in the next calls of `learn`.
"""

from mosaic_mr_ros.core.cmrl.controllers import (
    begin_update,
    continue_update,
    select,
    weighted_greedy,
)
from mosaic_mr_ros.core.cmrl.layout import TRIAL, allocate_cmrl
from mosaic_mr_ros.core.cmrl.models import (
    is_held,
    judge_motion,
    judge_reward,
    learn_motion,
    learn_reward,
    localise,
)
from mosaic_mr_ros.core.family import Family
from mosaic_mr_ros.core.handle import Handle
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.local.caution import calibrate, explore, govern
from mosaic_mr_ros.core.local.intake import break_off, last_move, take_in
from mosaic_mr_ros.core.samples import Sample
from mosaic_mr_ros.core.state import Record, State

_NOISE, _NOISE_MEMORY = 0.6, 0.3  # of the torque limit; s
_LEAD = 3.0  # nats
_NOISE_HALVING = 10  # trials


@kernel
def tick(state: State, sample: Sample) -> float:
    limits, own = state.limits, state.own
    step, caution = own.step, own.caution
    learning, step.learning = step.learning, False
    if not take_in(limits, step, caution, sample):
        return 0.0
    if step.rewarded:
        judge_reward(limits, state.reward, own.reward_regions, step)
    localise(state.reward, own.reward_regions, sample.angle)
    localise(state.forward, own.forward_regions, sample.angle)
    if step.moved:
        step.strained = is_held(limits, caution, last_move(step))
        judge_motion(limits, state.forward, own.forward_regions, last_move(step))
    if not step.has_goal:
        return 0.0

    select(state, sample.angle, sample.velocity)
    share = weighted_greedy(state, sample.angle, sample.velocity)
    if learning and not limits.partnered:
        noise = _NOISE / (1 + (own.schedule.updates / _NOISE_HALVING) ** 2)
        share += noise * explore(limits, caution, state.random, _NOISE_MEMORY)
    return govern(limits, caution, sample.angle, sample.velocity, share * limits.torque_limit)


@kernel
def learn(state: State) -> bool:
    limits, own = state.limits, state.own
    step, schedule = own.step, own.schedule
    step.learning = True
    if step.rewarded:
        learn_reward(limits, state.reward, own.reward_regions, own.links, step)
        schedule.elapsed += limits.period
    # A rod that stands still or resists may be held, and teaches nothing.
    if step.moved and not (own.caution.still or step.strained or limits.partnered):
        calibrate(limits, own.caution, last_move(step))
        learn_motion(limits, state.forward, own.forward_regions, last_move(step))
    step.moved = step.rewarded = False
    if schedule.elapsed > TRIAL - limits.period / 2:
        _end_trial(schedule)
    elif schedule.rows_left:
        continue_update(state)
    elif schedule.due:
        begin_update(state)
    return False


@kernel
def _end_trial(schedule: Record) -> None:
    schedule.due |= schedule.elapsed > 0
    schedule.elapsed = 0.0


@kernel
def reset(state: State) -> None:
    break_off(state.own.step, state.own.caution)
    _end_trial(state.own.schedule)
    # It keeps the last goal, but so weakly that the next reward can overrule it.
    for module in state.reward:
        module.evidence = max(module.evidence, -_LEAD)
    for module in state.control:
        module.evidence = max(module.evidence, -_LEAD)


@kernel
def _tick_held(handle: Handle, fields: tuple[float, ...]) -> float:
    return tick(handle.state, Sample(*fields))


@kernel
def _learn_held(handle: Handle) -> bool:
    return learn(handle.state)


def _stalled(state: State) -> bool:
    return bool(state.own.caution["stall"])


FAMILY = Family(allocate_cmrl, tick, learn, reset, _tick_held, _learn_held, _stalled)
