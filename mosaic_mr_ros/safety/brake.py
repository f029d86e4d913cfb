"""Slows a cart before the end of its track, without being told its mass."""

import math
from collections import deque

from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.limits import JointLimits

TRAVEL_MARGIN = 0.05  # rad, so that the torque is off before the rod touches an end
_WINDOW = 0.1  # s over which force is compared with the change of speed: twice a usual delay
_MEMORY = 2.0  # s, a few swings of a pole, over which its pull on the cart averages out
_EVIDENCE = 0.25  # rad/s of speed that the force must explain: above a sensor's noise
_SHOWN = 1 / 3  # of the velocity, that the window's positions must show: from rest they show half
_SHARE = 0.5  # of the motor's deceleration that is counted on; the rest is for the pole's pull
_RESERVE = 0.07  # of the track at each end: a pole as heavy as the cart drags it nearly so far
_SETTLING = 0.04  # s in which excess speed is removed; any less would ring with a usual delay
_APPROACH = 3 * _SETTLING  # s, the time constant of the last stretch: about critically damped


def braking_ends(joint: JointLimits) -> tuple[float, float] | None:
    """Between which the brake keeps a driven cart. Any other joint has none."""
    if not (joint.kind == "prismatic" and joint.torque_limit and joint.travel):
        return None
    (lower, upper), margin = joint.travel, TRAVEL_MARGIN * joint.scale.size
    reserve = margin + _RESERVE * (upper - lower - 2 * margin)
    return lower + reserve, upper - reserve


class Brake:
    """Limits the force so that the cart stays slow enough to stop within `ends`.

    It acts only once force has been seen to accelerate the cart the right way, so a dead or
    reversed motor gets none. It adds force only against a motion that the positions show.
    """

    def __init__(self, ends: tuple[float, float], force_limit: float, size: float) -> None:
        self._ends, self._limit, self._size = ends, force_limit, size
        self._past: deque[tuple[JointSample, float]] = deque()  # with the impulse so far
        self._last: JointSample | None = None
        self._impulse = self._product = self._square = 0.0
        self._motion_shown = False

    def watch(self, sample: JointSample, force: float) -> None:
        """Regress the change of speed on the impulse. `force` has acted up to this sample."""
        last, self._last, past = self._last, sample, self._past
        if last and last.epoch == sample.epoch:
            if not (dt := sample.time - last.time) > 0:
                return
            self._impulse += force * dt
            while len(past) > 1 and sample.time - past[1][0].time >= _WINDOW:
                past.popleft()
            then, impulse = past[0][0], self._impulse - past[0][1]
            change = sample.velocity - then.velocity
            rate = (sample.angle - then.angle) / (sample.time - then.time)
            self._motion_shown = rate * sample.velocity > _SHOWN * sample.velocity**2
            kept, weight = math.exp(-dt / _MEMORY), dt / _WINDOW
            self._product = kept * self._product + weight * impulse * change
            self._square = kept * self._square + weight * impulse**2
        else:
            past.clear()
        past.append((sample, self._impulse))

    def limit(self, force: float) -> float:
        """`force`, or as much of it as is safe, or one that opposes the motion."""
        sample, square = self._last, self._square
        if not (sample and square and self._product > _EVIDENCE * self._size * math.sqrt(square)):
            return force
        mass, (lower, upper) = square / self._product, self._ends
        deceleration = _SHARE * self._limit / mass
        most = _safe_speed(upper - sample.angle, deceleration) - sample.velocity
        least = -_safe_speed(sample.angle - lower, deceleration) - sample.velocity
        lowest, highest = min(force, 0.0), max(force, 0.0)
        force = min(max(force, least * mass / _SETTLING), most * mass / _SETTLING)
        if not self._motion_shown:  # the velocity may be frozen, or in another unit
            force = min(max(force, lowest), highest)
        return min(max(force, -self._limit), self._limit)


def _safe_speed(room: float, deceleration: float) -> float:
    """The v at which v·_APPROACH + v² / (2·deceleration) is `room`."""
    lag = deceleration * _APPROACH
    return math.sqrt(lag**2 + 2 * deceleration * max(room, 0.0)) - lag
