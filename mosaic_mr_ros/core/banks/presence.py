"""Whether a partner is at the rod, and how the forward bank learns while one is.

An example with a partner's torque in it would teach a module that torque. So beside a partner, the
bank takes only a new load, from the attribution.
"""

import math

from mosaic_mr_ros.core.banks import forward_learning, life, responsibility, steadiness
from mosaic_mr_ros.core.banks.attribution import Attribution, is_proven, rebase, restart
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, RIVAL, Bank, tolerance
from mosaic_mr_ros.core.banks.forward import MOVING
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import GAIN, SIN, VELOCITY_LAG
from mosaic_mr_ros.core.models.regression import copy_fit, uncertainty
from mosaic_mr_ros.core.models.unexplained import INERTIA, LOADS_BESIDE_A_PARTNER, WEIGHT
from mosaic_mr_ros.core.state import Array, Record

_SURE = 5.0  # nats for a partner, or for a new load
_SMOOTHING = 0.15  # s, which a late torque does not outlast
_ARRIVING = 2.0  # deviations of a module's own misfit
_UNEXPLORED = 25.0  # times a module's doubt: where it has not been, a magnet may exceed its prior
_LINGERING = 2.0  # s, longer than a partner's torque takes to pass through zero
_TRACE, _LIKELY = 20.0, 1.0  # s after a clear push in which any torque counts; nats for it
_ANOTHER, _KNOWN_TO = 0.05, 0.04  # shares of the predictions: a new load, and its deviation
_TRUST = 0.01  # the deviation that its module is given, since refining goes on
_REVOCABLE = 1.0  # s, at least, by which the noise is taken back


@inner
def feel(bank: Bank, parts: Attribution) -> None:
    """After a window has been attributed."""
    (loads, hypotheses, verdict), learner, latest = parts, bank.learner, parts.verdict.latest
    verdict.felt += (verdict.felt - verdict.torque) * math.expm1(-latest.duration / _SMOOTHING)
    verdict.trace = max(verdict.trace - latest.duration, 0.0)
    verdict.company = max(verdict.company - latest.duration, 0.0) * bool(verdict.count)
    if verdict.odds > _SURE:
        slot = hypotheses[verdict.side, verdict.best].module
        doubt = uncertainty(bank.modules[slot].covariance, latest.features)
        doubt += _UNEXPLORED * max(doubt - tolerance(learner, latest), 0.0)
        misfit = max(learner.misfit_gain, 1.0) * latest.misfit
        if (verdict.felt * loads[slot].impulse) ** 2 > _ARRIVING**2 * (misfit + doubt):
            verdict.trace = _TRACE
    if verdict.trace and verdict.odds > _LIKELY:
        verdict.company = _LINGERING


@inner
def weigh_modules(modules: Array, loads: Array) -> None:
    """Beside a partner, a module's own error says little."""
    for slot in range(len(loads)):
        modules[slot].evidence = max(loads[slot].evidence, -EVIDENCE_FLOOR)
    responsibility.normalise(modules)


@inner
def learn_example(bank: Bank, parts: Attribution) -> None:
    """Offer the pending example to the bank, unless a partner is in it."""
    learner, verdict = bank.learner, parts.verdict
    best = parts.hypotheses[verdict.side, verdict.best]
    known = bank.modules[best.module]
    moving = learner.pending and learner.latest.speed > MOVING and is_proven(known)
    if verdict.company:
        _take_back(bank, verdict)
    else:
        _keep_noise(learner, verdict)
        forward_learning.learn_example(bank)
    if not verdict.trace:
        verdict.exam.rounds = 0
    elif moving and known.active and steadiness.examine(bank, known, verdict.exam):
        slot = _give_birth(bank, bank.drafts[RIVAL])
        restart(parts, slot)
    elif moving and verdict.company:
        _adopt(bank, parts, best)


@inner
def _keep_noise(learner: Record, verdict: Record) -> None:
    """A partner is felt only some examples after they came."""
    verdict.unkept += learner.duration * learner.pending
    if verdict.unkept > _REVOCABLE or not verdict.kept[0]:
        for place, value in enumerate((learner.noise, learner.misfit_gain, learner.jitter)):
            verdict.kept[place] = verdict.kept[place + 3] or value
            verdict.kept[place + 3] = value
        verdict.unkept = 0.0


@inner
def _take_back(bank: Bank, verdict: Record) -> None:
    """What a partner taught before they were felt."""
    modules, learner = bank.modules, bank.learner
    life.revoke(bank)
    for slot in range(len(modules)):
        if modules[slot].active and not is_proven(modules[slot]):
            life.retire(bank, slot)
    life.interrupt(learner)
    if verdict.kept[0]:
        learner.noise, learner.misfit_gain = verdict.kept[0], verdict.kept[1]
        learner.jitter = verdict.kept[2]
        verdict.kept[0] = verdict.kept[3] = verdict.kept[4] = verdict.kept[5] = 0.0


@inner
def _adopt(bank: Bank, parts: Attribution, best: Record) -> None:
    """Give a new load its module, or refine the module that it has been given."""
    slot, size = best.module, parts.loads[best.module].size
    if not best.founding:
        if not (parts.verdict.novelty > _SURE and _is_another(best, size)):
            return
        slot, parts.verdict.exam.rounds = _give_birth(bank, bank.modules[slot]), 0
        born = bank.modules[slot]
        born.covariance[SIN, SIN] += (_TRUST * size * born.weights[GAIN]) ** 2
    _add_change(bank.modules[slot], best)
    rebase(parts, slot)
    forward_learning.merge_twin(bank, slot)


@inner
def _give_birth(bank: Bank, fit: Record) -> int:
    """With no trial, which a partner would spoil."""
    slot = life.vacancy(bank)
    born = bank.modules[slot]
    copy_fit(fit, born)
    born.on_trial, born.recalls, born.simplified = False, 1.0, 0.0
    life.interrupt(bank.learner)
    responsibility.occupy(bank.modules, slot)
    return slot


@inner
def _is_another(hypothesis: Record, size: float) -> bool:
    mean, spread = hypothesis.mean, hypothesis.covariance
    change = mean[INERTIA] ** 2 + (mean[WEIGHT] / size) ** 2
    doubt = spread[INERTIA, INERTIA] + spread[WEIGHT, WEIGHT] / size**2
    possible = hypothesis.change < LOADS_BESIDE_A_PARTNER
    return possible and change > _ANOTHER**2 and doubt < _KNOWN_TO**2


@inner
def _add_change(module: Record, hypothesis: Record) -> None:
    gain = module.weights[GAIN]
    for i in range(VELOCITY_LAG):
        module.weights[i] *= 1 + hypothesis.mean[INERTIA]
    module.weights[SIN] += gain * hypothesis.mean[WEIGHT]
