"""The best resting angle under a reward and a forward model, and linear feedback that holds it.

The lattice blurs an optimum by a few degrees and follows a moving one late, so near rest this
takes over from it.
"""

import math
from typing import NamedTuple

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.control.lookahead import SHORTEST_LOOK, trespass
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import harmonic, spline
from mosaic_mr_ros.core.models.harmonic import COULOMB, GAIN
from mosaic_mr_ros.core.models.regression import predict
from mosaic_mr_ros.core.models.spline import KNOTS, SHIFT, SPACING, wrapped
from mosaic_mr_ros.core.state import Array, Record, layout

# Share of the limit that resting may take. Feedback needs the rest, and nearer the limit the
# lattice's blur makes it think that the rod must fall.
_RESERVE = 0.85
_HALVINGS = 7  # of a knot's spacing, to 0.02°
_STRETCH = 0.1  # rad either way over which slopes and curvatures are taken
_SLOWEST, _FASTEST = 1.5, 0.3  # bandwidth: rad/s, and rad in a period plus the delay
_LEAST_DAMPING = 0.8  # ratio
_INSIDE, _OUTSIDE = 0.17, 0.35  # rad from rest: full authority, and none
_DISTURBANCE_TIME = 0.6  # s: slower than the feedback, and quicker than a load drifts
_MOST_DISTURBANCE = 0.15  # share of the limit: more is another context, or a hand

# At a peak the reward does not show which way its goal has gone, so a moving one is probed.
_PROBE_RATE, _WIDEST_PROBE = 3.5, 0.1  # rad/s; rad
_PROBE_TIME, _SETTLED = 0.5, 0.008  # s of the goal's pace, beyond so many rad/s

REGULATOR = layout(
    disturbance=float,  # acceleration that the forward models miss, rad/s²
    authority=float,  # at the last tick
    phase=float,  # of the probe
)


class Rest(NamedTuple):
    angle: float
    worth: float  # reward less the torque's cost; −∞ if the rod can rest nowhere


@inner
def _holding(limits: Record, forward: Array, angle: float, velocity: float) -> float:
    """The `effect` under which the rod does not accelerate."""
    return -harmonic.passive(limits, forward, angle, velocity) / (forward[GAIN] + 1e-12)


@inner
def _net(limits: Record, reward: Array, forward: Array, angle: float) -> tuple[float, float]:
    """The reward of resting at an angle less its cost, and the share of the limit that it takes."""
    share = harmonic.share_for(forward, _holding(limits, forward, angle, 0.0))
    cost = 0.5 * limits.torque_cost * (share * limits.torque_limit) ** 2
    return spline.predicted_reward(limits, reward, angle, 0.0) - cost, share


@inner
def _better(limits: Record, reward: Array, forward: Array, angle: float, best: Rest) -> Rest:
    if spline.predicted_reward(limits, reward, angle, 0.0) > best.worth:
        worth, share = _net(limits, reward, forward, angle)
        allowed = abs(share) < _RESERVE and not trespass(limits, limits.max_speed, angle, 0.0)
        if allowed and worth > best.worth:
            return Rest(angle, worth)
    return best


@kernel
def best_rest(limits: Record, reward: Array, forward: Array, near: float) -> Rest:
    """Of the angles that the motor can hold within the travel. `near` chooses among turns."""
    peak, best = spline.peak(reward) + reward[SHIFT], Rest(0.0, -math.inf)
    # From the peak outwards, so that most angles fail on their reward alone.
    for step in range(KNOTS):
        angle = peak + (step // 2 if step % 2 == 0 else -1 - step // 2) * SPACING
        first = spline.locate(angle - reward[SHIFT])[0]
        highest = max(
            reward[wrapped(first)], reward[wrapped(first + 1)], reward[wrapped(first + 2)]
        )
        if max(highest, reward[wrapped(first + 3)]) <= best.worth:
            continue
        angle = near + wrap(angle - near)
        angle += math.tau * ((angle < limits.lower) - (angle > limits.upper))
        best = _better(limits, reward, forward, angle, best)
    for halving in range(2 * _HALVINGS):
        reach = SPACING / (2 << halving // 2)
        best = _better(
            limits, reward, forward, best.angle + (reach if halving % 2 else -reach), best
        )
    return best


@inner
def observe(regulator: Record, learner: Record) -> None:
    """Take the forward bank's latest example into the estimate of the disturbance."""
    latest, most = learner.latest, _MOST_DISTURBANCE * abs(learner.mixture[GAIN])
    kept = math.exp(-latest.duration / _DISTURBANCE_TIME)
    # Stiction holds the rod for nothing, and to cancel it would only make the rod hunt.
    friction = abs(learner.mixture[COULOMB]) * (latest.target == 0)
    missed = (latest.target - predict(learner.mixture, latest.features)) / latest.duration
    missed = math.copysign(max(abs(missed) - friction, 0.0), missed)
    missed = kept * regulator.disturbance + (1 - kept) * missed
    regulator.disturbance = min(max(missed, -most), most)


@inner
def probe(limits: Record, regulator: Record, pace: float) -> tuple[float, float]:
    """The angle and velocity to add to the resting state."""
    amplitude = min(_PROBE_TIME * max(pace - _SETTLED, 0.0), _WIDEST_PROBE)
    regulator.phase = wrap(regulator.phase + _PROBE_RATE * limits.period) if amplitude else 0.0
    return amplitude * math.sin(regulator.phase), amplitude * _PROBE_RATE * math.cos(
        regulator.phase
    )


@inner
def _gains(limits: Record, reward: Array, forward: Array, rest: Rest) -> tuple[float, float, float]:
    """The bandwidth, and the acceleration for an error of angle and for one of speed.

    The poles are those of the linear-quadratic regulator, as far as the period and delay allow.
    """
    below, above = rest.angle - _STRETCH, rest.angle + _STRETCH
    sides = _net(limits, reward, forward, below)[0] + _net(limits, reward, forward, above)[0]
    curvature = max(2 * rest.worth - sides, 0.0) / _STRETCH**2
    tipping = _holding(limits, forward, below, 0.0) - _holding(limits, forward, above, 0.0)
    tipping *= forward[GAIN] / (2 * _STRETCH)
    price = limits.torque_cost * limits.torque_limit**2 + 1e-12
    dt = max(limits.period, SHORTEST_LOOK)
    fastest = _FASTEST / (dt + harmonic.delay(limits, forward) / 2)
    bandwidth = min(math.sqrt(abs(forward[GAIN]) * math.sqrt(curvature / price)), fastest)
    # A quicker approach could not be braked with the torque that resting leaves.
    spare = 1 - abs(_net(limits, reward, forward, rest.angle)[1])
    bandwidth = min(bandwidth, math.sqrt(abs(tipping) + spare * abs(forward[GAIN]) / _OUTSIDE))
    # Feedback that is slower than the rod itself would rest on the model's last digits.
    bandwidth = max(bandwidth, math.sqrt(abs(tipping)), _SLOWEST)
    damping = math.sqrt(max(0.5 + 0.5 * tipping / bandwidth**2, _LEAST_DAMPING**2))
    # The same poles under a torque that is held for a period.
    radius = math.exp(-damping * bandwidth * limits.period)
    turn = bandwidth * limits.period * math.sqrt(max(1 - damping**2, 0.0))
    stiffness = (1 - 2 * radius * math.cos(turn) + radius**2) / limits.period**2
    by_speed = (1 - radius**2) / limits.period + stiffness * limits.period / 2
    return bandwidth, stiffness, by_speed


@inner
def regulate(
    limits: Record,
    reward: Array,
    forward: Array,
    rest: Rest,
    given: tuple[float, ...],
) -> tuple[float, float]:
    """The share of the limit that holds `rest`, and how far to trust it, from 0 to 1.

    `given` is the angle, the velocity, the wanted offset from rest and rate, and the disturbance.
    """
    angle, velocity, offset, rate, disturbance = given
    error, excess = angle - rest.angle - offset, velocity - rate
    if not (abs(error) < _OUTSIDE and rest.worth > -math.inf):
        return 0.0, 0.0
    bandwidth, stiffness, by_speed = _gains(limits, reward, forward, rest)
    wanted = -stiffness * error - by_speed * excess - disturbance
    halfway = angle + velocity * limits.period / 2
    effect = _holding(limits, forward, halfway, rate) + wanted / forward[GAIN]
    share = harmonic.share_for(forward, effect)
    distance = math.sqrt(error**2 + (excess / bandwidth) ** 2)
    authority = min(max((_OUTSIDE - distance) / (_OUTSIDE - _INSIDE), 0.0), 1.0)
    return min(max(share, -1.0), 1.0), authority
