"""`zero` and the pre-flight's analysis on mechanisms with several joints, on a made-up clock."""

import math

import numpy as np
import pytest
from mechanism_rig import NOISY, Rig, changed, parameters

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety import arming, preflight
from mosaic_mr_ros.safety.link import Link
from mosaic_mr_ros.safety.nudge import Nudge
from mosaic_mr_ros.safety.response import response
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.world import chain


class Checked(Rig):
    """What the command does, through the guard."""

    def __init__(self, plant, **options):
        super().__init__(plant, step=0.01, **{**NOISY, "delay": {"state": 0.02}, **options})
        self.links = {n: Link(n, joint.scale) for n, joint in self.gate.settings.chain.items()}
        self.torques, self.samples = [], []

    def hear(self, message, now):
        super().hear(message, now)
        self.samples.append(self.gate.tracker.latest)
        for link in self.links.values():
            link.hear(*message, now)

    def rock(self, joint):
        """The joint's findings by name."""
        driven, links, began = self.gate.settings.driven, self.links, self.world.time
        rests = {n: (link.samples[0].angle, link.tracker.scale) for n, link in links.items()}
        nudge = Nudge(joint, driven[joint].torque_limit, rests, began)
        while not nudge.done:
            torque = nudge.torque([link.state() for link in links.values()], self.world.time)
            self.gate.command([torque * (name == joint) for name in driven], self.world.time)
            self.torques.append((self.world.time, *self.gate.update(self.world.time)))
            self.run(0.01)
        assert (nudge.problem, self.gate.cause) == ("", "")
        sent, *torques = np.array(self.torques).T
        traces = {name: link.trace(began) for name, link in links.items()}
        own = traces.pop(joint), sent, torques[list(driven).index(joint)]
        return {finding.name: finding for finding in response(*own, [*traces.values()])}


def inertia(rig, index):
    """What a joint's own command meets while the others are free."""
    start, link = rig.plant.start, rig.plant.links[index]
    mass = chain.equations(rig.plant.records, chain.Load(), start, 0 * start)[:, :-1]
    return 1 / np.linalg.inv(mass)[index, index] / link.gain


SHORT_TRACK = changed("cart_pole", cart={"travel": (-0.35, 0.35), "coulomb": 0.2})


@pytest.mark.parametrize(
    "plant", ["cart_pole", SHORT_TRACK, "rotary", "pendubot", "acrobot", "arm", "three_link_arm"]
)
def test_each_motors_sign_gain_and_delay_are_found(plant):
    rig = Checked(plant).arm()
    for name in rig.gate.settings.driven:
        found = rig.rock(name)
        assert found["torque"].level == found["delay"].level == "ok", found
        gain = float(found["torque"].text.split("about ")[1].split()[0])
        assert gain == pytest.approx(inertia(rig, rig.plant.names.index(name)), rel=0.25)
        assert float(found["delay"].text.split()[0]) == pytest.approx(20, abs=10)
    for link in rig.links.values():
        findings = [*preflight.motion(link), *preflight.carried(link.trace())]
        assert "FAIL" not in [finding.level for finding in findings]


@pytest.mark.parametrize(("elbow", "cause"), [(-1, "wrong sign"), (0, "is the ")])
def test_only_the_motor_that_is_wrong_fails(elbow, cause):
    rig = Checked("arm").arm()
    rig.powered[1] = elbow
    assert rig.rock("shoulder")["torque"].level == "ok"
    found = rig.rock("elbow")["torque"]
    assert found.level == "FAIL"
    assert cause in found.text


@pytest.mark.parametrize(
    ("joint", "scale", "cause"),
    [("cart", 1000, "mm/s. It must be in m/s"), ("pole", 57.3, "deg/s"), ("pole", -1, "sign")],
)
def test_a_wrong_velocity_is_found_on_its_own_joint(joint, scale, cause):
    rig = Checked("cart_pole")
    rig.spoil[joint] = lambda position, velocity: (position, scale * velocity)
    rig.world.reset([0, 0.6])
    for name, link in rig.run(2).links.items():
        found = next(preflight.motion(link))
        assert (found.level, cause in found.text) == (("ok", False), ("FAIL", True))[name == joint]


def test_a_pole_whose_encoder_is_dead_fails():
    rig = Checked("cart_pole").arm()
    rig.spoil["pole"] = lambda *_: (0.0, 0.0)
    rig.rock("cart")
    assert [finding.level for finding in preflight.carried(rig.links["pole"].trace())] == ["FAIL"]


@pytest.mark.parametrize("direction", [1, -1])
def test_zeroing_centres_the_cart_and_hangs_the_pole(direction):
    frames = {"cart": {"direction": direction}, "pole": {"hanging_position": math.pi}}
    rig = Checked("cart_pole", joints=frames)
    rig.spoil = {"cart": lambda p, v: (p + 7.0, v), "pole": lambda p, v: (p + 20.0, v)}
    limits, tracker = rig.run(1.1).gate.settings, rig.gate.tracker
    assert arming.not_hanging(tracker.latest, limits).startswith("pole: it is -1.99 rad from")
    at_rest = [[*preflight.rest(rig.links[n].trace(), j, n)][-1] for n, j in limits.chain.items()]
    assert [finding[:2] for finding in at_rest] == [("FAIL", "travel"), ("FAIL", "upright")]

    turns = [joint.turns for joint in tracker.joints.values()]
    for name, zero in arming.zeros(rig.samples, limits, turns).items():
        frames[name.split(".")[1]]["zero_position"] = zero
    rig.gate.rezero(zeroed := GuardSettings(**parameters(rig.plant, **frames)))
    assert not tracker.fault(rig.world.time)  # which would latch a guard that was cleared
    assert np.abs(tracker.latest.positions) == pytest.approx([0, math.pi], abs=0.002)
    rig.run(0.01)
    assert np.abs(tracker.latest.positions) == pytest.approx([0, math.pi], abs=0.002)
    assert not arming.not_hanging(tracker.latest, zeroed)


def test_zeroing_names_the_joint_that_moves():
    rig = Checked(changed("cart_pole", cart={"mass": 100}))
    rig.world.reset([0, 0.1])
    with pytest.raises(InputError, match="pole: it must have been at rest"):
        arming.zeros(rig.run(1.1).samples, rig.gate.settings, [0, 0])
