"""What a forward module's fit needs so that its mass matrix is neither zero nor indefinite.

`values` holds the terms of the mass matrix at some poses, as [term, pose]. Each function adds to
the lower triangle of the normal equations, `precision`·weights = `moment`.
"""

import numpy as np

from mosaic_mr_ros.core.chain.dynamics import POTENTIAL, least_pivots
from mosaic_mr_ros.core.chain.joints import MAX_STATES
from mosaic_mr_ros.core.chain.terms import MAX_TERMS, POSES, spread_poses, term_values
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.lanes import WIDTH, block, dot, matrix, solve, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

_UNVISITED = 2.0  # examples that all other poses count for, in keeping the mass matrix sound
_PINNED = 1e6  # precision with which the first joint's inertia is 1
_INVERSE = 2 * MAX_JOINTS


@inner
def mean(values: Array, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += values[index]
    return total / count


@kernel
def keep_definite(
    basis: Record,
    fit: Record,
    count: int,
    values: Array,
    weight: float,
    precision: Array,
    moment: Array,
) -> None:
    """Add Newton's step for Σ log det M: `weight` at each example, and a little everywhere else.

    The likelihood of the accelerations has that term. Without it, zero would solve a passive
    joint's row.
    """
    work, anywhere = (
        np.zeros((POTENTIAL + 1, values.shape[1])),
        np.empty((basis.first[POTENTIAL], POSES)),
    )
    pose, found = vector(MAX_STATES), vector(MAX_TERMS)
    for run in range(POSES // WIDTH):
        spread_poses(basis, run, pose)
        term_values(basis, pose, len(anywhere), found)
        for index in range(len(anywhere)):
            block(anywhere[index])[run] = found[index]
    for poses, given, each in ((count, values, weight), (POSES, anywhere, _UNVISITED / POSES)):
        _push_up(basis, fit, poses, given, each, work, precision, moment)


@inner
def pin_inertia(
    basis: Record, fit: Record, count: int, values: Array, precision: Array, moment: Array
) -> None:
    """Measure each joint's mean inertia, and hold that of the first at 1."""
    for joint in range(basis.joints):
        which, inertia = (MAX_JOINTS + 1) * joint, 0.0
        for index in range(basis.first[which], basis.first[which + 1]):
            inertia += fit.weights[index] * mean(values[index], count)
        fit.scale[joint] = max(inertia, fit.scale[joint] / 4)
    for index in range(0 if fit.inherited[0] else basis.first[1]):  # a load keeps its parent's gain
        pull = _PINNED * mean(values[index], count)
        moment[index] += pull
        for other in range(index + 1):
            precision[index, other] += pull * mean(values[other], count)


@inner
def _push_up(
    basis: Record,
    fit: Record,
    count: int,
    values: Array,
    weight: float,
    work: Array,
    precision: Array,
    moment: Array,
) -> None:
    joints, runs, system = basis.joints, -(-count // WIDTH), matrix(MAX_JOINTS, _INVERSE)
    inverse, scaled = work, work[POTENTIAL]
    for example in range(count, runs * WIDTH):
        scaled[example] = 0.0
    for run in range(runs):
        for i in range(joints):
            for j in range(i, joints):
                system[i, j] = 0.0
                for index in range(
                    basis.first[MAX_JOINTS * i + j], basis.first[MAX_JOINTS * i + j + 1]
                ):
                    system[i, j] += fit.weights[index] * block(values[index])[run]
                system[j, i] = system[i, j]
                system[i, joints + j] = system[j, joints + i] = 1.0 * (i == j)
        solve(system, joints, joints, least_pivots(fit.scale))
        for i in range(joints):
            for j in range(joints):
                block(inverse[MAX_JOINTS * i + j])[run] = system[i, joints + j]
    for which in range(POTENTIAL):
        i, j = which // MAX_JOINTS, which % MAX_JOINTS
        for index in range(basis.first[which], basis.first[which + 1]):
            for example in range(count):
                moment[index] += (
                    2 * weight * (1 + (i != j)) * inverse[which, example] * values[index, example]
                )
            for other in range(which + 1):
                a, b = other // MAX_JOINTS, other % MAX_JOINTS
                ia, jb = inverse[MAX_JOINTS * i + a], inverse[MAX_JOINTS * j + b]
                ib, ja = inverse[MAX_JOINTS * i + b], inverse[MAX_JOINTS * j + a]
                for example in range(count):
                    both = ia[example] * jb[example] + ib[example] * ja[example]
                    scaled[example] = (
                        (1 + (i != j)) * (1 + (a != b)) / 2 * both * values[index, example]
                    )
                for second in range(basis.first[other], min(basis.first[other + 1], index + 1)):
                    precision[index, second] += weight * dot(scaled, values[second], runs)
