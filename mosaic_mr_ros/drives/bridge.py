"""One MIT-mode drive on a python-can bus: what is sent to it, and when it is trusted."""

import math
import time
from contextlib import suppress
from typing import NamedTuple

import can

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.drives import mit
from mosaic_mr_ros.drives.settings import BridgeSettings

_BUS_ERRORS = (can.CanError, OSError)
_MAX_FRAMES = 200  # read in one tick, so that a flooded bus cannot hold up the next command
_PARTING_TRIES = 5  # at least two are needed, and the rest allow for lost frames
PARTING_TIME = 0.02  # s that a serial adapter needs to get frames out before it is shut
_USUAL_OFFSET, _COLDEST = 40, 10  # °C that most firmware adds, and under which no indoor drive is


class DriveState(NamedTuple):
    position: float  # unwrapped
    velocity: float
    effort: float
    time: float  # when the frame that it answers was sent


def open_bus(settings: BridgeSettings) -> can.BusABC:
    replies: list[can.typechecking.CanFilter] = [
        {"can_id": number, "can_mask": 0x7FF, "extended": False}  # all 11 bits
        for number in (settings.master_id, settings.can_id)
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


def frame(settings: BridgeSettings, data: bytes) -> can.Message:
    return can.Message(arbitration_id=settings.can_id, data=data, is_extended_id=False)


class Bridge:
    """Call `tick` at the settings' rate, and `close` on every way out. Times are steady seconds.

    Enabling resumes whatever the drive was last told, and some firmware ignores commands while it
    is off. So a frame of zero torque comes right before and after enabling, and before disabling.
    """

    def __init__(self, settings: BridgeSettings, bus: can.BusABC) -> None:
        self.settings, self._bus, self._ranges = settings, bus, settings.ranges
        self.enabled = False
        self.torque = 0.0  # as last sent
        self.temperature: float | None = None
        self.fault = ""  # latched until `clear`
        self.frames = self.replies = 0
        self._present_fault = self._bus_error = ""
        self._command, self._commanded_at, self._invalid = 0.0, -math.inf, False
        self._needs_zero = False
        self._answered, self._unanswered = False, 0
        self._position: float | None = None
        self._asked_at = self._reported_at = -math.inf
        offset = settings.temperature_offset
        self._offset = _USUAL_OFFSET if offset is None else offset

    def command(self, values: list[float], now: float) -> None:
        """Take the elements of a command message; anything but one finite number is zero."""
        self._invalid = not (len(values) == 1 and math.isfinite(values[0]))
        if not self._invalid and values[0] == 0:
            self._needs_zero = False
        usable = self.enabled and not (self._invalid or self._needs_zero)
        self._command, self._commanded_at = values[0] if usable else 0.0, now

    def tick(self, now: float) -> DriveState | None:
        """Exchange one frame. There is a state only if an enabled, healthy drive answered."""
        settings = self.settings
        late = self._receive(0.0)
        # Counted in frames, so that a pause of this process is not blamed on the drive.
        patience = round(settings.reply_timeout * settings.rate)
        # Some drives answer only when enabled, so a silent one is, for a third of the time.
        trial = -1 if self.fault else self._unanswered % (3 * patience) - 2 * patience
        if not (self.enabled or self.fault) and (self._answered or trial == 0):
            sent = self._send(mit.torque_frame(0.0, self._ranges)) and self._send(mit.ENABLE)
            self.enabled = sent and self._answered
        fresh = self.enabled and now - self._commanded_at <= settings.command_timeout
        limit = settings.torque_limit
        self.torque = min(max(self._command, -limit), limit) if fresh else 0.0
        self._asked_at = now
        if self.enabled or trial >= 0 or self.frames % 2 == 0:
            self._send(mit.torque_frame(self.torque, self._ranges))
        else:
            self._disable()
        self.frames += 1
        self._unanswered += 1
        state = self._receive(0.5 / settings.rate) or late
        if self._answered and self._unanswered > patience:
            # Whether a fault has passed will show when the drive answers again.
            self._answered, self._present_fault = False, ""
            self._disable()
        if not (state and self.enabled and state.time > self._reported_at):
            return None
        self._reported_at = state.time
        return state

    def clear(self) -> str:
        """Forget a fault that has passed; otherwise say why not."""
        if not self._present_fault:
            self.fault = ""
        return self._present_fault

    def problem(self) -> str:
        """Why the drive takes no torque; empty if it does."""
        if self.fault:
            return f"disabled: {self.fault}. Call ~/clear once it has passed"
        if not self._answered:
            cause = self._bus_error or "check power, wiring, termination, bit rate and can_id"
            return f"no reply from drive {self.settings.can_id}: {cause}"
        if self._invalid:
            return "zero torque: a command must be one finite number"
        if self._needs_zero:
            return "zero torque: the drive was disabled, and waits for a command of zero"
        return ""

    def idle(self, now: float) -> bool:
        return now - self._commanded_at > self.settings.command_timeout

    def close(self) -> bool:
        """Zero and disable the drive, and release the bus; True if the drive answered."""
        confirmed = False
        try:
            for _ in range(_PARTING_TRIES):
                self._receive(0.0)
                replies = self.replies
                sent = self._disable()
                time.sleep(PARTING_TIME)
                self._receive(0.0)
                # One reply may be to the zero alone, so the frames always go out twice.
                if sent and confirmed:
                    break
                confirmed = sent and self.replies > replies
        finally:
            with suppress(*_BUS_ERRORS):
                self._bus.shutdown()
        return confirmed

    def _disable(self) -> bool:
        self._needs_zero |= self.enabled
        self.enabled, self._command, self.torque = False, 0.0, 0.0
        self._send(mit.torque_frame(0.0, self._ranges))
        return self._send(mit.DISABLE)

    def _send(self, data: bytes) -> bool:
        try:
            self._bus.send(frame(self.settings, data), timeout=0.5 / self.settings.rate)
        except _BUS_ERRORS as error:
            self._bus_error = str(error)
            return False
        return True

    def _receive(self, patience: float) -> DriveState | None:
        """The newest state on the bus, waiting up to `patience` for a first frame."""
        state = None
        for count in range(_MAX_FRAMES):
            try:
                message = self._bus.recv(0.0 if count else patience)
            except _BUS_ERRORS as error:
                self._bus_error = str(error)
                break
            if message is None:
                break
            if reply := self._ours(message):
                state = self._accept(reply)
        return state

    def _ours(self, message: can.Message) -> mit.Reply | None:
        settings = self.settings
        if message.is_extended_id or message.is_error_frame or message.is_remote_frame:
            return None
        if message.arbitration_id not in (settings.master_id, settings.can_id):
            return None
        reply = mit.parse_reply(bytes(message.data), self._ranges)
        return reply if reply and reply.drive == settings.can_id else None

    def _accept(self, reply: mit.Reply) -> DriveState:
        self._answered, self._unanswered, self._bus_error = True, 0, ""
        self.replies += 1
        self._present_fault = self._judge(reply)
        if self._present_fault and not self.fault:
            self.fault = self._present_fault
            self._disable()
        position, wrap = reply.position, self._ranges.wrap
        if self._position is not None:
            position += wrap * round((self._position - position) / wrap)
        self._position = position
        return DriveState(position, reply.velocity, reply.torque, self._asked_at)

    def _judge(self, reply: mit.Reply) -> str:
        if reply.temperature_byte is not None:
            # Older firmware sends plain degrees. A cold drive mistaken for it reads too hot.
            cold = reply.temperature_byte - self._offset < _COLDEST
            if cold and self.settings.temperature_offset is None:
                self._offset = 0
            self.temperature = float(reply.temperature_byte - self._offset)
        if reply.fault:
            return f"drive fault {reply.fault} ({mit.FAULTS.get(reply.fault, 'unknown')})"
        if abs(reply.velocity) >= mit.READABLE_SPEED * self._ranges.velocity:
            return "overspeed: the rod is about to turn faster than velocity_range can show"
        if self.temperature is not None and self.temperature > self.settings.max_temperature:
            return f"the drive is hotter than max_temperature, {self.settings.max_temperature:g} °C"
        return ""
