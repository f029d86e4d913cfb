"""How a bank of models grows: whose a sample is, when a module is born, and when two are one."""

import math

import numpy as np

from mosaic_mr_ros.core.default.features import GAIN, size
from mosaic_mr_ros.core.default.layout import CANDIDATE, HELD, NEWER, OLDER, Bank
from mosaic_mr_ros.core.default.perception import EVIDENCE_FLOOR, judge, scatter
from mosaic_mr_ros.core.default.teaching import fit_first, teach, update_noise
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.regression import absorb, copy_fit, separation
from mosaic_mr_ros.core.responsibility import free_slot, most_responsible, normalise
from mosaic_mr_ros.core.state import FEATURES, Array, Record

_CLEAR_OWNER = 0.98  # responsibility from which a module may learn
_SURPRISE = 2.0  # standard deviations that start a candidate
# The candidate's sequential test, in nats.
_TOLL = 0.3  # a sample
_MOST_PER_SAMPLE = 5.0  # so that it takes three samples, and no glitch is enough
_BIRTH = 12.0
_DISMISSAL = -4.0
_REVOCABLE = 12  # samples, at least, that a module unlearns when the context turns out to be new
_TWINS = 0.008  # relative difference in a weight that does not tell two modules apart
_TWIN_SEPARATION = 12.0
_REPLAN = 0.01  # relative distance


@kernel
def learn_sample(bank: Bank, modules: Array) -> None:
    """Offer the pending sample to its owner, or to the candidate when no module explains it."""
    learner, latest = bank.learner, bank.learner.latest
    if not learner.pending:
        return
    learner.pending = False
    owner = most_responsible(modules)
    if owner < 0:
        owner, learner.founding = 0, True
        _install(bank, modules, owner)
    if learner.founding:
        _hold(bank)
        fit_first(learner, bank.held, modules[owner])
        if learner.held == HELD:
            learner.founding, learner.held = False, 0
        return

    mine, best, rival = modules[owner], modules[owner], -math.inf
    for index in range(len(modules)):
        module = modules[index]
        if module.active and index != owner:
            rival = max(rival, module.log_likelihood)
            if module.log_likelihood > best.log_likelihood:
                best = module
        if bank.standing[index].young and module.responsibility < 1 - _CLEAR_OWNER:
            retire(bank, modules, index)
    young = bank.standing[owner].young
    if young:
        bank.standing[owner].merit += min(mine.log_likelihood - rival, _MOST_PER_SAMPLE)
        bank.standing[owner].age += 1
    clear = mine.responsibility > _CLEAR_OWNER and mine.log_likelihood > rival - 1

    _follow_owner(bank, modules, owner)
    if learner.held or best.error**2 > _SURPRISE**2 * best.variance:
        _test_novelty(bank, modules, best, clear)
    elif not clear:
        update_noise(learner, latest, best)
        if latest.moving and not young:
            _merge_twin(bank, modules, owner)  # which may be why the owner is not clear
    elif teach(learner, latest, mine, young) and not young:
        _merge_twin(bank, modules, owner)


@kernel
def _follow_owner(bank: Bank, modules: Array, owner: int) -> None:
    """Keep two earlier fits of the owner: a change is noticed only some samples after it."""
    learner, spare = bank.learner, bank.spare
    if learner.owner != owner:
        _revoke(bank, modules)
        copy_fit(modules[owner], spare[NEWER])
        learner.owner, learner.held, learner.tenure = owner, 0, 0
    if not learner.held:
        if learner.tenure % _REVOCABLE == 0:
            copy_fit(spare[NEWER], spare[OLDER])
            copy_fit(modules[owner], spare[NEWER])
        learner.tenure += 1


@kernel
def _revoke(bank: Bank, modules: Array) -> None:
    if bank.learner.owner >= 0:
        copy_fit(bank.spare[OLDER], modules[bank.learner.owner])


@kernel
def let_go(learner: Record) -> None:
    """The trajectory broke: what was learnt stands, and what was in doubt is dropped."""
    learner.pending, learner.owner = False, -1
    if not learner.founding:
        learner.held = 0


@kernel
def _hold(bank: Bank) -> None:
    bank.held[bank.learner.held] = bank.learner.latest
    bank.learner.held += 1


@kernel
def _test_novelty(bank: Bank, modules: Array, best: Record, clear: bool) -> None:
    """Race a candidate against the modules. Until one side wins, nobody else learns."""
    learner, latest, candidate = bank.learner, bank.learner.latest, bank.spare[CANDIDATE]
    owner = learner.owner
    if not learner.held:
        _start_candidate(learner, candidate, bank.spare[OLDER])
    _hold(bank)
    judge(learner, latest, candidate)
    gain = 0.5 * (
        best.error**2 / best.variance
        - candidate.error**2 / candidate.variance
        + math.log(best.variance / candidate.variance)
    )
    learner.novelty += min(gain - _TOLL, _MOST_PER_SAMPLE)
    # The change may have come in the middle of the first sample, which then shows part of it.
    straddle = best.error**2 if learner.held == 1 else 0.0
    absorb(candidate, latest.features, latest.target, scatter(learner, latest) + straddle)
    if learner.novelty > _BIRTH and bank.standing[owner].young:
        # A young module that is already refuted was a false start: the noise was underrated.
        learner.noise += 2 * scatter(learner, latest)
        _install(bank, modules, owner)
    elif learner.novelty > _BIRTH:
        _revoke(bank, modules)
        _install(bank, modules, free_slot(modules))
    elif learner.novelty < _DISMISSAL or learner.held == HELD:
        for index in range(learner.held if clear else 0):
            teach(learner, bank.held[index], modules[owner], bank.standing[owner].young)
        learner.held = 0


@kernel
def _start_candidate(learner: Record, candidate: Record, parent: Record) -> None:
    """The parent's model, loosened by as much as contexts differ."""
    copy_fit(parent, candidate)
    scale = size(learner, parent.weights)
    learner.novelty = candidate.samples = 0.0
    for i in range(FEATURES):
        for j in range(FEATURES):
            # A new inertia scales all the weights together.
            candidate.covariance[i, j] += 0.16 * parent.weights[i] * parent.weights[j]
        candidate.covariance[i, i] += (scale * learner.change_spread[i]) ** 2
        if i != GAIN:
            candidate.covariance[i, i] += (0.4 * parent.weights[i]) ** 2


@kernel
def _install(bank: Bank, modules: Array, slot: int) -> None:
    """Make the candidate the module in charge, unless the bank is full (`slot` is -1)."""
    bank.learner.held, bank.learner.owner = 0, -1
    if slot < 0:
        bank.learner.full = True
        return
    for module in modules:
        module.evidence = -EVIDENCE_FLOOR
    copy_fit(bank.spare[CANDIDATE], modules[slot])
    modules[slot].active, modules[slot].evidence = True, 0.0
    standing = bank.standing[slot]
    standing.young, standing.merit, standing.age = True, 0.0, 0
    normalise(modules)


@kernel
def retire(bank: Bank, modules: Array, index: int) -> None:
    learner = bank.learner
    modules[index].active = bank.standing[index].young = learner.full = False
    if learner.founding or learner.owner == index:
        learner.founding, learner.held, learner.owner = False, 0, -1
    normalise(modules)


@kernel
def _merge_twin(bank: Bank, modules: Array, owner: int) -> None:
    """Keep the surer of two modules that differ by no more than their uncertainty explains."""
    learner, mine = bank.learner, modules[owner]
    for index in range(len(modules)):
        other = modules[index]
        if index == owner or not other.active:
            continue
        tolerances = np.empty(FEATURES)
        for i in range(FEATURES):
            tolerances[i] = _TWINS * learner.size / max(learner.relevance[i], 0.2)
        # Models from outside are vague until one has been tried: only near copies are twins.
        limit = _TWIN_SEPARATION if mine.samples and other.samples else 2.0
        if separation(mine, other, tolerances) < limit:
            other.evidence = mine.evidence
            vaguer = _vagueness(learner, mine) > _vagueness(learner, other)
            retire(bank, modules, owner if vaguer else index)
            return


@kernel
def _vagueness(learner: Record, model: Record) -> float:
    """The uncertainty of a model's predictions, relative to their size."""
    total = 0.0
    for i in range(FEATURES):
        total += learner.relevance[i] ** 2 * abs(model.covariance[i, i])
    return math.sqrt(total) / (size(learner, model.weights) + 1e-12)


@kernel
def publish(bank: Bank, modules: Array) -> bool:
    """Hand the planner the weights of each module that has moved. True if any has."""
    learner, moved = bank.learner, False
    for index in range(len(modules)):
        if not modules[index].active:
            continue
        standing, weights, distance = bank.standing[index], modules[index].weights, 0.0
        for i in range(FEATURES):
            distance += (learner.relevance[i] * (weights[i] - standing.planned[i])) ** 2
        # A move well inside the uncertainty is not worth a new plan.
        tolerance = min(max(0.3 * _vagueness(learner, modules[index]), _REPLAN), 0.04)
        if math.sqrt(distance) > tolerance * size(learner, weights):
            for i in range(FEATURES):
                standing.planned[i] = weights[i]
            standing.version += 1
            moved = True
    return moved
