"""The forward bank: how a window of motion becomes an example, and weighs the modules."""

import math

from mosaic_mr_ros.core.banks.bank import (
    EVIDENCE_FLOOR,
    RIVAL,
    SCRATCH,
    SIMPLIFIED,
    Bank,
    example_layout,
    learner_layout,
    make_bank,
    model_layout,
    tolerance,
    weigh,
)
from mosaic_mr_ros.core.banks.responsibility import update_responsibilities
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import harmonic
from mosaic_mr_ros.core.models.harmonic import COULOMB, GAIN, SIN, TERMS, VECTOR
from mosaic_mr_ros.core.models.regression import copy_fit, predict, uncertainty
from mosaic_mr_ros.core.models.window import restart
from mosaic_mr_ros.core.sample import acceleration_scale
from mosaic_mr_ros.core.state import Array, Record

MOVING = 0.4  # rad/s: well clear of stiction
_MOST_NOISE = 1.0  # deviation of the velocity, rad/s
_STEPPING = 0.02  # squared share of the limit: a step of torque that shakes the rod loose
_STILL, _STILL_DEVIATIONS = 0.02, 3  # rad/s, plus so many deviations of the noise
_WINDOW_NOISE = 0.05  # a window closes when its noise is this share of its signal
_SHORTEST, _LONGEST = 0.04, 0.19  # s: just under one and four ticks at 20 Hz
_MISFIT = 0.01  # error too small to be called another context, as a share of the predictions
_PARTNER_MISFIT = 0.05  # the error of the observer's estimate
_UNKNOWN_FRICTION = 0.025

# A module is judged and acted on without the fine terms that would hold only noise.
_MODEL = model_layout(
    TERMS,
    unsupported=VECTOR,  # the part of the weights that `expected` therefore lacks
    spread=(float, (TERMS, TERMS)),  # the covariance of `expected`
    precision=float,  # of its gain
    simplified=float,  # the gain's variance when these were found, which shows a change of fit
)
EXAMPLE = example_layout(TERMS, still=bool, speed=float, duration=float, slip=float)
_LEARNER = learner_layout(
    EXAMPLE,
    suspected=float,  # the noise that would explain the newest module's birth
    residual=float,  # the leader's mean error near rest, rad/s²
    slips=float,  # sums for the regression of slip on the change of velocity
    changes=float,
    prior=VECTOR,  # these three are the columns of the basis
    change=VECTOR,
    typical=VECTOR,
)


def make_forward_bank(limits: Record, cap: int) -> Bank:
    bank = make_bank(cap, RIVAL + 1, _MODEL, _LEARNER, _MOST_NOISE**2)
    for field in ("prior", "change", "typical"):
        bank.learner[field] = harmonic.BASIS.column(field) * harmonic.usable_terms(limits)
    bank.learner["prior"] *= acceleration_scale(limits)
    return bank


@inner
def magnitude(learner: Record, weights: Array) -> float:
    """The typical size of a model's predictions."""
    total = 0.0
    for i in range(TERMS):
        total += (learner.typical[i] * weights[i]) ** 2
    return math.sqrt(total)


@kernel
def expect(bank: Bank) -> None:
    """Bring each module's `expected` up to date with its fit."""
    fit = bank.drafts[SIMPLIFIED]
    for module in bank.modules:
        if module.active and module.simplified != module.covariance[GAIN, GAIN]:
            copy_fit(module, fit)
            simplify(bank, fit)
            module.simplified = module.covariance[GAIN, GAIN]
            module.precision = harmonic.gain_precision(fit)
            for i in range(TERMS):
                module.unsupported[i] = module.weights[i] - fit.weights[i]
                for j in range(TERMS):
                    module.spread[i, j] = fit.covariance[i, j]
        for i in range(TERMS if module.active else 0):
            module.expected[i] = module.weights[i] - module.unsupported[i]


@inner
def simplify(bank: Bank, fit: Record) -> None:
    harmonic.drop_unsupported(fit, bank.drafts[SCRATCH], magnitude(bank.learner, fit.weights))


@inner
def mix(bank: Bank) -> None:
    """Update the responsibility-weighted model of equation B.7."""
    learner = bank.learner
    for i in range(TERMS):
        learner.mixture[i] = 0.0
    for module in bank.modules:
        for i in range(TERMS if module.active else 0):
            learner.mixture[i] += module.responsibility * module.expected[i]
    learner.magnitude = magnitude(learner, learner.mixture)
    learner.sensitivity = 1e-3 * learner.mixture[GAIN]


@inner
def perceive(limits: Record, bank: Bank, motion: Record) -> None:
    """For a window that has just been extended. It is closed once its signal is clear."""
    learner, latest, duration = bank.learner, bank.learner.latest, motion.duration
    signal = _WINDOW_NOISE * max(learner.magnitude, 1.0) * duration
    clear = learner.initial or not learner.magnitude or signal * signal > learner.noise
    if duration <= (_SHORTEST if clear else _LONGEST):
        return
    close_window(limits, learner, motion, latest)
    learner.duration = duration
    for module in bank.modules:
        if module.active:
            doubt = uncertainty(module.spread, latest.features)
            error = latest.target - predict(module.expected, latest.features)
            weigh(module, error, doubt, tolerance(learner, latest))
    update_responsibilities(bank.modules, 1.0, EVIDENCE_FLOOR)
    learner.pending = True


@inner
def close_window(limits: Record, learner: Record, motion: Record, latest: Record) -> None:
    """Make it an example, and begin the next."""
    duration = motion.duration
    for i in range(TERMS):
        latest.features[i] = motion.integral[i]
    latest.target, latest.timing, latest.slip = motion.change, motion.torque_steps, motion.slip
    latest.duration = duration
    latest.speed = abs(motion.turn) / duration
    latest.moving = motion.torque_steps > _STEPPING or abs(motion.velocity) > MOVING
    latest.still = latest.speed < _STILL + _STILL_DEVIATIONS * math.sqrt(learner.noise)
    latest.misfit = _misfit(limits, learner, latest)
    restart(motion)


@inner
def _misfit(limits: Record, learner: Record, example: Record) -> float:
    weights, features, duration = learner.mixture, example.features, example.duration
    share = _PARTNER_MISFIT if limits.partnered else _MISFIT
    anywhere = share * learner.magnitude * duration
    load = abs(weights[SIN] * features[SIN]) + abs(weights[GAIN] * features[GAIN])
    # Near rest, friction is anything up to its size, which itself may not be known yet.
    friction = abs(weights[COULOMB]) + _UNKNOWN_FRICTION * learner.magnitude
    stiction = friction * (duration - abs(features[COULOMB]))
    return anywhere**2 + (_MISFIT * load) ** 2 + stiction**2
