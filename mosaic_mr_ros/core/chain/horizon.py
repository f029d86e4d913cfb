"""How plans move on with time: their knots, their horizon, and the starts of challengers."""

import math

from mosaic_mr_ros.core.chain.cost import STEP, distance
from mosaic_mr_ros.core.chain.trajectory import MAX_KNOTS, copy_knot
from mosaic_mr_ros.core.control.exploration import uniform
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.lanes import WIDTH, block
from mosaic_mr_ros.core.state import Record

_HORIZON, _SHORTEST = 9.5, 6.5  # radians of the chain's swing: a new plan's, and any plan's
_FEWEST_KNOTS = 16
_COARSER = 0.3  # of a tick, from which a step is rounded up: fewer knots get more iterations
_REGRID = 1.1  # factor by which the swing may change before the knots do
_ARRIVED, _EARLY = 0.5, 0.75  # radians from rest; share of the horizon
_MATURE, _PROMISING = 15, 45  # iterations that a challenger gets, and the best one
_VARIANTS = 0.3  # share of challengers that vary the followed plan
_PACE, _SKIPPED = 0.3, 0.25  # by how much: in speed, and in the share that is left out at first


@kernel
def renew(chain: Record, rest: Record, random: Record, plan: Record) -> None:
    """Move the plans on by a tick, and replace the challengers that have had their chance."""
    fresh, step = not plan.knots, STEP / rest.frequency
    if fresh or not _whole(chain, step / _REGRID) <= plan.step <= _whole(chain, step * _REGRID):
        _regrid(chain, rest, _whole(chain, step), plan)
    plan.first -= chain.period
    if plan.first < chain.period / 2:
        _shift(chain, rest, plan)
    cost, best = plan.cost[0], 1
    for lane in range(2, WIDTH):
        best = lane if cost[lane] < cost[best] else best
    for lane in range(WIDTH):
        spent = plan.age[lane] >= (_PROMISING if lane == best else _MATURE)
        if fresh or not math.isfinite(cost[lane]) or (lane and spent):
            plan.age[lane], plan.stride[0, lane] = 0, 1.0
            _seed(chain, rest, random, plan, lane, fresh or not math.isfinite(cost[0]))


@inner
def _whole(chain: Record, step: float) -> float:
    """A step of whole ticks."""
    return chain.period * max(math.ceil(step / chain.period - _COARSER), 1)


@inner
def _regrid(chain: Record, rest: Record, step: float, plan: Record) -> None:
    """Give the plans another step. Each keeps its course in time."""
    known, ratio = plan.knots, step / plan.step if plan.knots else 1.0
    plan.knots = min(max(round(_HORIZON / rest.frequency / step), _FEWEST_KNOTS), MAX_KNOTS)
    plan.step, plan.first = step, step + chain.period
    for turn in range(plan.knots):
        knot = turn if ratio > 1 else plan.knots - 1 - turn  # so that no source is overwritten
        for lane in range(WIDTH):
            if int(ratio * knot) < known:
                copy_knot(chain, plan, int(ratio * knot), lane, knot, lane)
            else:
                _hold(chain, rest, plan, knot, lane)


@inner
def _shift(chain: Record, rest: Record, plan: Record) -> None:
    """Drop the first knot. The horizon grows until the plan arrives, and shrinks if early."""
    states, commands, laws, last = (
        block(plan.states),
        block(plan.commands),
        block(plan.laws),
        plan.knots,
    )
    if distance(chain, rest, states[last])[0] > _ARRIVED**2:
        plan.knots = min(last + 1, MAX_KNOTS)
    elif last > max(_SHORTEST / rest.frequency / plan.step, _FEWEST_KNOTS):
        plan.knots -= distance(chain, rest, states[int(_EARLY * last)])[0] < _ARRIVED**2
    plan.first = plan.step
    for knot in range(plan.knots + 1):
        source = min(knot + 1, last - 1)
        for axis in range(2 * chain.joints):
            states[knot, axis] = states[min(knot + 1, last), axis]
            for index in range(chain.inputs if knot < plan.knots else 0):
                commands[knot, index] = commands[source, index]
                laws[knot, index, axis] = laws[source, index, axis]


@inner
def _hold(chain: Record, rest: Record, plan: Record, knot: int, lane: int) -> None:
    for axis in range(2 * chain.joints):
        plan.states[knot, axis, lane] = rest.state[axis]
        for index in range(chain.inputs):
            plan.laws[knot, index, axis, lane] = rest.feedback[index, axis]
            plan.commands[knot, index, lane] = rest.command[index]


@inner
def _seed(
    chain: Record, rest: Record, random: Record, plan: Record, lane: int, fresh: bool
) -> None:
    """Start lane 0 from the regulator, and others from it at another pace, or from a sine wave."""
    varies = not fresh and uniform(random) < _VARIANTS
    pace = 1.0 + _PACE * (uniform(random) - _PACE)
    skipped = _SKIPPED * plan.knots * uniform(random) ** 2
    for knot in range(plan.knots):
        _hold(chain, rest, plan, knot, lane)
        if varies and round(skipped + pace * knot) < plan.knots:
            copy_knot(chain, plan, round(skipped + pace * knot), 0, knot, lane)
    for index in range(chain.inputs if lane and not varies else 0):
        amplitude, phase = uniform(random) ** 2, math.tau * uniform(random)
        rate = plan.step * rest.frequency * 2 ** (2 * uniform(random) - 0.7)  # 0.6 to 2.5 swings
        for knot in range(plan.knots):
            plan.commands[knot, index, lane] = amplitude * math.sin(phase + rate * knot)
            for axis in range(2 * chain.joints):
                plan.laws[knot, index, axis, lane] = 0.0
