"""Finds and follows the goal of a reward module, which is the shift of its shape.

A Kalman filter follows a goal that moves smoothly. Beside it, the same shape is scored at every
whole shift, and a shift that predicts better shows that the goal has jumped or been lost.
"""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.banks.bank import EVIDENCE_FLOOR, tolerance
from mosaic_mr_ros.core.banks.life import MOST_PER_EXAMPLE
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.spline import KNOTS, LAG, RATE, SHIFT, SPACING, TERMS, wrapped
from mosaic_mr_ros.core.state import Record

# A goal's mobility is the rate that it may have, in rad/s.
RESTING = 0.05  # of a goal that has just been found, and below which one counts as still
_LEAST_MOBILITY, FASTEST = 0.003, 1.5  # 10° a minute; and more than a rod can follow
_MOBILITY_TIME, _MOBILITY_GAIN = 1.5, 1.5  # s; the rate's mean square is overrated, so it can grow
_CATCHING_UP = 0.7  # mobility for each rad by which a goal was found away
_OVERRUN = 0.5  # share of its mobility that is kept if it was found behind
TURNING_TIME = 0.6  # s in which the rate may change by the mobility
_MOST_TURNING = 0.02  # rad²/s³: with more, a goal could seem to copy the rod's own motion
_COASTING_TIME = 3.0  # s in which a rate fades when nothing shows it
_LEVEL_DRIFT = 0.003  # half ranges by which a moving shape's level may be off after a second
_FOUND = 4.0  # nats for a shift: one example if it was level with the leader, and else three
_USUAL_ERROR = 1.5  # standard deviations
_STEP_COST = 2.0  # nats for a shift to move by a knot between examples
_DISTANCE_COST = 0.2  # nats a rad, so that of equal shifts the nearest is tried
_VAGUE = KNOTS // 2  # shifts that fit a miss on a flat floor, which says nothing of a rate
_NEAR = 3.5 * SPACING  # rad by which a resting goal may be found away, and be the same
_LOST_TIME, _FARTHEST = 5.0, 1.0  # s at its mobility that a moving one may be, up to so many rad


@inner
def process_noise(model: Record, dt: float) -> float:
    """The variance that the goal's rate gains."""
    return dt * min(model.mobility**2 / TURNING_TIME, _MOST_TURNING)


@inner
def propagate(model: Record, dt: float) -> None:
    """The filter's prediction: the goal moves at its rate, which changes at random."""
    weights, covariance, kept = model.weights, model.covariance, math.exp(-dt / _COASTING_TIME)
    step = -math.expm1(-dt / _MOBILITY_TIME)
    square = model.mobility**2 + step * (_MOBILITY_GAIN * weights[RATE] ** 2 - model.mobility**2)
    model.mobility = min(max(math.sqrt(square), _LEAST_MOBILITY), FASTEST)
    model.pace = math.sqrt(model.pace**2 + step * (weights[RATE] ** 2 - model.pace**2))
    weights[SHIFT], weights[RATE] = wrap(weights[SHIFT] + dt * weights[RATE]), kept * weights[RATE]
    for i in range(TERMS):
        covariance[SHIFT, i] += dt * covariance[RATE, i]
        covariance[RATE, i] *= kept
    for i in range(TERMS):
        covariance[i, SHIFT] += dt * covariance[i, RATE]
        covariance[i, RATE] *= kept
    covariance[RATE, RATE] += process_noise(model, dt)
    if model.mobility > RESTING:
        # Under a top that was learnt too high, the goal would seem to keep its distance for ever.
        level = dt * (_LEVEL_DRIFT * spline.half_range(weights)) ** 2
        for i in range(KNOTS):
            for j in range(KNOTS):
                covariance[i, j] += level


@inner
def search(limits: Record, learner: Record, model: Record, former: Record) -> int:
    """Score every shift of the leader's shape on the latest example. The one that has won, or -1.

    They race `former`, which led before the example. Otherwise two wrong modules could take turns
    for ever on a flat floor, each leading while the other misses.
    """
    latest, weights, shifts = learner.latest, model.weights, learner.shifts
    first, offset = spline.locate(latest.angle - weights[LAG] * latest.velocity)
    shares, slopes = spline.taps(offset), spline.slope_taps(offset)
    shape = latest.reward - spline.speed_reward(limits, weights, latest.velocity)
    # Only an example that the leader missed speaks for another shift.
    own = former.log_likelihood
    missed = max(former.error**2 / former.variance - _USUAL_ERROR**2, 0.0)
    # Apart from the shape's, the variance is the leader's, so that a tie does not drift.
    rest = tolerance(learner, latest)
    shifts[wrapped(round(weights[SHIFT] / SPACING))] = 0.0
    before, winner, most, learner.fitting = shifts[KNOTS - 1], -1, _FOUND, 0
    for shift in range(KNOTS):
        knot, neighbour = first - shift, max(before, shifts[wrapped(shift + 1)])
        before = shifts[shift]
        variance = rest + model.variances[wrapped(knot + 1)] + model.corners[wrapped(knot + 1)]
        variance += spline.blend(model.unknown, knot, shares)
        variance += (SPACING * spline.blend(weights, knot, slopes)) ** 2 / 12
        gain = heavy_tailed(shape - spline.blend(weights, knot, shares), variance) - own
        gain = min(gain, missed)
        gain = gain if gain < 1 else MOST_PER_EXAMPLE * gain / (gain + MOST_PER_EXAMPLE - 1)
        shifts[shift] = max(max(before, neighbour - _STEP_COST) + gain, -EVIDENCE_FLOOR)
        learner.fitting += gain > 0
        worth = shifts[shift] - _DISTANCE_COST * abs(wrap(shift * SPACING - weights[SHIFT]))
        if worth > most:
            winner, most = shift, worth
    if former.responsibility < model.responsibility:
        return -1  # the new leader has the first chance
    most = shifts[winner]
    for shift in range(KNOTS if winner >= 0 else 0):
        shifts[shift] = max(shifts[shift] - most, -EVIDENCE_FLOOR)
    return winner


@inner
def catch_up(learner: Record, model: Record, shift: int) -> bool:
    """Move the goal to a shift that it may have reached without a jump. False if it cannot have."""
    way = wrap(shift * SPACING - model.weights[SHIFT])
    if abs(way) > _NEAR + min(_LOST_TIME * model.mobility, _FARTHEST):
        return False
    mobility = max(model.mobility, _CATCHING_UP * abs(way))
    if way * model.weights[RATE] < 0 and abs(model.weights[RATE]) > RESTING:
        # The filter had run ahead of the goal, so its speed was not the goal's.
        mobility, model.pace = _OVERRUN * model.mobility, _OVERRUN * model.pace
    relocate(model, shift, min(mobility, RESTING) if learner.fitting > _VAGUE else mobility)
    return True


@inner
def relocate(model: Record, shift: int, mobility: float) -> None:
    model.weights[SHIFT], model.weights[RATE], model.mobility = wrap(shift * SPACING), 0.0, mobility
    model.covariance[SHIFT, SHIFT] += SPACING**2
    for i in range(TERMS):
        model.covariance[i, RATE] = model.covariance[RATE, i] = mobility**2 * (i == RATE)
