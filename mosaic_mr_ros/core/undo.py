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
    slots: Array  # words in each slot of a part that is a bank's modules, and else 0
    copies: Array  # [copy, word]
    progress: Record


def make_history(*parts: Any) -> History:
    """For arrays of records, and single records."""
    arrays = [np.asarray(part.base if isinstance(part, np.void) else part) for part in parts]
    words = tuple(np.frombuffer(array.data, np.uint64) for array in arrays)
    banks = [(each.dtype.names or ())[:1] == ("active",) for each in arrays]
    slots = np.array([each.itemsize // 8 for each in arrays]) * banks
    copies = np.zeros((_COPIES, sum(map(len, words))), np.uint64)
    return History(words, slots, copies, record(_PROGRESS))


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
    for index, part in enumerate(history.parts):
        kept, size = history.copies[slot, start : start + len(part)], history.slots[index]
        source, target = (kept, part) if back else (part, kept)
        for first in range(0, len(part), size or len(part)):
            # Most slots are unused, and their first byte says so.
            if not size or (source[first] | target[first]) & np.uint64(0xFF):
                old, new = source[first : first + (size or len(part))], target[first:]
                for word in range(len(old)):
                    new[word] = old[word]
        start += len(part)
