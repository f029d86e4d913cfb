"""What a chain's bank learns from an example: which module keeps it, a birth, or a merger."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import life
from mosaic_mr_ros.core.banks.bank import MOST_WAITING
from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.chain.bank import (
    DRAFT,
    RECENT,
    Bank,
    allowance,
    is_forward,
    mix,
    on_probation,
    sensor_noise,
)
from mosaic_mr_ros.core.chain.dynamics import DRIVE, dry_term
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, refit, residuals, unit
from mosaic_mr_ros.core.chain.momentum import OVERLAP
from mosaic_mr_ros.core.chain.reward import link_for, linked, suits
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.models.regression import predict
from mosaic_mr_ros.core.state import Array

_USUAL = 9.0  # variances of surprise that are no evidence of a change
_BIRTH = 9.5  # nats, which take two examples. A false birth is soon undone.
_INFORMATIVE = 0.05  # leverage from which an example is kept
_NEWBORN, _TRIAL = 0.5, 1.2  # s in the lead before a module may be displaced, and trusted
_REVOCABLE = 0.25  # s of examples that a module gives up when the context turns out to be new
_CHANGE, _LOAD_CHANGE = 0.4, 0.08  # share of itself by which a weight may differ in a new context
_SETTLING, _POOLING = 2, 8  # steps of fitting: after a new example; before a pooled fit is judged
_FEW = 48  # examples that are so quickly fitted that each step is taken twice
_SAME = 1.5  # mean surprise under which one fit explains two modules' examples
_LINK_COST = 5.0  # nats that a link must gain


@kernel
def learn(handle: Handle) -> bool:
    """Offer the latest example, and fit for a slice. True if the bank has just proved full."""
    bank = handle.state
    learner, modules, full = bank.learner, bank.modules, bank.learner.full
    if learner.pending:
        learner.pending = False
        _offer(bank)
    slot = -1
    for index in range(len(modules)):
        if (
            modules[index].active
            and modules[index].unsettled
            and (slot < 0 or index == learner.leader)
        ):
            slot = index
    # A pooled fit gets the ticks in which the leader needs none, and every other example's.
    pooling = learner.twin >= 0 and (
        slot < 0 or modules[slot].unsettled < _SETTLING or learner.tenure % 2 == 0
    )
    if pooling:
        slot = DRAFT
    if slot != -1:
        store = bank.stores[slot]
        for link in range(bank.fits.shape[1]):
            for _ in range(1 + (store.count < _FEW) if link == 0 or _suits_link(bank, slot) else 0):
                refit(bank.model, bank.fits[slot, link], store, bank.features[slot])
        if pooling:
            _judge_pool(bank, np.empty((3, EXAMPLES)))
        else:
            modules[slot].unsettled -= 1
            modules[slot].best = _best(bank, slot)
            if not math.isfinite(bank.fits[slot, modules[slot].best].evidence):
                life.retire(bank, slot)
    mix(bank)
    return learner.full and not full


@inner
def _suits_link(bank: Bank, slot: int) -> bool:
    link, store, suited = bank.fits[slot, -1].link, bank.stores[slot], True
    for example in range(store.count):
        suited &= suits(link, store.targets[example])
    return suited


@inner
def _best(bank: Bank, slot: int) -> int:
    fits = bank.fits[slot]
    return int(_suits_link(bank, slot) and fits[-1].evidence > fits[0].evidence + _LINK_COST)


@inner
def _offer(bank: Bank) -> None:
    learner, modules, recent = bank.learner, bank.modules, bank.stores[RECENT]
    leader, recent.count = most_responsible(modules), learner.waiting
    for row in range(bank.features.shape[1]):
        for index in range(bank.features.shape[2]):
            bank.features[RECENT, row, index, recent.count] = learner.latest[row, index]
    recent.targets[recent.count], recent.times[recent.count] = learner.target, learner.clock
    learner.waiting += 1
    if leader < 0:
        _give_birth(bank, -1, 0)
        return
    if leader != learner.leader:
        _hand_over(bank, leader)
    clear, module, least = life.rank(bank, leader)[1], modules[leader], math.inf
    for each in modules:
        if each.active:
            least = min(least, each.surprise)
            each.matched = max(each.matched + (1 if each.surprise < _USUAL / 2 else -1), 0)
    change = min((least - _USUAL) / 2, life.MOST_PER_EXAMPLE)
    age = learner.clock - module.born
    newborn = module.on_trial and age <= _NEWBORN * (1 + learner.initial)
    learner.novelty = 0.0 if newborn else max(learner.novelty + change, 0.0)
    learner.tenure += 1
    learner.calm = learner.calm if learner.novelty else learner.waiting
    module.recalls += learner.tenure == MOST_WAITING
    if age >= _TRIAL:
        module.on_trial = learner.initial = False

    # The first windows of motion straddle a change, and fit not even a context that is known.
    straddling = (OVERLAP - 1) * is_forward(bank)
    if learner.novelty > _BIRTH and learner.waiting - learner.calm > straddling + is_forward(bank):
        _give_birth(bank, leader, learner.calm + straddling)
    elif (learner.novelty or on_probation(bank)) and learner.waiting < MOST_WAITING:
        return
    elif clear and (
        learner.waiting > 1 or module.leverage > _INFORMATIVE or module.surprise > _USUAL / 2
    ):
        _keep(bank, leader, 0)
    learner.waiting = learner.calm = 0
    if learner.twin < 0 and learner.clock >= learner.next_pooling:
        learner.next_pooling = learner.clock + 2 * (learner.clock - learner.since)
        _pool_next(bank)


@inner
def _hand_over(bank: Bank, leader: int) -> None:
    learner = bank.learner
    if learner.leader >= 0:
        forget(bank, learner.leader, bank.stores[RECENT].times[0] - _REVOCABLE)
        learner.former, former = learner.leader, bank.modules[learner.leader]
        former.on_trial &= learner.clock - former.born <= _NEWBORN
    # What waited may be of either context.
    _move(bank, RECENT, learner.waiting - 1, RECENT, 0)
    learner.leader, learner.tenure, learner.twin = leader, 0, -1
    learner.since, learner.next_pooling = learner.clock, learner.clock + _TRIAL
    learner.waiting, learner.calm, learner.novelty = 1, 0, 0.0
    for module in bank.modules:
        module.matched = 0


@inner
def _move(bank: Bank, source: int, example: int, slot: int, place: int) -> None:
    old, new = bank.stores[source], bank.stores[slot]
    new.targets[place], new.times[place] = old.targets[example], old.times[example]
    for row in range(bank.features.shape[1]):
        for index in range(bank.features.shape[2]):
            bank.features[slot, row, index, place] = bank.features[source, row, index, example]


@inner
def _keep(bank: Bank, slot: int, first: int) -> None:
    """Give a module what waits. A full one drops its oldest examples, and so follows a drift."""
    store = bank.stores[slot]
    for example in range(first, bank.learner.waiting):
        place = store.count % EXAMPLES
        for other in range(EXAMPLES if store.count == EXAMPLES else 0):
            place = other if store.times[other] < store.times[place] else place
        _move(bank, RECENT, example, slot, place)
        store.count = min(store.count + 1, EXAMPLES)
    bank.modules[slot].unsettled = _SETTLING


@inner
def forget(bank: Bank, slot: int, since: float) -> None:
    """Take a module's examples from that time on away, but for its last one."""
    store = bank.stores[slot]
    for example in range(store.count - 1, -1, -1):
        if store.times[example] >= since and store.count > 1:
            store.count -= 1
            _move(bank, slot, store.count, slot, example)
            bank.modules[slot].unsettled = _SETTLING


@inner
def _give_birth(bank: Bank, parent: int, first: int) -> None:
    """Start a module on what waits, with a prior about its parent."""
    learner, basis, terms = bank.learner, bank.model, bank.features.shape[2]
    slot = life.vacancy(bank)
    for link in range(bank.fits.shape[1]):
        fit, old = bank.fits[slot, link], bank.fits[parent, link]
        inherits = parent >= 0 and _suits_link(bank, parent) and suits(old.link, learner.target)
        wanted = link and (old.link if inherits else link_for(learner.target))
        related = parent >= 0 and (link == 0 or inherits)
        for index in range(terms):
            spread, origin = basis.prior[index], 0.0
            if related:
                origin = old.weights[index]
                changes = (origin / unit(basis, old, index)) ** 2 + old.relevance[
                    index
                ] * old.spread[index] ** 2
                spread = math.sqrt(
                    basis.change[index] ** 2
                    + (_LOAD_CHANGE if is_forward(bank) else _CHANGE) ** 2 * changes
                )
            fit.origin[index] = fit.weights[index] = origin
            fit.spread[index], fit.relevance[index] = spread, 1.0
        for which in range(DRIVE, MAX_OUTPUTS if related else 0):
            for index in range(
                basis.first[which], min(basis.first[which] + 1, basis.first[which + 1])
            ):
                fit.spread[index] = 0.0  # no load changes a motor, so the gains fix the scale
        for row in range(MAX_JOINTS):
            fit.scale[row] = fit.units[row] = old.scale[row] if related else 1.0
            fit.noise[row] = fit.inherited[row] = old.noise[row] * related
        fit.link = wanted
        if not is_forward(bank):  # its level is no part of a reward's shape
            level = linked(wanted, learner.target)[0] - predict(
                fit.weights, learner.latest[0][:terms]
            )
            fit.origin[0] = fit.weights[0] = fit.weights[0] + level
        for joint in range(basis.joints if is_forward(bank) and not related else 0):
            fit.weights[basis.first[(MAX_JOINTS + 1) * joint]] = 1.0
    for row in range(MAX_JOINTS):
        bank.modules[slot].drift[row] = bank.modules[slot].bias[row] = 0.0
    bank.stores[slot].count = 0
    _keep(bank, slot, first)
    _hand_over(bank, slot)
    life.install(bank, slot)
    learner.leader, learner.initial, bank.modules[slot].born = slot, parent < 0, learner.clock


@inner
def _pool_next(bank: Bank) -> None:
    """Begin to fit the leader's examples with those of the next module that may be its twin.

    That is the module that it displaced, or one that has predicted as well.
    """
    learner, modules, pool = bank.learner, bank.modules, bank.stores[DRAFT]
    start, learner.twin, learner.pooling = learner.twin + 1, -1, _POOLING
    for slot in range(len(modules) - 1, start - 1, -1):
        alike = slot == learner.former or modules[slot].matched > MOST_WAITING
        if modules[slot].active and alike and slot != learner.leader:
            learner.twin = slot
    if learner.twin < 0:
        return
    own, other = bank.stores[learner.leader].count, bank.stores[learner.twin].count
    pool.count = min(own + other, EXAMPLES)
    for place in range(pool.count):
        example = place * (own + other) // pool.count
        source = learner.leader if example < own else learner.twin
        _move(bank, source, example if example < own else example - own, DRAFT, place)
    for link in range(bank.fits.shape[1]):
        bank.fits[DRAFT, link] = bank.fits[_elder(bank), link]


@inner
def _elder(bank: Bank) -> int:
    leader, twin = bank.learner.leader, bank.learner.twin
    return leader if bank.modules[leader].born < bank.modules[twin].born else twin


@inner
def _judge_pool(bank: Bank, work: Array) -> None:
    """Merge the two if one fit explains the examples of each as well as their own noise allows."""
    learner = bank.learner
    learner.pooling -= 1
    if learner.leader < 0 or not bank.modules[learner.twin].active:
        learner.twin = -1
    if learner.pooling or learner.twin < 0:
        return
    best, rows, worst = _best(bank, DRAFT), bank.features.shape[1] - is_forward(bank), 0.0
    for slot in (learner.leader, learner.twin):
        store, surprise = bank.stores[slot], 0.0
        one, other = bank.fits[learner.leader, best], bank.fits[learner.twin, best]
        for row in range(rows):
            residuals(bank.model, bank.fits[DRAFT, best], store, bank.features[slot, row], work)
            noise = min(sensor_noise(bank, one, row), sensor_noise(bank, other, row))
            for example in range(store.count):
                sign = bank.features[
                    slot, row, dry_term(bank.model, row) * is_forward(bank), example
                ]
                allowed = noise + allowance(bank, one, row, work[1, example], sign)
                surprise += min(work[0, example] ** 2 / allowed, 4 * _USUAL)
        worst = max(worst, surprise / (rows * store.count))
    if worst > _SAME or not math.isfinite(bank.fits[DRAFT, best].evidence):
        _pool_next(bank)
        return
    kept = _elder(bank)
    for link in range(bank.fits.shape[1]):
        bank.fits[kept, link] = bank.fits[DRAFT, link]
    bank.stores[kept].count, bank.modules[kept].best = bank.stores[DRAFT].count, best
    for example in range(bank.stores[DRAFT].count):
        _move(bank, DRAFT, example, kept, example)
    life.merge(bank, kept, learner.leader + learner.twin - kept)
    learner.leader, learner.twin, learner.next_pooling = kept, -1, 0.0


@kernel
def undo(handle: Handle, span: float) -> None:
    """Take back the last `span` s of learning."""
    bank = handle.state
    for slot in range(len(bank.modules)):
        if bank.modules[slot].active and bank.modules[slot].born >= bank.learner.clock - span:
            life.retire(bank, slot)
        elif bank.modules[slot].active:
            forget(bank, slot, bank.learner.clock - span)
    bank.learner.pending, bank.learner.waiting, bank.learner.twin = False, 0, -1
