"""A beam search over the histories of a load and a partner.

With each window the load may switch or change, and the partner may come, go or change their
manner. The beam keeps the likeliest history that ends in each combination. Scores are in nats.
"""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import BELIEF, most_responsible, normalise
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import unexplained
from mosaic_mr_ros.core.models.harmonic import VECTOR
from mosaic_mr_ros.core.models.unexplained import (
    ABSENT,
    CHANGES,
    HYPOTHESIS,
    INERTIA,
    JUMPING,
    KNOWN,
    MANNERS,
    PAYLOAD,
    READING,
    SPRING,
    STATES,
    STEADY,
    TORQUE,
    WANDERING,
    WEIGHT,
    WINDOW,
)
from mosaic_mr_ros.core.state import Array, Record, layout

_WIDTH = 32  # every combination for two known loads, and the likelier ones for more
_FLOOR = 30.0  # by which a hypothesis may trail
_SURPRISE = 2.0  # standard deviations within which a known load without a partner needs no rival
_SAME = -1  # in place of a change: the load goes on

# Costs of an event in any one window. A partner goes from each manner to each other one.
_MANNER_COSTS = (
    (0.0, 5.0, math.inf, 6.0),
    (1.0, 1.5, 1.0, 1.0),
    (3.0, 5.0, 0.0, 4.0),
    (3.0, 5.0, 4.0, 0.0),
)
_LOAD_COSTS = 6.0, 11.0, 12.0, 12.0, 15.0  # a switch to a known load, and each change of load
_TOGETHER = 4.2  # less for a switch as the partner jumps: an experiment changes both at once
# Where the trajectory broke, a partner's coming or going costs this, and a load's so much less.
_COMING_BETWEEN, _LOADING_BETWEEN = 2.0, 5.0
# A push can begin like a switch in mid-window, or like another rig. Those cost more for so many s
# after the odds for a partner have been clear.
_FAMILIAR, _MEMORY, _CLEAR = 2.5, 20.0, 8.0

# Costs of lasting. All but a known load alone pay this for a second, which settles a tie at rest.
_TOLL = 3.0
_GENTLE = 0.05  # share of the limit above which a wandering torque pays more: it rarely stays
_TWO_UNKNOWNS = 0.3  # tolls more, for a partner beside a load that has no module yet
# An arm does not push a rod away, but a weight does. A toll more for this share of the limit a rad.
_UNSTABLE, _MOST_TOLLS = 0.04, 5.0

_TOUCH = 0.05  # share of the predictions by which an unfelt partner may have falsified a weight

LOAD = layout(
    BELIEF,
    needed=float,  # equation 3.7, as a share of the limit
    predicted=float,  # the acceleration that the module expects, in the same unit
    impulse=float,  # the change of velocity that the full torque gives in the window
    size=float,  # of its predictions, as a share of the limit
    weights=VECTOR,  # the module's, at the last window
    learnt=float,  # torque by which it has moved since, and the same for its weight alone
    heavier=float,
)
SEARCH = layout(
    WINDOW,
    continuous=bool,  # this window follows on from the one before
    side=int,  # the row of hypotheses that is in use
    count=int,
    best=int,
    torque=float,  # the partner's, as a share of the limit
    odds=float,  # for a partner
    novelty=float,  # the odds for a load that no module has
    familiar=float,  # s for which a partner is still expected to come back
)


class Beam(NamedTuple):
    loads: Array  # one for each slot of the forward bank
    hypotheses: Array  # [row, place]: a row is filled from the other, and its last place is scratch
    search: Record  # begins with SEARCH


def make_arrays(cap: int) -> tuple[Array, Array]:
    return np.zeros(cap, LOAD), np.zeros((2, _WIDTH + 1), HYPOTHESIS)


@inner
def begin(beam: Beam) -> int:
    """The leader's module. Where there is none, the search starts with the likeliest load alone."""
    loads, hypotheses, search = beam
    row = hypotheses[search.side]
    if not (search.count and loads[row[search.best].module].active):
        first, search.count, search.best, search.continuous = row[0], 1, 0, False
        unexplained.clear(first, 0, STATES)
        first.module, first.score = max(most_responsible(loads), 0), 0.0
        first.change, first.manner, first.founding = KNOWN, ABSENT, False
        first.arriving = False
    return row[search.best].module


@inner
def step(beam: Beam) -> None:
    """Take the window in `search` and `loads`. Only the leader's load may switch or change."""
    loads, hypotheses, search = beam
    parents = hypotheses[search.side, : search.count]
    leader, search.side, search.count = parents[search.best], 1 - search.side, 0
    for parent in parents:
        _follow_module(parent, loads[parent.module])
    error = _extend(beam, leader, (leader.module, _SAME, leader.manner), False)
    calm = search.continuous and _is_plain(leader) and error < _SURPRISE**2
    for parent in parents:
        for manner in range(1 if calm and _is_plain(parent) else MANNERS):
            _extend(beam, parent, (parent.module, _SAME, manner), False)
    for choice in range(0 if calm else len(loads) + len(CHANGES) - 1):
        change = max(choice - len(loads) + 1, KNOWN)
        module = leader.module if change else choice
        for manner in range(MANNERS):
            if manner <= JUMPING or manner == leader.manner:
                _extend(beam, leader, (module, change, manner), False)
        if change == KNOWN and search.continuous:
            _extend(beam, leader, (module, change, leader.manner), True)
    _conclude(beam)


@inner
def _follow_module(hypothesis: Record, load: Record) -> None:
    """What a module has learnt is no longer left to explain, or one that stood still would win."""
    if hypothesis.change == KNOWN:
        hypothesis.mean[TORQUE] -= load.learnt * (hypothesis.manner != ABSENT)
    elif not hypothesis.founding:
        hypothesis.mean[WEIGHT] -= load.heavier


@inner
def _is_plain(hypothesis: Record) -> bool:
    return hypothesis.change == KNOWN and hypothesis.manner == ABSENT


@inner
def _extend(beam: Beam, parent: Record, event: tuple[int, int, int], midway: bool) -> float:
    """Offer the beam a parent's child. Returns its squared error, in variances.

    `event` is its module, its change of load and its manner. `midway` is a switch that comes at
    any moment of the window.
    """
    (loads, hypotheses, search), (module, change, manner) = beam, event
    load, row, cost = loads[module], hypotheses[search.side], _cost(search, parent, event, midway)
    kind, founding = (parent.change, parent.founding) if change == _SAME else (change, False)
    if not (load.active and _may_be(kind, founding, manner)) or parent.score - cost < -_FLOOR:
        return math.inf
    row[_WIDTH] = parent
    child, needed, blur = row[_WIDTH], load.needed, 0.0
    child.module, child.founding = module, founding
    search.impulse, search.features[INERTIA] = load.impulse, load.predicted
    if kind != KNOWN and manner != ABSENT and parent.manner == ABSENT:
        child.covariance[WEIGHT, WEIGHT] += (_TOUCH * load.size) ** 2
    if not search.continuous:
        unexplained.clear(child, READING, STATES)
        child.covariance[READING, READING] = search.noise
    if change != _SAME:
        unexplained.change_load(child, change, load.size)
    if midway:
        before = loads[parent.module].needed - unexplained.load_torque(parent.mean, search)
        needed, blur = (before + needed) / 2, (before - needed) ** 2 / 12
    unexplained.advance(child, manner, search)
    tolls = 1 + (manner == WANDERING) * math.log1p((load.needed / _GENTLE) ** 2) / 2
    tolls += _TWO_UNKNOWNS * (kind != KNOWN and manner != ABSENT and not founding)
    tolls += min(max(child.mean[SPRING] / _UNSTABLE, 0.0), _MOST_TOLLS)
    child.score -= cost + _TOLL * tolls * search.duration * (not _is_plain(child))
    error = unexplained.correct(child, search, needed, blur)
    _keep(row, search)
    return error


@inner
def _cost(search: Record, parent: Record, event: tuple[int, int, int], midway: bool) -> float:
    _, change, manner = event
    cost = _MANNER_COSTS[parent.manner][manner]
    if not search.continuous:
        comes_or_goes = (manner == ABSENT) != (parent.manner == ABSENT)
        possible = manner <= JUMPING or manner == parent.manner == STEADY
        cost = _COMING_BETWEEN * comes_or_goes if possible else math.inf
    if change != _SAME:
        cost += _LOAD_COSTS[change] - _LOADING_BETWEEN * (not search.continuous)
    cost -= _TOGETHER * (change == KNOWN and manner == JUMPING and search.continuous)
    if KNOWN < change <= PAYLOAD and parent.arriving and manner == ABSENT and search.continuous:
        cost -= _MANNER_COSTS[ABSENT][JUMPING]  # the jump was the change's first part
    return cost + _FAMILIAR * (search.familiar > 0 and (midway or change > PAYLOAD))


@inner
def _may_be(change: int, founding: bool, manner: int) -> bool:
    """Whether a load and a partner can be told apart in this combination."""
    if founding:  # without a partner, the module itself learns
        return manner != ABSENT
    if change == PAYLOAD:  # the motor answers a wandering torque, which then passes for inertia
        return manner != WANDERING
    return change < PAYLOAD or manner == ABSENT  # an arm would pass for friction


@inner
def _keep(row: Array, search: Record) -> None:
    """Let the scratch hypothesis replace a worse one of its kind, or else the worst of all."""
    child, place = row[_WIDTH], 0
    for index in range(search.count):
        other = row[index]
        alike = other.module == child.module and other.change == child.change
        if alike and other.manner == child.manner:
            place = index
            break
        if other.score < row[place].score:
            place = index
    else:
        if search.count < _WIDTH:
            row[search.count], search.count = child, search.count + 1
            return
    if child.score > row[place].score:
        row[place] = child


@inner
def _conclude(beam: Beam) -> None:
    loads, hypotheses, search = beam
    row, top, kept = hypotheses[search.side], -math.inf, 0
    for hypothesis in row[: search.count]:
        top = max(top, hypothesis.score)
    for load in loads:
        load.evidence = -_FLOOR
    search.torque, search.odds, search.novelty = 0.0, _FLOOR * (search.count > 0), _FLOOR
    for hypothesis in row[: search.count]:
        hypothesis.score -= top
        if hypothesis.score > -_FLOOR:
            load = loads[hypothesis.module]
            load.evidence = max(load.evidence, hypothesis.score)
            if hypothesis.manner == ABSENT:
                search.odds = min(search.odds, -hypothesis.score)
            if hypothesis.change == KNOWN:
                search.novelty = min(search.novelty, -hypothesis.score)
            if hypothesis.score == 0:
                search.best, search.torque = kept, unexplained.partner_torque(hypothesis.mean)
            row[kept], kept = hypothesis, kept + 1
    search.count, search.continuous = kept, True
    search.familiar = _MEMORY if search.odds > _CLEAR else search.familiar - search.duration
    normalise(loads)


@inner
def restart(beam: Beam, slot: int) -> None:
    """There was no partner, and the load is that of the module in `slot`."""
    beam.search.count, beam.search.familiar = 0, 0.0
    for index in range(len(beam.loads)):
        beam.loads[index].responsibility = index == slot


@inner
def recall(beam: Beam, slot: int) -> None:
    """The likeliest change of load has led to that of a known module."""
    search = beam.search
    row = beam.hypotheses[search.side]
    row[0], search.best, search.count = row[search.best], 0, 1
    unexplained.change_load(row[0], KNOWN, 0.0)
    row[0].module = slot
    row[0].covariance[TORQUE, TORQUE] += (_TOUCH * beam.loads[slot].size) ** 2


@inner
def rebase(beam: Beam, slot: int) -> None:
    """The likeliest change of load has gone into the module in `slot`, and is refined there."""
    row, search = beam.hypotheses[beam.search.side], beam.search
    row[_WIDTH] = row[search.best]
    taken = row[_WIDTH]
    for hypothesis in row[: search.count]:
        if hypothesis.module == taken.module and hypothesis.change == taken.change:
            hypothesis.module, hypothesis.founding = slot, True
            hypothesis.mean[TORQUE] /= 1 + taken.mean[INERTIA]
            for term in range(TORQUE):
                hypothesis.mean[term] -= taken.mean[term]
