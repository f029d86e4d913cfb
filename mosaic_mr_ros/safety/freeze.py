"""Tells a rod at rest from a driver that repeats its last reading, by a test torque."""

import math

FROZEN = (
    "frozen state: the reading does not change, even under a test torque. The driver repeats an "
    "old one, or the rod is held, or the motor is off"
)

# How long a reading may stay the same, s. Both leave room for a tick and the loop's delay within
# the promise: zero torque in 0.5 s, or in 2 s on a sensor that is known to fall silent at rest.
_LEAST_PATIENCE, MOST_PATIENCE = 0.34, 1.6
_RESTS = 6.0  # times the longest that the sensor has been silent in health
_WAITING = 0.25  # share of the patience that passes before the test begins
_GROWING = 0.45  # share of it over which the test grows: mostly the first count ends it early
_LARGEST = 0.5  # share of the torque limit; a motor that needs more is no match for its friction
_PULSE = 0.3  # s in one direction; friction may hold against one and not against the other


def patience(longest_rest: float) -> float:
    """The silence after which a reading is frozen, s."""
    return min(max(_RESTS * longest_rest, _LEAST_PATIENCE), MOST_PATIENCE)


def probing_share(silence: float, patience: float, torque: float) -> float:
    """The test torque to add to `torque`, as a share of the limit. It begins by easing off."""
    elapsed = silence - _WAITING * patience
    if elapsed <= 0:
        return 0.0
    size = _LARGEST * min(elapsed / (_GROWING * patience), 1.0) ** 2
    return math.copysign(size, -torque) * (-1) ** int(elapsed / _PULSE)
