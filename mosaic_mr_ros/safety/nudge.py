"""The gentlest motion that shows how a mechanism at rest answers torque."""

import math
import random
from collections.abc import Mapping, Sequence

from mosaic_mr_ros.signals.scale import Scale

FIRST_SHARE, LARGEST_SHARE = 0.005, 0.3  # of the torque limit: the rod's size is unknown
FARTHEST = 0.3  # rad from where it hung: five times the motion that is sought
FASTEST = 2.5  # rad/s, about that of a free swing out to FARTHEST on a short rod
_GROWTH = 1.5  # from the first share to the largest in eleven pulses, with little overshoot
_ANSWER = 0.06  # rad of motion within one pulse: twenty steps of a usual encoder
_MEASURED_PULSES = 10  # about five seconds, twice what the fit of the response needs
_QUARTER = (0.08, 0.15)  # s; of uneven length, so that a delay cannot pass for a wrong sign


class Nudge:
    """Pulses of torque (+, −, −, +) that would leave a free joint where it was, and at rest.

    They grow until the driven joint answers, and then go on at that size for a few seconds.
    `rests` has each joint's position and scale, and all of them must stay near it.
    """

    def __init__(
        self, joint: str, torque_limit: float, rests: Mapping[str, tuple[float, Scale]], now: float
    ) -> None:
        self.size = FIRST_SHARE * torque_limit
        self.done = False
        self.problem = ""  # why it ended early
        self._largest, self._rests = LARGEST_SHARE * torque_limit, rests
        self._own = list(rests).index(joint)
        self._random = random.Random(0)
        self._left = _MEASURED_PULSES
        self._torque, self._impulse, self._asked_at = 0.0, 0.0, now
        self._begin(now)

    def torque(self, states: Sequence[tuple[float, float]], now: float) -> float:
        """The torque to send, in the joint's frame; zero for good once `done`.

        `states` has each joint's position and velocity.
        """
        offsets = []
        for (name, (rest, scale)), (position, speed) in zip(
            self._rests.items(), states, strict=True
        ):
            offset = scale.wrap(position - rest) if math.isfinite(position) else math.nan
            farthest, fastest = FARTHEST * scale.size, FASTEST * scale.size
            # Written so that NaN stops it too.
            if not (self.done or (abs(offset) <= farthest and abs(speed) <= fastest)):
                self.done = True
                self.problem = (
                    f"{name} moved more than {farthest:.2g} {scale.unit} or {fastest:.2g} "
                    f"{scale.unit}/s"
                )
            offsets.append(offset / scale.size)
        if self.done:
            return 0.0
        self._offsets.append(offsets)
        quarter = int((now - self._began) / self._quarter)
        self._impulse += self._torque * (now - self._asked_at)
        self._asked_at, self._torque = now, 0.0
        # The last quarter lasts until the impulse is back at zero, or a free joint would drift.
        if quarter < 3 or self._sign * self._impulse < 0:
            self._torque = self.size * self._sign * (-1 if quarter in (1, 2) else 1)
            return self._torque
        moved = [max(path) - min(path) for path in zip(*self._offsets, strict=True)]
        ample = max(moved) > 2 * _ANSWER
        answers = ample or moved[self._own] >= _ANSWER
        if self._left == _MEASURED_PULSES and not answers and self.size < self._largest:
            self.size = min(self.size * _GROWTH, self._largest)
        else:
            self._left -= 1
            self.done = not self._left
            if ample:
                self.size /= _GROWTH
        self._begin(now)
        return 0.0

    def _begin(self, now: float) -> None:
        self._began, self._quarter = now, self._random.uniform(*_QUARTER)
        self._sign = self._random.choice((-1, 1))
        self._offsets: list[list[float]] = []  # during this pulse
