"""A second filter for a moving goal, which has it on the rod's other side.

A reward says how far the goal is, but not which way. The two sides can be confused whenever the
rod crosses the peak. On the wrong one, the goal seems to copy every acceleration of the rod.
"""

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.banks.bank import tolerance
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed
from mosaic_mr_ros.core.banks.tracking import FASTEST, TURNING_TIME, process_noise
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.spline import LAG, RATE, SHIFT, SPACING
from mosaic_mr_ros.core.state import Record, layout

_MOVING = 0.02  # mobility, rad/s, below which the search for shifts is quick enough
_CROSSING = 0.2  # rad from the peak within which the sides can be confused
_ALIKE = SPACING / 4  # rad within which the two filters have come to agree
_WON, _LOST = 3.0, -4.0  # nats, of which an example gives one at most

MIRROR = layout(
    alive=bool,
    shift=float,
    rate=float,
    shift_variance=float,
    covariance=float,
    rate_variance=float,
    odds=float,  # nats over the leader's own filter
)


@inner
def race(limits: Record, learner: Record, model: Record) -> bool:
    """For the latest example, just appraised. True if the goal has changed sides."""
    mirror, latest, weights, dt = learner.mirror, learner.latest, model.weights, learner.duration
    if model.mobility < _MOVING or latest.level:
        mirror.alive = False
        return False
    mirror.shift += dt * mirror.rate
    mirror.shift_variance += dt * (2 * mirror.covariance + dt * mirror.rate_variance)
    mirror.covariance += dt * mirror.rate_variance
    mirror.rate_variance += process_noise(model, dt)
    angle = latest.angle - weights[LAG] * latest.velocity
    apart = abs(wrap(mirror.shift - weights[SHIFT]))
    apart += TURNING_TIME * abs(mirror.rate - weights[RATE])
    if not mirror.alive or apart < _ALIKE or mirror.odds < _LOST:
        _reflect(mirror, model, angle, latest.velocity)
        if mirror.alive:
            _update(limits, learner, model, angle)
        return False
    mirror.odds += min(_update(limits, learner, model, angle) - model.log_likelihood, 1.0)
    if mirror.odds < _WON:
        return False
    weights[SHIFT], weights[RATE], mirror.alive = wrap(mirror.shift), mirror.rate, False
    model.covariance[SHIFT, SHIFT] += mirror.shift_variance
    model.covariance[RATE, RATE] += mirror.rate_variance
    return True


@inner
def _reflect(mirror: Record, model: Record, angle: float, velocity: float) -> None:
    weights, variance = model.weights, model.covariance[RATE, RATE]
    side = wrap(angle - weights[SHIFT] - spline.peak(weights))
    mirror.shift, mirror.rate = weights[SHIFT] + 2 * side, 2 * velocity - weights[RATE]
    mirror.shift_variance, mirror.rate_variance = variance * TURNING_TIME**2, variance
    mirror.covariance = mirror.odds = 0.0
    mirror.alive = abs(side) < _CROSSING and abs(mirror.rate) < FASTEST


@inner
def _update(limits: Record, learner: Record, model: Record, angle: float) -> float:
    """Kalman's update, with the shape as known. Returns the example's log likelihood."""
    mirror, latest, weights = learner.mirror, learner.latest, model.weights
    first, offset = spline.locate(angle - mirror.shift)
    shares, slope = spline.taps(offset), -spline.blend(weights, first, spline.slope_taps(offset))
    error = latest.reward - spline.speed_reward(limits, weights, latest.velocity)
    error -= spline.blend(weights, first, shares)
    variance = tolerance(learner, latest) + slope**2 * mirror.shift_variance
    for part in (model.variances, model.corners, model.unknown):
        variance += spline.blend(part, first, shares)
    by_shift, by_rate = slope * mirror.shift_variance, slope * mirror.covariance
    mirror.shift += by_shift * error / variance
    mirror.rate += by_rate * error / variance
    mirror.shift_variance -= by_shift**2 / variance
    mirror.covariance -= by_shift * by_rate / variance
    mirror.rate_variance -= by_rate**2 / variance
    return heavy_tailed(error, variance)
