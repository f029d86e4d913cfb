"""How punctual the control loop is."""

import math
import time
from collections import deque

import numpy as np

_WINDOW = 1200  # ticks: a minute at 20 Hz, with a dozen above the 99th percentile


class LoopHealth:
    """Latency runs from a tick's due time to its published torque, on the node's clock."""

    def __init__(self, period: float) -> None:
        self.ticks = self.overruns = 0
        self._period = period
        self._latencies: deque[float] = deque(maxlen=_WINDOW)
        self._periods: deque[float] = deque(maxlen=_WINDOW)
        self.restart()

    @property
    def stopped(self) -> bool:
        """Whether a second of real time has passed without a tick."""
        return time.monotonic() - self._ticked_at > 1.0

    def restart(self) -> None:
        self._last_due = self._last_sent = math.nan
        self._ticked_at = time.monotonic()

    def add(self, due: float, sent: float) -> None:
        self.ticks += 1
        self._latencies.append(sent - due)
        if due > self._last_due:
            self._periods.append(sent - self._last_sent)
            # A timer that is a whole period late skips the ticks that it missed.
            self.overruns += max(round((due - self._last_due) / self._period) - 1, 0)
        self._last_due, self._last_sent, self._ticked_at = due, sent, time.monotonic()

    def values(self) -> dict[str, float]:
        values: dict[str, float] = {"ticks": self.ticks, "overruns": self.overruns}
        for name, times in (("latency", self._latencies), ("period", self._periods)):
            if times:
                median, tail = 1e3 * np.percentile(times, (50, 99))
                values |= {f"{name}_p50_ms": median, f"{name}_p99_ms": tail}
        return values
