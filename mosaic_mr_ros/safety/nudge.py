"""The gentlest motion that shows how a hanging rod answers torque."""

import math
import random

FIRST_SHARE, LARGEST_SHARE = 0.005, 0.3  # of the torque limit: the rod's size is unknown
FARTHEST = 0.3  # rad from where it hung: five times the motion that is sought
FASTEST = 2.5  # rad/s, about that of a free swing out to FARTHEST on a short rod
_GROWTH = 1.5  # from the first share to the largest in eleven pulses, with little overshoot
_ANSWER = 0.06  # rad of motion within one pulse: twenty steps of a usual encoder
_MEASURED_PULSES = 10  # about five seconds, twice what the fit of the response needs
_QUARTER = (0.08, 0.15)  # s; of uneven length, so that a delay cannot pass for a wrong sign


class Nudge:
    """Pulses of torque (+, −, −, +) that would leave a free rod where it was, and at rest.

    They grow until the rod answers, and then go on at that size for a few seconds.
    """

    def __init__(self, torque_limit: float, position: float, now: float) -> None:
        self.size = FIRST_SHARE * torque_limit
        self.done = False
        self.problem = ""  # why it ended early
        self._largest, self._rest = LARGEST_SHARE * torque_limit, position
        self._random = random.Random(0)
        self._left = _MEASURED_PULSES
        self._low = self._high = 0.0  # of the offset, during this pulse
        self._begin(0.0, now)

    def torque(self, position: float, velocity: float, now: float) -> float:
        """The torque to send, in the joint's frame; zero for good once `done`."""
        offset = (position - self._rest + math.pi) % math.tau - math.pi
        # Written so that NaN stops it too.
        if not (self.done or (abs(offset) <= FARTHEST and abs(velocity) <= FASTEST)):
            self.done = True
            self.problem = f"the rod moved more than {FARTHEST} rad or {FASTEST} rad/s"
        if self.done:
            return 0.0
        self._low, self._high = min(self._low, offset), max(self._high, offset)
        quarter = int((now - self._began) / self._quarter)
        if quarter < 4:
            return self.size * self._sign * (1, -1, -1, 1)[quarter]
        moved = self._high - self._low
        if self._left == _MEASURED_PULSES and moved < _ANSWER and self.size < self._largest:
            self.size = min(self.size * _GROWTH, self._largest)
        else:
            self._left -= 1
            self.done = not self._left
            if moved > 2 * _ANSWER:
                self.size /= _GROWTH
        self._begin(offset, now)
        return 0.0

    def _begin(self, offset: float, now: float) -> None:
        self._began, self._quarter = now, self._random.uniform(*_QUARTER)
        self._sign = self._random.choice((-1, 1))
        self._low = self._high = offset
