import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world.plugin import find_plugin, installed_plugins
from mosaic_mr_ros.world.world import World


def quiet(plugin, **values):
    """A weightless, frictionless and noiseless rod, so that its speed is the impulse so far."""
    return World(gravity=0, damping=0, noise=0, plugins=[plugin], **{plugin: values})


def truths(world, name, ticks, dt=0.05):
    seen = []
    for _ in range(ticks):
        world.step(0, dt)
        seen.append(world.truth[name])
    return seen


def test_energy_is_conserved_without_friction():
    world = World(damping=0, noise=0, start_angle=1)
    world.step(0, 20)
    assert world.velocity**2 / 2 + 9.81 * math.cos(world.angle) == pytest.approx(9.81 * math.cos(1))


@pytest.mark.parametrize("rate", [20, 200, 1000])
def test_noise_is_the_papers_at_any_rate(rate):
    world = World(gravity=0, damping=0, rate=rate)
    velocities = [world.step(0, 0.05).velocity for _ in range(400)]
    assert np.std(np.diff(velocities)) / 0.05 == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize(
    ("plugin", "values", "acceleration"),
    [
        ("wind", {"force": 5}, (9.81 + 5 * 0.5) / 2),
        ("payload", {"mass": 4}, (9.81 + 4 * 9.81 * 0.5) / (2 + 4 * 0.25)),
        ("friction", {"coulomb": 3}, (9.81 - 3) / 2),
        ("push", {"torque": -4}, (9.81 - 4) / 2),
    ],
)
def test_loads_give_newtons_acceleration(plugin, values, acceleration):
    world = World(inertia=2, length=0.5, damping=0, noise=0, plugins=[plugin], **{plugin: values})
    world.reset(math.pi / 2, 0.1)
    assert (world.step(0, 0.01).velocity - 0.1) / 0.01 == pytest.approx(acceleration, rel=1e-4)


def test_wind_cycles_on_time_until_it_is_set():
    world = quiet("wind", force=[0, 5], every=0.1)
    assert truths(world, "wind", 6) == [0, 0, 5, 5, 0, 0]
    world.set("wind", force=2)
    assert truths(world, "wind", 3) == [2, 2, 2]


def test_partner_flips_its_goal_when_tired():
    world = World(
        plugins=["partner", "grab"],
        start_angle=0,
        partner={"goal": [-1, 1], "torque_limit": 0.5, "fatigue": 0.999},
        grab={"hold": True},
    )
    assert truths(world, "partner_goal", 5, dt=1) == [-1, -1, 1, 1, -1]
    assert world.truth["partner_torque"] == -0.5


@pytest.mark.parametrize(("shape", "mean"), [("step", 1), ("half_sine", 2 / math.pi), ("sine", 0)])
def test_push_repeats_its_impulse(shape, mean):
    world = quiet("push", at=1, duration=0.5, every=2, torque=3, shape=shape)
    assert world.step(0, 1).velocity == 0
    assert world.step(0, 4).velocity == pytest.approx(2 * 3 * 0.5 * mean, abs=1e-3)


def test_grab_holds_against_the_motor_and_lets_go():
    world = quiet("grab", at=1, duration=5)
    world.step(1, 1.5)
    angle = world.angle
    held = world.step(15, 4.5)
    assert (held.angle, held.velocity, held.effort) == pytest.approx((angle, 0, 15), abs=1e-6)
    assert world.step(1, 1).velocity == pytest.approx(1)


def test_sensor_faults_have_their_stated_size_and_leave_the_motion_alone():
    clean = World(start_angle=2)
    faulty = World(
        start_angle=2,
        plugins=["encoder", "velocity_noise", "dropout"],
        dropout={"probability": 0.2},
    )
    pairs = [(clean.step(1, 0.005), faulty.step(1, 0.005)) for _ in range(2000)]
    true, read = np.array([pair for pair in pairs if pair[1]]).transpose(1, 2, 0)
    assert faulty.angle == clean.angle
    assert len(read[0]) == pytest.approx(1600, rel=0.05)
    assert np.abs(read[1] - true[1]).max() == pytest.approx(0.0015, rel=0.01)
    assert read[1] / 0.003 == pytest.approx(np.round(read[1] / 0.003))
    assert np.std(read[2] - true[2]) == pytest.approx(0.1, rel=0.1)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(state=st.floats(0, 0.2), command=st.floats(0, 0.2))
def test_delays_need_not_be_whole_steps(state, command):
    world = quiet("delay", state=state, command=command)
    reading = world.step(2, 0.5)
    assert world.velocity == pytest.approx(2 * (0.5 - command))
    assert reading.velocity == pytest.approx(2 * (0.5 - command - state))
    assert reading.time == pytest.approx(0.5)


def test_effort_is_the_mean_since_the_last_reading():
    world = World()
    world.advance(10, 0.001)
    world.advance(0, 0.004)
    assert world.read().effort == pytest.approx(2)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"plugins": ["gale"]}, "unknown plugin 'gale'.*wind"),
        ({"plugins": ["wind", "wind"]}, "wind is used twice"),
        ({"plugins": "wind"}, "plugins"),
        ({"wind": {"forse": 1}}, "unknown key wind.forse"),
        ({"wind": {"force": []}}, "wind.force"),
        ({"wind": {"force": [1, True]}}, "wind.force"),
        ({"wind": {"force": math.nan}}, "wind.force"),
        ({"push": {"torque": 1}}, "push is not listed in plugins"),
        ({"inertia": 0}, "inertia"),
    ],
)
def test_bad_settings_are_refused_by_name(values, cause):
    with pytest.raises(InputError, match=cause):
        World(**values)


def test_every_shipped_plugin_runs_on_its_defaults():
    names = installed_plugins()
    assert len(names) >= 10
    world = World(plugins=names)
    world.step(1, 1)
    assert math.isfinite(world.angle)


def test_another_package_adds_a_plugin(tmp_path, monkeypatch):
    (tmp_path / "lab_spring.py").write_text(
        "from mosaic_mr_ros.core.schema import Schema\n"
        "from mosaic_mr_ros.world.plugin import Plugin\n"
        "class Spring(Plugin):\n"
        "    class Settings(Schema):\n"
        "        stiffness: float = 1.0\n"
        "    def act(self, scene):\n"
        "        scene.external -= self.settings.stiffness * scene.angle\n"
    )
    metadata = tmp_path / "lab_spring-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: lab_spring\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[mosaic_mr_ros.plugins]\nspring = lab_spring:Spring\nbroken = lab_spring:Absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    world = quiet("spring", stiffness=4)
    world.reset(1)
    assert world.step(0, math.pi / 2).angle == pytest.approx(-1, abs=0.01)
    with pytest.raises(InputError, match=r"broken .* does not load"):
        find_plugin("broken")


@pytest.mark.parametrize(
    ("values", "command", "torque"),
    [
        ({"dead_band": 1}, 0.9, 0.0),
        ({"dead_band": 1}, -3.0, -2.0),
        ({"saturation": 2}, 2.0, 2 * math.tanh(1)),
    ],
)
def test_a_flawed_motor_gives_less_than_it_is_asked_for(values, command, torque):
    reading = quiet("motor", **values).step(command, 1)
    assert (reading.velocity, reading.effort) == pytest.approx((torque, torque))


def test_drag_sets_a_top_speed():
    assert quiet("drag", coefficient=0.5).step(-2, 10).velocity == pytest.approx(-2, rel=1e-3)


def test_a_magnet_pulls_hardest_at_its_width_and_is_no_partner():
    world = quiet("magnet", angle=1, torque=2, width=0.2)
    world.reset(1.2 + math.tau)
    assert world.step(0, 0.005).velocity == pytest.approx(-2 * 0.005)
    assert world.truth["partner_torque"] == 0


def test_the_wind_swings_about_its_schedule():
    forces = truths(quiet("wind", force=3, swing=2, swing_period=4), "wind", 4, dt=1)
    assert forces == pytest.approx([5, 3, 1, 3], abs=0.02)
