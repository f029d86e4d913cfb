"""Keeps a tick from acting on an old state."""

import math


class Pacer:
    """A tick whose newest state is old waits for the next state, or at most for the next tick.

    Otherwise slow states, or a backlog after a late tick, would add a delay that changes from tick
    to tick, which the agent can neither learn nor tell from new dynamics.
    """

    def __init__(self, period: float) -> None:
        self._fresh = max(period / 4, 0.011)  # s; states at 100 Hz never wait
        self._received = -math.inf
        self._waiting = False

    def on_timer(self, now: float) -> bool:
        """Whether to tick now."""
        overdue, self._waiting = self._waiting, now - self._received > self._fresh
        return overdue or not self._waiting

    def on_state(self, received: float, now: float) -> bool:
        """Whether to tick now. `received` is when the state entered the queue."""
        self._received = received
        due = self._waiting and now - received <= self._fresh
        self._waiting &= not due
        return due
