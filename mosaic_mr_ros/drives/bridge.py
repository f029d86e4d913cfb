"""MIT-mode drives on one python-can bus, which take torque all together or not at all."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import can

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.drives.drive import Drive, DriveState
from mosaic_mr_ros.drives.settings import BridgeSettings

_BUS_ERRORS = (can.CanError, OSError)
_MAX_FRAMES = 200  # read at a time, so that a flooded bus cannot hold up the next command
_PARTING_TRIES = 5  # at least two are needed, and the rest allow for lost frames
PARTING_TIME = 0.02  # s that a serial adapter needs to get frames out before it is shut


def open_bus(settings: BridgeSettings) -> can.BusABC:
    replies: list[can.typechecking.CanFilter] = [
        {"can_id": number, "can_mask": 0x7FF, "extended": False}  # all 11 bits
        for number in (settings.master_id, *(drive.can_id for drive in settings.drive_of.values()))
    ]
    try:
        return can.Bus(
            settings.channel,
            settings.interface,
            ignore_config=True,
            bitrate=settings.bitrate,
            can_filters=replies,
        )
    except (*_BUS_ERRORS, ValueError, TypeError, ImportError, NotImplementedError) as error:
        raise InputError(
            f"cannot open channel {settings.channel!r} of interface {settings.interface!r}: {error}"
        ) from None


class Bridge:
    """Call `tick` at the settings' rate, and `close` on every way out. Times are steady seconds.

    A fault of one drive disables all, and while one is silent the others get zero.
    """

    def __init__(self, settings: BridgeSettings, bus: can.BusABC) -> None:
        self.settings, self._bus = settings, bus
        # Counted in frames, so that a pause of this process is not blamed on a drive.
        patience = round(settings.reply_timeout * settings.rate)
        self.drives = {
            name: Drive(name, drive, patience, self._send)
            for name, drive in settings.drive_of.items()
        }
        self.fault = ""  # latched until `clear`
        self._limits = {name: joint.torque_limit for name, joint in settings.driven.items()}
        self._wait = 0.5 / settings.rate / len(self.drives)  # s for a frame, or for its reply
        self._bus_error = ""
        self._command: dict[str, float] = {}
        self._commanded_at, self._invalid = -math.inf, False
        self._needs_zero = self._was_enabled = False

    @property
    def enabled(self) -> bool:
        return all(drive.enabled for drive in self.drives.values())

    def command(self, values: Sequence[float], now: float) -> None:
        """Take the elements of a command message. If one is missing or not finite, all are zero."""
        self._invalid = not (len(values) == len(self._limits) and all(map(math.isfinite, values)))
        if not (self._invalid or any(values)):
            self._needs_zero = False
        self._command, self._commanded_at = {}, now
        if self.enabled and not (self._invalid or self._needs_zero):
            for (name, limit), torque in zip(self._limits.items(), values, strict=True):
                self._command[name] = min(max(torque, -limit), limit)

    def tick(self, now: float) -> list[DriveState]:
        """Exchange a frame with each drive. Only one that is enabled and answers has a state."""
        self._receive()
        for name, drive in self.drives.items():
            # In turn, since replies share an id and so cannot win or lose the bus's arbitration.
            torque = 0.0 if self.idle(now) else self._command.get(name, 0.0)
            drive.ask(torque, now, halted=bool(self.fault))
            self._receive(awaited=drive)
            drive.check_silence()
            self._follow_drives()
        return [state for drive in self.drives.values() if (state := drive.take_state())]

    def clear(self) -> str:
        """Forget a fault that has passed; otherwise say why not."""
        if not (present := self._present_fault()):
            self.fault = ""
        return present

    def problem(self) -> str:
        """Why the drives take no torque; empty if they do."""
        if self.fault:
            return f"disabled: {self.fault}. Call ~/clear once it has passed"
        for name, drive in self.drives.items():
            if not drive.answered:
                cause = self._bus_error or "check power, wiring, termination, bit rate and can_id"
                silence = f"no reply from drive {drive.settings.can_id}: {cause}"
                return self.settings.about(name, silence)
        if self._invalid:
            return "zero torque: a command must be one finite number for each driven joint"
        if self._needs_zero:
            return "zero torque: a drive was disabled, and waits for a command of zero"
        return ""

    def idle(self, now: float) -> bool:
        return now - self._commanded_at > self.settings.command_timeout

    def close(self) -> bool:
        """Zero and disable the drives, and release the bus; True if all of them answered."""
        drives, confirmed = self.drives.values(), False
        try:
            for _ in range(_PARTING_TRIES):
                self._receive()
                replies = [drive.replies for drive in drives]
                sent = self._disable()
                time.sleep(PARTING_TIME)
                self._receive()
                # One reply may be to the zero alone, so the frames always go out twice.
                if sent and confirmed:
                    break
                confirmed = sent and all(
                    drive.replies > before for drive, before in zip(drives, replies, strict=True)
                )
        finally:
            with suppress(*_BUS_ERRORS):
                self._bus.shutdown()
        return confirmed

    def _follow_drives(self) -> None:
        """A command must not outlive the loss of a drive."""
        if self._was_enabled and not self.enabled:
            self._needs_zero, self._command = True, {}
        self._was_enabled = self.enabled

    def _present_fault(self) -> str:
        faults = (self.settings.about(name, drive.fault) for name, drive in self.drives.items())
        return next(filter(None, faults), "")

    def _disable(self) -> bool:
        sent = [drive.disable() for drive in self.drives.values()]
        self._follow_drives()
        return all(sent)

    def _send(self, message: can.Message) -> bool:
        try:
            self._bus.send(message, timeout=self._wait)
        except _BUS_ERRORS as error:
            self._bus_error = str(error)
            return False
        return True

    def _receive(self, awaited: Drive | None = None) -> None:
        """Hand out the replies that have come, and wait a little for one from `awaited`."""
        deadline = time.monotonic() + self._wait
        for _ in range(_MAX_FRAMES):
            patience = deadline - time.monotonic() if awaited and awaited.unanswered else 0.0
            try:
                message = self._bus.recv(max(patience, 0.0))
            except _BUS_ERRORS as error:
                self._bus_error = str(error)
                return
            if message is None:
                return
            if any(drive.hear(message, self.settings.master_id) for drive in self.drives.values()):
                self._bus_error = ""
                if not self.fault and (fault := self._present_fault()):
                    self.fault = fault
                    self._disable()
