"""The life of a reward or forward module: its birth, its trial, and its end or recycling."""

import math
from typing import Protocol

from mosaic_mr_ros.core.banks import responsibility
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, NEWER, OLDER, Bank
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.regression import copy_fit
from mosaic_mr_ros.core.state import Array, Record

MOST_PER_EXAMPLE = 5.0  # nats, so that a birth takes three examples, and no glitch is enough
_CLEAR_LEAD = 0.98  # responsibility from which a module may learn
_TIE = 1.0  # nats by which another module may fit an example better, as noise allows
_REVOCABLE = 12  # examples, at least, that a module unlearns when the context turns out to be new
_TRIAL = 10  # examples, of which the birth took three; after twice as many it has failed
_MERIT = 8.0  # nats over the other modules that pass the trial
_RECALLED = 2 * _REVOCABLE  # examples in the lead that count as meeting a context again
_FADING = 0.95  # of `recalls` at each birth: a context that came twice outlasts a dozen others


class AnyBank(Protocol):
    """That of one joint, or that of a chain."""

    @property
    def modules(self) -> Array: ...
    @property
    def learner(self) -> Record: ...


@inner
def rank(bank: AnyBank, leader: int) -> tuple[int, bool]:
    """The module that best predicted the latest example, and whether the lead is clear.

    Modules on trial gain merit by it, or end if they have lost the lead.
    """
    modules, mine, best, runner_up = bank.modules, bank.modules[leader], leader, -math.inf
    for index in range(len(modules)):
        module = modules[index]
        if module.on_trial and module.responsibility < 1 - _CLEAR_LEAD:
            retire(bank, index)
        if module.active and index != leader:
            runner_up = max(runner_up, module.log_likelihood)
            if module.log_likelihood > modules[best].log_likelihood:
                best = index
    if mine.on_trial:
        mine.merit += min(mine.log_likelihood - runner_up, MOST_PER_EXAMPLE)
        mine.age += 1
    return best, mine.responsibility > _CLEAR_LEAD and mine.log_likelihood > runner_up - _TIE


@inner
def follow_leader(bank: Bank, leader: int) -> None:
    """Keep two earlier fits of the leader: a change is noticed only some examples after it."""
    learner, drafts = bank.learner, bank.drafts
    if learner.leader != leader:
        revoke(bank)
        copy_fit(bank.modules[leader], drafts[NEWER])
        learner.leader, learner.waiting, learner.tenure = leader, 0, 0
    if not learner.waiting:
        if learner.tenure % _REVOCABLE == 0:
            copy_fit(drafts[NEWER], drafts[OLDER])
            copy_fit(bank.modules[leader], drafts[NEWER])
        learner.tenure += 1
        bank.modules[leader].recalls += learner.tenure == _RECALLED


@inner
def revoke(bank: Bank) -> None:
    if bank.learner.leader >= 0:
        copy_fit(bank.drafts[OLDER], bank.modules[bank.learner.leader])


@inner
def interrupt(learner: Record) -> None:
    """The trajectory broke: what was learnt stands, and what was in doubt is dropped."""
    learner.pending, learner.leader = False, -1
    if not learner.initial:
        learner.waiting = 0


@inner
def keep_waiting(bank: Bank) -> None:
    bank.examples[bank.learner.waiting] = bank.learner.latest
    bank.learner.waiting += 1


@inner
def vacancy(bank: AnyBank) -> int:
    """A free slot, or else that of the module that has been recalled least, and longest ago."""
    slot, least = responsibility.free_slot(bank.modules), math.inf
    if slot < 0:
        bank.learner.full = True
        for index in range(len(bank.modules)):
            if bank.modules[index].recalls < least:
                slot, least = index, bank.modules[index].recalls
    for module in bank.modules:
        module.recalls *= _FADING
    return slot


@inner
def install(bank: AnyBank, slot: int) -> None:
    """Put the fit in `slot` on trial as the leader."""
    bank.learner.waiting, bank.learner.leader = 0, -1
    for module in bank.modules:
        module.evidence = -EVIDENCE_FLOOR
    born = bank.modules[slot]
    born.on_trial, born.merit, born.age, born.recalls = True, 0.0, 0, 0.0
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
def end_trials(bank: Bank) -> None:
    """An undo has brought back modules on trial, and taken away the examples that judged them."""
    for slot in range(len(bank.modules)):
        if bank.modules[slot].on_trial and not bank.learner.initial:
            retire(bank, slot)


@inner
def retire(bank: AnyBank, slot: int) -> None:
    learner = bank.learner
    bank.modules[slot].on_trial = learner.full = False
    if learner.initial or learner.leader == slot:
        learner.initial, learner.waiting, learner.leader = False, 0, -1
    responsibility.vacate(bank.modules, slot)


@inner
def merge(bank: AnyBank, kept: int, twin: int) -> None:
    heir, other = bank.modules[kept], bank.modules[twin]
    heir.evidence, heir.recalls = max(heir.evidence, other.evidence), heir.recalls + other.recalls
    retire(bank, twin)
