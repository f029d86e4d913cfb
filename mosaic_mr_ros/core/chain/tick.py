"""A tick of a chain: from a sample to a command."""

import math

from mosaic_mr_ros.core.banks.responsibility import forget_evidence, most_responsible
from mosaic_mr_ros.core.chain import dynamics, joints, momentum, reflex, stall
from mosaic_mr_ros.core.chain.bank import Bank, judge, mix
from mosaic_mr_ros.core.chain.brake import brake, insist, restrain
from mosaic_mr_ros.core.chain.joints import EACH_JOINT, MAX_STATES
from mosaic_mr_ros.core.chain.observer import observe
from mosaic_mr_ros.core.chain.policy import follow
from mosaic_mr_ros.core.chain.terms import MAX_TERMS, term_values
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.lanes import vector
from mosaic_mr_ros.core.state import Array, Record, layout

LARGEST_REWARD = 1e9  # from which it is a fault of the signal
_REWARD_INTERVAL = 0.015  # s, at least, between the rewards that are looked at
# A first forward module is acted on after so many examples, and one more for so many terms.
_FIRST_EXAMPLES, _TERMS_PER_EXAMPLE = 12, 7
_MATURE = 2  # times as many before it may judge a drive, since it is wrong in new poses until then
_GAIN_TO_ACT, _GAIN_TO_GO_ON = 6.0, 2.0  # deviations by which a gain is not 0
_WEAKEST = 0.02  # share of `max_speed` that a drive must give in a second, or it counts as dead
_NOISIEST = 0.2  # share of the forces that a first model may leave unexplained
_PATIENCE, _PAUSE = 4.0, 10.0  # s of fruitless exploring that are a stall, and until a new try
_KEPT_LEAD = 2.0  # nats that a leader keeps over a reset, so that the last goal stands
_DITHER = 0.25  # share of the pulses that is added while a module is on trial

STATUS = layout(
    learning=bool,  # `learn` followed the last tick
    credible=bool,  # the last state was
    sound=bool,  # the forward model may be acted on
    trusted=bool,  # one has been
    misled=bool,  # what a stall has taught is still to be undone
    has_goal=bool,
    ticks=int,  # since a reward was looked at
    blind=float,  # s of exploring without a sound model
    pause=float,  # s for which a stall still keeps the torque off
    unbroken=float,  # s of learning since the last reset
    shares=EACH_JOINT,  # the last command, as shares of the limits
    command=EACH_JOINT,
)


@kernel
def perceive(handle: Handle, paid: float, dt: float, differenced: bool) -> bool:
    """Take in a sample, and change nothing that was learnt. True if the tick must plan itself."""
    state = handle.state
    chain, reading, status, forward = state.chain, state.reading, state.status, state.forward
    state.reward.learner.pending = forward.learner.pending = False
    status.credible = joints.take(chain, state.sensors, reading, dt, differenced)
    if not reading.continues:
        state.windows.ticks = state.plan.knots = 0
        state.policy.ready = state.stall.follows = False
    status.pause = max(status.pause - chain.period, 0.0)
    if not status.credible or status.pause:
        status.credible, state.windows.ticks = False, 0
        return False
    status.ticks += 1
    if reading.continues:
        reflex.gauge(chain, state.reflex, reading, dt)
        if momentum.extend(
            chain, forward.model, reading, dt, state.windows, forward.learner.latest
        ):
            judge(forward)
            mix(forward)
            examples = forward.stores[most_responsible(forward.modules)].count
            mature = status.sound and examples >= _MATURE * _enough(forward)
            if stall.watch(chain, forward, mature, state.stall):
                status.blind, status.misled = math.inf, True
    if (
        abs(paid) < LARGEST_REWARD
        and reading.rewardable
        and status.ticks * chain.period > _REWARD_INTERVAL
    ):
        _judge_reward(state.reward, reading.reward_state, paid)
        status.ticks, status.has_goal = 0, True
    review(chain, forward, state.reflex, status)
    status.sound = observe(chain, forward.model, reading, dt, status.sound, state.observer)
    return status.sound and not (status.learning and reading.continues)


@inner
def _judge_reward(bank: Bank, place: Array, paid: float) -> None:
    state, values, terms = vector(MAX_STATES), vector(MAX_TERMS), bank.features.shape[2]
    for axis in range(2 * bank.model.joints):
        state[axis] = place[axis]
    term_values(bank.model, state, terms, values)
    for index in range(terms):
        bank.learner.latest[0, index] = values[index][0]
    bank.learner.target = paid
    judge(bank)
    mix(bank)


@inner
def _enough(forward: Bank) -> int:
    return _FIRST_EXAMPLES + forward.features.shape[2] // _TERMS_PER_EXAMPLE


@inner
def review(chain: Record, forward: Bank, brakes: Record, status: Record) -> None:
    """Decide whether the forward model is sound: only if every drive surely does something."""
    leader = most_responsible(forward.modules)
    for index in range(chain.inputs if leader < 0 else 0):  # as at first, or after an undo
        status.trusted = brakes.reversed[index] = False
    enough = status.trusted or forward.stores[leader].count >= _enough(forward)
    status.sound = leader >= 0 and enough
    for index in range(chain.inputs if leader >= 0 else 0):
        fit, joint = forward.fits[leader, 0], chain.drives[index]
        term = dynamics.gain_term(forward.model, index)
        deviations = _GAIN_TO_GO_ON if status.trusted else _GAIN_TO_ACT
        # A load's module has its parent's drives, and however rough, it beats having none.
        gain, load = fit.weights[term], fit.inherited[joint] > 0
        drives = (
            gain**2 > deviations**2 * fit.covariance[term, term]
            and abs(gain) > _WEAKEST * chain.max_speed[joint] * fit.scale[joint]
            and (
                (status.trusted and load) or fit.noise[joint] < (_NOISIEST * fit.signal[joint]) ** 2
            )
        )
        if drives and not status.trusted:
            brakes.reversed[index] = gain < 0
        # A model that goes wrong later must not turn a drive round.
        status.sound &= drives and brakes.reversed[index] == (gain < 0)
    status.trusted |= status.sound
    forward.model.delay = dynamics.delay(chain, forward.model) if status.sound else 0.0


@kernel
def command(handle: Handle) -> None:
    """Set the command for the sample that was just perceived."""
    state = handle.state
    chain, status, policy, present = state.chain, state.status, state.policy, state.observer.present
    learning, status.learning, shares = status.learning, False, status.shares
    for index in range(chain.inputs):
        shares[index] = 0.0
    if status.credible and status.has_goal:
        if status.sound and policy.ready:
            follow(chain, policy, present, shares)
        for index in range(chain.inputs if status.trusted and not status.sound else 0):
            shares[index] = state.reflex.usual[index]  # or a raised arm would fall
        on_trial = not status.sound
        for bank in (state.reward, state.forward):
            on_trial |= bank.modules[most_responsible(bank.modules)].on_trial
        status.blind = max(status.blind + chain.period * (-1 if status.sound else learning), 0.0)
        if learning and on_trial:
            reflex.pulses(chain, state.reflex, present, _DITHER if status.sound else 1.0, shares)
        for index in range(chain.inputs):
            shares[index] = (
                min(max(shares[index], -1.0), 1.0) if math.isfinite(shares[index]) else 0.0
            )
        brake(chain, state.forward.model, status, state.reflex, state.observer, state.reading)
        restrain(chain, state.observer.alarm * status.sound, state.reflex, shares)
        insist(chain, status, state.reflex, state.observer, state.reading)
    policy.ready = False
    if status.blind > _PATIENCE:
        status.blind, status.pause = 0.0, _PAUSE
        stall.restart(state.stall)
        for index in range(chain.inputs):
            shares[index] = state.reflex.amplitude[index] = state.reflex.usual[index] = 0.0
    for index in range(chain.inputs):
        shares[index] = shares[index] if abs(shares[index]) <= 1 + 1e-9 else 0.0
        status.command[index] = chain.torque_limit[index] * min(max(shares[index], -1.0), 1.0)
        state.reading.applied[index] = status.command[index]


@kernel
def prepare(handle: Handle) -> bool:
    """After the banks have learnt. True if there is something to plan for."""
    state = handle.state
    state.status.learning = True
    state.status.unbroken += state.chain.period
    state.reward.learner.clock += state.chain.period
    state.forward.learner.clock += state.chain.period
    review(state.chain, state.forward, state.reflex, state.status)
    return state.status.credible and state.status.sound


@kernel
def reset(handle: Handle) -> None:
    state = handle.state
    for sensor in state.sensors:
        sensor.last.known = sensor.encoder.known = False
    for index in range(state.chain.inputs):
        state.reading.applied[index] = state.reflex.usual[index] = 0.0
    stall.restart(state.stall)
    state.reading.sent, state.status.credible, state.policy.holding = 0, False, False
    state.status.unbroken = state.status.pause = state.status.blind = 0.0
    for bank in (state.reward, state.forward):
        bank.learner.pending, bank.learner.waiting, bank.learner.novelty = False, 0, 0.0
        forget_evidence(bank.modules, _KEPT_LEAD)
        mix(bank)
