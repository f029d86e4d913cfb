"""Lagrange's equations of any serial chain: d/dt (M·v) = ½·vᵀ·∂M/∂q·v − ∂V/∂q − F + gain·u.

The mass matrix M, the potential V and the friction F are sums of terms. Multiplying all weights
changes nothing, so they are scaled to give the first joint an inertia of 1.
"""

import math
from collections.abc import Iterator

from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.chain.terms import (
    LINEAR,
    MAX_OUTPUTS,
    SIGN,
    SQUARE,
    TABLE,
    Term,
    alone,
    make_basis,
    output,
    products,
    tabulate,
)
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.lanes import Block, Lanes, at_least, matrix, solve, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

NAME = "lagrangian-forward"
# The outputs: M[i, j] at MAX_JOINTS·i + j for i ≤ j, V, each joint's F, and each input's drive.
POTENTIAL, FRICTION, DRIVE = MAX_JOINTS**2, MAX_JOINTS**2 + 1, MAX_JOINTS**2 + 1 + MAX_JOINTS
# A drive's terms are the command, and its first and second difference over `lag`.
DRIVE_TERMS, _SHORTEST_LAG, _LONGEST_DELAY = 3, 0.02, 0.1
SYSTEM = MAX_JOINTS + 1  # columns for a mass matrix and its forces
_STIFFEST = 1.5  # time constants of friction in one step
_LEAST_PIVOT = 0.01  # of a joint's inertia: what the joints before it can never relieve it of

# Priors are accelerations, from a joint's `max_speed`, which a fall or a second's drive reaches.
_FALL, _DRIVE = 1 / 6, 10.0  # times its square; times itself
_DAMPING, _BACK_EMF, _CURL = 0.1, 1.0, 0.2  # times itself
_FAINT = 0.02  # of the fall: dry friction, an offset, a cable's spring, a tilted track
_BY_DEGREE = (1.0, 0.5, 0.1)  # a term's prior, for each joint that it depends on
_CHANGE = 0.1  # of a prior, by which a load may change its weight


def make_forward_basis(chain: Record) -> Record:
    return make_basis(chain, [*_inertias(chain), *_potential(chain), *_forces(chain)], 2)


def _term(
    output: int, factors: tuple[int, ...], prior: float, group: object, **rest: object
) -> Term:
    return Term(output, factors, prior, _CHANGE * prior, (output, group), **rest)  # type: ignore[arg-type]


def _inertias(chain: Record) -> Iterator[Term]:
    count, revolute = chain["joints"], chain["revolute"]
    for i in range(count):
        for j in range(i, count):
            # Only the joints after i move the bodies that it carries, relative to its axis.
            beyond = int(revolute[i]) + int(revolute[j])
            highest = [0 if k <= i else 1 if k <= j else beyond for k in range(count)]
            for degrees, choices in products(chain, highest):
                prior = math.prod(_BY_DEGREE[degree] for degree in degrees)
                for factors in choices:
                    yield _term(MAX_JOINTS * i + j, factors, prior, degrees, couples=(i, j))


def _potential(chain: Record) -> Iterator[Term]:
    for degrees, choices in products(chain, [1] * chain["joints"]):
        if involved := [joint for joint, degree in enumerate(degrees) if degree]:
            last = involved[-1]
            prior = _FALL * chain["max_speed"][last] ** 2 * _BY_DEGREE[1] ** (len(involved) - 1)
            prior *= 1 if chain["revolute"][involved].all() else _FAINT
            for factors in choices:
                yield _term(POTENTIAL, factors, prior, degrees, couples=(last, last))
    for joint in range(chain["joints"]):
        prior = _FAINT * _FALL * chain["max_speed"][joint] ** 2 * (not chain["periodic"][joint])
        yield _term(POTENTIAL, alone(joint, SQUARE), prior, joint, couples=(joint, joint))


def _forces(chain: Record) -> Iterator[Term]:
    count, drives = chain["joints"], chain["drives"][: chain["inputs"]]
    for joint in range(count):
        which, speed, own = FRICTION + joint, chain["max_speed"][joint], (joint, joint)
        damping = speed * (_BACK_EMF if joint in drives else _DAMPING)
        faint = _FAINT * _FALL * speed**2
        yield _term(which, (), faint / 2, "dry", speed=(joint, SIGN), couples=own)
        yield _term(which, (), damping, "viscous", speed=(joint, LINEAR), couples=own)
        yield Term(which, (), faint / 4, faint, (which, "offset"), couples=own)
        # A field at an arm's hand turns the speed of one joint into a force on another.
        for other in (each for each in drives if each != joint and joint in drives):
            prior = _CURL * chain["max_speed"][other]
            for degrees, choices in products(chain, [0] + [1] * (count - 1)):
                for factors in choices if sum(degrees) < 2 else ():
                    moving, pair = (other, LINEAR), (joint, other)
                    yield Term(
                        which, factors, prior, 5 * prior, (which, other, degrees), moving, pair
                    )
    for index, joint in enumerate(drives):
        gain = _DRIVE * chain["max_speed"][joint]
        for order in range(DRIVE_TERMS):
            prior = gain * 0.2**order
            yield Term(DRIVE + index, (), prior, 0.0, (index, order), couples=(joint, joint))


@inner
def lag(chain: Record) -> float:
    return max(chain.period, _SHORTEST_LAG)


@hot
def gain(basis: Record, weights: Array, index: int) -> float:
    return weights[gain_term(basis, index)]


@hot
def gain_term(basis: Record, index: int) -> int:
    """The first of an input's terms."""
    return basis.first[DRIVE + index]


@hot
def input_count(basis: Record) -> int:
    """A reward's basis has none."""
    return (basis.first[MAX_OUTPUTS] - basis.first[DRIVE]) // DRIVE_TERMS


@hot
def stiction(basis: Record, weights: Array, joint: int, sign: float) -> float:
    """The variance of dry friction, which near rest is anything up to its size."""
    return (weights[dry_term(basis, joint)] * (1 - abs(sign))) ** 2


@hot
def dry_term(basis: Record, joint: int) -> int:
    """The viscous term follows it."""
    return basis.first[FRICTION + joint]


@inner
def delay(chain: Record, model: Record) -> float:
    """The loop's delay, s, from the weights of the commands' first differences."""
    lags = 0.0
    for index in range(chain.inputs):
        first = gain_term(model, index)
        lags += model.weights[first + 1] / model.weights[first] / chain.inputs
    return min(lags * lag(chain), _LONGEST_DELAY) if lags > 0 else 0.0


@hot
def inertial_forces(
    count: int, state: Block, i: int, j: int, parts: tuple[Lanes, ...], forces: Block
) -> None:
    """Add ½·vᵀ·∂M/∂q·v for one entry of M, whose value and slopes are `parts`."""
    energy = (0.5 if i == j else 1.0) * state[count + i] * state[count + j]
    for joint in range(1, count):
        forces[joint] += energy * parts[1 + joint]


@inner
def equations(model: Record, state: Block, system: Block) -> None:
    """Fill a [MAX_JOINTS, SYSTEM] block with M, and after it all forces but the drives'."""
    count, table, forces = model.joints, matrix(TABLE, 2), vector(MAX_JOINTS)
    tabulate(model, state, table)
    potential = output(model, POTENTIAL, table)
    for joint in range(count):
        friction = output(model, FRICTION + joint, table)[0]
        forces[joint] = model.bias[joint] - potential[1 + joint] - friction
    for i in range(count):
        for j in range(i, count):
            parts = output(model, MAX_JOINTS * i + j, table)
            system[i, j] = system[j, i] = parts[0]
            inertial_forces(count, state, i, j, parts, forces)
            rate = table[0, 1]
            for joint in range(1, count):
                rate += parts[1 + joint] * state[count + joint]
            forces[i] -= rate * state[count + j]
            if i != j:
                forces[j] -= rate * state[count + i]
    for joint in range(count):
        system[joint, count] = forces[joint]


@hot
def least_pivots(scale: Array) -> tuple[float, float, float]:
    return _LEAST_PIVOT * scale[0], _LEAST_PIVOT * scale[1], _LEAST_PIVOT * scale[2]


@inner
def rates(
    chain: Record, model: Record, state: Block, command: Block, dt: float, out: Block
) -> None:
    """The time derivative of a state, for a step of `dt`."""
    count, system = chain.joints, matrix(MAX_JOINTS, SYSTEM)
    equations(model, state, system)
    for index in range(chain.inputs):
        system[chain.drives[index], count] += gain(model, model.weights, index) * command[index]
    for joint in range(count):
        # A geared joint may settle within a step. More inertia is stable, and ends as fast.
        damping = model.weights[dry_term(model, joint) + 1] / model.max_speed[joint]
        system[joint, joint] = at_least(system[joint, joint], damping * dt / _STIFFEST)
    solve(system, count, 1, least_pivots(model.scale))
    for joint in range(count):
        out[joint], out[count + joint] = state[count + joint], system[joint, count]


@inner
def advance(chain: Record, model: Record, state: Block, command: Block, dt: float) -> None:
    """Move a state on in place, by one step of Runge and Kutta's method."""
    size, start, stage, rate = (
        2 * chain.joints,
        vector(MAX_STATES),
        vector(MAX_STATES),
        vector(MAX_STATES),
    )
    for axis in range(size):
        start[axis] = stage[axis] = state[axis]
    for share, ahead in ((1 / 6, 0.5), (1 / 3, 0.5), (1 / 3, 1.0), (1 / 6, 0.0)):
        rates(chain, model, stage, command, dt, rate)
        for axis in range(size):
            state[axis] += share * dt * rate[axis]
            stage[axis] = start[axis] + ahead * dt * rate[axis]
