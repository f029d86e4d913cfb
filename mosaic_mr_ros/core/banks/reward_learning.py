"""How the reward bank learns. A surprise is a goal elsewhere, a detail of the shape, or a new one.

Surprising examples wait, so that the search for the goal has the first chance to explain them.
"""

import math

import numpy as np

from mosaic_mr_ros.core.banks import fitting, form, life, mirror, responsibility, tracking
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, OLDER, Bank, scatter
from mosaic_mr_ros.core.banks.reward import SURPRISE, UNTESTED, appraise, expect, place
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.regression import copy_fit
from mosaic_mr_ros.core.models.spline import KNOTS, RATE, SHIFT, wrapped
from mosaic_mr_ros.core.sample import reward_scale
from mosaic_mr_ros.core.state import Record

_FIRST_EXAMPLES = 10  # from which the first module takes the noise
_PATIENCE = 6  # examples that wait at most
_REFUTED, _FORGIVEN = 10.0, 0.5  # surprises at familiar places that end a shape; less for each hit
_MOST_SCALE = 20.0  # of a prior, over the shape's range: enough for a step
_CREDIBLE, _FLAT = 3.0, 0.02  # times the scale: a lone surprise; a shape that sets no scale
_NEW = 0.5  # familiarity below which a surprise speaks of the prior
_NEGLIGIBLE = 2e-4  # error that a resting rod ignores, in sizes: a degree from a cosine's top
_SURROUNDINGS = 8  # knots, 22°: what a fast rod passes in a tick
_CLEAR_ERROR = 0.03  # sizes of the reward: more than a spline's ringing on a plateau
_TELLING = 0.3  # a reward confirms a goal from this share of the range, if predicted within it
_TWINS, _TWIN_DEVIATIONS = 0.03, 2.0  # difference between two shapes that tells nothing, in sizes


@inner
def learn_example(limits: Record, bank: Bank) -> None:
    modules, learner = bank.modules, bank.learner
    if not learner.pending:
        return
    learner.pending = False
    leader, before = responsibility.most_responsible(modules), learner.leader
    if leader < 0:
        leader, learner.initial = responsibility.free_slot(modules), True
        life.install(bank, leader)
    if learner.initial:
        life.keep_waiting(bank)
        _fit_first(limits, bank, leader)
    else:
        leader = _learn(limits, bank, leader)
    for slot in (leader, before):
        if slot >= 0 and (slot == leader or before != learner.leader):
            expect(limits, modules[slot])
    if not (learner.waiting or modules[leader].on_trial):
        _merge_twin(bank, leader)
    tried = modules[leader].on_trial
    life.review_trial(bank, leader, learner.confirmed and not learner.initial)
    elder, passed = modules[learner.elder], modules[leader].active and not modules[leader].on_trial
    if tried and passed and learner.elder != leader and elder.active and elder.form == UNTESTED:
        # Two half-known shapes would each keep a part of the circle, and hope for the other part.
        life.retire(bank, learner.elder)


@inner
def _learn(limits: Record, bank: Bank, leader: int) -> int:
    """Returns the leader, which may be new."""
    learner, latest, mine = bank.learner, bank.learner.latest, bank.modules[leader]
    clear, calm = life.rank(bank, leader)[1], learner.staying > form.STAY // 2 and not mine.on_trial
    former = bank.modules[learner.leader if learner.leader >= 0 else leader]
    learner.mirror.alive &= calm and leader == learner.leader
    if leader == learner.elder and learner.heir not in (-1, leader):
        _take_back(limits, bank)
    life.follow_leader(bank, leader)
    tracking.propagate(mine, learner.duration)
    appraise(limits, learner, latest, mine)
    if calm and mirror.race(limits, learner, mine):
        appraise(limits, learner, latest, mine)
    if learner.racing:
        form.race_hill(limits, bank, mine)
        appraise(limits, learner, latest, mine)
    surprised, familiarity = mine.error**2 > SURPRISE**2 * mine.variance, _familiarity(latest, mine)
    learner.staying = learner.staying + 1 if familiarity > _NEW / 2 else 0
    wrong = abs(mine.error) > _CLEAR_ERROR * learner.magnitude
    learner.erring = (learner.erring + learner.duration) * wrong
    learner.novelty = max(learner.novelty + (familiarity if surprised else -_FORGIVEN), 0.0)
    # Where a reward is flat, every shift predicts it.
    height = latest.reward - spline.speed_reward(limits, mine.weights, latest.velocity)
    low, high = spline.bounds(mine.weights)
    learner.confirmed |= height - low >= max(_TELLING * (high - low), abs(mine.error) / _TELLING)
    # A half-known shape fits a corner at its frontier to some other shift, and would be spoilt.
    frontier = mine.form == UNTESTED and not mine.on_trial and _is_extrapolated(latest, mine)
    shift = -1 if frontier else tracking.search(limits, learner, mine, former)
    if shift >= 0 and not mine.on_trial and tracking.catch_up(learner, mine, shift):
        learner.waiting = 0
    elif shift >= 0 or learner.novelty > _REFUTED:
        return _give_birth(limits, bank, leader, shift)
    else:
        life.keep_waiting(bank)
        if not surprised or learner.waiting == _PATIENCE:
            for index in range(learner.waiting if clear else 0):
                teach(limits, learner, bank.examples[index], mine, learner.waiting > 2)
            learner.waiting = 0
            form.review(bank, mine)
    return leader


@inner
def _give_birth(limits: Record, bank: Bank, leader: int, shift: int) -> int:
    """To the leader's shape at another shift, or to a new shape if that has been refuted."""
    learner, mine, slot = bank.learner, bank.modules[leader], leader
    if not mine.on_trial:
        learner.elder, learner.heir, slot = leader, -1, life.vacancy(bank)
    born = bank.modules[slot]
    life.revoke(bank)
    if learner.novelty > _REFUTED:
        _start_shape(limits, learner, born, learner.latest.reward)
        form.start_hill(bank, born.scale)
        learner.heir = slot
    else:
        copy_fit(bank.drafts[OLDER], born)
        born.scale, born.missed, born.allowed = mine.scale, mine.missed, mine.allowed
        born.form, born.pace = mine.form, 0.0
        tracking.relocate(born, shift, tracking.RESTING)
    life.install(bank, slot)
    learner.confirmed = False
    return slot


@inner
def _take_back(limits: Record, bank: Bank) -> None:
    """A refuted shape leads again. If that is so soon, the new one is a part that it had wrong."""
    learner = bank.learner
    if bank.modules[learner.heir].form == UNTESTED:
        life.retire(bank, learner.heir)
        form.reopen(bank.modules[learner.elder])
        expect(limits, bank.modules[learner.elder])
    learner.heir = -1


@inner
def _familiarity(example: Record, model: Record) -> float:
    """From 0 where the model has had no example, towards 1."""
    first, offset = place(example, model)
    visits = spline.blend(model.visits, first, spline.taps(offset))
    return visits / (1 + visits)


@inner
def _is_extrapolated(example: Record, model: Record) -> bool:
    """Whether the model has had examples on one side of this one at most."""
    first, below, above = place(example, model)[0], 0.0, 0.0
    for step in range(_SURROUNDINGS):
        below += model.visits[wrapped(first - 1 - step)]
        above += model.visits[wrapped(first + 4 + step)]
    return min(below, above) == 0


@inner
def teach(limits: Record, learner: Record, example: Record, model: Record, repeated: bool) -> None:
    """`repeated` says that a surprise came more than once, and so is no glitch."""
    appraise(limits, learner, example, model)
    extent, square = spline.half_range(model.weights), model.error**2
    if example.corner < scatter(learner, example) or square < learner.noise:
        fitting.update_noise(learner, example, model)
    noise = scatter(learner, example) + example.corner
    scale = max(reward_scale(limits), extent)
    if not repeated and extent > _FLAT * scale and square > (_CREDIBLE * scale) ** 2:
        return
    if model.doubt > noise or (repeated and square > SURPRISE**2 * model.variance):
        model.missed += square - noise
        model.allowed += model.doubt / model.scale**2
    excess = square / (SURPRISE**2 * (model.doubt + noise))
    if excess > 1 and _familiarity(example, model) < _NEW:
        room = _MOST_SCALE * max(extent, abs(model.error) / 2) / model.scale
        _widen(model, max(min(math.sqrt(excess), room), 1.0))
        appraise(limits, learner, example, model)
    if learner.staying > form.STAY:
        # On a top that is a hair too high, the goal would creep away ahead of the rod.
        slack = _NEGLIGIBLE * learner.magnitude
        example.target -= min(max(model.error, -slack), slack)
    _absorb(learner, example, model)


@inner
def _absorb(learner: Record, example: Record, model: Record) -> None:
    noise = scatter(learner, example) + example.corner
    for knot in range(KNOTS):
        model.visits[knot] += example.features[knot]
    if model.doubt > fitting.INFORMATIVE * noise:
        fitting.absorb_robustly(model, example, noise)


@inner
def _widen(model: Record, factor: float) -> None:
    """The prior's scale was too small. Exact examples would have left this under a larger one."""
    model.scale *= factor
    for i in range(spline.LAG):
        for j in range(spline.TERMS):
            model.covariance[i, j] *= factor
            model.covariance[j, i] *= factor


@inner
def _start_shape(limits: Record, learner: Record, model: Record, reward: float) -> None:
    # Nothing says how a user scales the reward.
    model.scale, model.mobility = max(reward_scale(limits), abs(reward)), tracking.RESTING
    spline.set_prior(model, spline.PRIOR, model.scale)
    model.covariance[RATE, RATE] = model.mobility**2
    learner.novelty = model.missed = model.allowed = model.pace = 0.0
    model.form = UNTESTED
    for shift in range(KNOTS):
        learner.shifts[shift] = -EVIDENCE_FLOOR
        model.unknown[shift] = model.corners[shift] = model.variances[shift] = 0.0


@inner
def _fit_first(limits: Record, bank: Bank, slot: int) -> None:
    """Fit the first model afresh to all its examples."""
    learner = bank.learner
    scale = max(1.0, abs(bank.examples[0].reward) / reward_scale(limits))
    learner.misfit_gain = 0.0
    fitting.choose_noise(_replay, bank, (limits, slot), scale**2 * learner.most_noise, (1.0,))
    _replay(bank, (limits, slot))
    learner.misfit_gain = 1.0
    if learner.waiting == _FIRST_EXAMPLES:
        learner.initial, learner.waiting, bank.modules[slot].on_trial = False, 0, False
        form.start_hill(bank, bank.modules[slot].scale)


@inner
def _replay(bank: Bank, given: tuple[Record, int]) -> float:
    limits, learner, model, total = given[0], bank.learner, bank.modules[given[1]], 0.0
    _start_shape(limits, learner, model, bank.examples[0].reward)
    for index in range(learner.waiting):
        example = bank.examples[index]
        appraise(limits, learner, example, model)
        total += responsibility.heavy_tailed(model.error, scatter(learner, example) + model.doubt)
        _absorb(learner, example, model)
    return total


@kernel
def _merge_twin(bank: Bank, leader: int) -> None:
    """Give up a module that agrees with the leader wherever either is sure."""
    mine, seen = bank.modules[leader], np.empty(KNOTS)
    for index in range(len(bank.modules)):
        other = bank.modules[index]
        if not other.active or index == leader or abs(mine.weights[RATE]) > tracking.RESTING:
            continue
        apart = other.weights[SHIFT] - mine.weights[SHIFT]
        spline.unshift(other.weights, apart, seen)
        alike, knots, knot = True, round(apart / spline.SPACING), 0
        while alike and knot < KNOTS:
            variance = mine.variances[knot] + other.variances[wrapped(knot - knots)]
            allowed = (_TWINS * mine.magnitude) ** 2 + _TWIN_DEVIATIONS**2 * variance
            alike, knot = (mine.weights[knot] - seen[knot]) ** 2 < allowed, knot + 1
        if alike:
            newer = mine.visits.sum() < other.visits.sum()
            life.merge(bank, index if newer else leader, leader if newer else index)
            return
