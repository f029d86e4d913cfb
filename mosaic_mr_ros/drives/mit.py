"""Frames of the MIT mode of CubeMars AK drives (firmware V1 and V2).

Fields are packed most significant bit first, each linear over ± its range.
Command: position 16 | velocity 12 | kp 12 | kd 12 | torque 12.
Reply: id 8 | position 16 | velocity 12 | torque 12, and in 8 bytes temperature 8 | fault 8.
"""

import math
from typing import NamedTuple

ENABLE = bytes.fromhex("FFFFFFFFFFFFFFFC")
DISABLE = bytes.fromhex("FFFFFFFFFFFFFFFD")

# Past its range a velocity saturates, or wraps to the other sign. The margin lets a reply fall
# near the end of the range before it wraps.
READABLE_SPEED = 0.95  # of the range

FAULTS = {  # the firmware's codes, in a reply's last byte
    1: "over-temperature",
    2: "over-current",
    3: "over-voltage",
    4: "under-voltage",
    5: "encoder fault",
    6: "MOSFET over-temperature or unbalanced phase currents, depending on the firmware",
    7: "a stalled motor, on firmware that has this code",
}


class Ranges(NamedTuple):
    """The largest values that the firmware's fields can hold."""

    position: float  # rad
    velocity: float  # rad/s
    torque: float  # Nm

    @property
    def wrap(self) -> float:
        """The angle after which position repeats: 2¹⁶ counts, and no multiple of 2π."""
        return 2 * self.position * 2**16 / (2**16 - 1)


class Reply(NamedTuple):
    drive: int
    position: float
    velocity: float
    torque: float
    temperature_byte: int | None  # firmwares differ on its offset
    fault: int  # 0 if there is none, or if the firmware reports none


def torque_frame(torque: float, ranges: Ranges) -> bytes:
    """Pure torque: both gains zero. Saturates at the range, and NaN or infinity is zero."""
    share = min(max(torque / ranges.torque, -1.0), 1.0) if math.isfinite(torque) else 0.0
    # Zero lies between two counts; rounding that tie down gives the customary 7FF.
    count = math.ceil((share + 1) / 2 * 0xFFF - 0.5)
    return (0x7FFF << 48 | 0x7FF << 36 | count).to_bytes(8, "big")


def parse_reply(data: bytes, ranges: Ranges) -> Reply | None:
    """None if the frame has not the length of a reply."""
    if not 6 <= len(data) <= 8:
        return None
    bits = int.from_bytes(data[1:6], "big")
    # The seventh of only seven bytes is a voltage.
    temperature, fault = (data[6], data[7]) if len(data) == 8 else (None, 0)
    return Reply(
        data[0],
        ranges.position * (2 * (bits >> 24) / 0xFFFF - 1),
        ranges.velocity * (2 * (bits >> 12 & 0xFFF) / 0xFFF - 1),
        ranges.torque * (2 * (bits & 0xFFF) / 0xFFF - 1),
        temperature,
        fault,
    )
