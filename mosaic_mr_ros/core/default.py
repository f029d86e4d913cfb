"""The `default` method: a tick, and the learning that follows it."""

import math

from mosaic_mr_ros.core import stall, undo
from mosaic_mr_ros.core.banks import attribution, forward_learning, life, presence, reward_learning
from mosaic_mr_ros.core.banks import forward as forward_bank
from mosaic_mr_ros.core.banks import reward as reward_bank
from mosaic_mr_ros.core.banks.responsibility import forget_evidence, most_responsible, normalise
from mosaic_mr_ros.core.banks.selection import count_usage, make_control_bank, select
from mosaic_mr_ros.core.control import regulator
from mosaic_mr_ros.core.control.exploration import EXPLORER, add_square_wave
from mosaic_mr_ros.core.control.lookahead import trespass
from mosaic_mr_ros.core.control.planner import follow_models, make_planner, plan, review_plan
from mosaic_mr_ros.core.control.policy import choose, take_td_errors
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.models import harmonic, window
from mosaic_mr_ros.core.sample import (
    Sample,
    credible_push,
    is_a_step,
    jumps,
    reward_is_credible,
    state_is_credible,
)
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array, Banks, Record, State, record

# Relative deviations of the motor's gain. That of a new context begins at about 0.4.
_GAIN_TO_GO_ON, _GAIN_TO_ACT, _GAIN_TO_TRUST = 0.7, 0.3, 0.15
_DRIVING_FRICTION = 0.02  # share of the predictions that noise may give it
_MOTORLESS, _SURE, _MANY = 0.05, 0.98, 10  # share of the gain; responsibility; examples
_RESTING_SLACK = 10.0  # times as far that models may move from the plan while the regulator acts
_SHORTEST_DELAY = 1e-3  # s that are worth a prediction
# Exploration stops where a pulse could not be undone: so many s ahead, at so many times the speed.
_UNDO_TIME, _UNDO_SPEED = 0.1, 1.2
_OVERSHOOT = 0.5  # rad beyond the travel that are not taken for another turn


def allocate(settings: AgentSettings) -> State:
    mechanism, limits = settings.mechanism(), settings.mechanism().limits(settings.partnered)
    caps = Banks(*(getattr(settings, f"max_{bank}_modules") for bank in Banks._fields))
    state = State(
        limits,
        reward_bank.make_reward_bank(limits, caps.reward),
        forward_bank.make_forward_bank(limits, caps.forward),
        make_control_bank(caps),
        make_planner(mechanism, caps.control),
        record(window.MOTION),
        record(EXPLORER, random=settings.seed),
        record(stall.STALL),
        beam=attribution.make(caps.forward),
        presence=record(presence.PRESENCE),
    )
    # Drafts are made anew after an undo.
    banks = state.reward, state.forward
    kept = [part for bank in banks for part in (bank.modules, bank.learner, bank.examples)]
    return state._replace(history=undo.make_history(*kept, state.explorer))


@kernel
def tick(handle: Handle, fields: tuple[float, ...]) -> float:
    """The torque for the fields of a `Sample`. It changes nothing that was learnt."""
    state, sample = handle.state, Sample(*fields)
    limits, reward, forward, motion = state.limits, state.reward, state.forward, state.intake
    learning, motion.learning = motion.learning, False
    reward.learner.pending = forward.learner.pending = False
    if attribution.observe(limits, forward, state.beam, sample, False):
        presence.feel(forward, state.beam, state.presence)
    credible = state_is_credible(limits, sample.angle, sample.velocity)
    if not credible or stall.watch(state, sample):
        window.forget(motion)
        return stall.fading_torque(limits, state.stall) if credible else 0.0

    reward.learner.elapsed += sample.dt if learning and is_a_step(limits, sample.dt) else 0.0
    if reward_is_credible(limits, sample):
        reward_bank.perceive(limits, reward, motion, sample)
        # After a jump the angle may be a glitch, so the reward is not learnt either.
        reward.learner.pending, motion.has_goal = not jumps(motion, sample), True
    if window.extend(limits, motion, sample):
        forward_bank.perceive(limits, forward, motion)
    else:
        state.planner.regulator.disturbance = 0.0
    if state.presence.present:
        presence.weigh_modules(forward.modules, state.beam.loads)
    reward_bank.mix(reward)
    forward_bank.mix(forward)
    # With frozen models, what they miss is the partner's doing, and is not fought.
    if forward.learner.pending and not limits.partnered:
        regulator.observe(state.planner.regulator, forward.learner)
    push = credible_push(limits, sample) / limits.torque_limit
    i, j = most_responsible(reward.modules), most_responsible(forward.modules)
    on_trial = j < 0 or forward.modules[j].on_trial
    state.explorer.trusted |= not on_trial
    if not on_trial:
        weights = forward.modules[j].expected
        stall.suggest(state.stall, weights[harmonic.GAIN], weights[harmonic.SIN])
    if not motion.has_goal:
        return 0.0

    angle, velocity = _predict_present(limits, forward.learner.mixture, motion, push)
    take_td_errors(state, angle, velocity)
    weight = state.planner.progress.td_weight
    select(state.control, reward.modules, forward.modules, reward.learner.magnitude, weight)
    state.planner.progress.uncounted = limits.period

    # A model without a motor is never acted on: exploring brings the stall to light.
    precision = _GAIN_TO_GO_ON if state.explorer.trusted else _GAIN_TO_ACT
    blind = j < 0 or precision * forward.modules[j].precision <= 1
    share = 0.0 if blind else choose(state, angle, velocity, push, learning)
    on_trial |= i >= 0 and reward.modules[i].on_trial
    if learning and on_trial and (j >= 0 or not limits.partnered):
        ahead, gain = angle + _UNDO_TIME * velocity, forward.learner.mixture[harmonic.GAIN]
        if not trespass(limits, limits.max_speed, ahead, _UNDO_SPEED * velocity):
            share = add_square_wave(limits, state.explorer, share, gain, blind)
    return limits.torque_limit * min(max(share, -1.0), 1.0) if math.isfinite(share) else 0.0


@inner
def _predict_present(
    limits: Record, forward: Array, motion: Record, push: float
) -> tuple[float, float]:
    """The last sample is old by the loop's delay: where the torques already sent will lead."""
    angle, lag = motion.angle, harmonic.delay(limits, forward)
    if not limits.lower - _OVERSHOOT <= angle <= limits.upper + _OVERSHOOT:
        # It was wrapped out of the travel, and goes back on the nearest turn.
        middle = 0.5 * (limits.lower + limits.upper)
        angle += math.tau * math.floor((middle - angle) / math.tau + 0.5)
    if lag > _SHORTEST_DELAY:
        sent = harmonic.effect(forward, window.impulse(motion, lag) / lag)
        return harmonic.advance(limits, forward, angle, motion.velocity, sent + push, lag)
    return angle, motion.velocity


@kernel
def learn(handle: Handle) -> bool:
    """Learn from the last tick, and plan for a slice. True if a bank has just proved full."""
    state = handle.state
    reward, forward, progress = state.reward, state.forward, state.planner.progress
    state.intake.learning = True
    if undo.undo_if_misled(state):
        life.interrupt(reward.learner)
        life.interrupt(forward.learner)
        life.end_trials(forward)
        reward.learner.racing = False  # its draft has learnt from the fault
        for made in state.planner.plans:
            made.reward_version = -1  # which no model has
        follow_models(state)
        return False
    full = reward.learner.full + forward.learner.full + progress.full
    counts = _count(reward.modules), _count(forward.modules)
    reward_learning.learn_example(state.limits, reward)
    if not state.limits.partnered:
        presence.learn_example(forward, state.beam, state.presence)
        leader = most_responsible(forward.modules)
        if leader >= 0:
            model = forward.modules[leader]
            harmonic.forbid_driving_friction(model, _DRIVING_FRICTION * forward.learner.magnitude)
            forward_bank.expect(forward)
            life.review_trial(forward, leader, _GAIN_TO_TRUST * model.precision > 1)
            if _is_motorless(state.stall, model):
                life.retire(forward, leader)
    wrong = review_plan(state, progress.uncounted)
    slack = _RESTING_SLACK if state.planner.regulator.authority == 1 and not wrong else 1.0
    moved = reward_bank.publish(reward, slack) | forward_learning.publish(forward, slack)
    if moved or wrong or counts != (_count(reward.modules), _count(forward.modules)):
        follow_models(state)
    count_usage(state.control, reward.modules, forward.modules, progress.uncounted)
    progress.uncounted = 0.0
    plan(state)
    return reward.learner.full + forward.learner.full + progress.full > full


@inner
def _is_motorless(measured: Record, model: Record) -> bool:
    """Whether a sure leader lacks the motor that the angles show: a faulty driver has taught it."""
    sure = measured.answered and model.responsibility > _SURE and model.samples > _MANY
    return sure and model.expected[harmonic.GAIN] < _MOTORLESS * measured.gain


@inner
def _count(modules: Array) -> int:
    count = 0
    for module in modules:
        count += module.active
    return count


@kernel
def reset(handle: Handle) -> None:
    state = handle.state
    window.forget(state.intake)
    window.forget(state.beam.search.motion)
    stall.restart(state.stall)
    undo.commit(state)
    state.explorer.amplitude = state.planner.regulator.authority = 0.0
    life.interrupt(state.reward.learner)
    life.interrupt(state.forward.learner)
    forget_evidence(state.reward.modules, 0.0)
    forget_evidence(state.forward.modules, 0.0)
    forget_evidence(state.control.modules, 0.0)
    # The reward bank's responsibilities stand until the next reward: it keeps the last goal.
    normalise(state.forward.modules)
    forward_bank.expect(state.forward)
    forward_bank.mix(state.forward)
    for module in state.reward.modules:
        if module.active:
            reward_bank.expect(state.limits, module)
    reward_bank.mix(state.reward)


def plan_fully(state: State, handle: Handle) -> None:
    """Plan for every pair now, as a frozen agent never will. It learns nothing meanwhile."""
    banks = state.reward.modules, state.forward.modules
    trials = [modules["on_trial"].copy() for modules in banks]
    for modules in banks:
        modules["on_trial"] = False  # or only the present pair would be planned for
    reset(handle)
    while all(modules["active"].any() for modules in banks) and not state.planner.progress.idle:
        learn(handle)
    for modules, on_trial in zip(banks, trials, strict=True):
        modules["on_trial"] = on_trial
    state.intake.learning = False
