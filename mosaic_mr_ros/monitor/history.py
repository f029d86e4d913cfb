"""What the monitor remembers: a bounded past of each signal. No ROS and no Qt."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.monitor.camera import Camera, Picture
from mosaic_mr_ros.monitor.joints import Joint
from mosaic_mr_ros.world.skeleton import Skeleton

LONGEST_SPAN = 300.0  # s, which bounds the memory; longer runs are for the per-tick log
MAX_WIDTH = 256  # values in one sample: the largest cap of a bank
STALE_AFTER = 1.0  # s: twenty missed ticks, so no jitter leaves a gap
# The label and unit of each series that holds a simulator's hidden load.
LOADS = {"wind": ("wind", "N"), "payload": ("payload", "kg"), "curl_field": ("curl field", "N s/m")}
_SLOT = 0.04  # s; of the samples within one slot, the newest is kept
_CAPACITY = math.ceil(LONGEST_SPAN / _SLOT) + 1
_IN_USE = 0.2  # responsibility from which a module is shown; an idle one stays near zero
_LARGEST = 1e12  # beyond it a value is drawn as a gap, since it would ruin the axis


class Series:
    """A ring of timed rows, whose memory depends on neither the rate nor the length of a run."""

    def __init__(self) -> None:
        self.newest = -math.inf  # time of the last sample
        self._active_at = -math.inf
        self._clear(width=1)

    def add(self, time: float, values: Sequence[float]) -> None:
        row = np.array(values[:MAX_WIDTH], dtype=float)
        if not row.size:
            return
        if row.size != self._rows.shape[1]:
            self._clear(row.size)  # a controller with other caps: its modules are other modules
        row[~(np.abs(row) < _LARGEST)] = np.nan
        time = max(time, self.newest)
        if not self._count or time // _SLOT != self.newest // _SLOT:
            self._count += 1
        index = (self._count - 1) % _CAPACITY
        self._times[index], self._rows[index], self.newest = time, row, time
        if row.any():
            self._active_at = time
        self._used_at[row >= _IN_USE] = time

    def latest(self, now: float) -> float:
        """The first value of the last sample, or NaN if that is stale."""
        return float(self.row(now)[0])

    def row(self, now: float) -> NDArray:
        """The last sample, or NaNs if that is stale."""
        row = self._rows[(self._count - 1) % _CAPACITY].astype(float)
        return row * math.nan if now - self.newest > STALE_AFTER else row

    def used(self, now: float) -> list[int]:
        """For responsibilities: the modules that have had a real share within the kept past."""
        return np.flatnonzero(now - self._used_at < LONGEST_SPAN).tolist()

    def active(self, now: float) -> bool:
        """Whether it has been other than zero within the kept past."""
        return now - self._active_at < LONGEST_SPAN

    def sample(self, times: NDArray[np.float64], columns: Sequence[int] = (0,)) -> NDArray:
        """The values in force at `times`, a row each; NaN where there was no fresh one."""
        order = np.arange(max(self._count - _CAPACITY, 0), self._count) % _CAPACITY
        if not order.size or max(columns, default=0) >= self._rows.shape[1]:
            return np.full((len(times), len(columns)), np.nan)
        found = order[np.searchsorted(self._times[order], times, side="right") - 1]
        values = self._rows[found][:, list(columns)]
        age = times - self._times[found]
        values[(age < 0) | (age > STALE_AFTER)] = np.nan
        return values

    def _clear(self, width: int) -> None:
        self._times = np.zeros(_CAPACITY)
        self._rows = np.zeros((_CAPACITY, width), dtype=np.float32)
        self._used_at = np.full(width, -math.inf)
        self._count = 0


class Status(NamedTuple):
    """A node's last diagnostic."""

    time: float
    level: int  # 0 OK, 1 warning, 2 error, 3 stale
    message: str
    values: dict[str, str]


class History:
    """Everything heard from one namespace."""

    MAX_NODES = 16
    NODE_TIMEOUT = 3.0  # s; diagnostics come once a second

    def __init__(self) -> None:
        self.series: dict[str, Series] = defaultdict(Series)
        self._statuses: dict[str, Status] = {}
        # Empty for one rod. Otherwise the series `angle` has a column for each.
        self.joints: tuple[Joint, ...] = ()
        self.camera: Camera | None = None
        self.undrawn = ""  # why there is no camera

    def describe(self, joints: tuple[Joint, ...], urdf: str) -> None:
        self.joints, self.camera, self.undrawn = joints, None, "nothing on robot_description"
        if joints and urdf:
            try:
                self.camera = Camera(Skeleton(urdf, [joint.name for joint in joints]))
            except InputError as error:
                self.undrawn = f"robot_description: {error}"

    def picture(self, now: float) -> Picture | None:
        rows = (self.series[name].row(now) for name in ("angle", "goals", "tip_goal"))
        return self.camera.picture(*rows) if self.camera else None

    def report(self, node: str, status: Status) -> None:
        if node not in self._statuses and len(self._statuses) >= self.MAX_NODES:
            del self._statuses[min(self._statuses, key=lambda name: self._statuses[name].time)]
        self._statuses[node] = status

    def statuses(self, now: float) -> dict[str, Status]:
        """By node name. A silent node's last words are replaced: they may no longer be true."""
        return {
            node: status
            if now - status.time <= self.NODE_TIMEOUT
            else Status(status.time, 3, f"silent for {now - status.time:.0f} s", {})
            for node, status in sorted(self._statuses.items())
        }

    def staleness(self, now: float) -> str:
        """Which of the essential signals are missing or old; empty if none is."""
        problems = []
        for name, label in (("angle", "joint states"), ("control", "responsibilities")):
            age = now - self.series[name].newest
            if math.isinf(age):
                problems.append(f"no {label} yet")
            elif age > STALE_AFTER:
                problems.append(f"{label} are stale ({age:.0f} s old)")
        return "; ".join(problems)
