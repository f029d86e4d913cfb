"""The one way to take back what was learnt between the start of a fault and its discovery."""

from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import Array, Record, State, layout, record

_INTERVAL = 0.5  # s of learning between copies
_COPIES = 5  # so the oldest is 2 to 2.5 s back, as long as a slow verdict takes
_PROGRESS = layout(kept=int, age=float)  # copies since the trajectory broke; s since the last


class History(NamedTuple):
    parts: tuple[Array, ...]  # the memory of what can be undone, as words
    copies: Array  # [copy, word]
    progress: Record


def make_history(*parts: Any) -> History:
    """For arrays of records, and single records."""
    arrays = (np.asarray(part.base if isinstance(part, np.void) else part) for part in parts)
    words = tuple(np.frombuffer(array.data, np.uint64) for array in arrays)
    return History(words, np.zeros((_COPIES, sum(map(len, words))), np.uint64), record(_PROGRESS))


@inner
def undo_if_misled(state: State) -> bool:
    """Before each step of learning: go back after a verdict, or else keep a copy when it is due."""
    history, progress, stall = state.history, state.history.progress, state.stall
    if stall.misled:
        if progress.kept:
            _copy(history, progress.kept % _COPIES if progress.kept > _COPIES else 0, True)
        stall.misled, progress.kept = False, 0
        return True
    if not (stall.verdict or stall.easing):
        progress.age += state.limits.period
        if progress.age >= _INTERVAL or not progress.kept:
            _copy(history, progress.kept % _COPIES, False)
            progress.kept, progress.age = progress.kept + 1, 0.0
    return False


@inner
def commit(state: State) -> None:
    """The trajectory broke: what was learnt stands, unless a verdict is still to be acted on."""
    if not state.stall.misled:
        state.history.progress.kept = 0


@inner
def _copy(history: History, slot: int, back: bool) -> None:
    start = 0
    for part in history.parts:
        kept = history.copies[slot, start : start + len(part)]
        source, target = (kept, part) if back else (part, kept)
        for word in range(len(part)):
            target[word] = source[word]
        start += len(part)
