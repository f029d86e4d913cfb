"""When to tick, and when to repeat a command."""

import math

_REPEAT = 0.075  # s of real time: half the guard's command timeout
_SLOWEST = 20  # real seconds in one of the plant's, beyond which it counts as paused


class Pacer:
    """A tick whose newest state is old waits for the next state, or at most for the next tick.

    Otherwise slow states, or a backlog after a late tick, would add a delay that changes from tick
    to tick, which the agent can neither learn nor tell from new dynamics.
    """

    def __init__(self, period: float) -> None:
        self._fresh = max(period / 4, 0.011)  # s; states at 100 Hz never wait
        self._received = -math.inf
        self._waiting = False
        self._period = period
        self._plant_time = self._sent_at = self._ticked_at = -math.inf
        self._plant_ticked_at = -math.inf

    def on_timer(self, now: float) -> bool:
        """Whether to tick now."""
        overdue, self._waiting = self._waiting, now - self._received > self._fresh
        return self._note(overdue or not self._waiting, now)

    def on_state(self, received: float, now: float) -> bool:
        """Whether to tick now. `received` is when the state entered the queue."""
        self._received = received
        due = self._waiting and now - received <= self._fresh
        self._waiting &= not due
        return self._note(due, now)

    def repeats(self, plant_time: float, now: float) -> bool:
        """On a state: whether to send the last command again.

        The guard keeps real time, in which the ticks of a slow simulation are too far apart. The
        command stands for as long as the plant's own clock runs and shows no tick to be overdue.
        """
        runs, self._plant_time = plant_time > self._plant_time, plant_time
        on_time = plant_time - self._plant_ticked_at < 2 * self._period
        on_time &= now - self._ticked_at < _SLOWEST * self._period
        due = runs and on_time and now - self._sent_at > _REPEAT
        self._sent_at = now if due else self._sent_at
        return due

    def _note(self, ticks: bool, now: float) -> bool:
        if ticks:
            self._sent_at = self._ticked_at = now
            self._plant_ticked_at = self._plant_time
        return ticks
