"""What the guard tells the nodes that command it, and what they make of that."""

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.signals.limits import JointLimits, Limits

BEAT = 0.05  # s between calls of `Interlock.beat`: two to each of the guard's reports
# Four of the guard's reports, and within the half second in which the driver must have its zero.
_MISSED_BEATS = 8
_OF_ONE_NODE = ("rms_torque_limit", "torque_cost")  # so the two need not agree


class GuardState(Schema):
    """Sent as JSON on guard_state."""

    limits: Limits
    autostart: bool
    cause: str  # why no command would pass; empty if one would
    latched: bool  # and the driver is at zero
    trips: int


def describe_limits(limits: Limits) -> dict[str, object]:
    """The limits as a node reports them, by parameter."""
    if limits.joints:
        keys = [key for key in JointLimits.model_fields if key not in _OF_ONE_NODE]
        values = {"joints": limits.joints} | {
            f"mechanism.{name}.{key}": getattr(joint, key)
            for name, joint in limits.chain.items()
            for key in keys
        }
    else:
        values = {
            key: getattr(limits, key) for key in Limits.model_fields if key not in limits.unused
        }
    return {key: _shown(key, value) for key, value in values.items()}


def _shown(key: str, value: object) -> str:
    if value is None:
        return "continuous" if key.endswith("travel") else "unset"
    return str(list(value) if isinstance(value, tuple) else value)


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
        names = list(ours) if ours.keys() == theirs.keys() else ["joints"]
        return "; ".join(
            f"{name} is {ours.get(name, 'unset')} here but {theirs.get(name, 'unset')} in the guard"
            for name in names
            if ours.get(name) != theirs.get(name)
        )

    @property
    def _lost(self) -> bool:
        """A guard that was latched has left the driver at zero."""
        return self.state is not None and not self.state.latched and self._missed >= _MISSED_BEATS
