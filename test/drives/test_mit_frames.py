import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.drives import mit

RANGES = mit.Ranges(12.5, 50.0, 18.0)


@pytest.mark.parametrize(
    ("torque", "frame"),
    [
        (0.0, "7F FF 7F F0 00 00 07 FF"),
        (-0.0, "7F FF 7F F0 00 00 07 FF"),
        (math.nan, "7F FF 7F F0 00 00 07 FF"),
        (-math.inf, "7F FF 7F F0 00 00 07 FF"),
        (1.0, "7F FF 7F F0 00 00 08 71"),
        (9.0, "7F FF 7F F0 00 00 0B FF"),
        (18.0, "7F FF 7F F0 00 00 0F FF"),
        (19.0, "7F FF 7F F0 00 00 0F FF"),
        (-19.0, "7F FF 7F F0 00 00 00 00"),
    ],
)
def test_known_commands(torque, frame):
    assert mit.torque_frame(torque, RANGES) == bytes.fromhex(frame)


@pytest.mark.parametrize(
    ("frame", "reply"),
    [
        ("01 FF FF 00 0F FF", (1, 12.5, -50, 18, None, 0)),
        ("02 00 00 FF F0 00 9A", (2, -12.5, 50, -18, None, 0)),
        ("01 8A 3D 85 18 71 41 02", (1, 1.0, 1.990, 0.998, 65, 2)),
    ],
)
def test_known_replies(frame, reply):
    assert mit.parse_reply(bytes.fromhex(frame), RANGES) == pytest.approx(reply, abs=1e-3)


def test_a_short_frame_is_no_reply():
    assert mit.parse_reply(bytes(5), RANGES) is None


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_torque_is_within_half_a_count_and_sets_no_gain(torque):
    frame = mit.torque_frame(torque, RANGES).hex()
    assert frame[:13] == "7fff7ff000000"
    sent = int(frame[13:], 16) * 36 / 4095 - 18
    assert sent == pytest.approx(min(max(torque, -18), 18), abs=18.001 / 4095)
