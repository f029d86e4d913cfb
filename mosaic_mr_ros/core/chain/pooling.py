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
from mosaic_mr_ros.core.chain.dynamics import dry_term, gain, input_count
from mosaic_mr_ros.core.chain.examples import (
    USUAL,
    best_fit,
    move,
)
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, residuals
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import Array, Record

_POOLING = 8  # steps of fitting before a pooled fit is judged
# Times either module's size that the pooled fit may have. Two goals that were seen in different
# poses can always be fitted as one, but only by weights that nearly cancel.
_CONTORTED = 4.0
_SAME_GAIN = 0.2  # share by which a drive's gain may change, as a young fit's does
_UNREFUTED = 2.5**2  # variances of its own doubt within which a module may still be the new one
_SAME = 1.5  # mean surprise under which one fit explains two modules' examples


@inner
def pool_next(bank: Bank) -> None:
    """Begin to fit the leader's examples with those of the next module that may be its twin.

    That is the module that it displaced, or one that has predicted as well. A goal that is on
    trial may be an old one, met in a pose where its module could not predict.
    """
    learner, modules, pool = bank.learner, bank.modules, bank.stores[DRAFT]
    start, learner.twin, learner.pooling = learner.twin + 1, -1, _POOLING
    least = _UNREFUTED
    for slot in range(len(modules) - 1, -1, -1):
        if not modules[slot].active or slot == learner.leader:
            continue
        if modules[learner.leader].on_trial and not is_forward(bank):
            if not start and modules[slot].conflict < least:
                learner.twin, least = slot, modules[slot].conflict
        elif slot >= start and (slot == learner.former or modules[slot].matched > MOST_WAITING):
            learner.twin = slot
    if learner.twin < 0:
        return
    own, other = bank.stores[learner.leader].count, bank.stores[learner.twin].count
    pool.count, learner.apart = min(own + other, EXAMPLES), 0.0
    for slot in (learner.leader, learner.twin):
        learner.apart += bank.fits[slot, modules[slot].best].evidence * pool.count / (own + other)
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
    for index in range(input_count(basis)):
        old = gain(basis, other.weights, index)
        if abs(gain(basis, one.weights, index) - old) > _SAME_GAIN * abs(old):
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
    # One fit can explain two goals that were seen in different poses, so it must beat two fits.
    unproven = not is_forward(bank) and pooled.evidence < learner.apart
    if worst > _SAME or contorted or shrunk or unproven or not math.isfinite(pooled.evidence):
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
