"""Finds and follows the goal of a reward module, which is the shift of its shape.

A Kalman filter follows a goal that moves smoothly. Beside it, the same shape is scored at every
whole shift, and a shift that predicts better shows that the goal has jumped or been lost.
"""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, tolerance
from mosaic_mr_ros.core.banks.life import MOST_PER_EXAMPLE
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed
from mosaic_mr_ros.core.banks.reward import PLAIN
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.spline import KNOTS, LAG, RATE, SHIFT, SPACING, TERMS, wrapped
from mosaic_mr_ros.core.state import Record

RESTLESS = 0.15  # rad/s: the mobility of a goal that has just been seen to move
FIRST_MOBILITY = 0.05
_SETTLED_MOBILITY = 0.02
_LEAST_MOBILITY = 0.003  # rad/s: 10° a minute
_MOBILITY_TIME, _MOBILITY_GAIN = 1.5, 1.5  # s; the rate's mean square is overrated, so it can grow
_TURNING_TIME = 0.6  # s in which the rate may change by the mobility
_COASTING_TIME = 5.0  # s in which a rate fades when nothing shows it
_FOUND = 4.0  # nats for a shift: one example if it was level with the leader, and else three
_USUAL_ERROR = 1.5  # standard deviations
_SMEAR = 0.02  # share of its prior that a shape regains for each radian that its goal moves
_STEP_COST = 2.0  # nats for a shift to move by a knot between examples
_NEAR = 3.5 * SPACING  # rad by which a resting goal may be found away, and be the same
_LOST_TIME = 5.0  # s at its mobility that a moving one may be


@inner
def _process_noise(model: Record, dt: float) -> float:
    return dt * min(model.mobility**2 / model.knob[1], model.knob[14])


@inner
def try_other_side(limits: Record, learner: Record, model: Record) -> bool:
    """Race a second filter, which has the goal on the rod's other side. True if it has won.

    A reward says how far the goal is, but not which way. On the wrong side, the goal would seem to
    copy every acceleration of the rod.
    """
    rival, latest, weights, dt = learner.rival, learner.latest, model.weights, learner.duration
    spread, peak = rival.spread, 0
    if model.mobility <= _SETTLED_MOBILITY or model.on_trial:
        rival.alive = False
        return False
    for knot in range(KNOTS):
        peak = knot if weights[knot] > weights[peak] else peak
    left, right = weights[wrapped(peak - 1)], weights[wrapped(peak + 1)]
    top = (peak + (right - left) / (4 * weights[peak] - 2 * left - 2 * right + 1e-12)) * SPACING
    angle = latest.angle - weights[LAG] * latest.velocity
    side = wrap(angle - weights[SHIFT] - top)
    rival.shift += dt * rival.rate
    spread[0] += dt * (2 * spread[1] + dt * spread[2])
    spread[1] += dt * spread[2]
    spread[2] += _process_noise(model, dt)
    alike = abs(wrap(rival.shift - weights[SHIFT])) + _TURNING_TIME * abs(rival.rate - weights[RATE]) < SPACING / 4
    if not rival.alive or alike or rival.odds < -model.knob[12]:
        rival.shift, rival.rate = weights[SHIFT] + 2 * side, 2 * latest.velocity - weights[RATE]
        spread[0], spread[1] = model.covariance[RATE, RATE] * _TURNING_TIME**2, 0.0
        spread[2] = model.covariance[RATE, RATE] + model.knob[17]
        rival.alive, rival.odds, fresh = True, 0.0, True
    else:
        fresh = False
    first, offset = spline.locate(angle - rival.shift)
    shares = spline.taps(offset)
    slope = -spline.blend(weights, first, spline.slope_taps(offset))
    error = latest.reward - spline.speed_reward(limits, weights, latest.velocity)
    error -= spline.blend(weights, first, shares)
    variance = tolerance(learner, latest) + slope**2 * spread[0]
    for part in (model.variances, model.corners, model.unknown):
        variance += spline.blend(part, first, shares)
    if not fresh:
        rival.odds += min(heavy_tailed(error, variance) - model.log_likelihood, 1.0)
    if rival.odds > model.knob[11]:
        weights[SHIFT], weights[RATE], rival.alive = wrap(rival.shift), rival.rate, False
        model.covariance[SHIFT, SHIFT] += spread[0]
        model.covariance[RATE, RATE] += spread[2]
        return True
    by_shift, by_rate = slope * spread[0] / variance, slope * spread[1] / variance
    rival.shift += by_shift * error
    rival.rate += by_rate * error
    spread[2] -= by_rate * slope * spread[1]
    spread[1] -= by_shift * slope * spread[1]
    spread[0] -= by_shift * slope * spread[0]
    return False


@inner
def propagate(model: Record, dt: float) -> None:
    """The filter's prediction: the goal moves at its rate, which changes at random."""
    weights, covariance, kept = model.weights, model.covariance, math.exp(-dt / model.knob[4])
    square = model.mobility**2
    square -= math.expm1(-dt / model.knob[8]) * (model.knob[5] * weights[RATE] ** 2 - square)
    model.mobility = max(math.sqrt(square), _LEAST_MOBILITY)
    weights[SHIFT], weights[RATE] = wrap(weights[SHIFT] + dt * weights[RATE]), kept * weights[RATE]
    for i in range(TERMS):
        covariance[SHIFT, i] += dt * covariance[RATE, i]
        covariance[RATE, i] *= kept
    for i in range(TERMS):
        covariance[i, SHIFT] += dt * covariance[i, RATE]
        covariance[i, RATE] *= kept
    covariance[RATE, RATE] += _process_noise(model, dt)
    # A shape that was learnt on the move has taken up some of the motion, and must stay open.
    smear = model.knob[2] * dt * abs(weights[RATE]) * model.scale**2
    for i in range(KNOTS if model.mobility > FIRST_MOBILITY and model.form != PLAIN else 0):
        for j in range(KNOTS):
            covariance[i, j] += smear * spline.DETAIL[abs(i - j)]


@inner
def search(limits: Record, learner: Record, model: Record) -> int:
    """Score every shift on the latest example, just appraised. The one that has won, or -1."""
    latest, weights, shifts = learner.latest, model.weights, learner.shifts
    first, offset = spline.locate(latest.angle - weights[LAG] * latest.velocity)
    shares, slopes = spline.taps(offset), spline.slope_taps(offset)
    shape = latest.reward - spline.speed_reward(limits, weights, latest.velocity)
    own = model.log_likelihood
    # Apart from the shape's, the variance is the leader's, so that a tie does not drift.
    rest = tolerance(learner, latest)
    shifts[wrapped(round(weights[SHIFT] / SPACING))] = 0.0
    before, winner, most = shifts[KNOTS - 1], -1, _FOUND
    for shift in range(KNOTS):
        knot, neighbour = first - shift, max(before, shifts[wrapped(shift + 1)])
        before = shifts[shift]
        variance = rest + model.variances[wrapped(knot + 1)] + model.corners[wrapped(knot + 1)]
        variance += spline.blend(model.unknown, knot, shares)
        variance += (SPACING * spline.blend(weights, knot, slopes)) ** 2 / 12
        gain = heavy_tailed(shape - spline.blend(weights, knot, shares), variance) - own
        # Only an example that the leader missed speaks for another shift.
        gain = min(gain, max(model.error**2 / model.variance - model.knob[3]**2, 0.0))
        gain = gain if gain < 1 else MOST_PER_EXAMPLE * gain / (gain + MOST_PER_EXAMPLE - 1)
        shifts[shift] = max(max(before, neighbour - _STEP_COST) + gain, -EVIDENCE_FLOOR)
        if shifts[shift] > most:
            winner, most = shift, shifts[shift]
    for shift in range(KNOTS if winner >= 0 else 0):
        shifts[shift] = max(shifts[shift] - most, -EVIDENCE_FLOOR)
    return winner


@inner
def is_within_reach(model: Record, shift: int) -> bool:
    """Whether the goal may have moved there, and not jumped."""
    return abs(wrap(shift * SPACING - model.weights[SHIFT])) < _NEAR + _LOST_TIME * model.mobility


@inner
def relocate(model: Record, shift: int, mobility: float) -> None:
    model.weights[SHIFT], model.weights[RATE], model.mobility = wrap(shift * SPACING), 0.0, mobility
    model.covariance[SHIFT, SHIFT] += SPACING**2
    model.covariance[RATE, RATE] += mobility**2
