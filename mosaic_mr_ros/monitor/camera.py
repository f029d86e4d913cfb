"""A mechanism as points in a square picture, for the window and for the terminal. No Qt."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.world.skeleton import Skeleton

_POSES = 200  # at random within the travel, which show the space that it can reach
_FLAT = 0.02  # of that space's size: a mechanism that is thinner moves in a plane
_ELEVATION = math.radians(20)  # of the view on one that does not
_WIDEST = 1.8  # times the links' length, from the middle to the edge. A longer track scrolls.
_MARGIN = 1.08  # so that no ball touches the edge


class Picture(NamedTuple):
    """Each point is (right, up), from −1 to 1 within the picture. What is unknown is empty."""

    points: NDArray  # each joint, and then the tip
    tracks: list[NDArray]  # the ends of each prismatic joint's travel
    goal: NDArray  # as `points`
    tip_goal: NDArray  # one point


class Camera:
    """It faces the plane in which a mechanism moves, and looks down a little on any other."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        lower, upper = np.transpose([bone.travel for bone in skeleton.bones])
        shares = np.random.default_rng(0).random((_POSES, len(lower)))
        clouds = np.array([skeleton.points(lower + share * (upper - lower)) for share in shares])
        self._axes = _view(clouds)
        flat = clouds.reshape(-1, 3) @ self._axes
        low, high = flat.min(axis=0), flat.max(axis=0)
        self._centre = (low + high) / 2
        whole = _MARGIN * float((high - low).max()) / 2
        length = np.linalg.norm(np.diff(clouds, axis=1), axis=2).sum(axis=1).max()
        self.radius = min(whole, _WIDEST * length or whole) or 1.0  # m from the middle to the edge

    def picture(self, positions: NDArray, goals: NDArray, tip_goal: NDArray) -> Picture | None:
        """None unless every position is known. A joint without a goal is drawn where it is."""
        if len(positions) != len(self.skeleton.bones) or np.isnan(positions).any():
            return None
        points = self.skeleton.points(positions) @ self._axes
        room = self.radius / _MARGIN
        self._centre = self._centre.clip(points.max(axis=0) - room, points.min(axis=0) + room)
        goal = np.empty((0, 3))
        if len(goals) == len(positions) and not np.isnan(goals).all():
            goal = self.skeleton.points(np.where(np.isnan(goals), positions, goals))
        known = len(tip_goal) == 3 and not np.isnan(tip_goal).any()
        return Picture(
            (points - self._centre) / self.radius,
            [self._project(track) for track in self.skeleton.tracks(positions)],
            self._project(goal),
            self._project(tip_goal[None] if known else np.empty((0, 3))),
        )

    def _project(self, points: NDArray) -> NDArray:
        return (points @ self._axes - self._centre) / self.radius


def _view(clouds: NDArray) -> NDArray:
    """The directions of right and up, as two columns. `clouds` has the points of each pose."""
    motion = (clouds - clouds.mean(axis=0)).reshape(-1, 3)
    _, sizes, directions = np.linalg.svd(motion, full_matrices=False)
    if np.linalg.norm(motion[:, 2]) <= _FLAT * sizes[0]:
        return np.eye(3)[:, :2]  # from above
    x, y, z = directions[2]
    upright_plane = sizes[2] <= _FLAT * sizes[0] and abs(z) <= _FLAT
    if not upright_plane:  # from where the last joint usually is, so that nothing hides it
        x, y, _ = clouds[:, -2].mean(axis=0) - clouds[:, 0].mean(axis=0)
    right = np.array([-y, x, 0]) / math.hypot(x, y) if x or y else np.eye(3)[0]
    if upright_plane:
        return np.transpose([right * np.sign(right[np.abs(right).argmax()]), (0, 0, 1)])
    away = np.cross((0, 0, 1), right)
    return np.transpose([right, math.sin(_ELEVATION) * away + (0, 0, math.cos(_ELEVATION))])
