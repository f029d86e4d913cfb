"""Three emulated drives on one virtual bus, on a made-up clock."""

import math

import pytest
from emulated_drive import RANGES, THREE_DRIVES, Drive

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.drives.bridge import Bridge, open_bus
from mosaic_mr_ros.drives.settings import BridgeSettings

JOINTS = THREE_DRIVES["joints"]


class Leg:
    def __init__(self):
        settings = BridgeSettings(**THREE_DRIVES)
        self.drives = {name: Drive(can_id=i) for i, name in enumerate(JOINTS, 1)}
        self.bus, self.now = open_bus(settings), 0.0
        self.bridge, send = Bridge(settings, self.bus), self.bus.send

        def exchange(*message, **options):
            send(*message, **options)
            for drive in self.drives.values():
                drive.serve()

        self.bus.send = exchange

    def run(self, seconds, command):
        """The last tick's states."""
        for _ in range(round(seconds * 200)):
            self.bridge.command(command, self.now)
            states = self.bridge.tick(self.now)
            self.now += 0.005
        return {state.joint: state for state in states}

    def applies(self, *torques):
        return [drive.torque for drive in self.drives.values()] == pytest.approx(torques, abs=0.005)


@pytest.fixture
def leg():
    leg = Leg()
    yield leg
    for each in (leg, *leg.drives.values()):
        each.bus.shutdown()


def test_each_drive_gets_its_own_element_and_reports_its_own_joint(leg):
    for position, drive in enumerate(leg.drives.values()):
        drive.position = position
    states = leg.run(0.02, [1.5, -9.0])
    assert leg.applies(1.5, 0, -1)
    assert [states[name].position for name in JOINTS] == pytest.approx([0, 1, 2], abs=0.001)
    assert leg.bridge.close()
    assert not any(drive.enabled for drive in leg.drives.values())


@pytest.mark.parametrize("command", [[1.0], [1.0, 1.0, 1.0], [1.0, math.nan]])
def test_one_bad_element_zeroes_all(leg, command):
    leg.run(0.02, [1.0, 1.0])
    leg.run(0.005, command)
    assert leg.applies(0, 0, 0)


@pytest.mark.parametrize("mute", [False, True])
@pytest.mark.parametrize("joint", JOINTS)
def test_a_fault_of_one_drive_disables_all_within_the_tick(leg, joint, mute):
    for drive in leg.drives.values():
        drive.mute = mute
    leg.run(0.25, [1.0, 1.0])
    assert leg.applies(1, 0, 1)
    leg.drives[joint].status = [65, 2]
    assert not leg.run(0.005, [1.0, 1.0])
    assert not any(drive.enabled for drive in leg.drives.values())
    assert leg.bridge.clear().startswith(f"{joint}: drive fault 2")
    leg.drives[joint].status = [65, 0]
    assert not leg.run(0.12, [1.0, 1.0])
    assert not leg.bridge.clear()
    assert list(leg.run(0.15, [1.0, 1.0])) == JOINTS
    leg.run(0.005, [0.0, 1.0])
    assert leg.applies(0, 0, 0)
    leg.run(0.005, [0.0, 0.0])
    leg.run(0.005, [1.0, 1.0])
    assert leg.applies(1, 0, 1)


@pytest.mark.parametrize("joint", JOINTS)
def test_while_one_drive_is_silent_the_others_get_zero(leg, joint):
    leg.run(0.02, [1.0, 1.0])
    leg.drives[joint].connected = False
    assert leg.run(0.11, [1.0, 1.0]).keys() == set(JOINTS) - {joint}
    assert all(abs(drive.torque) < 0.005 for drive in leg.drives.values() if drive.connected)
    assert leg.bridge.problem().startswith(f"{joint}: no reply from drive")
    leg.drives[joint].connected = True
    assert list(leg.run(0.05, [1.0, 1.0])) == JOINTS
    assert leg.applies(0, 0, 0)


def test_a_drive_that_never_answers_keeps_torque_from_all(leg):
    leg.drives["knee"].connected = False
    leg.run(0.05, [1.0, 1.0])
    assert leg.applies(0, 0, 0)
    assert not leg.bridge.close()


CART = {"kind": "prismatic", "torque_limit": 1, "max_speed": 1, "travel": [0, 1]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"drives": {"hip": RANGES}}, "needs drives.ankle"),
        ({"drives": {"hip": RANGES, "ankle": RANGES}}, "hip: another drive has can_id 1"),
        ({"drives": {"toe": RANGES}}, "drives.toe is none of the joints"),
        ({"drives": {"hip": {}}}, "drives.hip.torque_range is required"),
        ({"mechanism": {"ankle": {"torque_limit": 19}}}, "ankle: torque_limit is above"),
        ({"mechanism": {"hip": {"torque_limit": 1}, "knee": {"max_speed": 49}}}, "knee: max_speed"),
        ({"mechanism": {"hip": CART}}, "hip: .* must be revolute"),
        ({"can_id": 4}, "can_id is for one joint alone"),
        ({"rate": 1000, "bitrate": 500_000}, "do not fit on the bus"),
    ],
)
def test_bad_settings_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        BridgeSettings.parse(THREE_DRIVES | change)
