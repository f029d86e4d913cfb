"""What the guard tells the nodes that command it, and what they make of that."""

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.safety.settings import Limits

BEAT = 0.05  # s between calls of `Interlock.beat`: two to each of the guard's reports
# Four of the guard's reports, and within the half second in which the driver must have its zero.
_MISSED_BEATS = 8


class GuardState(Schema):
    """Sent as JSON on guard_state."""

    limits: Limits
    autostart: bool
    cause: str  # why no command would pass; empty if one would
    latched: bool
    trips: int


def describe_limits(limits: Limits) -> dict[str, object]:
    """The limits as a node reports them."""
    values = {name: str(getattr(limits, name)) for name in Limits.model_fields}
    return {**values, "travel": str(list(limits.travel)) if limits.travel else "continuous"}


class Interlock:
    """The last that was heard of the guard.

    Silence is counted in the listener's own beats, so that its pause is not blamed on the guard.
    """

    def __init__(self) -> None:
        self.state: GuardState | None = None
        self._missed = 0

    def hear(self, state: GuardState) -> bool:
        """True if it tells of a trip that only a fresh activation may end."""
        tripped = self.state is not None and state.trips != self.state.trips
        self.state, self._missed = state, 0
        return not state.autostart and (tripped or bool(state.cause))

    def beat(self) -> bool:
        """True while the listener must send the driver zero, because the guard no longer can."""
        self._missed += 1
        return self._lost

    @property
    def fault(self) -> str:
        """Why a command would not reach the motor. A guard never heard of is no fault here."""
        if self._lost:
            return "guard: silent, so the driver is sent zero from here"
        return f"guard: {self.state.cause}" if self.state and self.state.cause else ""

    def disagreement(self, limits: Limits) -> str:
        if self.state is None:
            return "no guard: nothing on guard_state"
        ours, theirs = describe_limits(limits), describe_limits(self.state.limits)
        return "; ".join(
            f"{name} is {ours[name]} here but {theirs[name]} in the guard"
            for name in ours
            if ours[name] != theirs[name]
        )

    @property
    def _lost(self) -> bool:
        """A guard that was latched has left the driver at zero."""
        return self.state is not None and not self.state.latched and self._missed >= _MISSED_BEATS
