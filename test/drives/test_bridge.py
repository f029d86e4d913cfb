import math

import can
import pytest
from emulated_drive import SETTINGS, Drive

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.drives.bridge import Bridge, open_bus
from mosaic_mr_ros.drives.settings import BridgeSettings

ZERO, ENABLE, DISABLE = "7fff7ff0000007ff", "fffffffffffffffc", "fffffffffffffffd"


class Rig:
    """The bridge and the drive, stepped in turn on a made-up clock."""

    def __init__(self):
        settings = BridgeSettings(**SETTINGS)
        self.drive, self.bus, self.now = Drive(), open_bus(settings), 0.0
        self.bridge = Bridge(settings, self.bus)
        send = self.bus.send
        self.bus.send = lambda *args, **kwargs: (send(*args, **kwargs), self.drive.serve())

    def run(self, seconds, command=None):
        states = []
        for _ in range(round(seconds * 200)):
            if command is not None:
                self.bridge.command(command, self.now)
            states += self.bridge.tick(self.now)
            self.drive.move(0.005)
            self.now += 0.005
        return states

    def applies(self, torque):
        return self.drive.torque == pytest.approx(torque, abs=0.005)


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.bus.shutdown()
    rig.drive.bus.shutdown()


def test_zero_comes_before_enabling(rig):
    rig.run(0.005, [1.0])
    rig.run(0.05)
    assert rig.drive.frames[:4] == [ZERO, ZERO, ENABLE, ZERO]
    assert max(map(abs, rig.drive.torques)) < 0.005


def test_a_command_is_resent_until_it_is_old(rig):
    rig.run(0.05, [1.0])
    assert len(rig.run(0.1)) == 20
    assert rig.applies(1.0)
    rig.run(0.06)
    assert rig.applies(0.0)


@pytest.mark.parametrize(
    ("command", "torque"),
    [([-50.0], -2.0), ([math.nan], 0.0), ([math.inf], 0.0), ([], 0.0), ([1.0, 1.0], 0.0)],
)
def test_bad_commands(rig, command, torque):
    rig.run(0.05, [1.0])
    rig.run(0.005, command)
    assert rig.applies(torque)


@pytest.mark.parametrize("sign", [1, -1])
def test_position_is_unwrapped(rig, sign):
    for turn in range(400):
        rig.drive.position = sign * 0.5 * turn
        states = rig.run(0.005)
    assert states[0].position == pytest.approx(sign * 199.5, abs=0.001)


def test_a_silent_bus_gives_no_state_and_no_enabling(rig):
    rig.drive.connected = False
    assert not rig.run(0.05, [1.0])
    assert not rig.bridge.enabled
    assert "no reply from drive 1" in rig.bridge.problem()


def test_a_drive_that_comes_back_waits_for_a_zero(rig):
    rig.run(0.05, [1.0])
    rig.drive.connected = False
    assert not rig.run(0.12, [1.0])
    rig.drive.connected, rig.drive.torques = True, []
    assert rig.run(0.1, [1.0])
    assert max(map(abs, rig.drive.torques)) < 0.005
    rig.run(0.005, [0.0])
    rig.run(0.005, [1.0])
    assert rig.applies(1.0)


@pytest.mark.parametrize(
    ("cool", "status", "cause"),
    [
        ([65, 0], [65, 2], "over-current"),
        ([65, 0], [65, 6], "MOSFET over-temperature or unbalanced"),
        ([65, 0], [65, 7], "stalled"),
        ([65, 0], [65, 99], "fault 99"),
        ([65, 0], [121, 0], "max_temperature"),
        ([25, 0], [81, 0], "max_temperature"),
    ],
)
def test_a_fault_disables_until_it_is_cleared(rig, cool, status, cause):
    rig.drive.status = cool
    rig.run(0.05, [1.0])
    assert rig.bridge.drives["pendulum"].temperature == 25
    rig.drive.status = status
    assert not rig.run(0.005, [1.0])
    assert not rig.drive.enabled
    assert cause in rig.bridge.problem()
    assert cause in rig.bridge.clear()
    rig.drive.status = cool
    assert not rig.run(0.05, [1.0])
    assert not rig.bridge.clear()
    assert rig.run(0.05, [1.0])
    assert rig.drive.enabled
    assert rig.applies(0.0)


@pytest.mark.parametrize("mute", [False, True])
def test_a_drive_that_is_deaf_while_off_has_its_old_command_replaced_at_once(rig, mute):
    rig.drive.deaf, rig.drive.mute = True, mute
    assert rig.run(0.25)
    assert rig.drive.frames[rig.drive.frames.index(ENABLE) + 1] == ZERO
    assert abs(rig.drive.velocity) < 0.01
    rig.run(0.005, [1.0])
    assert rig.applies(1.0)
    assert rig.bridge.close()
    assert abs(rig.drive.setpoint) < 0.005


@pytest.mark.parametrize("frames", range(25, 95, 3))
def test_a_drive_that_is_deaf_while_off_is_zeroed_whenever_its_cable_comes_back(rig, frames):
    rig.drive.deaf = rig.drive.mute = True
    rig.run(0.25, [1.0])
    rig.drive.connected = False
    rig.run(frames / 200, [1.0])
    rig.drive.connected, rig.drive.torques = True, []
    assert rig.run(0.35, [1.0])
    assert max(map(abs, rig.drive.torques)) < 0.005


def test_a_drive_whose_replies_are_lost_gets_no_torque(rig):
    rig.drive.bus.send = lambda message: None
    assert not rig.run(0.6, [1.0])
    assert max(map(abs, rig.drive.torques)) < 0.005


def test_a_drive_that_is_mute_while_off_stays_off_until_its_fault_is_cleared(rig):
    rig.drive.deaf = rig.drive.mute = True
    rig.run(0.25, [1.0])
    for status, works in (([65, 2], False), ([65, 0], True)):
        rig.drive.status, rig.drive.frames = [65, 2], []
        assert not rig.run(0.4, [1.0])
        assert ENABLE not in rig.drive.frames
        rig.drive.status, rig.drive.torques = status, []
        assert not rig.bridge.clear()
        assert bool(rig.run(0.35, [1.0])) == rig.drive.enabled == works
        assert max(map(abs, rig.drive.torques)) < 0.005


@pytest.mark.parametrize(("cycles", "fed", "left"), [(1000, 1, 0), (100, 0, 0), (0, 1, 1)])
def test_the_drives_timeout_counts_cycles(rig, cycles, fed, left):
    rig.drive.timeout = cycles
    rig.run(0.05, [1.0])
    assert rig.applies(fed)
    rig.drive.move(0.025)
    assert rig.applies(left)


@pytest.mark.parametrize("saturates", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_speed_that_the_drive_cannot_report_disables_it(rig, saturates, sign):
    rig.drive.saturates = saturates
    rig.run(0.05)
    for speed in range(40, 60, 2):
        rig.drive.velocity = sign * speed
        assert bool(rig.run(0.005, [sign])) == rig.drive.enabled == (speed < 47.5)
    assert "velocity_range" in rig.bridge.problem()


def test_a_late_reply_has_the_time_of_its_frame(rig):
    rig.run(0.05)
    serve, rig.drive.serve = rig.drive.serve, lambda: None
    assert rig.bridge.tick(1.0) == []
    serve()
    assert rig.bridge.tick(1.1)[0].time == 1.0


def test_frames_of_others_are_no_state(rig):
    rig.run(0.05)
    rig.drive.connected = False
    for number, data, extended in [
        (0, "02" * 6, False),
        (0, "01" * 6, True),
        (5, "01" * 8, False),
        (0, "0101", False),
        (1, ZERO, False),
    ]:
        data = bytes.fromhex(data)
        rig.drive.bus.send(can.Message(arbitration_id=number, data=data, is_extended_id=extended))
    assert not rig.run(0.02)


def test_a_broken_bus_is_reported(rig):
    rig.run(0.05, [1.0])
    rig.bus.shutdown()
    assert not rig.run(0.12, [1.0])
    assert "closed bus" in rig.bridge.problem()
    assert not rig.bridge.close()


def test_closing_zeroes_and_disables(rig):
    rig.run(0.05, [1.0])
    assert rig.bridge.close()
    assert rig.drive.frames[-4:] == [ZERO, DISABLE] * 2


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"torque_range": None}, "torque_range"),
        ({"torque_limit": 19}, "above torque_range"),
        ({"max_speed": 50}, "max_speed must be under 47.5"),
        ({"interface": "no_such"}, "cannot open"),
    ],
)
def test_bad_settings_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        open_bus(BridgeSettings.parse(SETTINGS | values))
