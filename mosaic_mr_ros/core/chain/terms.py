"""Bases whose terms are products: a function of each joint's position, and one of a speed.

A basis has several outputs, and each is a weighted sum of its own terms.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.lanes import WIDTH, Block, Lanes, matrix, ramp, sine_cosine
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record, layout, record

MAX_TERMS, MAX_OUTPUTS, MAX_HARMONICS = 160, 16, 6
WEIGHTS = (float, MAX_TERMS)

# The functions of a position x are 1, x, x² and then `harmonic`. Those of a speed s, as a share of
# its limit, are 1, s, s², a smooth sign, abs(s), and two that level off.
ONE, LINEAR, SQUARE, SIGN, SIZE, LEVELS_EARLY, LEVELS_LATE = range(7)
FUNCTIONS = 16
TABLE = 2 * MAX_JOINTS * FUNCTIONS
_SPEEDS = MAX_JOINTS * FUNCTIONS
_STICTION = 0.02  # of s, over which the sign changes: a sharper one would need finer steps
_EARLY, _LATE = 0.12, 0.35  # of s, at which those two reach a half

POSES = 8 * WIDTH
_STRIDES = (0.8191725134, 0.6710436067, 0.5497004779)  # irrational, so that no pose repeats

type Factors = tuple[int, ...]  # a function for each joint's position

BASIS = layout(
    joints=int,
    harmonics=int,
    of_reward=bool,  # only a reward has the functions from SIZE on
    max_speed=EACH_JOINT,  # as it was first given
    middle=EACH_JOINT,  # of the poses that matter
    extent=EACH_JOINT,
    first=(int, MAX_OUTPUTS + 1),  # each output's first term, and then the number of terms
    factors=(np.uint8, (MAX_TERMS, MAX_JOINTS + 1)),  # places in a table
    group=(int, MAX_TERMS),
    couples=(int, (MAX_TERMS, 2)),
    prior=WEIGHTS,
    change=WEIGHTS,
)


class Term(NamedTuple):
    output: int
    positions: Factors
    prior: float  # deviation of its weight, in the fit's scale
    change: float  # the same, of its change from one context to the next
    group: object  # terms of one group are found relevant, or not, together
    speed: tuple[int, int] = (0, ONE)  # a joint, and a function of its speed
    couples: tuple[int, int] = (0, 0)  # the rows whose mean scale is its own


def harmonic(order: int) -> tuple[int, int]:
    """The sine and cosine of `order` times the position."""
    return 1 + 2 * order, 2 + 2 * order


def products(chain: Record, highest: Sequence[int]) -> Iterator[tuple[Factors, list[Factors]]]:
    """The degrees of each joint up to `highest`, each with the products that have them.

    Rigid bodies depend on an angle through its harmonics, and on a slide through its powers.
    """
    for degrees in itertools.product(*(range(most + 1) for most in highest)):
        choices = [
            harmonic(degree) if degree and chain["revolute"][joint] else (degree,)
            for joint, degree in enumerate(degrees)
        ]
        yield degrees, list(itertools.product(*choices))


def alone(joint: int, function: int) -> Factors:
    return (ONE,) * joint + (function,)


def make_basis(chain: Record, terms: list[Term], harmonics: int) -> Record:
    terms = sorted(terms, key=lambda term: term.output)
    basis = record(BASIS, joints=chain["joints"], harmonics=harmonics, max_speed=chain["max_speed"])
    basis["of_reward"] = any(term.speed[1] >= SIZE for term in terms)
    basis["first"] = np.searchsorted([term.output for term in terms], range(MAX_OUTPUTS + 1))
    groups = [term.group for term in terms]
    for index, term in enumerate(terms):
        for joint, function in enumerate(term.positions):
            basis["factors"][index, joint] = joint * FUNCTIONS + function if function else ONE
        basis["factors"][index, MAX_JOINTS] = _SPEEDS + term.speed[0] * FUNCTIONS + term.speed[1]
        basis["group"][index], basis["couples"][index] = groups.index(term.group), term.couples
        basis["prior"][index], basis["change"][index] = term.prior, term.change
    return basis


@inner
def tabulate(basis: Record, state: Block, table: Block) -> None:
    """Fill a block of TABLE rows with each function's value and slope."""
    for joint in range(basis.joints):
        row, position = joint * FUNCTIONS, state[joint]
        table[row + ONE, 0], table[row + ONE, 1] = 1.0, 0.0
        table[row + LINEAR, 0], table[row + LINEAR, 1] = position, 1.0
        table[row + SQUARE, 0], table[row + SQUARE, 1] = position * position, 2.0 * position
        first_sine, first_cosine = sine, cosine = sine_cosine(position)
        for order in range(1, basis.harmonics + 1):
            place = row + 1 + 2 * order
            table[place, 0], table[place, 1] = sine, order * cosine
            table[place + 1, 0], table[place + 1, 1] = cosine, -order * sine
            sine, cosine = (
                sine * first_cosine + cosine * first_sine,
                cosine * first_cosine - sine * first_sine,
            )

        row, per_speed = row + _SPEEDS, 1 / basis.max_speed[joint]
        speed = per_speed * state[basis.joints + joint]
        sign = speed / math.sqrt(speed * speed + _STICTION**2)
        table[row + ONE, 0], table[row + ONE, 1] = 1.0, 0.0
        table[row + LINEAR, 0], table[row + LINEAR, 1] = speed, per_speed
        table[row + SQUARE, 0], table[row + SQUARE, 1] = speed * speed, 2 * per_speed * speed
        table[row + SIGN, 0], table[row + SIGN, 1] = sign, 0.0  # no reward has this term
        if basis.of_reward:
            table[row + SIZE, 0] = sign * speed
            table[row + SIZE, 1] = per_speed * sign * (2.0 - sign * sign)
            for place, half in ((row + LEVELS_EARLY, _EARLY), (row + LEVELS_LATE, _LATE)):
                left = half**2 / (speed * speed + half**2)
                table[place, 0] = 1.0 - left
                table[place, 1] = 2 * per_speed / half**2 * speed * left * left


@hot
def term(basis: Record, index: int, table: Block) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """One term's value, its slope along each of three positions, and that along its speed."""
    places = basis.factors[index]
    one, two, three, speed = table[places[0]], table[places[1]], table[places[2]], table[places[3]]
    early, late = one[0] * two[0], three[0] * speed[0]
    return (
        early * late,
        one[1] * two[0] * late,
        one[0] * two[1] * late,
        early * three[1] * speed[0],
        early * three[0] * speed[1],
    )


@inner
def term_values(basis: Record, state: Block, terms: int, values: Block) -> None:
    """The values of the first `terms` terms."""
    table = matrix(TABLE, 2)
    tabulate(basis, state, table)
    for index in range(terms):
        values[index] = term(basis, index, table)[0]


@inner
def spread_poses(basis: Record, run: int, pose: Block) -> None:
    """One run of POSES states at rest, which are spread evenly over the travel."""
    for joint in range(basis.joints):
        turn = (ramp() + WIDTH * run) * _STRIDES[joint]
        pose[joint] = (
            basis.middle[joint] + (2.0 * (turn - math.floor(turn)) - 1.0) * basis.extent[joint]
        )
        pose[basis.joints + joint] = 0.0


@hot
def output(model: Record, which: int, table: Block) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """As `term`, for one output of a basis that has `weights`."""
    value = one = two = three = speed = table[ONE, 1]
    for index in range(model.first[which], model.first[which + 1]):
        weight, parts = model.weights[index], term(model, index, table)
        value += weight * parts[0]
        one += weight * parts[1]
        two += weight * parts[2]
        three += weight * parts[3]
        speed += weight * parts[4]
    return value, one, two, three, speed


# What is acted on: a basis with its weights. `scale` is the fit's, and `bias` a force it missed.
MODEL = layout(BASIS, weights=WEIGHTS, scale=EACH_JOINT, bias=EACH_JOINT, delay=float)
