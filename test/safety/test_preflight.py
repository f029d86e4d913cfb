"""The pre-flight's analysis and its motion, on the simulator's world and a made-up clock."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.safety import preflight
from mosaic_mr_ros.safety.joint import JointSettings
from mosaic_mr_ros.safety.nudge import Nudge
from mosaic_mr_ros.safety.preflight import Trace
from mosaic_mr_ros.safety.response import response
from mosaic_mr_ros.world.world import World

SMALL = {"inertia": 0.14, "gravity": 2.8, "damping": 0.1, "coulomb": 0.093}


def rig(delay=0.0, noisy=True, **plant):
    plugins = ["delay", *(["encoder", "velocity_noise"] if noisy else [])]
    return World(plugins=plugins, delay={"state": delay / 2, "command": delay / 2}, **plant)


def listen(world, seconds=2.0):
    readings = [r for _ in range(round(seconds * 200)) if (r := world.step(0.0, 0.005))]
    time, *values = np.array(readings).T
    return Trace(time + world.time - time[-1], time + 1.7e9, *values)


def rock(world, limit, gain=1.0):
    trace = listen(world, 1.0)
    rows, torques = list(zip(*trace, strict=True)), []
    nudge = Nudge(limit, trace.position[-1], world.time)
    while not nudge.done:
        torques.append((world.time, nudge.torque(*rows[-1][2:4], world.time)))
        time, *values = world.step(gain * torques[-1][1], 0.005)
        rows.append((world.time, time + 1.7e9, *values))
    return nudge, Trace(*np.array(rows).T), *np.array(torques).T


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
    nudge, trace, sent, torque = rock(rig(delay, **plant), limit, sign)
    found = by_name([*preflight.motion(trace), *response(trace, sent, torque)])
    assert not nudge.problem
    assert found["torque"].level == ("ok" if sign > 0 else "FAIL")
    assert ("wrong sign" in found["torque"].text) == (sign < 0)
    assert (found["delay"].level, found["velocity"].level) == (level, "ok")
    assert number(found["delay"]) == pytest.approx(delay * 1e3, abs=8)
    assert number(found["effort"]) == pytest.approx(sign, abs=0.1)


def test_states_at_20_hz_without_stamps():
    _, trace, sent, torque = rock(rig(0.03), 15)
    slow = Trace(*(column[::10] for column in trace._replace(stamp=0 * trace.stamp)))
    found = by_name(
        [*preflight.signals(slow), *preflight.motion(slow), *response(slow, sent, torque)]
    )
    assert [found[name].level for name in ("joint states", "stamps", "torque")] == [
        "ok",
        "warn",
        "ok",
    ]
    assert found["velocity"].level != "FAIL"
    assert number(found["delay"]) == pytest.approx(30, abs=8)


def test_stalls_of_the_listening_computer_change_nothing():
    _, trace, sent, torque = rock(rig(0.02, **SMALL), 2)
    heard = np.where(sent % 1.2 < 0.15, sent - sent % 1.2 + 0.15, sent)
    found = by_name(response(trace, heard, torque))
    assert found["torque"].level == "ok"
    assert number(found["delay"]) == pytest.approx(20, abs=8)


def test_motion_that_has_another_cause_gives_no_verdict_on_the_sign():
    _, trace, sent, torque = rock(rig(), 15)
    (finding,) = response(trace, sent, torque[::-1])
    assert "does not follow" in finding.text


def test_a_dead_motor_fails_within_the_torque_cap():
    _, trace, sent, torque = rock(rig(), 15, gain=0.0)
    assert "did not move" in by_name(response(trace, sent, torque))["torque"].text
    assert np.abs(torque).max() == pytest.approx(0.3 * 15)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.floats(0.005, 4), st.floats(5, 100), st.floats(0.3, 10), st.floats(0, 0.05), st.booleans()
)
def test_any_pendulum_is_moved_gently(inertia, stiffness, strength, friction, reverse):
    gravity = inertia * stiffness
    world = rig(
        0.02, inertia=inertia, gravity=gravity, damping=0.05 * inertia, coulomb=friction * gravity
    )
    nudge, trace, _, torque = rock(world, strength * gravity, -1 if reverse else 1)
    assert not nudge.problem
    assert np.abs(trace.position - math.pi).max() < 0.3
    assert np.abs(torque).max() <= 0.3001 * strength * gravity


@pytest.mark.parametrize("state", [(0.31, 0.0), (0.0, -2.6), (math.nan, 0.0), (math.inf, 0.0)])
def test_the_motion_stops_for_good(state):
    nudge = Nudge(2.0, 0.0, 0.0)
    assert nudge.torque(0.0, 0.0, 0.0) != 0
    assert nudge.torque(*state, 0.01) == nudge.torque(0.0, 0.0, 0.02) == 0
    assert nudge.problem


@pytest.mark.parametrize("scale", [1, -1, 0, 0.5, 6, 57.3])
def test_velocity_must_agree_with_position(scale):
    trace = listen(rig(start_angle=2.6))
    found = by_name(preflight.motion(trace._replace(velocity=scale * trace.velocity)))
    assert found["velocity"].level == ("ok" if scale == 1 else "FAIL")
    assert number(found["velocity"]) == pytest.approx(scale, rel=0.05)
    assert found["encoder"].text == "steps of 0.003 rad"


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("offset", "level"), [(0.0, "ok"), (0.06, "warn"), (-2.0, "FAIL")])
def test_the_advised_upright_position_is_right(direction, offset, level):
    trace = listen(rig())
    joint = JointSettings(upright_position=offset, direction=direction)
    found = by_name(preflight.rest(trace, joint))
    assert found["upright"].level == level
    assert level == "ok" or "upright_position: -0.001" in found["upright"].text
    assert float(found["noise"].text.split()[-2]) == pytest.approx(0.1, rel=0.15)


def test_faulty_signals():
    trace = listen(rig())
    slow = Trace(*(column[::20] for column in trace))
    assert by_name(preflight.signals(slow))["joint states"].level == "FAIL"
    empty = trace._replace(velocity=trace.velocity * math.nan, effort=trace.effort * math.nan)
    found = by_name(preflight.signals(empty))
    assert (found["velocity"].level, found["effort"].level) == ("FAIL", "warn")
    frozen = trace._replace(velocity=trace.velocity + 1)
    assert by_name(preflight.rest(frozen, JointSettings()))["velocity"].level == "FAIL"
