"""The examples that a chain's module keeps, and which of its fits they favour."""

from mosaic_mr_ros.core.chain.bank import (
    RECENT,
    Bank,
)
from mosaic_mr_ros.core.chain.fitting import EXAMPLES
from mosaic_mr_ros.core.chain.reward import suits
from mosaic_mr_ros.core.jit import inner

USUAL = 9.0  # variances of surprise that are no evidence of a change
SETTLING = 2  # steps of fitting after a module's examples have changed
_LINK_COST = 5.0  # nats that a link must gain
_AS_GOOD = 2.0  # times its parent's variance, within which a fit has not failed


@inner
def suits_link(bank: Bank, slot: int) -> bool:
    link, store, suited = bank.fits[slot, -1].link, bank.stores[slot], True
    for example in range(store.count):
        suited &= suits(link, store.targets[example])
    return suited


@inner
def best_fit(bank: Bank, slot: int) -> int:
    plain, other = bank.fits[slot, 0], bank.fits[slot, -1]
    # A fit without a parent knows nothing beyond its examples, and wins on a few close ones by
    # claiming less noise. It is for when the inherited shape fails.
    needless = not other.inherited[0] and plain.noise[0] <= _AS_GOOD * plain.inherited[0]
    better = other.evidence > plain.evidence + _LINK_COST
    return int(better and not needless and suits_link(bank, slot))


@inner
def move(bank: Bank, source: int, example: int, slot: int, place: int) -> None:
    old, new = bank.stores[source], bank.stores[slot]
    new.targets[place], new.times[place] = old.targets[example], old.times[example]
    for row in range(bank.features.shape[1]):
        for index in range(bank.features.shape[2]):
            bank.features[slot, row, index, place] = bank.features[source, row, index, example]


@inner
def keep(bank: Bank, slot: int, first: int) -> None:
    """Give a module what waits. A full one drops its oldest examples, and so follows a drift."""
    store = bank.stores[slot]
    for example in range(first, bank.learner.waiting):
        place = store.count % EXAMPLES
        for other in range(EXAMPLES if store.count == EXAMPLES else 0):
            place = other if store.times[other] < store.times[place] else place
        move(bank, RECENT, example, slot, place)
        store.count = min(store.count + 1, EXAMPLES)
    bank.modules[slot].unsettled = SETTLING


@inner
def forget(bank: Bank, slot: int, since: float) -> None:
    """Take a module's examples from that time on away, but for its last one."""
    store = bank.stores[slot]
    for example in range(store.count - 1, -1, -1):
        if store.times[example] >= since and store.count > 1:
            store.count -= 1
            move(bank, slot, store.count, slot, example)
            bank.modules[slot].unsettled = SETTLING
