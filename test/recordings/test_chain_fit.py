"""`fit` on recordings of simulated chains, whose true parameters are known."""

import json
import math
from functools import cache

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.recordings.chain.command import read
from mosaic_mr_ros.recordings.chain.fit import fit
from mosaic_mr_ros.recordings.chain.runs import Frame
from mosaic_mr_ros.world.chain_world import ChainWorld

CART = {"kind": "prismatic", "torque_limit": 10, "max_speed": 8, "travel": (-1.8, 1.8)}
SETTINGS = ChainSettings.parse({"joints": {"cart": CART, "pole": {"max_speed": 20}}})
CONFIG = """/**:
  ros__parameters:
    joints: [cart, pole]
    mechanism:
      cart: {kind: prismatic, torque_limit: 10, max_speed: 8, travel: [-1.8, 1.8], direction: -1}
      pole: {max_speed: 20, zero_position: 1.0}
"""
NAMED = "time,cart.position,pole.position,cart.velocity,pole.velocity,cart.force"
STEP = 0.01


@cache
def shaken(seconds=12.0, seed=0):
    """Rows of time, positions, velocities and force, with noise and 20 ms of delay."""
    world = ChainWorld("cart_pole", rate=1 / STEP)
    random, rows = np.random.default_rng(seed), []
    for step in range(round(seconds / STEP)):
        if step % 20 == 0:
            force = random.uniform(-6, 6) - 3 * world.positions[0] - world.velocities[0]
        rows.append([world.time, *world.positions, *world.velocities, force])
        world.step([rows[-3][5] if step >= 2 else 0.0], STEP)
    table = np.array(rows) + random.normal(0, [0, 5e-4, 2e-3, 0.01, 0.05, 0], (len(rows), 6))
    table.flags.writeable = False
    return table


def saved(path, table, header=NAMED):
    np.savetxt(path, table, "%.7f", ",", header=header, comments="")
    return path


def loaded(path, *columns):
    return read(path, SETTINGS.mechanism(), [Frame()] * 2, columns)


def assert_holds(file, table, atol=1e-5):
    [run] = file.runs
    np.testing.assert_allclose(
        np.hstack([run.positions, run.velocities]), table[::5, 1:5], atol=atol
    )
    np.testing.assert_allclose(run.torques(run.time)[:, 0], table[:-5:5, 5], atol=atol)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The output for a rig with a mirrored cart, and a pole that is wrapped about another zero."""
    folder = tmp_path_factory.mktemp("chain")
    table = shaken() * [1, -1, 1, -1, 1, -1]
    table[:, 2] = (table[:, 2] + 1.0) % math.tau
    (config := folder / "rig.yaml").write_text(CONFIG)
    path = saved(folder / "run.csv", table)
    assert main(["fit", str(path), "--config", str(config), "--out", str(folder)]) == 0
    return folder


def test_it_finds_the_plant_and_predicts_held_out_motion(folder):
    summary = json.loads((folder / "fit.json").read_text())
    cart, pole = summary["joints"].values()
    assert cart["inertia"]["value"] == pytest.approx(1.0, rel=0.05)
    assert pole["inertia"]["value"] == pytest.approx(0.5 * 0.5**2 / 3, rel=0.05)
    assert cart["damping"]["value"] == pytest.approx(0.1, abs=0.05)
    assert summary["delay"] == pytest.approx(0.02, abs=0.005)
    for joint in (cart, pole):
        errors = joint["held_out_rmse"]["0.2"]
        assert errors["velocity"] < 0.1 * errors["constant_velocity"]


def test_an_agent_swings_up_from_the_checkpoint_and_keeps_its_module(folder):
    agent = Agent.load(folder / "checkpoint.npz", **SETTINGS.model_dump())
    world = ChainWorld("cart_pole", rate=1 / STEP)
    assert (agent.origin, agent.module_counts.forward) == ("rig", 1)
    heights, command = [], [0.0]
    for _ in range(200):
        heights.append(-math.cos(world.positions[1]))
        reward = heights[-1] - 0.3 * world.positions[0] ** 2
        late, command = command, agent.act(world.positions, world.velocities, reward)
        world.step(late, 0.02)
        world.step(command, 0.03)
        agent.learn()
    assert min(heights[-40:]) > 0.95
    assert agent.module_counts.forward == 1
    assert agent.modules.forward["born"][agent.modules.forward["active"]] == 0


def test_positions_alone_predict_a_held_out_file(tmp_path):
    header = "t,cart_pos,pole_angle,u"
    seen = loaded(saved(tmp_path / "a.csv", shaken()[:600, [0, 1, 2, 5]], header))
    result = fit(SETTINGS, [seen], [loaded(saved(tmp_path / "b.csv", shaken(4.0, seed=1)))])
    errors = result.predictions[0.2].errors()
    assert not result.problem
    assert np.all(errors["velocity"] < 0.15 * errors["constant_velocity"])


@pytest.mark.parametrize(
    ("factors", "cause"),
    [([1, 1, 1, 1, 1, 0], "what the torque of cart does"), ([1, 1, 0, 1, 0, 1], "pole barely")],
)
def test_no_checkpoint_from_a_recording_that_shows_too_little(tmp_path, capsys, factors, cause):
    (config := tmp_path / "rig.yaml").write_text(CONFIG)
    path = saved(tmp_path / "a.csv", shaken()[:400] * factors)
    assert main(["fit", str(path), "--config", str(config), "--out", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().out
    assert not (tmp_path / "checkpoint.npz").exists()


@pytest.mark.parametrize(
    ("header", "factors", "columns"),
    [
        ("time,pos_meas1,pos_meas2,vel_meas1,vel_meas2,tau_meas1", 1, ()),
        ("t,q[0],q[1],dq[0],dq[1],u", 1, ()),
        (
            "t [ms],Cart pos [mm],Pole angle [deg],cart_vel_cm_s,poleVel,Force (N)",
            [1000, 1000, 180 / math.pi, 100, 1, 1],
            (),
        ),
        (
            "__time,/joint_states/cart/position,/joint_states/pole/position,"
            "/joint_states/cart/velocity,/joint_states/pole/velocity,"
            "/effort_controller/commands/data[0]",
            1,
            (),
        ),
        (
            "t,x,theta,x_dot,theta_dot,u",
            [1, 100, 1, 1, 1, 1],
            (
                "cart.position=x [cm]",
                "cart.velocity=x_dot",
                "pole.position=theta",
                "pole.velocity=theta_dot",
            ),
        ),
    ],
)
def test_columns_go_to_their_joints(tmp_path, header, factors, columns):
    table = shaken()[:200]
    assert_holds(loaded(saved(tmp_path / "a.csv", table * factors, header), *columns), table)


def test_a_controller_log_is_already_in_the_joints_frames(tmp_path):
    table = shaken()[:200:5]
    rows = [
        ",".join(map(str, [*row, before])) + ","
        for row, before in zip(table, np.roll(table[:, 5], 1), strict=True)
    ]
    header = NAMED.replace("force", "commanded_torque") + ",cart.applied_torque,trip"
    (path := tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    file = read(path, SETTINGS.mechanism(), [Frame(0.3, -1)] * 2)
    assert_holds(file, shaken()[:195])


def test_runs_are_cut_where_any_joint_is_lost_or_the_clock_starts_again(tmp_path):
    table = np.vstack([shaken()[:300], shaken()[:200]])
    table[100:150, 2] = np.nan
    runs = loaded(saved(tmp_path / "a.csv", table)).runs
    assert [round(run.duration, 2) for run in runs] == [0.95, 1.45, 1.95]


def test_a_bag_with_a_publisher_for_each_joint(tmp_path):
    store, table = get_typestore(Stores.LATEST), shaken()[:200]
    make, kinds = store.types, ("sensor_msgs/msg/JointState", "std_msgs/msg/Float64MultiArray")
    with Writer(tmp_path / "bag", version=9) as bag:
        states = bag.add_connection("/joint_states", kinds[0], typestore=store)
        forces = bag.add_connection("/effort_controller/commands", kinds[1], typestore=store)
        for row in table:
            now = round((100 + row[0]) * 1e9)
            command = make[kinds[1]](make["std_msgs/msg/MultiArrayLayout"]([], 0), row[5:])
            bag.write(forces, now - 1, store.serialize_cdr(command, kinds[1]))
            stamp = make["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
            for k, name in ((2, "pole"), (1, "cart")):
                fields = [name], row[[k]], row[[k + 2]], row[:0]
                state = make[kinds[0]](make["std_msgs/msg/Header"](stamp, ""), *fields)
                bag.write(states, now, store.serialize_cdr(state, kinds[0]))
    assert_holds(loaded(tmp_path / "bag"), table)


@pytest.mark.parametrize(
    ("header", "factors", "cause"),
    [
        (NAMED.replace("pole.position", "enc"), 1, "--column pole.position=HEADING"),
        (NAMED.replace("cart.position", "cart.position [deg]"), 1, "unknown unit of position"),
        ("t,left_pos,right_pos,a,b,u", 1, "could each be the cart.position"),
        ("t,joint_states/position[0],joint_states/position[1],a,b,u", 1, "could each be"),
        (NAMED, [1, 1000, 1, 1000, 1, 1], "cart: its distance from the middle"),
        (NAMED, [1, 1, 1, 1, 1, 1000], "cart: its torque"),
        (NAMED, [1, 1, 1, 1, -1, 1], "pole: velocity is -"),
    ],
)
def test_a_refusal_names_the_joint_and_the_cause(tmp_path, header, factors, cause):
    with pytest.raises(InputError, match=cause):
        loaded(saved(tmp_path / "a.csv", shaken()[:300] * factors, header))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--config", "rig.yaml", "--direction", "-1"], "--direction is for one joint"),
        (["--config", "rig.yaml", "--column", "position=x"], "one of time, cart.position"),
        (["--config", "rig.yaml"], "a fit needs 2 s"),
        (["--held-out", "a.csv"], "needs --config or --urdf"),
    ],
)
def test_refused_options(tmp_path, monkeypatch, capsys, options, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rig.yaml").write_text(CONFIG)
    assert main(["fit", str(saved(tmp_path / "a.csv", shaken()[:100])), *options]) == 2
    assert cause in capsys.readouterr().err
