"""Vectors and unit quaternions as tuples, which compiled code keeps in registers."""

import math
from typing import Any

from mosaic_mr_ros.core.jit import inner

type Vector = tuple[float, float, float]
type Quaternion = tuple[float, Vector]  # the scalar part, and the vector part

ZERO: Vector = (0.0, 0.0, 0.0)
UNTURNED: Quaternion = (1.0, ZERO)


@inner
def vector(array: Any) -> Vector:
    return array[0], array[1], array[2]


@inner
def store(array: Any, a: Vector) -> None:
    array[0], array[1], array[2] = a


@inner
def scale(factor: float, a: Vector) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inner
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inner
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def about(axis: Vector, angle: float) -> Quaternion:
    """A rotation about a unit vector."""
    return math.cos(angle / 2), scale(math.sin(angle / 2), axis)


@inner
def compose(outer: Quaternion, then: Quaternion) -> Quaternion:
    """The rotation `then`, made in the frame that `outer` leads to."""
    (s, a), (t, b) = outer, then
    return s * t - dot(a, b), add(add(scale(s, b), scale(t, a)), cross(a, b))


@inner
def rotate(rotation: Quaternion, a: Vector) -> Vector:
    twice = scale(2.0, cross(rotation[1], a))
    return add(add(a, scale(rotation[0], twice)), cross(rotation[1], twice))


@inner
def unrotate(rotation: Quaternion, a: Vector) -> Vector:
    return rotate((-rotation[0], rotation[1]), a)
