"""The mechanisms that labs own, and random variants of them.

Where a link swings in gravity, position 0 is hanging.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.world.plant import Link, Plant
from mosaic_mr_ros.world.vectors import Vector, scale

_X, _Z, _DOWN = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, 0.0, -1.0)
_SWING = (0.0, -1.0, 0.0)  # the axis about which a hanging link swings towards +x
_THIN = 1e-3  # a rod's inertia about its own length, as a share of that across it

# A variant's sizes are within these factors of the preset's, so that its limits still suit.
_MASS_SPREAD, _LENGTH_SPREAD, _DAMPING_SPREAD = 1.4, 1.3, 2.0
# Its Coulomb friction is up to these shares of the weakest drive's torque. Bearings have less.
_DRIVEN_FRICTION, _PASSIVE_FRICTION = 0.02, 0.002


def _rod(along: Vector, mass: float, centre: float, inertia: float | None = None) -> dict[str, Any]:
    """A body along an axis. Without `inertia`, about its centre, it is a uniform rod."""
    across = inertia or mass * centre**2 / 3
    moments = [across * (_THIN if component else 1) for component in along]
    return {"mass": mass, "centre": scale(centre, along), "inertia": (*moments, 0, 0, 0)}


def _cart_pole() -> Plant:
    """That of MC-PILCO (Amadio et al., 2022), whose track has no ends."""
    cart = Link(
        name="cart",
        kind="prismatic",
        axis=_X,
        mass=0.5,
        inertia=(1e-3, 1e-3, 1e-3, 0, 0, 0),  # it never turns
        damping=0.1,
        torque_limit=10,
        max_speed=8,
        travel=(-1.8, 1.8),
    )
    pole = Link(name="pole", axis=_SWING, **_rod(_DOWN, 0.5, 0.25), max_speed=20)
    return Plant((cart, pole), scale(0.5, _DOWN), period=0.05)


def _rotary() -> Plant:
    """A Quanser QUBE-Servo 2, in volts, with its cable's spring. Published dampings differ."""
    resistance, motor_constant = 8.4, 0.042  # Ω, and Nm/A or V s/rad
    arm = Link(
        name="arm",
        axis=_Z,
        **_rod(_X, 0.095, 0.085 / 2),
        damping=2.7e-4,
        stiffness=2.4e-3,
        gain=motor_constant / resistance,
        back_emf=motor_constant,
        torque_limit=3,
        max_speed=20,
        travel=(-math.pi / 2, math.pi / 2),
    )
    pole = Link(
        name="pole",
        origin=scale(0.085, _X),
        axis=_X,
        **_rod(_DOWN, 0.024, 0.129 / 2),
        damping=5e-5,
        max_speed=40,
    )
    return Plant((arm, pole), scale(0.129, _DOWN), period=0.02)


def _double_pendulum(driven: str) -> Plant:
    """DFKI's design C.1, without friction or rotors, as in its simulation leaderboard."""
    links = []
    for name, origin, mass, centre, about_joint in (
        ("shoulder", 0.0, 0.52346023, 0.2, 0.03188720),
        ("elbow", 0.2, 0.62556772, 0.25569305, 0.05086985),
    ):
        body = _rod(_DOWN, mass, centre, about_joint - mass * centre**2)
        limits: dict[str, Any] = {"torque_limit": 6 if name == driven else None, "max_speed": 30}
        links.append(Link(name=name, origin=scale(origin, _DOWN), axis=_SWING, **body, **limits))
    return Plant(tuple(links), scale(0.3, _DOWN), period=0.02)


def _arm() -> Plant:
    """The human arm of Shadmehr and Mussa-Ivaldi (1994), in a horizontal plane."""
    shared: dict[str, Any] = {"axis": _Z, "torque_limit": 10, "max_speed": 8}
    shoulder = Link(
        name="shoulder",
        **_rod(_X, 1.93, 0.165, 0.0141),
        **shared,
        start=math.pi / 4,
        travel=(-0.8, 2.4),
    )
    elbow = Link(
        name="elbow",
        origin=scale(0.33, _X),
        **_rod(_X, 1.52, 0.19, 0.0188),
        **shared,
        start=math.pi / 2,
        travel=(0.1, 2.8),
    )
    return Plant((shoulder, elbow), scale(0.34, _X), period=0.02)


def _three_link_arm() -> Plant:
    """An arm in a vertical plane, whose drives can hold twice its weight at full reach."""
    links, origin = [], 0.0
    for name, mass, length, damping, torque_limit, max_speed in (
        ("shoulder", 1.5, 0.3, 0.1, 20, 8),
        ("elbow", 1.0, 0.25, 0.05, 10, 10),
        ("wrist", 0.5, 0.15, 0.02, 2, 15),
    ):
        link = Link(
            name=name,
            origin=scale(origin, _DOWN),
            axis=_SWING,
            **_rod(_DOWN, mass, length / 2),
            damping=damping,
            torque_limit=torque_limit,
            max_speed=max_speed,
            travel=(-2.6, 2.6),
        )
        links.append(link)
        origin = length
    return Plant(tuple(links), scale(origin, _DOWN), period=0.02)


PRESETS = {
    "cart_pole": _cart_pole(),
    "rotary": _rotary(),
    "pendubot": _double_pendulum("shoulder"),
    "acrobot": _double_pendulum("elbow"),
    "arm": _arm(),
    "three_link_arm": _three_link_arm(),
}


def preset(name: str) -> Plant:
    if name not in PRESETS:
        raise InputError(f"unknown mechanism {name!r} (valid: {', '.join(PRESETS)})")
    return PRESETS[name]


def variant(plant: Plant, seed: int) -> Plant:
    """`plant` with random masses, lengths, friction and joint zeros, and the same limits."""
    random = np.random.default_rng(seed)
    weakest = min((abs(k.gain) * k.torque_limit for k in plant.links if k.torque_limit), default=0)
    links, longer = [], 1.0
    for link in plant.links:
        origin = scale(longer, link.origin)  # it lies on the link before
        spreads = np.array([_MASS_SPREAD, _LENGTH_SPREAD, _DAMPING_SPREAD])
        heavier, longer, stickier = (spreads ** random.uniform(-1, 1, 3)).tolist()
        friction = weakest * (_DRIVEN_FRICTION if link.torque_limit else _PASSIVE_FRICTION)
        changed = link.changed(
            origin=origin,
            mass=heavier * link.mass,
            centre=scale(longer, link.centre),
            inertia=[heavier * longer**2 * moment for moment in link.inertia],
            damping=stickier * link.damping,
            coulomb=link.coulomb + random.uniform(0, friction),
            zero=random.uniform(-math.pi, math.pi),
        )
        links.append(changed)
    return replace(plant, links=tuple(links), tip=scale(longer, plant.tip))
