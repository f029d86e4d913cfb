"""Torque added to learn a young module, and the verdict on whether the rod answers it."""

import math

from mosaic_mr_ros.core.default.features import GAIN, SIN
from mosaic_mr_ros.core.default.growth import retire
from mosaic_mr_ros.core.default.layout import Bank
from mosaic_mr_ros.core.default.teaching import forbid_driving_friction
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.randomness import uniform
from mosaic_mr_ros.core.regression import predict
from mosaic_mr_ros.core.responsibility import most_responsible
from mosaic_mr_ros.core.state import FEATURES, Array, Record

_SMALLEST = 0.04  # shares of the torque limit
_LARGEST = 0.7
_DITHER = 0.25
_GROWTH = 9.0  # per second
_PROBATION = 10  # samples
_MERIT = 8.0  # nats
_CREEP = 0.12  # rad/s
_LARGE = 0.5  # share of the limit
_PATIENCE = 0.48  # s
_DEAF = 0.15  # of the trusted gain, or else of gravity
# Seconds of first exploration without a sign of the gain. Stiction hides it from small torques.
_BLIND_IF_FEEBLE, _BLINDEST = 1.2, 8.0
_STILL = 0.005  # rad
_PAUSE = 1.0  # s of zero torque before it tries a stalled rod again


@kernel
def gain_is_known(model: Record, precision: float) -> bool:
    return model.covariance[GAIN, GAIN] < (precision * model.weights[GAIN]) ** 2


@kernel
def probe(
    limits: Record, conduct: Record, random: Record, share: float, gain: float, blind: bool
) -> float:
    """`share` of the limit plus a random square wave, which is all there is while `blind`.

    Until a model is trusted, the sum is held within a bound that grows from small.
    """
    bound = 1.0
    if not conduct.trusted[GAIN]:
        grown = conduct.reach * math.exp(_GROWTH * limits.period)
        bound = conduct.reach = min(max(grown, _SMALLEST), 1.0)
    # A sluggish rod shows its answer through the noise only under longer pulses.
    conduct.blind = conduct.blind + limits.period if blind else 0.0
    longest = min(0.2 * max(conduct.blind**2, 1.0), 1.0) if blind else 0.1
    # A light rod must not be flung: keep one pulse well under the speed limit.
    gentle = 0.1 * limits.max_speed / (abs(gain) * max(0.1, longest / 2, limits.period) + 1e-9)
    amplitude = min(_LARGEST if blind else _DITHER, gentle)
    conduct.hold -= limits.period
    if conduct.hold <= 0:
        conduct.hold = 0.04 + longest * uniform(random)
        conduct.sign = -conduct.sign if conduct.sign else math.copysign(1, uniform(random) - 0.5)
    return min(max(share + conduct.sign * amplitude, -bound), bound)


@kernel
def review(bank: Bank, modules: Array, owner: int, well_known: bool) -> None:
    """End a young owner's probation: keep it if it went on beating the others, else drop it."""
    if owner < 0 or not bank.standing[owner].young:
        return
    standing = bank.standing[owner]
    if bank.learner.founding:
        standing.young = not (well_known and modules[owner].samples >= _PROBATION)
    elif standing.merit > _MERIT:
        standing.young = not (well_known and standing.age >= _PROBATION - 3)
    elif standing.age > 2 * _PROBATION:
        retire(bank, modules, owner)


@kernel
def review_forward(
    limits: Record, conduct: Record, bank: Bank, modules: Array, angle: float
) -> None:
    """As `review`, but a module that describes a rod which ignores torque is a stall."""
    owner = most_responsible(modules)
    if owner < 0:
        return
    model = modules[owner]
    forbid_driving_friction(model, 0.02 * bank.learner.size)
    if bank.standing[owner].young and _is_deaf(limits, conduct, model, angle):
        stall(conduct)
    if conduct.stall and bank.standing[owner].young:
        retire(bank, modules, owner)
    else:
        review(bank, modules, owner, gain_is_known(model, 0.15))


@kernel
def stall(conduct: Record) -> None:
    conduct.stall = _PAUSE
    conduct.reach = conduct.unanswered = conduct.ignored = conduct.blind = 0.0


@kernel
def is_ignored(conduct: Record, learner: Record, young: bool, push: float, frozen: bool) -> bool:
    """Whether large torques have had no effect for a while. This needs no learning.

    A held rod does not speed up although the model says so; with a dead motor it swings freely.
    """
    if not young:
        for i in range(FEATURES):
            conduct.trusted[i] = learner.mixture[i]
    if not (learner.pending and conduct.trusted[GAIN]):
        return False
    weights, features = conduct.trusted, learner.latest.features
    outside = weights[GAIN] * push * learner.duration
    predicted, passive = predict(weights, features) - outside, 0.0
    for i in range(GAIN):
        passive += weights[i] * features[i]
    large = max(_LARGE * abs(weights[GAIN]) * learner.duration, 5 * math.sqrt(learner.noise))
    driven = abs(predicted - passive)
    held = abs(predicted) > large and abs(learner.latest.target) < 0.3 * abs(predicted)
    dead = driven > large and abs(learner.latest.target - passive) < 0.3 * driven
    # While it learns, a new load can look like a dead motor until the torque has been varied.
    if (held and learner.speed < _CREEP) or (dead and frozen):
        conduct.ignored += learner.duration
    else:
        conduct.ignored = max(conduct.ignored - learner.duration / 2, 0.0)
    return conduct.ignored > _PATIENCE


@kernel
def _is_deaf(limits: Record, conduct: Record, model: Record, angle: float) -> bool:
    gain, deviation = abs(model.weights[GAIN]), math.sqrt(abs(model.covariance[GAIN, GAIN]))
    if conduct.trusted[GAIN]:
        return gain + deviation < _DEAF * abs(conduct.trusted[GAIN])
    # With no motor to compare with, the rod's own weight gives the scale.
    gravity = abs(model.weights[SIN]) - math.sqrt(abs(model.covariance[SIN, SIN]))
    feeble = gain + deviation < _DEAF * gravity
    if conduct.blind > (_BLIND_IF_FEEBLE if feeble else _BLINDEST):
        return True
    if abs(angle - conduct.start_angle) > _STILL:
        conduct.start_angle, conduct.unanswered = angle, 0.0
    elif conduct.reach >= _LARGEST:
        conduct.unanswered += limits.period
    return conduct.unanswered > 0.4
