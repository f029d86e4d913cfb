"""The kinematics and dynamics of a rigid serial chain, in the frame of its base."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.state import Array, Record
from mosaic_mr_ros.world.pendulum import STICTION_SPEED
from mosaic_mr_ros.world.vectors import (
    UNTURNED,
    ZERO,
    Quaternion,
    Vector,
    about,
    add,
    compose,
    cross,
    dot,
    rotate,
    scale,
    store,
    subtract,
    unrotate,
    vector,
)

_LONGEST_STEP = 0.005  # s; at 40 rad/s, RK4 then errs by less than a part in 10⁵ a step

# `plant.py:Link` as kernels take it. The last row is the tip, which no joint moves.
LINK = np.dtype(
    [
        ("prismatic", bool),
        *((name, float) for name in ("zero", "mass", "damping", "coulomb", "stiffness", "gravity")),
        *((name, float, 3) for name in ("origin", "axis", "centre")),
        ("orientation", float, 4),
        ("inertia", float, (3, 3)),
    ],
    align=True,
)
# A link's frame, and the motion that a unit speed of its joint gives to a point and to a body.
_FRAME = np.dtype(
    [(name, float, 3) for name in ("origin", "axis", "linear", "angular")]
    + [("rotation", float, 4)]
)


class Load(NamedTuple):
    """What acts at the far end of a link, by default the tip. All but the indices are floats."""

    payload: float = 0.0  # a point mass, kg
    force: Vector = ZERO  # N
    curl: float = 0.0  # N s/m: a force across the tip's velocity, about the last joint's axis
    payload_link: int = -1
    force_link: int = -1


@inner
def _quaternion(array: Array) -> Quaternion:
    return array[0], (array[1], array[2], array[3])


@inner
def _place(links: Array, positions: Array, frames: Array) -> None:
    """Forward kinematics: each link's frame, and then the tip's."""
    origin, rotation = ZERO, UNTURNED
    for index in range(len(links)):
        link, frame = links[index], frames[index]
        origin = add(origin, rotate(rotation, vector(link.origin)))
        rotation = compose(rotation, _quaternion(link.orientation))
        axis = rotate(rotation, vector(link.axis))
        position = positions[index] - link.zero if index < len(positions) else 0.0
        if link.prismatic:
            origin = add(origin, scale(position, axis))
        else:
            rotation = compose(rotation, about(vector(link.axis), position))
        store(frame.origin, origin)
        store(frame.axis, axis)
        frame.rotation[0] = rotation[0]
        frame.rotation[1], frame.rotation[2], frame.rotation[3] = rotation[1]


@inner
def _angular_momentum(link: Record, rotation: Quaternion, spin: Vector) -> Vector:
    local, inertia = unrotate(rotation, spin), link.inertia
    x, y, z = vector(inertia[0]), vector(inertia[1]), vector(inertia[2])
    return rotate(rotation, (dot(x, local), dot(y, local), dot(z, local)))


@inner
def _carried(acceleration: Vector, spin: Vector, spin_up: Vector, lever: Vector) -> Vector:
    """The acceleration of a point at `lever` in a frame that turns."""
    return add(acceleration, add(cross(spin_up, lever), cross(spin, cross(spin, lever))))


@inner
def _jacobian(links: Array, frames: Array, joints: int, point: Vector, velocities: Array) -> Vector:
    """Store the Jacobian of a point that the first `joints` move. Returns the point's velocity."""
    velocity = ZERO
    for joint in range(joints):
        frame = frames[joint]
        linear, angular = vector(frame.axis), ZERO
        if not links[joint].prismatic:
            linear, angular = cross(linear, subtract(point, vector(frame.origin))), linear
        store(frame.linear, linear)
        store(frame.angular, angular)
        velocity = add(velocity, scale(velocities[joint], linear))
    return velocity


@inner
def _add_body(
    link: Record,
    mass: float,
    force: Vector,
    rotation: Quaternion,
    spin: Vector,
    spin_up: Vector,
    jacobian: Array,
    terms: Array,
) -> None:
    """Add one body's share of [M | b], through the frames of the joints that move it."""
    gyroscopic = cross(spin, _angular_momentum(link, rotation, spin))
    moment = add(_angular_momentum(link, rotation, spin_up), gyroscopic)
    for row in range(len(jacobian)):
        linear, angular = vector(jacobian[row].linear), vector(jacobian[row].angular)
        terms[row, len(terms)] += dot(linear, force) + dot(angular, moment)
        momentum = _angular_momentum(link, rotation, angular)
        for column in range(len(jacobian)):
            terms[row, column] += mass * dot(linear, vector(jacobian[column].linear))
            terms[row, column] += dot(momentum, vector(jacobian[column].angular))


@inner
def _assemble(
    links: Array, load: Load, positions: Array, velocities: Array, frames: Array, terms: Array
) -> None:
    """Fill `terms` with [M | b] of M·q̈ + b = τ, by Newton's and Euler's equations for each body.

    b holds gravity, the centrifugal and Coriolis terms, and the load; it holds no friction.
    """
    count = len(positions)
    _place(links, positions, frames)
    for row in range(count):
        for column in range(count + 1):
            terms[row, column] = 0.0
    # The motion of each frame when no joint accelerates. A base that rises stands for gravity.
    spin, spin_up, acceleration, before = ZERO, ZERO, (0.0, 0.0, links[0].gravity), ZERO
    for body in range(count):
        link, frame = links[body], frames[body]
        origin, rotation = vector(frame.origin), _quaternion(frame.rotation)
        acceleration = _carried(acceleration, spin, spin_up, subtract(origin, before))
        own, before = scale(velocities[body], vector(frame.axis)), origin
        if link.prismatic:
            acceleration = add(acceleration, scale(2.0, cross(spin, own)))
        else:
            spin, spin_up = add(spin, own), add(spin_up, cross(spin, own))
        lever = rotate(rotation, vector(link.centre))
        _jacobian(links, frames, body + 1, add(origin, lever), velocities)
        force = scale(link.mass, _carried(acceleration, spin, spin_up, lever))
        _add_body(link, link.mass, force, rotation, spin, spin_up, frames[: body + 1], terms)
        payload = load.payload if body == load.payload_link % count else 0.0
        pull = load.force if body == load.force_link % count else ZERO
        curl = load.curl if body == count - 1 else 0.0
        if payload or curl or dot(pull, pull):
            lever = rotate(rotation, vector(links[body + 1].origin))
            velocity = _jacobian(links, frames, body + 1, add(origin, lever), velocities)
            pull = add(pull, scale(curl, cross(vector(frame.axis), velocity)))
            force = subtract(scale(payload, _carried(acceleration, spin, spin_up, lever)), pull)
            point = links[count]  # the tip's row, which has no inertia
            _add_body(point, payload, force, rotation, spin, spin_up, frames[: body + 1], terms)


@inner
def _passive(link: Record, extra_coulomb: float, position: float, velocity: float) -> float:
    """The torque that a joint loses to friction and its spring."""
    coulomb = (link.coulomb + extra_coulomb) * math.tanh(velocity / STICTION_SPEED)
    return link.damping * velocity + coulomb + link.stiffness * (position - link.zero)


@inner
def _invert(terms: Array) -> None:
    """Replace M with its inverse by Gauss-Jordan. It is positive definite: no pivot is zero."""
    count = len(terms)
    for pivot in range(count):
        reciprocal, terms[pivot, pivot] = 1 / terms[pivot, pivot], 1.0
        for column in range(count):
            terms[pivot, column] *= reciprocal
        for row in range(count):
            if row != pivot:
                factor, terms[row, pivot] = terms[row, pivot], 0.0
                for column in range(count):
                    terms[row, column] -= factor * terms[pivot, column]


@inner
def _rate(
    links: Array, load: Load, acting: Array, state: Array, frames: Array, terms: Array, out: Array
) -> float:
    """Write the state's derivative to `out`. Returns a bound on its fastest decay, 1/s."""
    count, decay = len(terms), 0.0
    _assemble(links, load, state[0], state[1], frames, terms)
    _invert(terms)
    for joint in range(count):
        link, torque, coulomb = links[joint], acting[0, joint], acting[1, joint]
        terms[joint, count] += _passive(link, coulomb, state[0, joint], state[1, joint]) - torque
        decay += terms[joint, joint] * (link.damping + (link.coulomb + coulomb) / STICTION_SPEED)
        decay += math.sqrt(terms[joint, joint] * link.stiffness)
    for row in range(count):
        out[0, row], out[1, row] = state[1, row], 0.0
        for column in range(count):
            out[1, row] -= terms[row, column] * terms[column, count]
    return decay


@kernel
def step(links: Array, load: Load, acting: Array, state: Array, dt: float) -> Array:
    """The state after `dt`, by RK4.

    The rows of `state` are positions and velocities, and those of `acting` are torques and
    added Coulomb friction. Both have a column for each joint.
    """
    count = state.shape[1]
    frames, terms = np.empty(count + 1, _FRAME), np.empty((count, count + 1))
    start, end, probe, rate = state.copy(), state.copy(), state.copy(), state.copy()
    # Friction is stiff around rest, and RK4 is stable only on steps shorter than its time constant.
    decay = _rate(links, load, acting, state, frames, terms, rate)
    steps = max(1, math.ceil(dt * max(1 / _LONGEST_STEP, decay / 2) - 1e-9))
    h = dt / steps
    for _ in range(steps):
        for stage, (weight, reach) in enumerate(((1, 0.5), (2, 0.5), (2, 1.0), (1, 0.0))):
            _rate(links, load, acting, probe, frames, terms, rate)
            for row in range(2):
                for joint in range(count):
                    end[row, joint] += h * weight / 6 * rate[row, joint]
                    if stage == 3:
                        start[row, joint] = end[row, joint]
                    probe[row, joint] = start[row, joint] + h * reach * rate[row, joint]
    return end


@kernel
def equations(links: Array, load: Load, positions: Array, velocities: Array) -> Array:
    """[M | b] of M·q̈ + b = τ, where b includes friction and springs. Its shape is (n, n + 1)."""
    count = len(positions)
    terms = np.empty((count, count + 1))
    _assemble(links, load, positions, velocities, np.empty(count + 1, _FRAME), terms)
    for joint in range(count):
        terms[joint, count] += _passive(links[joint], 0.0, positions[joint], velocities[joint])
    return terms


@kernel
def points(links: Array, positions: Array) -> Array:
    """Where each joint is, and then the tip. The shape is (n + 1, 3)."""
    frames, places = np.empty(len(links), _FRAME), np.empty((len(links), 3))
    _place(links, positions, frames)
    for index in range(len(links)):
        store(places[index], vector(frames[index].origin))
    return places
