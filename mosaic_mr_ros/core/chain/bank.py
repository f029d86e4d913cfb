"""A bank of reward or forward modules that keep their examples, and how an example judges them."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR
from mosaic_mr_ros.core.banks.responsibility import (
    BELIEF,
    NEGLIGIBLE,
    heavy_tailed,
    most_responsible,
    update_responsibilities,
)
from mosaic_mr_ros.core.chain.dynamics import POTENTIAL, dry_term, stiction
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, FIT, OFF_PEAK, STORE
from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.chain.reward import linked
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS, MAX_TERMS, MODEL
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.models.regression import uncertainty
from mosaic_mr_ros.core.state import Array, Record, layout, record

DRAFT, RECENT = -2, -1  # the slots after the modules': two of them pooled, and what waits
_MISFIT = 0.03  # error too small to be another context, as a share of an example's forces
_STILL = 0.003  # the same at rest, as a share of their usual size or of the reward's
# Times a fit's own doubt: examples are not independent, and far from them the prior may be wrong.
_CAUTION, _MOST_CAUTION, _MOST_REWARD_CAUTION = 2.0, 30.0, 6.0
# A load at rest hides in the noise of one window, but not of their running mean. That has a rate,
# keeps a share of the noise's variance, and takes no error for more than so many deviations.
_SMOOTHING, _SMOOTHED, _SMOOTHED_RANGE = 0.3, 0.12, 2.5
_VAGUEST, _VAGUEST_REWARD = 0.1, 0.01  # doubt that excuses an error, in sizes of force and reward
_NOISIER = 4.0  # times the variance of the best module that another may claim as noise
_EXTRAPOLATED = 30.0  # times the spread of the rewards that have been seen
_GROWN = 30  # examples from which a new load's mass matrix is acted on in full
PROBATION = 0.4  # s
_STICKIER = 1.5**2  # static friction exceeds sliding friction, which may be underrated too
_CLEAR_BIAS = 3.0  # variances of that mean from which it is acted on
_WILDEST = 1e6  # deviations, so that a likelihood stays finite
_LOYALTY = 0.2  # nats an example for the leader, which end a tie

MODULE = layout(
    BELIEF,
    on_trial=bool,  # these four are as for one joint
    age=int,
    merit=float,
    recalls=float,
    born=float,  # on the learner's clock
    best=int,  # the fit that explains its examples best
    surprise=float,  # the latest example's squared error, in variances
    leverage=float,  # what that example would teach it, as its doubt over the noise
    drift=EACH_JOINT,  # the running mean of each row's error
    bias=EACH_JOINT,  # the part of that which is no noise
    matched=int,  # examples that it has predicted, less those it missed, under the present leader
    conflict=float,  # its worst surprise under the present leader, given all of its own doubt
    unsettled=int,  # steps of fitting that are still due
)
LEARNER = layout(
    latest=(float, (MAX_JOINTS + 1, MAX_TERMS)),  # the features of each row
    target=float,
    pending=bool,  # the latest has not been offered to the modules yet
    initial=bool,  # the first module is on trial
    full=bool,
    clock=float,  # s of learning
    leader=int,
    former=int,  # the leader before it
    tenure=int,  # examples since it took the lead
    waiting=int,
    glitch=bool,  # one of those is wild
    calm=int,  # of those, the ones from before the evidence for a new context began
    novelty=float,  # evidence for a new context, nats
    twin=int,  # the module that is being pooled with the leader
    pooling=int,  # steps of fitting left for that
    apart=float,  # the summed evidence of the two, each with its own fit
    next_pooling=float,  # the time at which the others are next tried
    since=float,  # the time at which the lead last changed
)


class Bank(NamedTuple):
    modules: Array  # MODULE
    learner: Record
    model: Record  # terms.MODEL: the basis, with the weights that are acted on
    fits: Array  # [slot, link]
    stores: Array  # [slot]
    features: Array  # [slot, row, term, example]


def make_bank(basis: Record, cap: int, rows: int, links: int) -> Bank:
    model = record(MODEL, **{name: basis[name] for name in basis.dtype.names})
    features = np.zeros((cap + 2, rows, basis["first"][MAX_OUTPUTS], EXAMPLES))
    learner = record(LEARNER, leader=-1, former=-1, twin=-1)
    fits, stores = np.zeros((cap + 2, links), FIT), np.zeros(cap + 2, STORE)
    return Bank(np.zeros(cap, MODULE), learner, model, fits, stores, features)


@inner
def is_forward(bank: Bank) -> bool:
    return bank.features.shape[1] > 1


@inner
def _size(fit: Record) -> float:
    """Of a reward. Weights that a muddle of goals has inflated must not excuse more of it."""
    return min(fit.scale[0], _EXTRAPOLATED * fit.signal[0])


@inner
def allowance(bank: Bank, fit: Record, row: int, size: float, sign: float) -> float:
    """The variance of a misfit that is no news, given a size as in `fitting.residuals`."""
    if is_forward(bank):
        stuck = _STICKIER * stiction(bank.model, fit.weights, row, sign)
        return _MISFIT**2 * size + (_STILL * fit.signal[row]) ** 2 + stuck
    return (_STILL * _size(fit)) ** 2 + OFF_PEAK**2 * size


@inner
def sensor_noise(bank: Bank, fit: Record, row: int) -> float:
    """A fit's noise, unless others show far less: a muddle of contexts must not excuse all."""
    noise = fit.noise[row]
    for slot in range(len(bank.modules)):
        other = bank.fits[slot, bank.modules[slot].best]
        if bank.modules[slot].active and not bank.modules[slot].on_trial and other.link == fit.link:
            noise = min(noise, _NOISIER * other.noise[row])
    return noise


@inner
def on_probation(bank: Bank) -> bool:
    """Whether the leader has only just been recalled, perhaps by a coincidence."""
    learner = bank.learner
    return learner.clock - learner.since < PROBATION and not bank.modules[learner.leader].on_trial


@kernel
def judge(bank: Bank) -> None:
    """Weigh the modules by the latest example (equations 2.2 and 2.5)."""
    learner, modules = bank.learner, bank.modules
    leader, learner.pending, forward = most_responsible(modules), True, is_forward(bank)
    if leader < 0:
        return
    for module in modules:
        module.log_likelihood = module.surprise = module.leverage = 0.0
    # An established leader is not displaced by a fit that is merely tighter.
    established = not modules[leader].on_trial
    modules[leader].log_likelihood = _LOYALTY * established
    for row in range(bank.features.shape[1] - forward):
        least = 0.0
        for turn in range(len(modules)):
            slot = (leader + turn) % len(modules)
            if modules[slot].active:
                surprise, variance = _appraise(bank, slot, row, turn > 0 or on_probation(bank))
                least = least if turn else variance * established
                surprise, variance = surprise * min(variance / least, 1.0), max(variance, least)
                likelihood = heavy_tailed(min(math.sqrt(surprise), _WILDEST), 1.0)
                modules[slot].log_likelihood += likelihood - math.log(variance) / 2
    update_responsibilities(modules, 1.0, EVIDENCE_FLOOR)


@inner
def _appraise(bank: Bank, slot: int, row: int, must_know: bool) -> tuple[float, float]:
    """One row's squared error in variances, and that variance in units that all modules share."""
    module, forward, basis = bank.modules[slot], is_forward(bank), bank.model
    fit, features = bank.fits[slot, module.best], bank.learner.latest[row][: bank.features.shape[2]]
    (error, slope), size = linked(fit.link, bank.learner.target), 0.0
    for which in range(MAX_OUTPUTS):
        part = 0.0
        for index in range(basis.first[which], basis.first[which + 1]):
            part += fit.weights[index] * features[index]
        error, size = error - part, size + part * part
    size = size if forward else (fit.peak - linked(fit.link, bank.learner.target)[0]) ** 2
    doubt, noise = uncertainty(fit.covariance, features), sensor_noise(bank, fit, row)
    module.leverage = max(module.leverage, doubt / noise)
    module.conflict = max(module.conflict, error**2 / (noise + doubt))
    doubt *= min(
        _CAUTION * (1 + 2 * doubt / noise), _MOST_CAUTION if forward else _MOST_REWARD_CAUTION
    )
    if must_know:  # a module takes the lead by predicting, and not by knowing nothing of the place
        vaguest = _VAGUEST * fit.signal[row] if forward else _VAGUEST_REWARD * _size(fit)
        doubt = min(doubt, vaguest**2)
    misfit = doubt + allowance(bank, fit, row, size, 1.0)
    variance = (
        noise + doubt + allowance(bank, fit, row, size, features[dry_term(basis, row) * forward])
    )
    surprise = error**2 / variance
    if forward:
        reach = _SMOOTHED_RANGE * math.sqrt(variance)
        module.drift[row] += _SMOOTHING * (min(max(error, -reach), reach) - module.drift[row])
        module.drift[row] = min(max(module.drift[row], -reach), reach)
        lasting = module.drift[row] ** 2 / (_SMOOTHED * noise + misfit)
        module.bias[row] = module.drift[row] * lasting**2 / (lasting**2 + _CLEAR_BIAS**2)
        surprise = max(surprise, module.drift[row] ** 2 / (variance - (1 - _SMOOTHED) * noise))
    module.surprise += surprise
    return surprise, variance / (fit.scale[row] if forward else slope) ** 2


@inner
def mix(bank: Bank) -> None:
    """Set the model that is acted on: the responsibility-weighted one of equations B.6 and B.7.

    Only fits under the leader's link can be averaged with it.
    """
    modules, model, leader, total = bank.modules, bank.model, most_responsible(bank.modules), 0.0
    link = bank.fits[leader, modules[leader].best].link
    for slot in range(len(modules) if leader >= 0 else 0):
        module = modules[slot]
        fit = bank.fits[slot, module.best]
        if module.active and fit.link == link and module.responsibility > NEGLIGIBLE:
            total += module.responsibility
            share = module.responsibility / total
            # A few examples give a new load's forces, but could make its mass matrix anything.
            young = is_forward(bank) and fit.inherited[0] > 0
            grown = min(bank.stores[slot].count / _GROWN, 1.0) ** 2 if young else 1.0
            for index in range(bank.features.shape[2]):
                change = fit.weights[index] - fit.origin[index]
                weight = fit.weights[index] - (1 - grown) * change * (
                    index < model.first[POTENTIAL]
                )
                model.weights[index] = (1 - share) * model.weights[index] + share * weight
            for row in range(MAX_JOINTS):
                model.scale[row] = (1 - share) * model.scale[row] + share * fit.scale[row]
                model.bias[row] = (1 - share) * model.bias[row] - share * module.bias[row]
