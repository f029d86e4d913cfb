"""What a chain's bank learns from an example: which module keeps it, a birth, or a merger."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import life
from mosaic_mr_ros.core.banks.bank import MOST_WAITING
from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.chain.bank import (
    DRAFT,
    PROBATION,
    RECENT,
    Bank,
    is_forward,
    mix,
    on_probation,
)
from mosaic_mr_ros.core.chain.dynamics import gain_term, input_count
from mosaic_mr_ros.core.chain.examples import (
    SETTLING,
    USUAL,
    best_fit,
    forget,
    keep,
    move,
    suits_link,
)
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, refit, unit
from mosaic_mr_ros.core.chain.momentum import OVERLAP
from mosaic_mr_ros.core.chain.pooling import judge_pool, pool_next
from mosaic_mr_ros.core.chain.reward import link_for, linked, suits
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.models.regression import predict

_BIRTH = 9.5  # nats, which take two examples. A false birth is soon undone.
_GLITCH = 100.0**2  # variances. An error of that size which passes again is no one's example.
_INFORMATIVE = 0.05  # leverage from which an example is kept
_NEWBORN, _TRIAL = 0.5, 1.2  # s in the lead before a module may be displaced, and trusted
_SECOND_LOOK = 0.21  # s after which a new goal has shown a slope, and can be compared with old ones
_REVOCABLE = 0.25  # s of examples that a module gives up when the context turns out to be new
_CHANGE, _LOAD_CHANGE = 0.4, 0.08  # share of itself by which a weight may differ in a new context
_FEW = 48  # examples that are so quickly fitted that each step is taken twice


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
    # Loads are slow to fit, so their pooled fit gets only the ticks in which the leader needs
    # none, and every other example's.
    both = not is_forward(bank)
    pooling = learner.twin >= 0 and (
        both or slot < 0 or modules[slot].unsettled < SETTLING or learner.tenure % 2 == 0
    )
    if slot >= 0 and (both or not pooling):
        _fit(bank, slot)
        modules[slot].unsettled -= 1
        modules[slot].best = best_fit(bank, slot)
        if not math.isfinite(bank.fits[slot, modules[slot].best].evidence):
            life.retire(bank, slot)
    if pooling:
        _fit(bank, DRAFT)
        judge_pool(bank, np.empty((3, EXAMPLES)))
    mix(bank)
    return learner.full and not full


@inner
def _fit(bank: Bank, slot: int) -> None:
    store = bank.stores[slot]
    for link in range(bank.fits.shape[1]):
        for _ in range(1 + (store.count < _FEW) if link == 0 or suits_link(bank, slot) else 0):
            refit(bank.model, bank.fits[slot, link], store, bank.features[slot])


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
    for slot, each in enumerate(modules):
        if each.active:
            least = min(least, each.surprise)
            each.matched = max(each.matched + (1 if each.surprise < USUAL / 2 else -1), 0)
            if each.matched == MOST_WAITING + 1 and slot != leader and not module.on_trial:
                learner.next_pooling = learner.clock  # a likely twin has just shown itself
    change = min((least - USUAL) / 2, life.MOST_PER_EXAMPLE)
    age = learner.clock - module.born
    newborn = module.on_trial and age <= _NEWBORN * (1 + learner.initial)
    learner.novelty = 0.0 if newborn else max(learner.novelty + change, 0.0)
    learner.glitch = (learner.glitch and learner.waiting > 1) or (least > _GLITCH and not newborn)
    learner.tenure += 1
    learner.calm = learner.calm if learner.novelty else learner.waiting
    module.recalls += learner.tenure == MOST_WAITING
    if age >= _TRIAL:
        learner.next_pooling = learner.clock if module.on_trial else learner.next_pooling
        module.on_trial = learner.initial = False

    informative = (
        learner.waiting > 1 or module.leverage > _INFORMATIVE or module.surprise > USUAL / 2
    )
    # The first windows of motion straddle a change, and fit not even a context that is known.
    straddling = (OVERLAP - 1) * is_forward(bank)
    if learner.novelty > _BIRTH and learner.waiting - learner.calm > straddling + is_forward(bank):
        _give_birth(bank, leader, learner.calm + straddling)
    elif (learner.novelty or on_probation(bank)) and learner.waiting < MOST_WAITING:
        return
    else:
        if learner.twin < 0 and learner.clock >= learner.next_pooling:
            learner.next_pooling = learner.clock + 2 * (learner.clock - learner.since)
            pool_next(bank)  # while the leader's fit is that of its examples
        if clear and informative and not learner.glitch:
            keep(bank, leader, 0)
    learner.waiting = learner.calm = 0


@inner
def _hand_over(bank: Bank, leader: int) -> None:
    learner = bank.learner
    if learner.leader >= 0:
        forget(bank, learner.leader, bank.stores[RECENT].times[0] - _REVOCABLE)
        learner.former, former = learner.leader, bank.modules[learner.leader]
        former.on_trial &= learner.clock - former.born <= _NEWBORN
    # What waited may be of either context.
    move(bank, RECENT, learner.waiting - 1, RECENT, 0)
    learner.leader, learner.tenure, learner.twin = leader, 0, -1
    learner.since, learner.next_pooling = learner.clock, learner.clock + PROBATION
    learner.waiting, learner.calm, learner.novelty = 1, 0, 0.0
    for module in bank.modules:
        module.matched, module.conflict = 0, 0.0


@inner
def _give_birth(bank: Bank, parent: int, first: int) -> None:
    """Start a module on what waits, with a prior about its parent."""
    learner, basis, terms = bank.learner, bank.model, bank.features.shape[2]
    slot, change = life.vacancy(bank), _LOAD_CHANGE if is_forward(bank) else _CHANGE
    for link in range(bank.fits.shape[1]):
        fit, old = bank.fits[slot, link], bank.fits[parent, link]
        inherits = parent >= 0 and suits_link(bank, parent) and suits(old.link, learner.target)
        wanted = link and (old.link if inherits else link_for(learner.target))
        related = parent >= 0 and (link == 0 or inherits)
        for index in range(terms):
            spread, origin = basis.prior[index], 0.0
            if related:
                origin = old.weights[index]
                variance = old.relevance[index] * old.spread[index] ** 2
                size = (origin / unit(basis, old, index)) ** 2 + variance
                spread = math.sqrt(basis.change[index] ** 2 + change**2 * size)
            fit.origin[index] = fit.weights[index] = origin
            fit.spread[index], fit.relevance[index] = spread, 1.0
        # No load changes a motor, so the gains fix the scale.
        for index in range(input_count(basis) if related else 0):
            fit.spread[gain_term(basis, index)] = 0.0
        for row in range(MAX_JOINTS):
            fit.scale[row] = fit.units[row] = old.scale[row] if related else 1.0
            fit.noise[row] = fit.inherited[row] = old.noise[row] * related
        fit.link = wanted
        if not is_forward(bank):  # its level is no part of a reward's shape
            predicted = predict(fit.weights, learner.latest[0][:terms])
            level = linked(wanted, learner.target)[0] - predicted
            fit.origin[0] = fit.weights[0] = fit.weights[0] + level
        for joint in range(basis.joints if is_forward(bank) and not related else 0):
            fit.weights[basis.first[(MAX_JOINTS + 1) * joint]] = 1.0
    for row in range(MAX_JOINTS):
        bank.modules[slot].drift[row] = bank.modules[slot].bias[row] = 0.0
    bank.stores[slot].count = 0
    keep(bank, slot, first)
    _hand_over(bank, slot)
    life.install(bank, slot)
    learner.next_pooling = learner.clock + (_TRIAL if is_forward(bank) else _SECOND_LOOK)
    learner.leader, learner.initial, bank.modules[slot].born = slot, parent < 0, learner.clock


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
