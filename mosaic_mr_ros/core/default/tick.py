"""A tick of the `default` method, and the learning that follows it."""

import math

from mosaic_mr_ros.core.default.exploration import (
    gain_is_known,
    is_ignored,
    probe,
    review,
    review_forward,
    stall,
)
from mosaic_mr_ros.core.default.features import GAIN, delay
from mosaic_mr_ros.core.default.growth import learn_sample, let_go, publish
from mosaic_mr_ros.core.default.insight import DefaultInsight
from mosaic_mr_ros.core.default.layout import allocate_default
from mosaic_mr_ros.core.default.motion import extend, forget, impulse
from mosaic_mr_ros.core.default.perception import blend_bank, perceive_motion, perceive_reward
from mosaic_mr_ros.core.default.planner import plan
from mosaic_mr_ros.core.default.roster import fit_lattice, prune
from mosaic_mr_ros.core.default.selection import select, weighted_greedy
from mosaic_mr_ros.core.default.stepping import advance
from mosaic_mr_ros.core.family import Family
from mosaic_mr_ros.core.handle import Handle
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lookahead import trespass
from mosaic_mr_ros.core.responsibility import forget_evidence, most_responsible, normalise
from mosaic_mr_ros.core.samples import (
    Sample,
    jumps,
    reward_is_credible,
    state_is_credible,
    torque_is_credible,
)
from mosaic_mr_ros.core.state import Array, Record, State
from mosaic_mr_ros.core.usage import count_usage


@kernel
def tick(state: State, sample: Sample) -> float:
    limits, own, conduct = state.limits, state.own, state.own.conduct
    learning, conduct.learning = conduct.learning, False
    own.reward.learner.pending = own.forward.learner.pending = False
    conduct.stall = max(conduct.stall - limits.period, 0.0)
    if conduct.stall or not state_is_credible(limits, sample.angle, sample.velocity):
        forget(own.motion)
        return 0.0

    motion = own.motion
    # After a jump the angle may be a glitch, so the reward is not learnt either.
    glitch = motion.known and jumps(motion.angle, motion.velocity, sample)
    if reward_is_credible(limits, sample):
        perceive_reward(limits, own.reward.learner, state.reward, sample)
        own.reward.learner.pending = not glitch
        conduct.has_goal = True
    if extend(limits, motion, sample):
        perceive_motion(limits, own.forward.learner, state.forward, own.motion, sample)
    blend_bank(own.reward.learner, state.reward)
    blend_bank(own.forward.learner, state.forward)
    credible = torque_is_credible(limits, sample.external_torque)
    push = sample.external_torque / limits.torque_limit if credible else 0.0
    learner = own.forward.learner
    i, j = most_responsible(state.reward), most_responsible(state.forward)
    young = j < 0 or own.forward.standing[j].young
    if is_ignored(conduct, learner, young, push, limits.partnered or not learning):
        stall(conduct)
        let_go(learner)
    if conduct.stall or not conduct.has_goal:
        return 0.0

    # The sample is old by the loop's delay: act on where the torques already sent will lead.
    forward = learner.mixture
    angle, velocity = _within_travel(limits, sample.angle), sample.velocity
    lag = delay(limits, forward)
    if lag > 1e-3:
        sent = impulse(own.motion, lag) / lag
        angle, velocity = advance(limits, forward, angle, velocity, sent + push, lag)
    select(state, angle, velocity)
    conduct.uncounted = limits.period

    blind = j < 0 or not (conduct.trusted[GAIN] or gain_is_known(state.forward[j], 0.3))
    share = 0.0 if blind else weighted_greedy(state, angle, velocity, push)
    if learning and (j >= 0 or not limits.partnered):
        young |= i >= 0 and own.reward.standing[i].young
        # Looking ahead by the time that it takes to undo a pulse.
        if young and not trespass(limits, limits.max_speed, angle + 0.1 * velocity, 1.2 * velocity):
            share = probe(limits, conduct, state.random, share, forward[GAIN], blind)
    return limits.torque_limit * min(max(share, -1.0), 1.0) if math.isfinite(share) else 0.0


@kernel
def _within_travel(limits: Record, angle: float) -> float:
    """An angle that was wrapped out of the travel, put back on the nearest turn."""
    if limits.lower - 0.5 <= angle <= limits.upper + 0.5:
        return angle
    turns = math.floor((0.5 * (limits.lower + limits.upper) - angle) / math.tau + 0.5)
    return angle + math.tau * turns


@kernel
def learn(state: State) -> bool:
    limits, own, conduct = state.limits, state.own, state.own.conduct
    conduct.learning = True
    full_before = own.reward.learner.full + own.forward.learner.full + own.planner.full
    modules_before = _census(state.reward), _census(state.forward)
    learn_sample(own.reward, state.reward)
    review(own.reward, state.reward, most_responsible(state.reward), True)
    if not limits.partnered:
        learn_sample(own.forward, state.forward)
        review_forward(limits, conduct, own.forward, state.forward, own.motion.angle)
    moved = publish(own.reward, state.reward) | publish(own.forward, state.forward)
    if moved or modules_before != (_census(state.reward), _census(state.forward)):
        prune(state)
        fit_lattice(limits, state.lattice, own.planner, state.forward, own.forward.standing)
    count_usage(state.usage, state.reward, state.forward, state.control, conduct.uncounted)
    conduct.uncounted = 0.0
    plan(state)
    return own.reward.learner.full + own.forward.learner.full + own.planner.full > full_before


@kernel
def _census(modules: Array) -> int:
    count = 0
    for module in modules:
        count += module.active
    return count


@kernel
def reset(state: State) -> None:
    own = state.own
    forget(own.motion)
    for learner in (own.reward.learner, own.forward.learner):
        let_go(learner)
    own.conduct.stall = own.conduct.reach = own.conduct.unanswered = own.conduct.ignored = 0.0
    # The reward bank's responsibilities stand until the next reward: it keeps the last goal.
    forget_evidence(state.reward)
    forget_evidence(state.forward)
    forget_evidence(state.control)
    normalise(state.forward)
    blend_bank(own.forward.learner, state.forward)


@kernel
def _tick_held(handle: Handle, fields: tuple[float, ...]) -> float:
    return tick(handle.state, Sample(*fields))


@kernel
def _learn_held(handle: Handle) -> bool:
    return learn(handle.state)


def _stalled(state: State) -> bool:
    return bool(state.own.conduct["stall"])


FAMILY = Family(
    allocate_default, tick, learn, reset, _tick_held, _learn_held, _stalled, DefaultInsight
)
