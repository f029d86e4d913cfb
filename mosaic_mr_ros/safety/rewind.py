"""Takes back what an agent learnt between the start of a stall and its discovery."""

from collections import deque

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import named_arrays

_INTERVAL = 0.5  # s of learning between copies
_COPIES = 3  # so the oldest is from 1 to 1.5 s back
_MAX_BYTES = 30_000_000  # a larger state cannot be copied within a tick


class Rewind:
    """A few recent copies of the agent's state, in memory that is allocated once."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._state = [array for _, array in named_arrays(agent.state)]
        count = _COPIES if sum(array.nbytes for array in self._state) <= _MAX_BYTES else 0
        self._copies = deque([array.copy() for array in self._state] for _ in range(count))
        self._elapsed = 0.0

    def note_learning(self) -> None:
        self._elapsed += self._agent.settings.period
        if self._copies and self._elapsed >= _INTERVAL:
            self._elapsed = 0.0
            self._copies.rotate(-1)
            _copy(self._state, self._copies[-1])

    def rewind(self) -> None:
        if self._copies:
            oldest, *newer = self._copies
            for target in (self._state, *newer):
                _copy(oldest, target)
        self._agent.discard_young()


def _copy(source: list[np.ndarray], target: list[np.ndarray]) -> None:
    for one, other in zip(source, target, strict=True):
        other[...] = one
