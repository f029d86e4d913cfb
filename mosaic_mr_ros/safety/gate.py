"""The guard's decisions: which torques may reach the motors."""

import math
from collections.abc import Sequence

from mosaic_mr_ros.safety.brake import TRAVEL_MARGIN, Brake, braking_ends
from mosaic_mr_ros.safety.interlock import GuardState
from mosaic_mr_ros.safety.overdue import RecentCommands
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.joint import JointTracker
from mosaic_mr_ros.signals.limits import JointLimits
from mosaic_mr_ros.signals.mechanism import MechanismSample, MechanismTracker

TRAVEL_LOOKAHEAD = 0.05  # s, a tick: the state is already old, and a zero takes time to act
_BRAKING_TIME = 2.0  # s after the last command passed: a coasting cart has arrived or is slow
# s after a command of all zeros, a tick and a little. That is how a controller lets go when it
# has found a fault that the guard cannot see, such as a frozen reading or a reversed motor.
_LETTING_GO = 0.06
_RECOVERY = 0.9  # share of a speed or RMS limit that ends its trip, so that it does not chatter
_RMS_SHARE = 0.8  # of the torque limit: a motor cannot hold its peak torque without overheating

_NOT_ARMED = "not armed: call clear, then activate the controller"
_NOT_AFRESH = "cleared: waiting for the controller to be activated afresh"
_SILENT = "command timeout: the controller is inactive, frozen or gone"
_INVALID = "invalid command: NaN, infinite, or not exactly one element for each driven joint"


class _Joint:
    """One joint's limits, and its torque in the driver's frame."""

    def __init__(self, limits: JointLimits, tracker: JointTracker) -> None:
        self.torque = self.mean_square = 0.0
        self._limits, self._tracker = limits, tracker
        self._too_fast = self._too_hot = self.at_an_end = False
        ends = braking_ends(limits)
        self.brake = ends and Brake(ends, limits.torque_limit, tracker.scale.size)

    def apply(self, command: float, may_brake: bool) -> float:
        limit, direction = self._limits.torque_limit, self._limits.direction
        torque = min(max(command, -limit), limit)
        if self.brake and self._tracker.latest:
            self.brake.watch(self._tracker.latest, direction * self.torque)
            if may_brake:
                torque = direction * self.brake.limit(direction * torque)
        self.torque = torque
        return torque

    def past_limits(self) -> str:
        limits, tracker = self._limits, self._tracker
        sample, check, scale = tracker.latest, tracker.velocity, tracker.scale
        assert sample
        velocity = max(sample.velocity, check.position_rate, key=abs)
        self._too_fast = abs(velocity) > limits.max_speed * (_RECOVERY if self._too_fast else 1)
        (lower, upper), margin = limits.travel or (-math.inf, math.inf), TRAVEL_MARGIN * scale.size
        reached = sample.angle, sample.angle + TRAVEL_LOOKAHEAD * velocity
        self.at_an_end = not all(lower + margin < angle < upper - margin for angle in reached)
        if self._too_fast:
            speed = f"{limits.max_speed:.3g} {scale.unit}/s"
            return f"overspeed: faster than max_speed, {speed}{check.caveat}"
        if self.at_an_end:
            return f"travel: at an end of [{lower:.3g}, {upper:.3g}] {scale.unit}"
        rms_limit = limits.rms_torque_limit or _RMS_SHARE * limits.torque_limit
        allowed = rms_limit * (_RECOVERY if self._too_hot else 1)
        self._too_hot = math.sqrt(self.mean_square) > allowed
        if self._too_hot:
            return f"RMS torque: over {rms_limit:.3g} {scale.torque_unit}; let the motor cool"
        return ""


class Gate:
    """Passes commands, clamped, while nothing is wrong. Times are those of a steady clock.

    Without `autostart` it starts latched and every trip latches. A stop latches either way.
    A trip zeroes every joint, and only a cart that then coasts towards its end is braked.
    """

    def __init__(self, settings: GuardSettings) -> None:
        self.settings = settings
        # Simulations may repeat a state exactly; the controller still refuses frozen ones.
        self.tracker = MechanismTracker(settings, settings.state_timeout, not settings.autostart)
        self._joints = {
            name: _Joint(limits, self.tracker.joints[name])
            for name, limits in settings.chain.items()
        }
        self._driven = [self._joints[name] for name in settings.driven]
        self._has_brake = any(joint.brake for joint in self._driven)
        self.latched = "" if settings.autostart else _NOT_ARMED
        self.cause = self.latched  # why nothing passes; empty if a command would
        self.torques = self.zero = (0.0,) * len(self._driven)
        self.trips = 0
        self.running = False  # commands have come since it was last cleared
        self.conflict = ""  # a topic with a second publisher, set by the owner
        self._command: Sequence[float] | None = self.zero  # None if it was invalid
        self._recent = RecentCommands()
        self._commanded_at = self._brakes_until = -math.inf
        self._needs_silence = False
        self._seen: MechanismSample | None = None
        self._updated_at = math.nan

    @property
    def rms_torques(self) -> list[float]:
        return [math.sqrt(joint.mean_square) for joint in self._driven]

    def state(self) -> GuardState:
        return GuardState(
            limits=self.settings,
            autostart=self.settings.autostart,
            cause=self.cause,
            # Listeners take a latch for a driver that is at zero, and stays there.
            latched=bool(self.latched) and not self._updated_at < self._brakes_until,
            trips=self.trips,
        )

    def command(self, values: Sequence[float], now: float) -> None:
        if now - self._commanded_at > self.settings.command_timeout:
            self.update(now)  # a silence must count, even if nothing looked during it
        valid = len(values) == len(self.zero) and all(map(math.isfinite, values))
        self._command, self._commanded_at = tuple(values) if valid else None, now
        self._recent.add(self._command or self.zero, now)
        self.running = not (self.latched or self._needs_silence)

    def stop(self, reason: str) -> None:
        self._trip(f"stopped: {reason}", latch=True)
        self._brakes_until = -math.inf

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

    def clear_timeout(self, now: float) -> str:
        """As `clear`, but only for the latch that a deactivation leaves: never for a stop."""
        return self.latched if self.latched not in ("", _SILENT) else self.clear(now)

    def rezero(self, settings: GuardSettings) -> None:
        self.settings = settings
        self.tracker.rezero(settings)

    def update(self, now: float) -> tuple[float, ...]:
        """The torques to send now."""
        settings = self.settings
        if now > self._updated_at:
            share = -math.expm1((self._updated_at - now) / settings.rms_window)
            for joint in self._driven:
                joint.mean_square += share * (joint.torque**2 - joint.mean_square)
        self._updated_at = now
        silent = now - self._commanded_at > settings.command_timeout
        self._needs_silence &= not silent
        cause = self._hazard(now)
        if self.running and not cause:
            cause = _SILENT if silent else "" if self._command else _INVALID
        if cause and not self.latched:
            self._trip(cause, latch=not settings.autostart)
        self.cause = self.latched or cause or (_NOT_AFRESH if self._needs_silence else "")
        passed = self._command if self.running and not self.cause else None
        if passed and self._has_brake:
            self._brakes_until = self._commanded_at + (
                _BRAKING_TIME if any(passed) else _LETTING_GO
            )
        standing = self._recent.standing(now) if passed and any(passed) else self.zero
        commands = zip(self._driven, standing, strict=True)
        self.torques = tuple(
            joint.apply(torque, now < self._brakes_until) for joint, torque in commands
        )
        return self.torques

    def _trip(self, cause: str, latch: bool) -> None:
        self.trips += not self.cause and (self.running or latch)
        self.cause, self.torques = cause, self.zero
        self._command = self._command and self.zero
        if latch:
            self.latched, self.running = cause, False

    def _hazard(self, now: float) -> str:
        if fault := self._signal_fault(now):
            self._brakes_until = -math.inf  # a brake is only as good as the states
            return fault
        causes = [self.settings.about(name, it.past_limits()) for name, it in self._joints.items()]
        if any(joint.brake and joint.at_an_end for joint in self._driven):
            self._brakes_until = -math.inf  # it has failed, so the motor may be dead or reversed
        return next(filter(None, causes), "")

    def _signal_fault(self, now: float) -> str:
        if self.conflict:
            return f"a second publisher is sending on {self.conflict}"
        if fault := self.tracker.fault(now):
            return fault
        jump, self._seen = self.tracker.jump(self._seen), self.tracker.latest
        acting = self.running or now < self._brakes_until
        return jump if acting and not self.settings.autostart else ""
