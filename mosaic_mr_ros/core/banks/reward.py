"""The reward bank: how a reward weighs the modules, and what each tells the planner to expect."""

import math

import numpy as np

from mosaic_mr_ros.core.banks.bank import (
    CANDIDATE,
    EVIDENCE_FLOOR,
    Bank,
    example_layout,
    judge,
    learner_layout,
    make_bank,
    model_layout,
)
from mosaic_mr_ros.core.banks.mirror import MIRROR
from mosaic_mr_ros.core.banks.responsibility import heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import spline
from mosaic_mr_ros.core.models.spline import KNOTS, LAG, RATE, SHIFT, SQUARE, TERMS, wrapped
from mosaic_mr_ros.core.sample import Sample, reward_scale, reward_velocity
from mosaic_mr_ros.core.state import Record

SURPRISE = 3.0  # standard deviations
_MOST_NOISE = 0.5  # deviation, as a share of the reward's scale
_MISFIT = 0.003  # error too small to be called another context, as a share of the reward's size
# The share of the shape's roughness by which a spline may miss it, and at a step of a half range.
_CORNER, _AT_A_STEP = 0.25, 1.6
_EXCUSED = 0.3  # s in which that allowance fades under a lasting error
_SLOPE_DOUBT = (0.5 / spline.SPACING) ** 2  # variance of a slope, over that of the corner
_PLAIN, _INTRICATE = 0.1, 0.25  # errors in new places over what the prior allows for such a range
_FLAT = 1e-3  # share of its scale by which a reward varies, below which nothing is known of it
_SURVEYED = KNOTS // 8  # knots that must be visited before a shape can count as plain
_VISITED = 0.1  # a knot's `visits`
_NARROW_GAP, _WIDE_GAP = 2, 24  # knots from a visit at which doubt, and hope, are greatest
_HOPE = 0.18  # half ranges for each knot beyond the first: two whole ranges at the second
_REPLAN, _REPLAN_NOISE = 0.015, 0.25  # a knot's move: in sizes, plus deviations of the noise

UNTESTED, PLAIN, INTRICATE = range(3)  # a shape's `form`
_KNOTS = (float, KNOTS)
_MODEL = model_layout(
    TERMS,
    form=int,
    surveyed=bool,  # enough of it is known to test its form
    scale=float,  # of its prior
    mobility=float,  # the rate that its goal may have, rad/s, which sets the process noise
    pace=float,  # the RMS rate that it has shown
    missed=float,  # sums over new places: the squared error, and what a prior of scale 1 allows
    allowed=float,
    variances=_KNOTS,  # of the shape; these four follow from the fit
    corners=_KNOTS,  # variance by which a spline may miss it
    unknown=_KNOTS,  # variance of what it may hide where the rod has not been
    magnitude=float,
)
_LEARNER = learner_layout(
    example_layout(TERMS, angle=float, velocity=float, reward=float, corner=float, level=bool),
    pace=float,  # of the mixture
    confirmed=bool,  # the newest module has predicted more than its lowest reward
    erring=float,  # s for which the leader has been clearly wrong
    staying=int,  # examples in a row at familiar places
    mirror=MIRROR,
    elder=int,  # the last module that a new one displaced
    heir=int,  # the new shape that did, or -1
    racing=bool,  # a plain hill is fitted beside the leader
    hill_odds=float,  # nats by which that has predicted better
    elapsed=float,  # s since the last reward
    fitting=int,  # shifts that predicted the latest example better than the leader
    shifts=_KNOTS,  # nats for the leader's shape at each whole shift, against the leader
)


def make_reward_bank(limits: Record, cap: int) -> Bank:
    bank = make_bank(
        cap, CANDIDATE + 1, _MODEL, _LEARNER, (_MOST_NOISE * reward_scale(limits)) ** 2
    )
    bank.learner["shifts"], bank.learner["heir"] = -EVIDENCE_FLOOR, -1
    return bank


@inner
def perceive(limits: Record, bank: Bank, last: Record, sample: Sample) -> None:
    """`last` is the `INTAKE` before this sample."""
    learner, latest = bank.learner, bank.learner.latest
    same = last.known and sample.reward == latest.reward
    latest.level = same and sample.reward_angle != latest.angle
    latest.angle, latest.velocity = sample.reward_angle, reward_velocity(last, sample)
    latest.reward, latest.moving = sample.reward, True
    learner.duration, learner.elapsed = learner.elapsed, 0.0
    for module in bank.modules:
        if module.active:
            appraise(limits, learner, latest, module)
    update_responsibilities(bank.modules, 1.0, EVIDENCE_FLOOR)


@inner
def place(example: Record, model: Record) -> tuple[int, float]:
    """Where on a model's shape an example lies, as `spline.locate` gives it."""
    weights = model.weights
    return spline.locate(example.angle - weights[SHIFT] - weights[LAG] * example.velocity)


@inner
def appraise(limits: Record, learner: Record, example: Record, model: Record) -> None:
    """Linearise a model at an example, which takes the features, and judge it."""
    weights, features, (first, offset) = model.weights, example.features, place(example, model)
    for i in range(KNOTS):
        features[i] = 0.0
    shares = spline.taps(offset)
    for tap, share in enumerate(shares):
        features[wrapped(first + tap)] = share
    for term, feature in enumerate(spline.speed_features(limits, example.velocity)):
        features[SQUARE + term] = feature
    slope = spline.blend(weights, first, spline.slope_taps(offset))
    # A corner excuses an error in passing, but not one that lasts where the rod rests.
    example.corner = spline.blend(model.corners, first, shares) * math.exp(
        -learner.erring / _EXCUSED
    )
    # A slope within the spline's own error, or that of a step, says nothing of the shift.
    slope *= (not example.level) * slope**2 / (slope**2 + _SLOPE_DOUBT * example.corner + 1e-18)
    if model.form == UNTESTED:  # nor does one that is extrapolated
        slope *= min(spline.blend(model.visits, first, shares), 1.0)
    features[LAG], features[SHIFT] = -slope * example.velocity, -slope
    example.target = example.reward + features[LAG] * weights[LAG] - slope * weights[SHIFT]
    # The angle's own error counts as that of a timing, at 1 rad/s.
    example.timing = (1e-3 * slope) ** 2 * (1 + example.velocity**2)
    example.misfit = (_MISFIT * learner.magnitude) ** 2
    judge(learner, example, model)
    model.variance += example.corner + spline.blend(model.unknown, first, shares)
    model.log_likelihood = heavy_tailed(model.error, model.variance)


@inner
def mix(bank: Bank) -> None:
    """Update the responsibility-weighted model of equation B.6."""
    learner = bank.learner
    learner.magnitude = learner.pace = 0.0
    for i in range(TERMS):
        learner.mixture[i] = 0.0
    for module in bank.modules:
        if module.active:
            learner.pace += module.responsibility * module.pace
            learner.magnitude += module.responsibility * module.magnitude
            for i in range(TERMS):
                learner.mixture[i] += module.responsibility * module.expected[i]


@kernel
def expect(limits: Record, model: Record) -> None:
    """Bring up to date what follows from a fit. `expected` has optimism, and no shift.

    Unless the shape has proved to be one plain hill, the gaps between the places visited may hold
    anything. Optimism raises them, and most of all while the reward has hardly varied. Once the
    form is known, the narrow gaps that a fast rod leaves are taken to hide nothing.
    """
    weights, hopeful, gap = model.weights, np.empty(KNOTS), float(_WIDE_GAP)
    for step in range(2 * KNOTS):
        gap = 0.0 if model.visits[wrapped(step)] > _VISITED else min(gap + 1, _WIDE_GAP)
        hopeful[wrapped(step)] = gap
    visited, widest = 0, 0.0
    for knot in range(KNOTS):
        visited += hopeful[knot] == 0
    for step in range(2 * KNOTS, 0, -1):
        gap = hopeful[wrapped(step)] = min(gap + 1, hopeful[wrapped(step)])
        widest = max(widest, gap if step <= KNOTS else 0.0)
    extent, scale = spline.half_range(weights), reward_scale(limits)
    intricacy = math.sqrt(max(model.missed, 0.0) / (model.allowed + 1e-9)) / (extent + 1e-12)
    unproven = extent < _FLAT * scale or visited < _SURVEYED
    wonder = min(max((intricacy - _PLAIN) / (_INTRICATE - _PLAIN), unproven), 1.0)
    wonder = wonder if model.form == UNTESTED else 1.0 * (model.form == INTRICATE)
    model.surveyed = wonder < 1 or (widest <= _NARROW_GAP and not unproven)
    missing = max(scale - 3 * extent, 0.0)
    for knot in range(KNOTS):
        gap = hopeful[knot]
        model.variances[knot] = spline.shape_variance(model, knot)
        rough = spline.roughness(weights, knot)
        model.corners[knot] = (
            min(rough * max(_CORNER, _AT_A_STEP * rough / (extent + 1e-12)), extent) ** 2
        )
        doubt = min(max(gap / _NARROW_GAP - (model.form != UNTESTED), 0.0), 1.0)
        model.unknown[knot] = (wonder * max(2 * extent, missing) * doubt) ** 2
        hope = wonder * max(
            extent * _HOPE * (gap - _NARROW_GAP), missing * math.sqrt(gap / _WIDE_GAP)
        )
        hopeful[knot] = spline.without_ringing(weights, knot, extent) + hope
    spline.unshift(hopeful, weights[SHIFT], model.expected)
    for term in range(KNOTS, TERMS):
        model.expected[term] = weights[term] if term < LAG or term == RATE else 0.0
    model.magnitude = spline.size(limits, model.expected)


@inner
def publish(bank: Bank, slack: float) -> bool:
    """Hand the planner what each module expects, if that has moved. True if any has."""
    moved = False
    for module in bank.modules:
        distance = 0.0
        for i in range(LAG if module.active else 0):
            share = 1.0 if i < KNOTS else spline.USUAL_SPEED**2
            distance = max(distance, share * abs(module.expected[i] - module.planned[i]))
        if distance > slack * _REPLAN * module.magnitude + _REPLAN_NOISE * math.sqrt(
            bank.learner.noise
        ):
            for i in range(TERMS):
                module.planned[i] = module.expected[i]
            module.version += 1
            moved = True
    return moved
