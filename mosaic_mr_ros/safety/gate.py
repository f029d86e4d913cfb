"""The guard's decisions: which torque may reach the motor."""

import math
from collections.abc import Sequence

from mosaic_mr_ros.safety.interlock import GuardState
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.joint import JUMPED, JointSample, JointTracker

TRAVEL_MARGIN = 0.05  # rad, so that the torque is off before the rod touches an end
TRAVEL_LOOKAHEAD = 0.05  # s, a tick: the state is already old, and a zero takes time to act
_RECOVERY = 0.9  # share of a speed or RMS limit that ends its trip, so that it does not chatter
_RMS_SHARE = 0.8  # of the torque limit: a motor cannot hold its peak torque without overheating

_NOT_ARMED = "not armed: call clear, then activate the controller"
_NOT_AFRESH = "cleared: waiting for the controller to be activated afresh"
_SILENT = "command timeout: the controller is inactive, frozen or gone"


class Gate:
    """Passes commands, clamped, while nothing is wrong. Times are those of a steady clock.

    Without `autostart` it starts latched and every trip latches. A stop latches either way.
    """

    def __init__(self, settings: GuardSettings) -> None:
        self.settings = settings
        self.tracker = JointTracker(
            settings,
            settings.state_timeout,
            settings.travel,
            # Simulations may repeat a state exactly; the controller still refuses frozen ones.
            drop_frozen=not settings.autostart,
        )
        self.latched = "" if settings.autostart else _NOT_ARMED
        self.cause = self.latched  # why nothing passes; empty if a command would
        self.torque = 0.0
        self.trips = 0
        self.running = False  # commands have come since it was last cleared
        self.conflict = ""  # a topic with a second publisher, set by the owner
        self._command, self._commanded_at = 0.0, -math.inf
        self._needs_silence = False
        self._epoch = 0
        self._mean_square, self._updated_at = 0.0, math.nan
        self._too_fast = self._too_hot = False

    @property
    def rms_torque(self) -> float:
        return math.sqrt(self._mean_square)

    def state(self) -> GuardState:
        return GuardState(
            limits=self.settings,
            autostart=self.settings.autostart,
            cause=self.cause,
            latched=bool(self.latched),
            trips=self.trips,
        )

    def command(self, values: Sequence[float], now: float) -> None:
        if now - self._commanded_at > self.settings.command_timeout:
            self.update(now)  # a silence must count, even if nothing looked during it
        self._command = values[0] if len(values) == 1 else math.nan
        self._commanded_at = now
        self.running = not (self.latched or self._needs_silence)

    def stop(self, reason: str) -> None:
        self._trip(f"stopped: {reason}", latch=True)

    def clear(self, now: float) -> str:
        """Unlatch; or return the hazard that is still there."""
        if not self.latched:
            return ""
        hazard = self._hazard(now)
        if not hazard:
            self.latched = ""
            # A stream that outlived the trip is not a fresh activation.
            self._needs_silence = not self.settings.autostart
        self.update(now)
        return hazard

    def update(self, now: float) -> float:
        """The torque to send now."""
        settings = self.settings
        if now > self._updated_at:
            share = -math.expm1((self._updated_at - now) / settings.rms_window)
            self._mean_square += share * (self.torque**2 - self._mean_square)
        self._updated_at = now
        silent = now - self._commanded_at > settings.command_timeout
        self._needs_silence &= not silent
        cause = self._hazard(now) or (self._command_fault(silent) if self.running else "")
        if cause and not self.latched:
            self._trip(cause, latch=not settings.autostart)
        self.cause = self.latched or cause or (_NOT_AFRESH if self._needs_silence else "")
        passing = self.running and not self.cause
        limit = settings.torque_limit
        self.torque = min(max(self._command, -limit), limit) if passing else 0.0
        return self.torque

    def _trip(self, cause: str, latch: bool) -> None:
        self.trips += not self.cause and (self.running or latch)
        self.cause, self.torque = cause, 0.0
        self._command = 0.0 if math.isfinite(self._command) else self._command
        if latch:
            self.latched, self.running = cause, False

    def _command_fault(self, silent: bool) -> str:
        if silent:
            return _SILENT
        if not math.isfinite(self._command):
            return "invalid command: NaN, infinite, or not exactly one element"
        return ""

    def _hazard(self, now: float) -> str:
        if self.conflict:
            return f"a second publisher is sending on {self.conflict}"
        sample, fault = self.tracker.latest, self.tracker.fault(now)
        if fault or sample is None:
            return fault
        jumped, self._epoch = sample.epoch != self._epoch, sample.epoch
        if jumped and self.running and not self.settings.autostart:
            return JUMPED + self.tracker.velocity.caveat
        return self._past_limits(sample)

    def _past_limits(self, sample: JointSample) -> str:
        settings = self.settings
        speed_limit = settings.max_speed * (_RECOVERY if self._too_fast else 1)
        check = self.tracker.velocity
        velocity = max(sample.velocity, check.position_rate, key=abs)
        self._too_fast = abs(velocity) > speed_limit
        if self._too_fast:
            return f"overspeed: faster than max_speed, {settings.max_speed:.3g} rad/s{check.caveat}"
        if settings.travel:
            lower, upper = settings.travel
            ahead = sample.angle + TRAVEL_LOOKAHEAD * velocity
            if not all(
                lower + TRAVEL_MARGIN < angle < upper - TRAVEL_MARGIN
                for angle in (sample.angle, ahead)
            ):
                return f"travel: at an end of [{lower:.3g}, {upper:.3g}] rad"
        rms_limit = settings.rms_torque_limit or _RMS_SHARE * settings.torque_limit
        self._too_hot = self.rms_torque > rms_limit * (_RECOVERY if self._too_hot else 1)
        if self._too_hot:
            return f"RMS torque: over {rms_limit:.3g} Nm; let the motor cool"
        return ""
