"""A module's fit to the examples that it keeps: robust Bayesian regression, with learnt priors.

Each call of `refit` is one step of three fixed-point iterations: Huber's weights, the noise, and
the relevance of each group of terms (MacKay, 1992).
"""

import math

import numpy as np

from mosaic_mr_ros.core.chain.dynamics import dry_term, stiction
from mosaic_mr_ros.core.chain.inertia import keep_definite, mean, pin_inertia
from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.chain.reward import linked
from mosaic_mr_ros.core.chain.terms import (
    MAX_OUTPUTS,
    MAX_TERMS,
    WEIGHTS,
)
from mosaic_mr_ros.core.jit import hot, inner, kernel
from mosaic_mr_ros.core.lanes import WIDTH, dot
from mosaic_mr_ros.core.state import Array, Record, layout

EXAMPLES = 256  # that a module keeps: ten seconds of lively motion
_HUBER = 2.0  # deviations from which an example counts for less
_MOST_SURPRISE = 9.0  # variances that one example may count for in the noise
_MISFIT = 0.005  # share of a balance's terms that is lost in integrating over a tick
OFF_PEAK = 0.01  # share of its shortfall by which a reward may be missed, so that the peak is right
_USUAL_NOISE = 0.03  # share of the signal, which counts as one example
_STUBBORNNESS = 0.03  # examples that a group's first prior counts for
_MOST_RELEVANCE = 30.0**2  # so that contradicting examples cannot ruin the arithmetic
_TINY = 1e-120  # variance of a signal that has never varied
_PRECISION = 1e-4  # share of its scale below which no error is believed, or rounding would tell

FIT = layout(
    weights=WEIGHTS,
    covariance=(float, (MAX_TERMS, MAX_TERMS)),
    link=int,
    origin=WEIGHTS,  # the prior's mean: the module that it was born from
    spread=WEIGHTS,  # the prior's first deviations, relative to `units`
    relevance=WEIGHTS,  # the learnt factors on their squares
    scale=EACH_JOINT,  # each joint's mean inertia, or the size of the reward
    units=EACH_JOINT,  # `scale`, but a load keeps that of its parent
    signal=EACH_JOINT,  # the usual size of each row's terms
    noise=EACH_JOINT,  # each row's variance
    inherited=EACH_JOINT,  # that of the module that it was born from
    peak=float,  # the highest reward, through the link
    evidence=float,  # the log marginal likelihood of its examples
)
STORE = layout(count=int, targets=(float, EXAMPLES), times=(float, EXAMPLES))


@hot
def unit(basis: Record, fit: Record, index: int) -> float:
    """The size to which a weight's prior is relative."""
    return math.sqrt(fit.units[basis.couples[index, 0]]) * math.sqrt(
        fit.units[basis.couples[index, 1]]
    )


@inner
def residuals(basis: Record, fit: Record, store: Record, features: Array, work: Array) -> float:
    """Put one row's errors and sizes into `work`. Returns the summed log of the link's slope.

    A size is the sum of the squared forces, or the square of a reward's shortfall from its peak.
    """
    errors, sizes, parts, slopes = work[0], work[1], work[2], 0.0
    for example in range(store.count):
        errors[example], slope = linked(fit.link, store.targets[example])
        sizes[example] = parts[example] = 0.0
        slopes += math.log(slope) if fit.link else 0.0
    for which in range(MAX_OUTPUTS):
        for index in range(basis.first[which], basis.first[which + 1]):
            weight, values = fit.weights[index], features[index]
            for example in range(store.count):
                parts[example] += weight * values[example]
        for example in range(store.count):
            errors[example] -= parts[example]
            sizes[example], parts[example] = sizes[example] + parts[example] ** 2, 0.0
    for example in range(store.count if basis.of_reward else 0):
        sizes[example] = (fit.peak - linked(fit.link, store.targets[example])[0]) ** 2
    return slopes


@kernel
def refit(basis: Record, fit: Record, store: Record, features: Array) -> None:
    """`features` is [row, term, example]: one row for a reward, else as `momentum` gives them."""
    terms, count, inertial = features.shape[1], store.count, len(features) > 1
    rows, runs = len(features) - inertial, -(-count // WIDTH)
    precision, moment = np.zeros((terms, terms)), np.zeros(terms)
    work = np.zeros((6, EXAMPLES))
    errors, sizes, shares, scaled, targets, most = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
    )
    for example in range(count):
        targets[example] = linked(fit.link, store.targets[example])[0]
    if inertial:
        pin_inertia(basis, fit, count, features[rows], precision, moment)
    else:
        _size_reward(fit, targets, count, terms)
    load, push = inertial and fit.inherited[0] > 0, 1.0
    for row in range(0 if load else rows):
        fit.units[row] = fit.scale[row]

    for row in range(rows):
        given = features[row]
        residuals(basis, fit, store, given, work)
        if inertial:
            fit.signal[row] = math.sqrt(mean(sizes, count))
        least = max(_usual_noise(fit, row) / (count + 1), (_PRECISION * fit.scale[row]) ** 2)
        fit.noise[row] = max(fit.noise[row], least)
        # A row's scale is nearly free. If a first module's were allowed more error than row 0, it
        # could grow until it ignored the others. Nor may errors that are yet to be explained
        # shrink it faster than log det M pushes back.
        tension = 0.0
        for example in range(count):
            error = abs(errors[example])
            variance = fit.noise[row] + _misfit(basis, fit, features, row, example, sizes[example])
            most[example] = most[example] if row and not load else variance
            shares[example] = _huber(min(variance, most[example]), error)
            tension += _huber(variance, error) * error**2 / count
        slack = 1 / max(tension, 1.0) if load or row else 1.0
        push = min(push, tension) if load else 1.0
        for index in range(terms):
            for example in range(runs * WIDTH):
                scaled[example] = slack * shares[example] * given[index, example]
            sizes[index] = dot(scaled, given[index], runs)
            if sizes[index]:
                moment[index] += dot(scaled, targets, runs)
                for other in range(index + 1):
                    if sizes[other]:
                        precision[index, other] += dot(scaled, given[other], runs)

    if inertial:
        keep_definite(basis, fit, count, features[rows], push, precision, moment)

    fit.evidence, freedom = _condition(basis, fit, precision, moment, errors, sizes)
    for row in range(rows):
        fit.evidence += residuals(basis, fit, store, features[row], work)
        surprise = seen = 0.0
        for example in range(count):
            variance = fit.noise[row] + _misfit(basis, fit, features, row, example, sizes[example])
            size, share = abs(errors[example]) / math.sqrt(variance), fit.noise[row] / variance
            surprise, seen = surprise + share * min(size**2, _MOST_SURPRISE), seen + share
            fit.evidence -= min(size, _HUBER) * (size - min(size, _HUBER) / 2)
        fit.evidence -= count * math.log(fit.noise[row]) / 2
        spare = max(1 - freedom / (rows * count), 0.0)
        fit.noise[row] = (surprise * fit.noise[row] + _usual_noise(fit, row)) / (seen * spare + 1)


@hot
def _huber(variance: float, error: float) -> float:
    """An example's weight."""
    return 1 / max(variance, error * math.sqrt(variance) / _HUBER)


@hot
def _misfit(
    basis: Record, fit: Record, features: Array, row: int, example: int, size: float
) -> float:
    """The variance of what no weights need fit."""
    if len(features) == 1:
        return OFF_PEAK**2 * size
    sign = features[row, dry_term(basis, row), example]
    return _MISFIT**2 * size + stiction(basis, fit.weights, row, sign)


@inner
def _usual_noise(fit: Record, row: int) -> float:
    return max((_USUAL_NOISE * fit.signal[row]) ** 2, fit.inherited[row])


@inner
def _size_reward(fit: Record, targets: Array, count: int, terms: int) -> None:
    """A reward's scale is that of its weights, or of its values while those say more."""
    level, size = mean(targets, count), 0.0
    variance = _TINY + (_PRECISION**2 * level) ** 2
    fit.peak = targets[0]
    for example in range(count):
        fit.peak = max(fit.peak, targets[example])
        variance += (targets[example] - level) ** 2 / count
    for index in range(1, terms):
        size += fit.weights[index] ** 2
    fit.signal[0], fit.scale[0] = math.sqrt(variance), math.sqrt(max(size, variance))


@inner
def _condition(
    basis: Record, fit: Record, precision: Array, moment: Array, moved: Array, known: Array
) -> tuple[float, float]:
    """The posterior, from a lower triangle. Returns Occam's factor, and the degrees of freedom."""
    terms, occam, freedom = len(moment), 0.0, 0.0
    deviations = fit.weights  # until the new weights take their place
    for index in range(terms):
        deviations[index] = (
            unit(basis, fit, index) * fit.spread[index] * math.sqrt(fit.relevance[index])
        )
        moved[index] = known[index] = 0.0
    for i in range(terms):
        for j in range(i + 1):
            moment[i] -= precision[i, j] * fit.origin[j]
            moment[j] -= precision[i, j] * fit.origin[i] * (i != j)
            precision[i, j] = precision[j, i] = deviations[i] * precision[i, j] * deviations[j] + (
                i == j
            )
    for pivot in range(terms):  # Gauss and Jordan's inverse, in place
        own, size = precision[pivot], max(precision[pivot, pivot], 1.0)
        occam, own[pivot] = occam - math.log(size) / 2, 1.0
        for j in range(terms):
            own[j] /= size
        for i in range(terms):
            if i != pivot:
                row, factor = precision[i], precision[i, pivot]
                row[pivot] = 0.0
                for j in range(terms):
                    row[j] -= factor * own[j]
    for i in range(terms):
        moment[i] *= deviations[i]
        for j in range(terms):
            fit.covariance[i, j] = deviations[i] * precision[i, j] * deviations[j]
    for i in range(terms):
        step = 0.0
        for j in range(terms):
            step += precision[i, j] * moment[j]
        fit.weights[i] = fit.origin[i] + deviations[i] * step
        occam, freedom = occam - step**2 / 2, freedom + 1 - precision[i, i]
        moved[basis.group[i]] += step**2 * fit.relevance[i]
        known[basis.group[i]] += max(1 - precision[i, i], 0.0)
    for i in range(terms):
        group = basis.group[i]
        relevance = (moved[group] + _STUBBORNNESS) / (known[group] + _STUBBORNNESS)
        fit.relevance[i] = min(relevance, _MOST_RELEVANCE)
    return occam, freedom
