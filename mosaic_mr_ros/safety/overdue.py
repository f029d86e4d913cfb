"""What is left of a command while the next one is overdue.

A command is made for one tick. Held for several, the burst that starts a reach would fling a light
link past its limits before any timeout. What bears a weight must stay, or an arm would fall.
"""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

_KEPT = 13  # commands: a quarter of a second at 50 Hz, which is longer than a burst
_USUAL = 0.75  # quantile of their intervals, which neither a backlog nor a few pauses can move
_OVERDUE = 2.0  # usual intervals: a whole tick has been missed


class RecentCommands:
    def __init__(self) -> None:
        self._past: deque[tuple[float, Sequence[float]]] = deque(maxlen=_KEPT)
        self._due = 0.0

    def add(self, command: Sequence[float], now: float) -> None:
        self._past.append((now, command))
        intervals = sorted(later[0] - earlier[0] for earlier, later in pairwise(self._past))
        self._due = now + _OVERDUE * (intervals[int(_USUAL * len(intervals))] if intervals else 0)

    def standing(self, now: float) -> Sequence[float]:
        """The last command, or once the next is overdue, the part that all recent ones share."""
        if now <= self._due:
            return self._past[-1][1]
        joints = zip(*(command for _, command in self._past), strict=True)
        return [min(max(0.0, min(torques)), max(torques)) for torques in joints]
