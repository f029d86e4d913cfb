"""A velocity for a sensor that gives positions only."""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.sample import is_a_step, state_is_credible
from mosaic_mr_ros.core.state import Record, layout

_SPAN = 0.039  # s, at least, over which angles are differenced: a count is then 0.15 rad/s or less
_KEPT = 24  # ticks, enough for that span at the shortest period

ENCODER = layout(steps=int, known=bool, angle=float, turns=(float, _KEPT), times=(float, _KEPT))


@kernel
def difference(limits: Record, encoder: Record, angle: float, dt: float) -> tuple[float, float]:
    """The mean angle and velocity over the last ticks, or NaN for a first angle.

    That is the state half their span ago, and the agent learns the delay like any other.
    """
    known, turn = encoder.known and is_a_step(limits, dt), wrap(angle - encoder.angle)
    encoder.known = state_is_credible(limits, angle, 0.0)
    encoder.angle = angle if encoder.known else 0.0
    if not (known and encoder.known):
        encoder.steps = 0
        return angle, math.nan
    encoder.turns[encoder.steps % _KEPT], encoder.times[encoder.steps % _KEPT] = turn, dt
    encoder.steps += 1
    turn = time = 0.0
    for age in range(min(encoder.steps, _KEPT)):
        if time < _SPAN:
            turn += encoder.turns[(encoder.steps - 1 - age) % _KEPT]
            time += encoder.times[(encoder.steps - 1 - age) % _KEPT]
    return angle - turn / 2, turn / time
