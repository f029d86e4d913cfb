"""Decides whether a new reward is one plain hill, which needs no survey of the whole circle.

A shape that stayed half known would learn the next goal as a detail of its other half. So once the
rod stays at places that it knows, the shape is either completed as a hill, or surveyed.

A shape that is learnt while its goal moves or jumps takes that up, and looks intricate. So a
hill with a mobile goal is fitted beside it, and takes its place if it has predicted better.
"""

from mosaic_mr_ros.core.banks import fitting, tracking
from mosaic_mr_ros.core.banks.bank import CANDIDATE, NEWER, OLDER, Bank, scatter
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed
from mosaic_mr_ros.core.banks.reward import INTRICATE, PLAIN, UNTESTED, appraise
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.regression import copy_fit
from mosaic_mr_ros.core.models.spline import KNOTS, RATE
from mosaic_mr_ros.core.state import Record

STAY = 20  # examples in a row at familiar places, after which the rod has stopped exploring
_SETTLED = 3 * STAY  # after which it will not visit the gaps that are left
_FIRST_PACE = 0.15  # rad/s: 4° either way, which fade within 10 s
_MOBILITY = 0.4  # rad/s, of the hill's goal at first
_WON, _MOST_PER_EXAMPLE = 15.0, 3.0  # nats
_JUMP = 6.0  # standard deviations of a miss, after which the hill begins again
_WIDE = 3 * KNOTS // 8  # 135°, over which a parabola no longer passes for a hill
_GIVEN_UP = 10 * STAY


@inner
def start_hill(bank: Bank, scale: float) -> None:
    hill = bank.drafts[CANDIDATE]
    spline.set_prior(hill, spline.PLAIN_PRIOR, scale)
    hill.mobility, hill.pace, hill.covariance[RATE, RATE] = _MOBILITY, 0.0, _MOBILITY**2
    hill.form, bank.learner.racing, bank.learner.hill_odds = PLAIN, True, 0.0


@inner
def race_hill(limits: Record, bank: Bank, leader: Record) -> None:
    """For an example that the leader has just been appraised on. It takes the hill's features."""
    learner, latest, hill = bank.learner, bank.learner.latest, bank.drafts[CANDIDATE]
    # The leader is not charged for its caution about places that it has not seen.
    own = heavy_tailed(leader.error, scatter(learner, latest) + leader.doubt)
    tracking.propagate(hill, learner.duration)
    appraise(limits, learner, latest, hill)
    gain = heavy_tailed(hill.error, scatter(learner, latest) + hill.doubt) - own
    learner.hill_odds += min(max(gain, -_MOST_PER_EXAMPLE), _MOST_PER_EXAMPLE)
    if hill.error**2 > _JUMP**2 * hill.variance:
        start_hill(bank, leader.scale)  # the goal may have jumped
    else:
        learner.racing = learner.staying < _GIVEN_UP
        for knot in range(KNOTS):
            hill.visits[knot] += latest.features[knot]
        fitting.absorb_robustly(hill, latest, hill.variance - hill.doubt)


@inner
def _is_proven(hill: Record, model: Record) -> bool:
    """Whether it has held over a wide arc, and is no mere floor or top of the shape."""
    visited = 0
    for knot in range(KNOTS):
        visited += hill.visits[knot] > 0
    tall = spline.half_range(hill.weights) > spline.half_range(model.weights) / 2
    return visited >= _WIDE and tall


@inner
def review(bank: Bank, model: Record) -> None:
    """For a leader that has no examples waiting."""
    learner, draft, hill = bank.learner, bank.drafts[NEWER], bank.drafts[CANDIDATE]
    if model.on_trial or learner.staying < STAY:
        return
    if learner.racing and learner.hill_odds > _WON and _is_proven(hill, model):
        model.mobility, model.pace = hill.mobility, hill.pace
        _complete(bank, hill, model)
    elif model.form == UNTESTED and (model.surveyed or learner.staying > _SETTLED):
        copy_fit(model, draft)
        if model.surveyed and spline.remove_detail(draft, model.scale) > 0:
            _complete(bank, draft, model)
        else:
            # Its top was passed at speed, so the regulator probes it as it does a moving one.
            model.form, model.pace = INTRICATE, max(model.pace, _FIRST_PACE)
            copy_fit(model, draft)


@inner
def reopen(model: Record) -> None:
    """Doubt all of a shape, and survey it again."""
    model.form = INTRICATE
    for i in range(KNOTS):
        model.visits[i] = 0.0
        for j in range(KNOTS):
            model.covariance[i, j] += model.scale**2 * spline.PRIOR[i, j]


@inner
def _complete(bank: Bank, hill: Record, model: Record) -> None:
    copy_fit(hill, model)
    for knot in range(KNOTS):
        model.visits[knot] += 1.0
    model.form, bank.learner.racing = PLAIN, False
    for earlier in (OLDER, NEWER):
        copy_fit(model, bank.drafts[earlier])
