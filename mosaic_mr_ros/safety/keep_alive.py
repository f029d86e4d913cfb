"""The controller's watch on a program that has taken charge of it."""

BEAT = 0.1  # s between calls of `KeepAlive.beat`, and between the program's messages
_MISSED_BEATS = 20  # longer than a slow disk holds the program up between two trials


class KeepAlive:
    """Silence is counted in the listener's own beats, so that its pause is blamed on nobody."""

    def __init__(self) -> None:
        self._left = 0

    @property
    def expected(self) -> bool:
        return self._left > 0

    def hear(self) -> None:
        self._left = _MISSED_BEATS

    def beat(self) -> bool:
        """True once, when the program that was heard has fallen silent."""
        lapses, self._left = self._left == 1, max(self._left - 1, 0)
        return lapses
