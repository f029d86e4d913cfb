"""Divides the torque that the motion needs between a load and a partner (equations 3.6 to 3.8).

A load is a steady function of the state, and a partner's torque follows on from its own past. With
each window the load may switch or change, and the partner may come, go or change their manner. A
beam search keeps the likeliest history that ends in each combination.
"""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.bank import Bank, scatter
from mosaic_mr_ros.core.banks.forward import EXAMPLE, close_window, magnitude
from mosaic_mr_ros.core.banks.responsibility import BELIEF, most_responsible, normalise
from mosaic_mr_ros.core.banks.steadiness import EXAM
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import unexplained
from mosaic_mr_ros.core.models.harmonic import COS, COULOMB, DAMPING, FIRST_LAG, GAIN, SIN, TERMS
from mosaic_mr_ros.core.models.regression import predict
from mosaic_mr_ros.core.models.unexplained import (
    ABSENT,
    CHANGES,
    FRICTION,
    HYPOTHESIS,
    INERTIA,
    JUMPING,
    KNOWN,
    LOADS_BESIDE_A_PARTNER,
    MANNERS,
    READING,
    STATES,
    TORQUE,
    WANDERING,
    WINDOW,
)
from mosaic_mr_ros.core.models.window import MOTION, extend, forget
from mosaic_mr_ros.core.sample import Sample, state_is_credible
from mosaic_mr_ros.core.state import Array, Record, layout, record

_WINDOW, _SHORTEST = 0.9, 0.04  # of a period, less jitter; s, since the costs are for a window
_BEAM = 32
_FLOOR = 30.0  # nats by which a hypothesis may trail
_SURPRISE = 2.0  # standard deviations within which a known load without a partner needs no rival
# Nats against an event in any one window: a partner going from each manner to each other one,
_MANNER_COSTS = (
    (0.0, 5.0, math.inf, 6.0),
    (1.0, 1.5, 1.0, 1.0),
    (3.0, 5.0, 0.0, 4.0),
    (3.0, 5.0, 4.0, 0.0),
)
_LOAD_COSTS = 6.0, 11.0, 12.0, 12.0, 15.0  # and a switch to a known load, or each change of load
_BETWEEN_TRIALS = 5.0  # less, where the trajectory broke
# In its first window, a push looks like a switch in mid-window. After a partner has been there,
_FAMILIAR, _MEMORY, _CLEAR = 2.5, 20.0, 8.0  # that costs more: nats; for so many s; odds for one
_TOLL = 3.0  # nats a second against all but a known load alone, which settles a tie at rest
# A wandering torque pays more above this share of the limit: it rarely keeps to one side for long.
_GENTLE = 0.05
# Factors on the noise, which balance where two products in three exceed it, as those of noise do.
_LOUDER, _QUIETER = 1.25, 0.64
_READ = 0.8  # share of the noise that is put down to the two readings
# The forward terms of a change of load, after its inertia.
_TERMS = SIN, DAMPING, COULOMB, COS, FIRST_LAG, FIRST_LAG + 1

_LOAD = layout(
    BELIEF,
    needed=float,  # equation 3.7, as a share of the limit
    predicted=float,  # the acceleration that the module expects, in the same unit
    impulse=float,  # the change of velocity that the full torque gives in the window
    size=float,  # of its predictions, as a share of the limit
)
VERDICT = layout(
    WINDOW,
    motion=MOTION,
    latest=EXAMPLE,
    lead=float,  # s by which the first window after a break is short
    shortened=float,  # and this one
    continuous=bool,  # this window follows on from the one before
    half_turn=float,  # rad, and rad/s, of that one
    speed=float,
    errors=(float, 3),  # the last windows' changes of velocity that the leader missed
    excess=float,  # (rad/s)² of noise in them, beyond what the bank has learnt
    side=int,  # the row of the beam that is in use
    count=int,  # hypotheses in it
    best=int,
    torque=float,  # the partner's, as a share of the limit
    odds=float,  # nats for a partner, and for a load that no module has
    novelty=float,
    felt=float,  # these five are for `presence`
    company=float,
    trace=float,
    exam=EXAM,
    kept=(float, 6),
    unkept=float,
    familiar=float,  # s for which a partner is still expected to come back
)


class Attribution(NamedTuple):
    loads: Array  # one for each slot of the forward bank
    hypotheses: Array  # [row, place]: a row is filled from the other, and has a scratch place last
    verdict: Record


def make(cap: int) -> Attribution:
    return Attribution(np.zeros(cap, _LOAD), np.zeros((2, _BEAM + 1), HYPOTHESIS), record(VERDICT))


@inner
def is_proven(module: Record) -> bool:
    """Whether it has ever held the lead. One that has not may have a partner in it."""
    return module.active and module.recalls > 0 and not module.on_trial


@inner
def observe(limits: Record, bank: Bank, parts: Attribution, sample: Sample, measured: bool) -> bool:
    """True if the sample ends a window. `measured` says that its torque is the joint's effort."""
    verdict = parts.verdict
    motion, latest = verdict.motion, verdict.latest
    if not state_is_credible(limits, sample.angle, sample.velocity):
        forget(motion)
    elif extend(limits, motion, sample):
        if motion.duration <= _WINDOW * max(limits.period, _SHORTEST) - verdict.shortened:
            return False
        verdict.shortened = 0.0
        close_window(limits, bank.learner, motion, latest)
        if measured:  # an effort is neither late nor mistimed
            latest.timing = 0.0
            for term in range(FIRST_LAG, TERMS):
                latest.features[term] = 0.0
        _attribute(limits, bank, parts)
        return True
    # The load and the partner are still likeliest to be as they were.
    verdict.continuous, verdict.torque, verdict.shortened = False, 0.0, verdict.lead
    return False


@inner
def _attribute(limits: Record, bank: Bank, parts: Attribution) -> None:
    loads, hypotheses, verdict = parts
    _invert(bank, verdict.latest, loads)
    _describe(limits, verdict.latest, verdict)
    parents, count, best = hypotheses[verdict.side], verdict.count, verdict.best
    verdict.side, verdict.count = 1 - verdict.side, 0
    if not (count and loads[parents[best].module].active):
        unexplained.clear(parents[0], 0, STATES)
        parents[0].change, parents[0].manner, parents[0].score = KNOWN, ABSENT, 0.0
        parents[0].module, count, best = max(most_responsible(loads), 0), 1, 0
        verdict.continuous = False
    leader = parents[best]
    _follow_noise(bank.learner, loads[leader.module], verdict)
    error = _extend(parts, leader, (leader.module, -1, leader.manner), False)
    calm = verdict.continuous and _is_plain(leader) and error < _SURPRISE**2
    for parent in parents[:count]:
        for manner in range(MANNERS):
            if not (calm and _is_plain(parent) and manner):
                _extend(parts, parent, (parent.module, -1, manner), False)
    for choice in range(0 if calm else len(loads) + len(CHANGES) - 1):
        change = max(choice - len(loads) + 1, KNOWN)
        module = leader.module if change else choice
        for manner in range(MANNERS):
            if manner <= JUMPING or manner == leader.manner:
                _extend(parts, leader, (module, change, manner), False)
        if not change and verdict.continuous:
            _extend(parts, leader, (module, change, leader.manner), True)
    _conclude(parts)


@inner
def _is_plain(hypothesis: Record) -> bool:
    return hypothesis.change == KNOWN and hypothesis.manner == ABSENT


@inner
def _invert(bank: Bank, latest: Record, loads: Array) -> None:
    for slot in range(len(loads)):
        module, load = bank.modules[slot], loads[slot]
        load.impulse = module.expected[GAIN] * latest.duration
        load.active = is_proven(module) and load.impulse > 0
        if load.active:
            load.predicted = predict(module.expected, latest.features) / load.impulse
            load.needed = latest.target / load.impulse - load.predicted
            load.size = magnitude(bank.learner, module.expected) / module.expected[GAIN]


@inner
def _describe(limits: Record, example: Record, verdict: Record) -> None:
    features, verdict.duration = example.features, example.duration
    for place, term in enumerate(_TERMS):
        verdict.features[place + 1] = features[term] / example.duration
    turn = features[DAMPING] * limits.max_speed
    verdict.turned, verdict.half_turn = verdict.half_turn + turn / 2, turn / 2
    verdict.sped, verdict.speed = turn / example.duration - verdict.speed, turn / example.duration


@inner
def _follow_noise(learner: Record, load: Record, verdict: Record) -> None:
    """The sensor may be worse than the bank knows, and the bank does not learn beside a partner.

    Noise makes second differences alternate. Their median is followed, so no jump counts.
    """
    errors, known = verdict.errors, scatter(learner, verdict.latest)
    error = load.needed * load.impulse
    bends = (error - 2 * errors[0] + errors[1]) * (errors[0] - 2 * errors[1] + errors[2])
    errors[2], errors[1], errors[0] = errors[1], errors[0], error
    total = known + verdict.excess
    verdict.excess = max(total * (_LOUDER if -bends > total else _QUIETER) - known, 0.0)
    verdict.noise = _READ * (learner.noise + verdict.excess) / 2
    # Near rest, friction is anything up to its size.
    stiction = learner.mixture[COULOMB] * (1 - abs(verdict.features[FRICTION])) * verdict.duration
    verdict.scatter = known + verdict.excess - 2 * verdict.noise + stiction**2


@inner
def _extend(parts: Attribution, parent: Record, event: tuple[int, int, int], midway: bool) -> float:
    """Offer the beam a parent's child. Returns its squared error, in variances.

    `event` is its module, its change of load or -1, and its manner. `midway` is a switch that
    comes within the window.
    """
    (loads, hypotheses, verdict), (module, change, manner) = parts, event
    load, row = loads[module], hypotheses[verdict.side]
    cost = _MANNER_COSTS[parent.manner][manner]
    if not verdict.continuous:
        cost = 2.0 * (bool(manner) != bool(parent.manner))
        cost = cost if manner <= JUMPING else math.inf
    cost += _FAMILIAR * (midway and verdict.familiar > 0)
    if change >= 0:
        cost += _LOAD_COSTS[change] - _BETWEEN_TRIALS * (not verdict.continuous)
    if manner and (parent.change if change < 0 else change) >= LOADS_BESIDE_A_PARTNER:
        return math.inf
    if not load.active or parent.score - cost < -_FLOOR:
        return math.inf
    row[_BEAM] = parent
    child, needed, blur = row[_BEAM], load.needed, 0.0
    child.module, verdict.impulse, verdict.features[INERTIA] = module, load.impulse, load.predicted
    if not verdict.continuous:
        unexplained.clear(child, READING, STATES)
        child.covariance[READING, READING] = verdict.noise
    if change >= 0:
        # Or a wind would inherit the friction of a brake.
        anew = change == KNOWN or parent.change >= LOADS_BESIDE_A_PARTNER
        unexplained.clear(child, 0, TORQUE * anew)
        child.founding = False
        unexplained.change_load(child, change, load.size)
    if midway:  # at any moment alike
        before = loads[parent.module].needed - unexplained.load_torque(parent.mean, verdict)
        needed, blur = (before + needed) / 2, (before - needed) ** 2 / 12
    unexplained.advance(child, manner, verdict)
    toll = 1 + (manner == WANDERING) * math.log1p((load.needed / _GENTLE) ** 2) / 2
    child.score -= cost + _TOLL * toll * verdict.duration * (not _is_plain(child))
    error = unexplained.correct(child, verdict, needed, blur)
    _keep(row, verdict)
    return error


@inner
def _keep(row: Array, verdict: Record) -> None:
    """Let the scratch hypothesis replace a worse one of its kind, or else the worst of all."""
    child, place = row[_BEAM], 0
    for index in range(verdict.count):
        other = row[index]
        alike = other.module == child.module and other.change == child.change
        if alike and other.manner == child.manner:
            place = index
            break
        if other.score < row[place].score:
            place = index
    else:
        if verdict.count < _BEAM:
            place, verdict.count = verdict.count, verdict.count + 1
            row[place].score = -math.inf
    if child.score > row[place].score:
        row[place] = child


@inner
def _conclude(parts: Attribution) -> None:
    loads, hypotheses, verdict = parts
    row, top, kept = hypotheses[verdict.side], -math.inf, 0
    for hypothesis in row[: verdict.count]:
        top = max(top, hypothesis.score)
    for load in loads:
        load.evidence = -_FLOOR
    verdict.torque, verdict.odds, verdict.novelty = 0.0, _FLOOR * (top > -math.inf), _FLOOR
    for hypothesis in row[: verdict.count]:
        hypothesis.score -= top
        if hypothesis.score > -_FLOOR:
            load = loads[hypothesis.module]
            load.evidence = max(load.evidence, hypothesis.score)
            if hypothesis.manner == ABSENT:
                verdict.odds = min(verdict.odds, -hypothesis.score)
            if hypothesis.change == KNOWN:
                verdict.novelty = min(verdict.novelty, -hypothesis.score)
            if hypothesis.score == 0:
                verdict.best, verdict.torque = kept, unexplained.partner_torque(hypothesis.mean)
            row[kept], kept = hypothesis, kept + 1
    verdict.count, verdict.continuous = kept, True
    verdict.familiar = _MEMORY if verdict.odds > _CLEAR else verdict.familiar - verdict.duration
    normalise(loads)


@inner
def restart(parts: Attribution, slot: int) -> None:
    """There was no partner, and the load is that of the module in `slot`."""
    parts.verdict.count, parts.loads[slot].responsibility = 0, 2.0
    parts.verdict.company = parts.verdict.trace = parts.verdict.familiar = 0.0


@inner
def rebase(parts: Attribution, slot: int) -> None:
    """The likeliest change of load has gone into the module in `slot`, and is refined from there."""
    row, verdict = parts.hypotheses[parts.verdict.side], parts.verdict
    row[_BEAM] = row[verdict.best]
    taken = row[_BEAM]
    for hypothesis in row[: verdict.count]:
        if hypothesis.module == taken.module and hypothesis.change == taken.change:
            hypothesis.module, hypothesis.founding = slot, True
            hypothesis.mean[TORQUE] /= 1 + taken.mean[INERTIA]
            for term in range(TORQUE):
                hypothesis.mean[term] -= taken.mean[term]
