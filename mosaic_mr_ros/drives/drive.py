"""One MIT-mode drive: what is sent to it, and when it is trusted."""

import math
from collections.abc import Callable
from typing import NamedTuple

import can

from mosaic_mr_ros.drives import mit
from mosaic_mr_ros.drives.settings import DriveSettings

_USUAL_OFFSET, _COLDEST = 40, 10  # °C that most firmware adds, and under which no indoor drive is


class DriveState(NamedTuple):
    joint: str
    position: float  # unwrapped
    velocity: float
    effort: float
    time: float  # when the frame that it answers was sent


def frame(settings: DriveSettings, data: bytes) -> can.Message:
    return can.Message(arbitration_id=settings.can_id, data=data, is_extended_id=False)


class Drive:
    """It counts as lost after `patience` frames without a reply.

    Enabling resumes whatever the drive was last told, and some firmware ignores commands while it
    is off. So a frame of zero torque comes right before and after enabling, and before disabling.
    """

    def __init__(
        self,
        joint: str,
        settings: DriveSettings,
        patience: int,
        send: Callable[[can.Message], bool],
    ) -> None:
        self.settings, self._ranges = settings, settings.ranges
        self.enabled = self.answered = False
        self.torque = 0.0  # as last sent
        self.temperature: float | None = None
        self.fault = ""  # by its last reply
        self.frames = self.replies = self.unanswered = 0
        self._joint, self._patience, self._send_frame = joint, patience, send
        self._state: DriveState | None = None
        self._asked_at = self._reported_at = -math.inf
        self._is_new = False
        offset = settings.temperature_offset
        self._offset = _USUAL_OFFSET if offset is None else offset

    def ask(self, torque: float, now: float, halted: bool) -> None:
        """Send this tick's frame. Unless `halted`, a drive that is off is enabled first."""
        # Some drives answer only when enabled, so a silent one is, for a third of the time.
        trial = -1 if halted else self.unanswered % (3 * self._patience) - 2 * self._patience
        if not (self.enabled or halted) and (self.answered or trial == 0):
            sent = self._send(mit.torque_frame(0.0, self._ranges)) and self._send(mit.ENABLE)
            self.enabled = sent and self.answered
        self.torque, self._asked_at = torque if self.enabled else 0.0, now
        if self.enabled or trial >= 0 or self.frames % 2 == 0:
            self._send(mit.torque_frame(self.torque, self._ranges))
        else:
            self.disable()
        self.frames += 1
        self.unanswered += 1

    def check_silence(self) -> None:
        if self.answered and self.unanswered > self._patience:
            # Whether a fault has passed will show when the drive answers again.
            self.answered, self.fault = False, ""
            self.disable()

    def take_state(self) -> DriveState | None:
        """The newest reply since the last call, if the drive is enabled."""
        state, is_new, self._is_new = self._state, self._is_new, False
        if not (state and is_new and self.enabled and state.time > self._reported_at):
            return None
        self._reported_at = state.time
        return state

    def disable(self) -> bool:
        self.enabled, self.torque = False, 0.0
        self._send(mit.torque_frame(0.0, self._ranges))
        return self._send(mit.DISABLE)

    def hear(self, message: can.Message, master_id: int) -> bool:
        """True if it is this drive's reply."""
        if message.is_extended_id or message.is_error_frame or message.is_remote_frame:
            return False
        reply, can_id = mit.parse_reply(bytes(message.data), self._ranges), self.settings.can_id
        if not (reply and reply.drive == can_id and message.arbitration_id in (master_id, can_id)):
            return False
        self.answered, self.unanswered, self._is_new = True, 0, True
        self.replies += 1
        self.fault = self._judge(reply)
        position, wrap = reply.position, self._ranges.wrap
        if self._state:
            position += wrap * round((self._state.position - position) / wrap)
        self._state = DriveState(
            self._joint, position, reply.velocity, reply.torque, self._asked_at
        )
        return True

    def _send(self, data: bytes) -> bool:
        return self._send_frame(frame(self.settings, data))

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
            return "overspeed: the joint is about to turn faster than velocity_range can show"
        if self.temperature is not None and self.temperature > self.settings.max_temperature:
            return f"the drive is hotter than max_temperature, {self.settings.max_temperature:g} °C"
        return ""
