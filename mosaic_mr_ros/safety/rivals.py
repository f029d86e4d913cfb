"""Notices a second publisher on a topic."""

import math

_MEMORY = 2.0  # s
_LOST_MESSAGES = 2


class RivalDetector:
    """Looks for two interleaved runs of publication sequence numbers.

    Counting publishers would not do: a killed one stays in the graph for many seconds after its
    successor has started, and one that never sends is harmless.
    """

    def __init__(self) -> None:
        self._last = self._interrupted = math.nan
        self._seen_at = -math.inf

    def observe(self, number: int, now: float) -> None:
        if number != self._last + 1:
            if 0 < number - self._interrupted <= 1 + _LOST_MESSAGES:
                self.mark(now)
            self._interrupted = self._last
        self._last = number

    def mark(self, now: float) -> None:
        self._seen_at = now

    def present(self, now: float) -> bool:
        return now - self._seen_at < _MEMORY
