"""A reward over several joints: a sum of terms, seen through a link function.

A tip's height, or its squared distance from a goal, is exactly a sum of first harmonics. Many
rewards are the exponential or the root of such a sum, so those get a second fit, which undoes that.
"""

import math
from collections.abc import Iterator

from mosaic_mr_ros.core.chain.terms import (
    LEVELS_EARLY,
    LEVELS_LATE,
    LINEAR,
    MAX_HARMONICS,
    SIZE,
    SQUARE,
    TABLE,
    Term,
    alone,
    harmonic,
    make_basis,
    output,
    products,
    tabulate,
)
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import Block, Lanes, matrix
from mosaic_mr_ros.core.state import Record

NAME = "product-reward"
AT_REST = 0  # the output with no speed in it. That of each joint's speed follows.
# Links: for any reward; a positive one; a negative one; and one that rises from a floor of −1.
IDENTITY, LOGARITHM, SQUARED, RAISED = range(4)
_ON_THE_FLOOR = -0.9  # a first reward between that and −1 is taken for the last kind
_TINY = 1e-100  # stands in for a reward that has underflowed, or has the wrong sign for its link

# Priors, relative to the first harmonics.
_LEVEL, _COUPLED, _RIPPLE, _CORNER, _SPEED = 3.0, 0.5, 0.1, 0.6, 0.3


def make_reward_basis(chain: Record) -> Record:
    return make_basis(chain, [*_poses(chain), *_each_joint(chain)], MAX_HARMONICS)


def _poses(chain: Record) -> Iterator[Term]:
    for degrees, choices in products(chain, [2] * chain["joints"]):
        involved = tuple(joint for joint, degree in enumerate(degrees) if degree)
        fine = any(degrees[joint] == 2 and chain["revolute"][joint] for joint in involved)
        prior = _COUPLED ** (len(involved) - 1) if involved else _LEVEL
        for factors in choices if not fine or len(involved) == 2 else ():
            # A goal's change is of the first harmonics, and brings the rest with it.
            yield Term(
                AT_REST,
                factors,
                _RIPPLE * prior if fine else prior,
                prior * (not fine),
                (involved, fine),
            )


def _each_joint(chain: Record) -> Iterator[Term]:
    for joint in range(chain["joints"]):
        revolute, reach = chain["revolute"][joint], max(chain["reach"][joint], 1.0)
        for order in range(2, MAX_HARMONICS + 1):
            for function in harmonic(order):
                prior = _CORNER * (1 if revolute else _RIPPLE) / order**2
                yield Term(AT_REST, alone(joint, function), prior, 0.0, (joint, "corner"))
        for power in (LINEAR, SQUARE) if revolute else ():  # with no prior unless it has ends
            prior = _COUPLED / reach**power
            yield Term(AT_REST, alone(joint, power), prior, prior, (joint, "distance"))
        for function in (LINEAR, SQUARE, SIZE, LEVELS_EARLY, LEVELS_LATE):
            prior, group = _SPEED * (1 if function == SQUARE else _RIPPLE), function == SQUARE
            yield Term(1 + joint, (), prior, 0.0, (joint, "speed", group), (joint, function))
        for function in (LEVELS_EARLY, LEVELS_LATE) if revolute else ():
            for wave in harmonic(1):
                factors, prior = alone(joint, wave), _SPEED * _RIPPLE
                yield Term(1 + joint, factors, prior, 0.0, (joint, "both"), (joint, function))


@inner
def link_for(reward: float) -> int:
    """The link that is tried beside the identity, from a module's first reward."""
    return LOGARITHM if reward >= 0 else RAISED if -1 <= reward < _ON_THE_FLOOR else SQUARED


@inner
def suits(link: int, reward: float) -> bool:
    return reward <= 0 if link == SQUARED else link != IDENTITY and reward + (link == RAISED) >= 0


@inner
def linked(link: int, reward: float) -> tuple[float, float]:
    """What a sum of terms is fitted to, and its slope against the reward."""
    if link in (LOGARITHM, RAISED):
        reward += link == RAISED
        return math.log(max(reward, _TINY)), 1 / max(reward, _TINY)
    if link == SQUARED:
        return reward * abs(reward), 2 * abs(reward) + _TINY
    return reward, 1.0


@inner
def unlinked(link: int, value: float) -> float:
    if link in (LOGARITHM, RAISED):  # only differences are used, so the floor does not matter
        return math.exp(min(value, -math.log(_TINY)))
    return math.copysign(math.sqrt(abs(value)), value) if link == SQUARED else value


@inner
def evaluate(model: Record, state: Block, slopes: Block) -> Lanes:
    """The sum at a state. `slopes` takes its gradient."""
    count, table = model.joints, matrix(TABLE, 2)
    tabulate(model, state, table)
    total = table[0, 1]
    for axis in range(2 * count):
        slopes[axis] = 0.0
    for which in range(count + 1):
        parts = output(model, which, table)
        total += parts[0]
        for joint in range(count):
            slopes[joint] += parts[1 + joint]
        if which != AT_REST:
            slopes[count + which - 1] = parts[4]
    return total
