"""The serial chain against MuJoCo and against published equations."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world import chain
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.plant import Link, Plant
from mosaic_mr_ros.world.presets import PRESETS, variant

mujoco = pytest.importorskip("mujoco")  # rosdep has none


def random_chain(seed):
    """One to four joints of either kind, with nothing aligned."""
    random, links = np.random.default_rng(seed), []
    for index in range(1 + seed % 4):
        turn = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
        tensor = turn @ np.diag(random.uniform(0.02, 0.04, 3)) @ turn.T
        link = Link(
            name=f"joint{index}",
            kind=str(random.choice(["revolute", "prismatic"], p=[0.6, 0.4])),
            **{key: tuple(random.normal(0, 0.2, 3)) for key in ("origin", "axis", "centre")},
            **{key: random.uniform(0.1, 0.5) for key in ("damping", "stiffness", "back_emf")},
            **{key: random.uniform(0.5, 2) for key in ("mass", "gain", "zero")},
            orientation=tuple(random.uniform(-3, 3, 3)),
            inertia=(*tensor.diagonal(), tensor[0, 1], tensor[0, 2], tensor[1, 2]),
            torque_limit=None if index == 1 else 2,
            max_speed=10,
        )
        links.append(link)
    return Plant(tuple(links), tuple(random.normal(0, 0.2, 3)), period=0.02)


def in_mujoco(plant, payload=0.0):
    def words(values):
        return " ".join(map(str, values))

    bodies = drives = ""
    for link in plant.links:
        kind = "slide" if link.kind == "prismatic" else "hinge"
        bodies += f"""<body pos="{words(link.origin)}" euler="{words(link.orientation)}">
            <joint name="{link.name}" type="{kind}" axis="{words(link.axis)}" ref="{link.zero}"
                damping="{link.damping}" stiffness="{link.stiffness}" springref="{link.zero}"/>
            <inertial pos="{words(link.centre)}" mass="{link.mass}"
                fullinertia="{words(link.inertia)}"/>"""
        drives += f"""<general joint="{link.name}" gainprm="{link.gain}" biastype="affine"
            biasprm="0 0 {-link.gain * link.back_emf}"/>"""
    model = mujoco.MjModel.from_xml_string(f"""<mujoco>
        <compiler angle="radian" eulerseq="XYZ"/>
        <option integrator="RK4" timestep="0.001" gravity="0 0 {-plant.gravity}">
            <flag energy="enable"/></option>
        <worldbody>{bodies}<body name="tip" pos="{words(plant.tip)}"><site name="tip"/>
            <inertial pos="0 0 0" mass="{payload}" diaginertia="0 0 0"/></body>
        {"</body>" * len(plant.links)}</worldbody><actuator>{drives}</actuator></mujoco>""")
    return model, mujoco.MjData(model)


def without(plant, *names):
    return replace(plant, links=tuple(k.changed(**dict.fromkeys(names, 0)) for k in plant.links))


PLANTS = {
    **PRESETS,
    # MuJoCo's dry friction is a constraint, and ours is smooth.
    **{f"{name}-variant": without(variant(p, 1), "coulomb") for name, p in PRESETS.items()},
    **{f"random-{seed}": random_chain(seed) for seed in range(8)},
}


@pytest.mark.parametrize("name", PLANTS)
def test_motion_and_tip_agree_with_mujoco(name):
    plant, random = PLANTS[name], np.random.default_rng(0)
    payload = plant.links[-1].mass / 4
    model, data = in_mujoco(plant, payload)
    world = ChainWorld(plant, plugins=["payload"], payload={"mass": payload})
    data.qpos, data.qvel = random.uniform(-2, 2, (2, len(plant.links)))
    world.reset(data.qpos, data.qvel)
    for _ in range(10):
        command = data.ctrl[plant.driven] = plant.torque_limits * random.uniform(-0.3, 0.3)
        world.step(command, plant.period)
        mujoco.mj_step(model, data, round(plant.period / model.opt.timestep))
    mujoco.mj_forward(model, data)
    assert world.positions == pytest.approx(data.qpos, abs=1e-5)
    assert world.velocities == pytest.approx(data.qvel, abs=2e-4)
    assert plant.tip_at(data.qpos) == pytest.approx(data.site("tip").xpos, abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_the_equations_with_a_load_agree_with_mujoco(seed):
    plant, load = without(random_chain(seed), "back_emf"), chain.Load(0.3, (1.0, -2.0, 3.0), 13.0)
    (model, data), count = in_mujoco(plant, load.payload), len(plant.links)
    data.qpos, data.qvel = np.random.default_rng(seed).uniform(-2, 2, (2, count))
    mujoco.mj_forward(model, data)
    jacobian = np.zeros((3, count))
    mujoco.mj_jacSite(model, data, jacobian, None, 0)
    force = load.force + load.curl * np.cross(data.xaxis[-1], jacobian @ data.qvel)
    data.qfrc_applied = jacobian.T @ force
    mujoco.mj_forward(model, data)
    terms = chain.equations(plant.records, load, data.qpos.copy(), data.qvel.copy())
    assert np.linalg.solve(terms[:, :-1], -terms[:, -1]) == pytest.approx(data.qacc, rel=1e-6)


@pytest.mark.parametrize("name", ["cart_pole", "rotary", "acrobot", "random-2", "random-7"])
def test_energy_is_conserved_without_friction(name):
    plant = without(PLANTS[name], "damping", "back_emf")
    (model, data), world, energies = in_mujoco(plant), ChainWorld(plant), []
    world.reset(plant.zeros + 1.5)
    for _ in range(20):
        data.qpos, data.qvel = world.positions, world.velocities
        mujoco.mj_forward(model, data)
        energies.append(data.energy.copy())
        world.advance(0 * plant.torque_limits, 0.1)
    potential, kinetic = np.transpose(energies)
    assert np.ptp(potential + kinetic) < 1e-4 * kinetic.max()


def accelerations(plant, positions, velocities, torques):
    terms = chain.equations(plant.records, chain.Load(), np.array(positions), np.array(velocities))
    return np.linalg.solve(terms[:, :-1], torques - terms[:, -1])


def test_the_cart_pole_follows_pilcos_equations():
    speed, angle, spin, force = 0.7, 2.0, -3.0, 4.0
    sine, cosine, net = math.sin(angle), math.cos(angle), force - 0.1 * speed
    divisor = 4 - 1.5 * cosine**2
    cart = (0.5 * spin**2 * sine + 1.5 * 9.81 * sine * cosine + 4 * net) / divisor
    pole = (-0.75 * spin**2 * sine * cosine - 6 * 9.81 * sine - 6 * net * cosine) / (0.5 * divisor)
    found = accelerations(PRESETS["cart_pole"], [0.3, angle], [speed, spin], [force, 0])
    assert found == pytest.approx([cart, pole])


def test_a_variant_depends_on_its_seed_and_keeps_the_limits():
    rotary = PRESETS["rotary"]
    first = variant(rotary, 1)
    assert first == variant(rotary, 1) != variant(rotary, 2)
    assert np.subtract(first.joints["arm"]["travel"], first.start[0]) == pytest.approx(
        rotary.joints["arm"]["travel"]
    )
    assert first.joints["pole"] == rotary.joints["pole"] == {"kind": "revolute", "max_speed": 40}
    assert first.tip_at(first.start)[2] == pytest.approx(first.tip[2])  # it starts hanging


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"axis": (0, 0, 0)}, "pole: axis: must not be zero"),
        ({"mass": 0}, "pole: mass"),
        ({"inertia": (1, 1, 1, 2, 0, 0)}, "positive definite"),
        ({"kind": "ball"}, "revolute"),
        ({"travel": (1, -1)}, "lower < upper"),
        ({"name": "cart"}, "two joints are named cart"),
    ],
)
def test_an_impossible_link_is_refused_by_name(values, cause):
    plant = PRESETS["cart_pole"]
    with pytest.raises(InputError, match=cause):
        replace(plant, links=(plant.links[0], plant.links[1].changed(**values)))
