"""Notices a second publisher on a topic."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

_MEMORY = 2.0  # s for which it stays reported: two rounds of diagnostics
_OURS, UNKNOWN_NODE = "mosaic_", "_NODE_NAME_UNKNOWN_"  # the second is rmw's, during discovery
_LOST_MESSAGES = 2  # in a row that a stream may skip, since best effort drops some
_INTERLEAVED = 0.5  # s within which a stream must resume; a restart takes longer


class PublisherWatch:
    """Looks for two interleaved runs of publication sequence numbers.

    Counting publishers would not do: a killed one stays in the graph for many seconds after its
    successor has started, and one that never sends is harmless.
    """

    def __init__(self) -> None:
        self._last = self._interrupted = (math.nan, -math.inf)  # a number, and when it came
        self._seen_at = -math.inf
        self._numbers: dict[bytes, int] = {}  # far apart for each sender
        self._values: Sequence[float] = ()

    def hear(self, info: Mapping[str, Any], values: Sequence[float], now: float) -> bool:
        """Take a message and its info; False if the middleware does not tell senders apart."""
        differs, self._values = values != self._values, values
        number = info["publication_sequence_number"]
        if number is None and (sender := info.get("publisher_gid")):
            # Cyclone DDS numbers nothing, but from Kilted on it names the sender.
            number = self._numbers[sender["data"]] = (
                self._numbers.get(sender["data"], len(self._numbers) << 32) + 1
            )
        if number is not None:
            self.observe(number, now, differs)
        return number is not None

    def count(self, nodes: Sequence[str], now: float) -> None:
        """Where `hear` cannot tell: judge by the nodes that have a publisher.

        This package's own count as one, since they send only in turn.
        """
        senders = {_OURS if name.startswith(_OURS) else name for name in nodes} - {UNKNOWN_NODE}
        if len(senders) > 1:
            self._seen_at = now

    def observe(self, number: int, now: float, differs: bool = True) -> None:
        """`differs` from the last message: streams that agree, as on zero, do no harm."""
        if number != self._last[0] + 1:
            before, then = self._interrupted
            if differs and 0 < number - before <= 1 + _LOST_MESSAGES and now - then < _INTERLEAVED:
                self._seen_at = now
            self._interrupted = self._last
        self._last = (number, now)

    def present(self, now: float) -> bool:
        return now - self._seen_at < _MEMORY
