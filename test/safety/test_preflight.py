"""The pre-flight's analysis and its motion, on the simulator's world and a made-up clock."""

import math
from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.safety import preflight
from mosaic_mr_ros.safety.link import Link
from mosaic_mr_ros.safety.nudge import Nudge
from mosaic_mr_ros.safety.response import effort, response
from mosaic_mr_ros.signals.limits import Limits
from mosaic_mr_ros.signals.scale import REVOLUTE
from mosaic_mr_ros.world.world import World

SMALL = {"inertia": 0.14, "gravity": 2.8, "damping": 0.1, "coulomb": 0.093}

State = namedtuple("State", "name position velocity effort stamp arrival count")
EPOCH = 1.7e9  # s, the stamps' origin


def rig(delay=0.0, count=0.003, **plant):
    plugins, delay = (
        ["delay", "encoder", "velocity_noise"],
        {"state": delay / 2, "command": delay / 2},
    )
    return World(plugins=plugins, delay=delay, encoder={"step": count}, **plant)


def at_rest(link, **frame):
    [rod] = Limits(torque_limit=1, **frame).chain.values()
    return preflight.rest(link.trace(), rod, "upright_position")


class Session:
    """What the command does, on a driver whose `spoil` maps each state to those that it sends."""

    def __init__(self, world, spoil=lambda state: [state], rate=200, pace=1.0):
        self.world, self.spoil, self.rate, self.pace = world, spoil, rate, pace
        self.link, self.torques, self._count = Link("rod"), [], 0
        self.motor = lambda torque: torque
        self._coming = []

    def step(self, torque):
        self.torques.append((self.world.time / self.pace, torque))
        steps = max(1, round(self.rate / 200))
        for _ in range(steps):
            time, position, velocity, effort = self.world.step(self.motor(torque), 0.005 / steps)
            self._count += 1
            if self._count % max(1, round(200 / self.rate)) == 0:
                state = State("rod", position, velocity, effort, time + EPOCH, time, self._count)
                self._coming += self.spoil(state)
        while self._coming and self._coming[0].arrival <= self.world.time:
            name, *values, stamp, arrival, _ = self._coming.pop(0)
            self.link.hear([name], [[v] for v in values], round(stamp * 1e9), arrival / self.pace)

    def listen(self, seconds=2.0):
        """The findings of a check without --move."""
        for _ in range(100):
            self.step(0.0)
        self.link.clear()
        for _ in range(round(seconds * 200)):
            self.step(0.0)
        found = list(preflight.signals(self.link))
        if len(self.link.samples) >= preflight.FEWEST_STATES:
            found += at_rest(self.link)
        return [*found, *preflight.motion(self.link)]

    def rock(self, limit):
        """The findings of a check with --move."""
        found, link = self.listen(), self.link
        rests = {"rod": (link.trace().position.mean(), REVOLUTE)}
        self.nudge = Nudge("rod", limit, rests, self.world.time)
        while not self.nudge.done:
            self.step(self.nudge.torque([link.state()], self.world.time))
        self.sent, self.torque = np.array(self.torques).T
        driven = link.trace(), self.sent, self.torque
        return [*found, *response(*driven), *preflight.motion(link), *effort(*driven)]


def changing(every=1, **fields):
    """Replace fields, in every so many states, by values or by functions of the true state."""

    def spoil(state):
        new = {name: value(state) if callable(value) else value for name, value in fields.items()}
        return [state if state.count % every else state._replace(**new)]

    return spoil


def filtered(seconds):
    velocity = 0.0

    def spoil(state):
        nonlocal velocity
        velocity += (state.velocity - velocity) * -math.expm1(-0.005 / seconds)
        return [state._replace(velocity=velocity)]

    return spoil


def bursts(seconds):
    return lambda state: math.ceil(state.arrival / seconds) * seconds


def dropping(share):
    random = np.random.default_rng(0)
    return lambda state: [state] * (random.random() > share)


def by_name(findings):
    return {finding.name: finding for finding in findings}


def number(finding):
    return float(finding.text.split()[0])


@pytest.mark.parametrize(("plant", "limit"), [({}, 15), (SMALL, 2)])
@pytest.mark.parametrize(
    ("delay", "level"), [(0, "ok"), (0.04, "ok"), (0.08, "warn"), (0.2, "FAIL")]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_sign_and_delay(plant, limit, delay, level, sign):
    session = Session(rig(delay, **plant))
    session.motor = lambda torque: sign * torque
    found = by_name(session.rock(limit))
    assert not session.nudge.problem
    assert found["torque"].level == ("ok" if sign > 0 else "FAIL")
    assert ("wrong sign" in found["torque"].text) == (sign < 0)
    assert (found["delay"].level, found["velocity"].level) == (level, "ok")
    assert number(found["delay"]) == pytest.approx(delay * 1e3, abs=8)
    assert number(found["effort"]) == pytest.approx(sign, abs=0.1)


# The driver's spoiling, and the session's and the plant's settings.
WORKING = {
    "20 Hz": {"rate": 20},
    "20 Hz without stamps": {"rate": 20, "spoil": changing(stamp=0)},
    "20 Hz with dropouts": {"rate": 20, "spoil": changing(170, name="elbow")},
    "1 kHz": {"rate": 1000},
    "repeated stamps": {"spoil": changing(stamp=lambda s: s.stamp // 1)},
    "backward stamps": {"spoil": changing(stamp=lambda s: 2 * EPOCH - s.stamp)},
    "a foreign clock": {"spoil": changing(stamp=lambda s: s.stamp - 86400)},
    "a clock that steps": {"spoil": changing(stamp=lambda s: s.stamp + 3600 * (s.arrival > 4))},
    "wrapped where it hangs": {
        "spoil": changing(position=lambda s: math.remainder(s[1], math.tau))
    },
    "hundreds of turns": {"spoil": changing(position=lambda s: s.position + 300 * math.tau)},
    "position glitches": {"spoil": changing(23, position=lambda s: s.position + 1.5)},
    "small glitches": {"spoil": changing(23, position=lambda s: s.position + 0.08)},
    "velocity glitches": {"spoil": changing(23, velocity=80.0)},
    "an occasional NaN": {"spoil": changing(50, position=math.nan, effort=math.nan)},
    "no effort": {"spoil": changing(effort=math.nan)},
    "zeros for effort": {"spoil": changing(effort=0.0)},
    "effort in counts": {"spoil": changing(effort=lambda s: -370 * s.effort)},
    "another publisher": {"spoil": lambda s: [s, s._replace(name="gripper", stamp=0)]},
    "each state twice": {"spoil": lambda s: [s, s]},
    "dropouts": {"spoil": dropping(0.3)},
    "bursts": {"spoil": changing(arrival=bursts(0.05))},
    "bursts without stamps": {"spoil": changing(arrival=bursts(0.02), stamp=0)},
    "filtered velocity": {"spoil": filtered(0.05)},
    "a quarter of real time": {"pace": 0.25},
    "256 counts": {"plant": {"count": math.tau / 256}},
    "stiction": {"plant": {"coulomb": 0.6}},
    "100 ms of delay": {"plant": {"delay": 0.1}},
    "a fast rod, filtered": {"plant": {"inertia": 0.1}, "spoil": filtered(0.03)},
}


@pytest.mark.parametrize("link", WORKING.values(), ids=WORKING)
def test_nothing_fails_on_a_link_that_the_controller_works_on(link):
    plant = link.get("plant", {})
    session = Session(rig(**plant), **{k: v for k, v in link.items() if k != "plant"})
    findings = session.rock(15)
    assert not session.nudge.problem
    assert not [finding for finding in findings if finding.level == "FAIL"]
    found = by_name(findings)
    assert found["torque"].level == found["upright"].level == "ok"
    assert found["velocity"].level != "skip"
    assert number(found["delay"]) == pytest.approx(1e3 * plant.get("delay", 0), abs=30)


BROKEN = {
    "10 Hz": ({"rate": 10}, "joint states", "needs 20 Hz"),
    "no velocity": ({"spoil": changing(velocity=math.nan)}, "velocity", "NaN"),
    "no position": ({"spoil": changing(position=math.inf)}, "position", "infinite"),
    "two NaN in a row": (
        {"spoil": lambda s: [s._replace(velocity=math.nan) if s.count % 99 < 2 else s]},
        "joint states",
        "NaN",
    ),
    "a jump": (
        {"spoil": changing(position=lambda s: s.position + (s.arrival > 1))},
        "joint states",
        "jumps",
    ),
    "frozen": ({"spoil": changing(position=math.pi, velocity=2.0)}, "joint states", ""),
    "a velocity offset": ({"spoil": changing(velocity=lambda s: s[2] + 1)}, "velocity", "still"),
}


@pytest.mark.parametrize(("link", "name", "cause"), BROKEN.values(), ids=BROKEN)
def test_a_link_that_stops_the_controller_fails(link, name, cause):
    findings = Session(rig(), **link).listen()
    assert any(f[:2] == ("FAIL", name) and cause in f.text for f in findings), findings


def test_a_gap_is_not_ok():
    found = by_name(Session(rig(), lambda s: [s] * (not 1 < s.arrival < 1.3)).listen())
    assert found["joint states"].level == "warn"


def test_stalls_of_the_listening_computer_change_nothing():
    session = Session(rig(0.02, **SMALL))
    session.rock(2)
    sent = session.sent
    heard = np.where(sent % 1.2 < 0.15, sent - sent % 1.2 + 0.15, sent)
    found = by_name(response(session.link.trace(), heard, session.torque))
    assert found["torque"].level == "ok"
    assert number(found["delay"]) == pytest.approx(20, abs=8)


def test_motion_that_has_another_cause_gives_no_verdict_on_the_sign():
    session = Session(rig())
    session.rock(15)
    (finding,) = response(session.link.trace(), session.sent, session.torque[::-1])
    assert "does not follow" in finding.text


def test_a_dead_motor_fails_within_the_torque_cap():
    session = Session(rig())
    session.motor = lambda torque: 0.0
    assert "did not move" in by_name(session.rock(15))["torque"].text
    assert np.abs(session.torque).max() == pytest.approx(0.3 * 15)


@pytest.mark.parametrize("ceiling", [0.5, 1.0])
def test_clipping_shows_in_the_effort_while_rocking(ceiling):
    session = Session(rig(0.03))
    session.motor = lambda torque: np.clip(torque, -ceiling, ceiling)
    found = by_name(session.rock(15))["effort"]
    assert (found.level, found.text.split()[:3]) == ("FAIL", ["clipped", "at", f"{ceiling:g}"])


@pytest.mark.parametrize(
    ("motor", "level"),
    [(lambda t: np.clip(t, -3, 3), "FAIL"), (lambda t: 0.6 * t, "warn"), (lambda t: t, "ok")],
)
def test_clipping_shows_in_the_effort_under_a_controllers_commands(motor, level):
    random = np.random.default_rng(0)
    session = Session(rig(0.03), changing(effort=lambda s: s.effort + random.normal(0, 0.1)))
    session.motor = motor
    for torque in random.uniform(-6, 6, 60).repeat(10):
        session.step(torque)
    (found,) = effort(session.link.trace(), *np.array(session.torques).T)
    assert found.level == level


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.floats(0.005, 4), st.floats(5, 100), st.floats(0.3, 10), st.floats(0, 0.05), st.booleans()
)
def test_any_pendulum_is_moved_gently(inertia, stiffness, strength, friction, reverse):
    gravity = inertia * stiffness
    world = rig(
        0.02, inertia=inertia, gravity=gravity, damping=0.05 * inertia, coulomb=friction * gravity
    )
    session = Session(world)
    session.motor = lambda torque: -torque if reverse else torque
    session.rock(strength * gravity)
    assert not session.nudge.problem
    assert np.abs(session.link.trace().position % math.tau - math.pi).max() < 0.3
    assert np.abs(session.torque).max() <= 0.3001 * strength * gravity


@pytest.mark.parametrize("state", [(0.31, 0.0), (0.0, -2.6), (math.nan, 0.0), (math.inf, 0.0)])
def test_the_motion_stops_for_good(state):
    nudge = Nudge("rod", 2.0, {"rod": (0.0, REVOLUTE)}, 0.0)
    assert nudge.torque([(0.0, 0.0)], 0.0) != 0
    assert nudge.torque([state], 0.01) == nudge.torque([(0.0, 0.0)], 0.02) == 0
    assert nudge.problem


SCALES = {1: "", -1: "sign", 0: "gear", 0.5: "gear", 6: "gear"}
SCALES |= {9.549: "rpm", 57.3: "deg/s", 0.1592: "rev/s"}


@pytest.mark.parametrize("rate", [20, 200])
@pytest.mark.parametrize(("scale", "cause"), SCALES.items())
def test_velocity_must_agree_with_position(scale, cause, rate):
    spoil = changing(velocity=lambda s: scale * s.velocity)
    found = by_name(Session(rig(start_angle=2.6), spoil, rate).listen())
    assert cause in found["velocity"].text
    assert found["velocity"].level == ("ok" if scale == 1 else "FAIL")
    assert number(found["velocity"]) == pytest.approx(scale, rel=0.05)
    assert rate == 20 or found["encoder"].text == "steps of 0.003 rad"


@pytest.mark.parametrize("scale", [9.549, 0.1592])
def test_rocking_names_the_velocitys_unit(scale):
    session = Session(rig(), changing(velocity=lambda s: scale * s.velocity))
    assert SCALES[scale] in by_name(session.rock(15))["velocity"].text


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("offset", "level"), [(0.0, "ok"), (0.06, "warn"), (-2.0, "FAIL")])
def test_the_advised_upright_position_is_right(direction, offset, level):
    session = Session(rig())
    session.listen()
    found = by_name(at_rest(session.link, upright_position=offset, direction=direction))
    assert found["upright"].level == level
    if level != "ok":
        advised = found["upright"].text.split("upright_position: ")[1].split(",")[0]
        assert float(advised) == pytest.approx(0, abs=0.0015)  # half a count
    assert float(found["noise"].text.split()[-2]) == pytest.approx(0.1, rel=0.15)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(*[st.floats(-4, 4) | st.floats()] * 3, st.integers(0, 10**9), st.floats(0, 0.2)),
        min_size=preflight.FEWEST_STATES,
    )
)
def test_any_states_get_a_verdict(states):
    link, now = Link("rod"), 0.0
    for *values, stamp, step in states:
        now += step + 1e-6
        link.hear(["rod"], [[value] for value in values], stamp, now)
    assert "joint states" in by_name([*preflight.signals(link), *preflight.motion(link)])
