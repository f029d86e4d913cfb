"""Whether a partner is at the rod, and how the forward bank learns while one is.

An example with a partner's torque in it would teach a module that torque. So beside a partner, the
bank takes only a new weight or inertia from the attribution, and whatever proves steady.
"""

import math

from mosaic_mr_ros.core.banks import forward_learning, life, responsibility, steadiness
from mosaic_mr_ros.core.banks.attribution import is_proven
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, RIVAL, Bank, tolerance
from mosaic_mr_ros.core.banks.beam import Beam, rebase, restart
from mosaic_mr_ros.core.banks.forward import MOVING
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import GAIN, SIN, VELOCITY_LAG
from mosaic_mr_ros.core.models.regression import copy_fit, uncertainty
from mosaic_mr_ros.core.models.unexplained import HEAVIEST, INERTIA, PAYLOAD, WEIGHT
from mosaic_mr_ros.core.state import Array, Record, layout

_SURE = 5.0  # nats for a partner, or for a new load
_SURE_AT_REST = 6.5  # there, a partner leads a new wind by 5 or 6 on the search's costs alone
_SMOOTHING = 0.15  # s, which a mistimed torque does not outlast
_CLEAR = 2.0  # deviations of a module's own misfit, from which a torque is a push
_UNEXPLORED = 25.0  # times a module's doubt: where it has not been, a magnet may exceed its prior
_EXPECTED, _LIKELY = 20.0, 1.0  # s after a push in which a torque of any size counts; nats for it
_LINGERING = 2.0  # s, longer than a partner's torque takes to pass through zero
_ANOTHER, _KNOWN_TO = 0.05, 0.04  # shares of the predictions: a new load, and its deviation
_TRUST = 0.01  # the deviation that its module is given, since refining goes on
_REVOCABLE = 1.0  # s, at least, by which the noise is taken back

PRESENCE = layout(
    steadiness.EXAM,
    felt=float,  # the partner's torque, smoothed, as a share of the limit
    expected=float,  # s that are left of `_EXPECTED`
    present=float,  # and of `_LINGERING`
    older=(float, 3),  # the bank's noise, misfit gain and jitter at two earlier times; 0 if unknown
    newer=(float, 3),
    age=float,  # s, of the newer
)


@inner
def feel(bank: Bank, beam: Beam, presence: Record) -> None:
    """After a window has been attributed."""
    (loads, hypotheses, search), learner, latest = beam, bank.learner, beam.search.latest
    presence.felt += (presence.felt - search.torque) * math.expm1(-latest.duration / _SMOOTHING)
    presence.expected = max(presence.expected - latest.duration, 0.0)
    presence.present = max(presence.present - latest.duration, 0.0) * bool(search.count)
    if search.odds > (_SURE if latest.speed > MOVING else _SURE_AT_REST):
        slot = hypotheses[search.side, search.best].module
        doubt = uncertainty(bank.modules[slot].covariance, latest.features)
        doubt += _UNEXPLORED * max(doubt - tolerance(learner, latest), 0.0)
        misfit = max(learner.misfit_gain, 1.0) * latest.misfit
        if (presence.felt * loads[slot].impulse) ** 2 > _CLEAR**2 * (misfit + doubt):
            presence.expected = _EXPECTED
    if presence.expected and search.odds > _LIKELY:
        presence.present = _LINGERING


@inner
def weigh_modules(modules: Array, loads: Array) -> None:
    """Beside a partner, a module's own error says little."""
    for slot in range(len(loads)):
        modules[slot].evidence = max(loads[slot].evidence, -EVIDENCE_FLOOR)
    responsibility.normalise(modules)


@inner
def learn_example(bank: Bank, beam: Beam, presence: Record) -> None:
    """Offer the pending example to the bank, unless a partner is in it."""
    learner, best = bank.learner, beam.hypotheses[beam.search.side, beam.search.best]
    known, moving = bank.modules[best.module], learner.pending and learner.latest.speed > MOVING
    if presence.present:
        _take_back(bank, presence)
    else:
        _keep_noise(learner, presence)
        forward_learning.learn_example(bank)
    if not presence.expected:
        presence.rounds = 0
    elif moving and beam.search.count and is_proven(known):
        if steadiness.examine(bank, known, presence):
            restart(beam, _give_birth(bank, bank.drafts[RIVAL]))
            presence.present = presence.expected = 0.0
        elif presence.present and best.founding:
            _hand_over(bank, beam, best, best.module)
        elif presence.present and _is_new(beam, best):
            slot, presence.rounds = _give_birth(bank, known), 0
            size = beam.loads[best.module].size * known.weights[GAIN]
            bank.modules[slot].covariance[SIN, SIN] += (_TRUST * size) ** 2
            _hand_over(bank, beam, best, slot)


@inner
def _keep_noise(learner: Record, presence: Record) -> None:
    presence.age += learner.duration * learner.pending
    if presence.age > _REVOCABLE or not presence.older[0]:
        for place, value in enumerate((learner.noise, learner.misfit_gain, learner.jitter)):
            presence.older[place] = presence.newer[place] if presence.newer[0] else value
        presence.newer[0], presence.newer[1] = learner.noise, learner.misfit_gain
        presence.newer[2], presence.age = learner.jitter, 0.0


@inner
def _take_back(bank: Bank, presence: Record) -> None:
    """What a partner taught in the examples before they were felt."""
    modules, learner = bank.modules, bank.learner
    life.revoke(bank)
    life.end_trials(bank)
    if learner.leader >= 0 and not is_proven(modules[learner.leader]):
        life.retire(bank, learner.leader)
    life.interrupt(learner)
    if presence.older[0]:
        learner.noise, learner.misfit_gain = presence.older[0], presence.older[1]
        learner.jitter, presence.older[0], presence.newer[0] = presence.older[2], 0.0, 0.0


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
def _is_new(beam: Beam, hypothesis: Record) -> bool:
    """Whether its load is surely another, and known well enough to plan for."""
    mean, spread, size = hypothesis.mean, hypothesis.covariance, beam.loads[hypothesis.module].size
    change = mean[INERTIA] ** 2 + (mean[WEIGHT] / size) ** 2
    doubt = spread[INERTIA, INERTIA] + spread[WEIGHT, WEIGHT] / size**2
    possible = hypothesis.change <= PAYLOAD and 1 + mean[INERTIA] > HEAVIEST
    sure = beam.search.novelty > _SURE and doubt < _KNOWN_TO**2
    return possible and sure and change > _ANOTHER**2


@inner
def _hand_over(bank: Bank, beam: Beam, hypothesis: Record, slot: int) -> None:
    """Move a change of load into the module in `slot`."""
    weights = bank.modules[slot].weights
    gain = weights[GAIN]
    for i in range(VELOCITY_LAG):
        weights[i] *= 1 + hypothesis.mean[INERTIA]
    weights[SIN] += gain * hypothesis.mean[WEIGHT]
    rebase(beam, slot)
    forward_learning.merge_twin(bank, slot)
