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
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, FIT, STORE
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
# Times a fit's own doubt: its examples are not independent, and far from them its prior may be wrong.
_CAUTION, _MOST_CAUTION, _MOST_REWARD_CAUTION = 2.0, 30.0, 6.0
# A load at rest hides in the noise of one window, but not of their running mean. That has a rate,
# keeps a share of the noise's variance, and takes no error for more than so many deviations.
_SMOOTHING, _SMOOTHED, _SMOOTHED_RANGE = 0.3, 0.12, 2.5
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
    missed=float,  # the sum of its surprises since the lead last changed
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
    novelty=float,  # evidence for a new context, nats
    twin=int,  # the module that is being pooled with the leader
    pooling=int,  # steps of fitting left for that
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
def allowance(bank: Bank, fit: Record, row: int, size: float) -> float:
    """The variance of a misfit that is no news, given the summed squares of the outputs."""
    if is_forward(bank):
        return _MISFIT**2 * size + (_STILL * fit.signal[row]) ** 2
    return (_STILL * fit.scale[row]) ** 2


@kernel
def judge(bank: Bank) -> None:
    """Weigh the modules by the latest example (equations 2.2 and 2.5)."""
    learner, modules, terms = bank.learner, bank.modules, bank.features.shape[2]
    leader, learner.pending, forward = most_responsible(modules), True, is_forward(bank)
    if leader < 0:
        return
    for slot in range(len(modules)):
        module = modules[slot]
        module.log_likelihood = _LOYALTY * (slot == leader)
        module.surprise = module.leverage = 0.0
    for row in range(bank.features.shape[1] - forward):
        features, least = learner.latest[row][:terms], 0.0
        for turn in range(len(modules)):
            module = modules[(leader + turn) % len(modules)]
            if not module.active:
                continue
            fit, size = bank.fits[(leader + turn) % len(modules), module.best], 0.0
            error, slope = linked(fit.link, learner.target)
            for which in range(MAX_OUTPUTS):
                part = 0.0
                for index in range(bank.model.first[which], bank.model.first[which + 1]):
                    part += fit.weights[index] * features[index]
                error, size = error - part, size + part * part
            doubt, noise = uncertainty(fit.covariance, features), fit.noise[row]
            caution = _CAUTION * (1 + 2 * doubt / noise)
            misfit = allowance(bank, fit, row, size) + doubt * min(
                caution, _MOST_CAUTION if forward else _MOST_REWARD_CAUTION
            )
            variance, surprise = noise + misfit, error**2 / (noise + misfit)
            # In the units of the signal, and so that a tighter fit alone takes no lead.
            unit = fit.scale[row] if forward else slope
            least = least if turn else variance / unit**2
            widened = max(least * unit**2 / variance, 1.0)
            if forward:
                reach = _SMOOTHED_RANGE * math.sqrt(variance)
                module.drift[row] += _SMOOTHING * (
                    min(max(error, -reach), reach) - module.drift[row]
                )
                lasting = module.drift[row] ** 2 / (_SMOOTHED * noise + misfit)
                module.bias[row] = module.drift[row] * lasting**2 / (lasting**2 + 9)
                surprise = max(surprise, lasting)
            module.surprise += surprise
            module.leverage = max(module.leverage, doubt / noise)
            module.log_likelihood += heavy_tailed(min(math.sqrt(surprise / widened), _WILDEST), 1.0)
            module.log_likelihood += math.log(unit) - math.log(variance * widened) / 2
    update_responsibilities(modules, 1.0, EVIDENCE_FLOOR)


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
            for index in range(bank.features.shape[2]):
                model.weights[index] = (1 - share) * model.weights[index] + share * fit.weights[
                    index
                ]
            for row in range(MAX_JOINTS):
                model.scale[row] = (1 - share) * model.scale[row] + share * fit.scale[row]
                model.bias[row] = (1 - share) * model.bias[row] - share * module.bias[row]
