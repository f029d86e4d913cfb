"""The life of a reward or forward module: its birth, its trial, its merging and its end."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import responsibility
from mosaic_mr_ros.core.banks.bank import (
    CANDIDATE,
    EVIDENCE_FLOOR,
    MOST_WAITING,
    NEWER,
    OLDER,
    Bank,
    judge,
    magnitude,
    scatter,
)
from mosaic_mr_ros.core.banks.fitting import fit_first, teach, update_noise
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models.harmonic import GAIN
from mosaic_mr_ros.core.models.regression import FEATURES, absorb, copy_fit, separation
from mosaic_mr_ros.core.state import Array, Record

_CLEAR_LEAD = 0.98  # responsibility from which a module may learn
_TIE = 1.0  # nats by which another module may fit an example better, as noise allows
_SURPRISE = 2.0  # standard deviations that start a candidate
# The candidate's sequential test, in nats.
_TOLL = 0.3  # for each example, so that a tie ends in dismissal
_MOST_PER_EXAMPLE = 5.0  # so that it takes three examples, and no glitch is enough
_BIRTH, _DISMISSAL = 12.0, -4.0
# A new context changes all weights together (inertia) and each on its own by about 40%.
_SCALE_VARIANCE, _WEIGHT_DEVIATION = 0.16, 0.4
_REVOCABLE = 12  # examples, at least, that a module unlearns when the context turns out to be new
_TRIAL = 10  # examples, of which the birth took three; after twice as many it has failed
_MERIT = 8.0  # nats over the other modules that pass the trial
_TWINS = 0.008  # relative difference in a weight that does not tell two modules apart
_RAREST = 0.2  # a feature counts as at least this typical, or any weight of it would pass
# Squared distances of twins: one for each weight, or less for a model from outside, which is vague.
_TWIN_SEPARATION, _UNTRIED_SEPARATION = 12.0, 2.0
_TRUST = 0.1  # in a model from outside, as a share of the difference between two contexts
# A relative move is worth a new plan from a share of the model's uncertainty, within these bounds.
_REPLAN_SHARE, _REPLAN_LEAST, _REPLAN_MOST = 0.3, 0.01, 0.04


@inner
def learn_example(bank: Bank) -> None:
    """Offer the pending example to the leader, or to the candidate when no module explains it."""
    modules, learner, latest = bank.modules, bank.learner, bank.learner.latest
    if not learner.pending:
        return
    learner.pending = False
    leader = responsibility.most_responsible(modules)
    if leader < 0:
        leader, learner.initial = responsibility.free_slot(modules), True
        _install(bank, leader)
    if learner.initial:
        _keep_waiting(bank)
        fit_first(bank, modules[leader])
        if learner.waiting == MOST_WAITING:
            learner.initial, learner.waiting = False, 0
        return

    mine, best, runner_up = modules[leader], modules[leader], -math.inf
    for index in range(len(modules)):
        module = modules[index]
        if module.active and index != leader:
            runner_up = max(runner_up, module.log_likelihood)
            if module.log_likelihood > best.log_likelihood:
                best = module
        if module.on_trial and module.responsibility < 1 - _CLEAR_LEAD:
            retire(bank, index)
    if mine.on_trial:
        mine.merit += min(mine.log_likelihood - runner_up, _MOST_PER_EXAMPLE)
        mine.age += 1
    clear = mine.responsibility > _CLEAR_LEAD and mine.log_likelihood > runner_up - _TIE

    _follow_leader(bank, leader)
    if learner.waiting or best.error**2 > _SURPRISE**2 * best.variance:
        _test_novelty(bank, best, clear)
    elif not clear:
        update_noise(learner, latest, best)
        if latest.moving and not mine.on_trial:
            _merge_twin(bank, leader)  # which may be why the lead is not clear
    elif teach(learner, latest, mine) and not mine.on_trial:
        _merge_twin(bank, leader)


@inner
def _follow_leader(bank: Bank, leader: int) -> None:
    """Keep two earlier fits of the leader: a change is noticed only some examples after it."""
    learner, drafts = bank.learner, bank.drafts
    if learner.leader != leader:
        _revoke(bank)
        copy_fit(bank.modules[leader], drafts[NEWER])
        learner.leader, learner.waiting, learner.tenure = leader, 0, 0
    if not learner.waiting:
        if learner.tenure % _REVOCABLE == 0:
            copy_fit(drafts[NEWER], drafts[OLDER])
            copy_fit(bank.modules[leader], drafts[NEWER])
        learner.tenure += 1


@inner
def _revoke(bank: Bank) -> None:
    if bank.learner.leader >= 0:
        copy_fit(bank.drafts[OLDER], bank.modules[bank.learner.leader])


@inner
def interrupt(learner: Record) -> None:
    """The trajectory broke: what was learnt stands, and what was in doubt is dropped."""
    learner.pending, learner.leader = False, -1
    if not learner.initial:
        learner.waiting = 0


@inner
def _keep_waiting(bank: Bank) -> None:
    bank.examples[bank.learner.waiting] = bank.learner.latest
    bank.learner.waiting += 1


@inner
def _test_novelty(bank: Bank, best: Record, clear: bool) -> None:
    """Race a candidate against the modules. Until one side wins, nobody else learns."""
    learner, latest, candidate = bank.learner, bank.learner.latest, bank.drafts[CANDIDATE]
    leader = bank.modules[learner.leader]
    if not learner.waiting:
        _start_candidate(learner, candidate, bank.drafts[OLDER])
    _keep_waiting(bank)
    judge(learner, latest, candidate)
    squares = best.error**2 / best.variance - candidate.error**2 / candidate.variance
    gain = 0.5 * (squares + math.log(best.variance / candidate.variance))
    learner.novelty += min(gain - _TOLL, _MOST_PER_EXAMPLE)
    # The change may have come in the middle of the first example, which then shows part of it.
    straddle = best.error**2 if learner.waiting == 1 else 0.0
    absorb(candidate, latest.features, latest.target, scatter(learner, latest) + straddle)
    if learner.novelty > _BIRTH and leader.on_trial:
        # A module that is refuted during its trial was a false start: the noise was underrated.
        learner.noise += 2 * scatter(learner, latest)
        _install(bank, learner.leader)
    elif learner.novelty > _BIRTH:
        _revoke(bank)
        _install(bank, responsibility.free_slot(bank.modules))
    elif learner.novelty < _DISMISSAL or learner.waiting == MOST_WAITING:
        for index in range(learner.waiting if clear else 0):
            teach(learner, bank.examples[index], leader)
        learner.waiting = 0


@inner
def _start_candidate(learner: Record, candidate: Record, parent: Record) -> None:
    """The parent's model, made as uncertain as contexts differ."""
    copy_fit(parent, candidate)
    scale = magnitude(learner, parent.weights)
    learner.novelty = candidate.samples = 0.0
    for i in range(FEATURES):
        for j in range(FEATURES):
            candidate.covariance[i, j] += _SCALE_VARIANCE * parent.weights[i] * parent.weights[j]
        candidate.covariance[i, i] += (scale * learner.change[i]) ** 2
        if i != GAIN:
            candidate.covariance[i, i] += (_WEIGHT_DEVIATION * parent.weights[i]) ** 2


@inner
def _install(bank: Bank, slot: int) -> None:
    """Put the candidate on trial as the leader, unless the bank is full (`slot` is -1)."""
    bank.learner.waiting, bank.learner.leader = 0, -1
    if slot < 0:
        bank.learner.full = True
        return
    for module in bank.modules:
        module.evidence = -EVIDENCE_FLOOR
    born = bank.modules[slot]
    copy_fit(bank.drafts[CANDIDATE], born)
    born.on_trial, born.merit, born.age = True, 0.0, 0
    responsibility.occupy(bank.modules, slot)


def adopt(bank: Bank, slot: int, weights: Array) -> None:
    """Make a model from outside a module, with no trial."""
    learner, module = bank.learner, bank.modules[slot]
    spread = _TRUST * magnitude(learner, weights) * learner.change
    module.weights, module.samples, learner.initial = weights, 0.0, False
    module.covariance = np.diag(spread**2) + (_TRUST / 2) ** 2 * np.outer(weights, weights)
    interrupt(learner)
    responsibility.occupy(bank.modules, slot)


@inner
def review_trial(bank: Bank, leader: int, well_known: bool) -> None:
    """End the leader's trial: keep it if it went on beating the others, and else drop it."""
    if leader < 0 or not bank.modules[leader].on_trial:
        return
    module = bank.modules[leader]
    if bank.learner.initial:
        module.on_trial = not (well_known and module.samples >= _TRIAL)
    elif module.merit > _MERIT:
        module.on_trial = not (well_known and module.age >= _TRIAL - 3)
    elif module.age > 2 * _TRIAL:
        retire(bank, leader)


@inner
def retire(bank: Bank, slot: int) -> None:
    learner = bank.learner
    bank.modules[slot].on_trial = learner.full = False
    if learner.initial or learner.leader == slot:
        learner.initial, learner.waiting, learner.leader = False, 0, -1
    responsibility.vacate(bank.modules, slot)


@kernel
def _merge_twin(bank: Bank, leader: int) -> None:
    """Keep the surer of two modules that differ by no more than their uncertainty explains."""
    learner, mine, tolerances = bank.learner, bank.modules[leader], np.empty(FEATURES)
    for i in range(FEATURES):
        tolerances[i] = _TWINS * learner.magnitude / max(learner.typical[i], _RAREST)
    for index in range(len(bank.modules)):
        other = bank.modules[index]
        limit = _TWIN_SEPARATION if mine.samples and other.samples else _UNTRIED_SEPARATION
        if other.active and index != leader and separation(mine, other, tolerances) < limit:
            other.evidence = mine.evidence
            vaguer = _vagueness(learner, mine) > _vagueness(learner, other)
            retire(bank, leader if vaguer else index)
            return


@inner
def _vagueness(learner: Record, model: Record) -> float:
    """The uncertainty of a model's predictions, relative to their size."""
    total = 0.0
    for i in range(FEATURES):
        total += learner.typical[i] ** 2 * abs(model.covariance[i, i])
    return math.sqrt(total) / (magnitude(learner, model.weights) + 1e-12)


@inner
def publish(bank: Bank) -> bool:
    """Hand the planner the weights of each module that has moved. True if any has."""
    learner, moved = bank.learner, False
    for module in bank.modules:
        if not module.active:
            continue
        distance = 0.0
        for i in range(FEATURES):
            distance += (learner.typical[i] * (module.weights[i] - module.planned[i])) ** 2
        tolerance = min(
            max(_REPLAN_SHARE * _vagueness(learner, module), _REPLAN_LEAST), _REPLAN_MOST
        )
        if math.sqrt(distance) > tolerance * magnitude(learner, module.weights):
            for i in range(FEATURES):
                module.planned[i] = module.weights[i]
            module.version += 1
            moved = True
    return moved
