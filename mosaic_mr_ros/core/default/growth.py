"""How a bank of models learns: whose a sample is, when a module is born, and when two are one."""

import math

from mosaic_mr_ros.core.default.features import size
from mosaic_mr_ros.core.default.layout import Bank
from mosaic_mr_ros.core.default.perception import EVIDENCE_FLOOR, SETTLING_SAMPLES, judge
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.regression import absorb, set_prior
from mosaic_mr_ros.core.responsibility import free_slot, most_responsible, normalise
from mosaic_mr_ros.core.state import FEATURES, Array, Record

_CLEAR_OWNER = 0.98  # responsibility from which a module may learn
_SURPRISE = 2.5  # standard deviations
_TOLL = 1.0  # nats a sample that a candidate must beat the modules by
_BIRTH = 10.0  # nats
_BIRTH_SAMPLES = 3
# A sample that would remove less than this share of its variance teaches nothing. Skipping those
# keeps hours at rest, where feedback correlates torque with sensor noise, from biasing a model.
_INFORMATIVE = 0.01
_TWINS = 0.02  # relative distance
_REPLAN = 0.005  # relative distance


@kernel
def learn_sample(bank: Bank, modules: Array) -> None:
    """Offer the pending sample to its owner, or to the candidate when no module explains it."""
    learner = bank.learner
    if not learner.pending:
        return
    learner.pending = False
    owner = most_responsible(modules)
    if owner < 0:
        set_prior(bank.candidate[0], learner.first_spread)
        absorb(bank.candidate[0], learner.features, learner.target, learner.noise)
        install(bank, modules, 0)
        return

    best = modules[owner]
    for module in modules:
        if module.active and module.log_likelihood > best.log_likelihood:
            best = module
    surprise = abs(best.error) / math.sqrt(best.variance)
    if learner.moving or learner.noise_samples < SETTLING_SAMPLES:
        _update_noise(learner, best)
    if surprise > _SURPRISE or learner.novelty > 0:
        _advance_candidate(learner, bank.candidate[0], modules[owner], best.log_likelihood)
    if learner.novelty > _BIRTH and bank.candidate[0].samples >= _BIRTH_SAMPLES:
        # A young module that is already refuted was a false start.
        install(bank, modules, owner if bank.standing[owner].young else free_slot(modules))
    elif learner.novelty == 0 and modules[owner].responsibility > _CLEAR_OWNER:
        taught = _teach(learner, modules[owner])
        if taught and not bank.standing[owner].young:
            _merge_twin(bank, modules, owner)
    for index in range(len(modules)):
        if bank.standing[index].young and modules[index].responsibility < 1 - _CLEAR_OWNER:
            retire(bank, modules, index)


@kernel
def _update_noise(learner: Record, model: Record) -> None:
    learner.noise_samples += 1
    rate = max(2 / (learner.noise_samples + 4), 0.02)
    # What is left of the error once the weights' uncertainty has taken its share.
    residual = min(model.error**2 / model.variance, 9.0) * (learner.noise + learner.slack)
    learner.noise += rate * (max(residual, 1e-12) - learner.noise)


@kernel
def _advance_candidate(learner: Record, candidate: Record, owner: Record, rival: float) -> None:
    """One step of Page's CUSUM test, for a model that starts from the owner's, loosened."""
    if learner.novelty == 0:
        scale = size(learner, owner.weights)
        candidate.samples = 0.0
        for i in range(FEATURES):
            candidate.weights[i] = owner.weights[i]
            for j in range(FEATURES):
                # A new inertia scales all the weights together.
                together = 0.16 * owner.weights[i] * owner.weights[j]
                candidate.covariance[i, j] = owner.covariance[i, j] + together
            candidate.covariance[i, i] += (scale * learner.change_spread[i]) ** 2
    judge(learner, candidate)
    learner.novelty = max(learner.novelty + candidate.log_likelihood - rival - _TOLL, 0.0)
    absorb(candidate, learner.features, learner.target, learner.noise + learner.slack)


@kernel
def _teach(learner: Record, model: Record) -> bool:
    noise = learner.noise + learner.slack
    deviations = model.error / math.sqrt(model.variance)
    if abs(deviations) > 2 * _SURPRISE:
        return False
    learner.drift += 0.05 * (deviations - learner.drift)
    if model.variance < (1 + _INFORMATIVE) * noise:
        if abs(learner.drift) < 1:
            return False
        # Errors of one sign that are too small for a new module: let this one follow them.
        for i in range(FEATURES):
            for j in range(FEATURES):
                model.covariance[i, j] *= 1.1
    absorb(model, learner.features, learner.target, noise * max(1.0, deviations**2 / 4))
    return True


@kernel
def install(bank: Bank, modules: Array, slot: int) -> None:
    """Make the candidate the module in charge, unless the bank is full (`slot` is -1)."""
    bank.learner.novelty = 0.0
    if slot < 0:
        bank.learner.full = True
        return
    for module in modules:
        module.evidence = -EVIDENCE_FLOOR
    modules[slot] = bank.candidate[0]
    modules[slot].active, modules[slot].evidence = True, 0.0
    bank.standing[slot].young = True
    normalise(modules)


@kernel
def retire(bank: Bank, modules: Array, index: int) -> None:
    modules[index].active = bank.standing[index].young = bank.learner.full = False
    normalise(modules)


@kernel
def doubt(learner: Record, model: Record) -> float:
    """The uncertainty of a model's predictions, relative to their size."""
    total = 0.0
    for i in range(FEATURES):
        total += learner.relevance[i] ** 2 * model.covariance[i, i]
    return math.sqrt(total) / size(learner, model.weights)


@kernel
def _merge_twin(bank: Bank, modules: Array, owner: int) -> None:
    """Keep the surer of two modules that differ by no more than their uncertainty explains."""
    learner, mine = bank.learner, modules[owner]
    for index in range(len(modules)):
        other = modules[index]
        if index == owner or not other.active:
            continue
        excess = 0.0
        for i in range(FEATURES):
            allowed = 2 * math.sqrt(abs(mine.covariance[i, i] + other.covariance[i, i]))
            gap = max(abs(mine.weights[i] - other.weights[i]) - allowed, 0.0)
            excess += (learner.relevance[i] * gap) ** 2
        my_doubt, other_doubt = doubt(learner, mine), doubt(learner, other)
        if math.sqrt(excess) < _TWINS * learner.size and max(my_doubt, other_doubt) < 0.05:
            other.evidence = mine.evidence
            retire(bank, modules, owner if my_doubt > other_doubt else index)
            return


@kernel
def publish(bank: Bank, modules: Array) -> bool:
    """Hand the planner the weights of each module that has moved. True if any has."""
    moved = False
    for index in range(len(modules)):
        standing, weights = bank.standing[index], modules[index].weights
        if modules[index].active:
            distance = 0.0
            for i in range(FEATURES):
                distance += (bank.learner.relevance[i] * (weights[i] - standing.planned[i])) ** 2
            if math.sqrt(distance) > _REPLAN * size(bank.learner, weights):
                for i in range(FEATURES):
                    standing.planned[i] = weights[i]
                standing.version += 1
                moved = True
    return moved
