"""Finding that two modules of a chain are one context, and merging them."""

import math

from mosaic_mr_ros.core.banks import life
from mosaic_mr_ros.core.banks.bank import MOST_WAITING
from mosaic_mr_ros.core.chain.bank import (
    DRAFT,
    Bank,
    allowance,
    is_forward,
    sensor_noise,
)
from mosaic_mr_ros.core.chain.dynamics import DRIVE, dry_term
from mosaic_mr_ros.core.chain.examples import (
    USUAL,
    best_fit,
    move,
)
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, residuals
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import Array, Record

_POOLING = 8  # steps of fitting before a pooled fit is judged
# Times either module's size that the pooled fit may have. Two goals that were seen in different
# poses can always be fitted as one, but only by weights that nearly cancel.
_CONTORTED = 4.0
_SAME_GAIN = 0.2  # share by which a drive's gain may change, as a young fit's does
_SAME = 1.5  # mean surprise under which one fit explains two modules' examples


@inner
def pool_next(bank: Bank) -> None:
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
        move(bank, source, example if example < own else example - own, DRAFT, place)
    for link in range(bank.fits.shape[1]):
        bank.fits[DRAFT, link] = bank.fits[_elder(bank), link]


@inner
def _elder(bank: Bank) -> int:
    leader, twin = bank.learner.leader, bank.learner.twin
    return leader if bank.modules[leader].born < bank.modules[twin].born else twin


@inner
def _drives_differ(basis: Record, one: Record, other: Record) -> bool:
    """Two loads can be fitted as one by shrinking a joint's whole row, with its drive."""
    for which in range(DRIVE, MAX_OUTPUTS):
        if basis.first[which] < basis.first[MAX_OUTPUTS]:
            gain = other.weights[basis.first[which]]
            if abs(one.weights[basis.first[which]] - gain) > _SAME_GAIN * abs(gain):
                return True
    return False


@inner
def judge_pool(bank: Bank, work: Array) -> None:
    """Merge the two if one fit explains the examples of each as well as their own noise allows."""
    learner = bank.learner
    learner.pooling -= 1
    if learner.leader < 0 or not bank.modules[learner.twin].active:
        learner.twin = -1
    if learner.pooling or learner.twin < 0:
        return
    best, rows, worst = best_fit(bank, DRAFT), bank.features.shape[1] - is_forward(bank), 0.0
    one, other = bank.fits[learner.leader, best], bank.fits[learner.twin, best]
    for slot in (learner.leader, learner.twin):
        store, surprise = bank.stores[slot], 0.0
        for row in range(rows):
            residuals(bank.model, bank.fits[DRAFT, best], store, bank.features[slot, row], work)
            noise = min(sensor_noise(bank, one, row), sensor_noise(bank, other, row))
            signs = bank.features[slot, row, dry_term(bank.model, row) * is_forward(bank)]
            for example in range(store.count):
                allowed = noise + allowance(bank, one, row, work[1, example], signs[example])
                surprise += min(work[0, example] ** 2 / allowed, 4 * USUAL)
        worst = max(worst, surprise / (rows * store.count))
    pooled = bank.fits[DRAFT, best]
    contorted = pooled.scale[0] > _CONTORTED * max(one.scale[0], other.scale[0])
    shrunk = _drives_differ(bank.model, pooled, bank.fits[_elder(bank), best])
    if worst > _SAME or contorted or shrunk or not math.isfinite(pooled.evidence):
        pool_next(bank)
        return
    kept = _elder(bank)
    for link in range(bank.fits.shape[1]):
        bank.fits[kept, link] = bank.fits[DRAFT, link]
    bank.stores[kept].count, bank.modules[kept].best = bank.stores[DRAFT].count, best
    for example in range(bank.stores[DRAFT].count):
        move(bank, DRAFT, example, kept, example)
    life.merge(bank, kept, learner.leader + learner.twin - kept)
    learner.leader, learner.twin, learner.next_pooling = kept, -1, 0.0
