"""Tells a joint at rest from a driver that repeats its last reading, by a test torque."""

import math

from mosaic_mr_ros.signals.joint import JointTracker

FROZEN = (
    "frozen state: the reading does not change, even under a test torque. The driver repeats an "
    "old one, or the joint is held, or the motor is off"
)

# How long a reading may stay the same, s. Both leave room for a tick and the loop's delay within
# the promise: zero torque in 0.5 s, or in 2 s on a sensor that is known to fall silent at rest.
_LEAST_PATIENCE, _MOST_PATIENCE = 0.34, 1.6
_RESTS = 6.0  # times the longest that the sensor has been silent in health
_WAITING = 0.25  # share of the patience that passes before the test begins
_GROWING = 0.45  # share of it over which the test grows: mostly the first count ends it early
_LARGEST = 0.5  # share of the torque limit; a motor that needs more is no match for its friction
_PULSE = 0.3  # s in one direction; friction may hold against one and not against the other


class FreezeWatch:
    """One joint's silence since torque began to act on it. Times are those of its samples."""

    def __init__(self, tracker: JointTracker) -> None:
        self.since = 0.0
        self.frozen = self.silent = self.motionless = False
        self._tracker = tracker

    def probe(self, time: float, torque: float) -> float:
        """Judge the joint, and give the test torque to add to `torque`, as a share of the limit."""
        tracker, since = self._tracker, self.since
        silence, rest = (time - max(at, since) for at in (tracker.changed_at, tracker.moved_at))
        longest_rest = max(tracker.longest_rest, since - tracker.changed_at)
        patience = min(max(_RESTS * longest_rest, _LEAST_PATIENCE), _MOST_PATIENCE)
        share = _probing_share(silence, patience, torque)
        self.frozen, self.silent = silence > patience, bool(share)
        self.motionless = rest > _MOST_PATIENCE
        return share or _probing_share(rest, _MOST_PATIENCE, torque)


def _probing_share(silence: float, patience: float, torque: float) -> float:
    """It begins by easing off."""
    elapsed = silence - _WAITING * patience
    if elapsed <= 0:
        return 0.0
    size = _LARGEST * min(elapsed / (_GROWING * patience), 1.0) ** 2
    return math.copysign(size, -torque) * (-1) ** int(elapsed / _PULSE)
