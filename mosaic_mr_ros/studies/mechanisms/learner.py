"""The agent in a row of the study, and the measures that the rows share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.chain_rollout import Trace, excursions, roll_out
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.plugin import ChainReading

FRAMES = 12  # of a filmstrip


class Learner:
    """An agent from scratch, which is told the limits, its readings and their rewards."""

    def __init__(self, joints: dict[str, dict[str, Any]], period: float, seed: int) -> None:
        self.agent = ChainAgent(joints=joints, period=period, seed=seed)
        self._joints = joints
        self.traces: list[Trace] = []
        # For each trace, the module with the most responsibility at each tick.
        self.leaders: dict[str, list[list[int]]] = {"reward": [], "forward": []}

    def act(self, positions: Array, velocities: Array | None, reward: float | None) -> Array:
        command = self.agent.act(positions, velocities, reward)
        self.agent.learn()
        return np.asarray(command)

    def run(
        self, world: ChainWorld, reward: Callable[[Array], float], duration: float, samples: int = 1
    ) -> Trace:
        """Carry on for `duration`, without a reset. The reward is that of the positions read."""

        def policy(reading: ChainReading) -> Array:
            command = self.act(reading.positions, reading.velocities, reward(reading.positions))
            responsibilities = self.agent.responsibilities
            for bank, leaders in self.leaders.items():
                leaders[-1].append(int(getattr(responsibilities, bank).argmax()))
            return command

        for leaders in self.leaders.values():
            leaders.append([])
        self.traces.append(roll_out(world, policy, duration, samples))
        return self.traces[-1]

    def summary(self) -> dict[str, Any]:
        """The worst excursions since the first tick, and the module counts."""
        found = [excursions(self._joints, t.positions, t.velocities) for t in self.traces]
        travel, speed = np.max(found, axis=0).tolist()
        counts = self.agent.module_counts._asdict()
        modules = {f"{bank}_modules": count for bank, count in counts.items()}
        return {"past_travel": travel, "past_max_speed": speed, **modules}

    def recognition(self, bank: str, contexts: Sequence[Any]) -> float:
        """The longest that a context took to be recognised; each trace had the one at its index."""
        return recognition(self.leaders[bank], contexts) * self.traces[-1].dt


def settling(good: Array) -> int:
    """The index from which `good` holds to the end; its length if it ends false."""
    bad = np.flatnonzero(~good)
    return int(bad[-1]) + 1 if len(bad) else 0


def recognition(leaders: Sequence[Sequence[int]], contexts: Sequence[Any]) -> int:
    """The most ticks, after a known context returned, until its module led and kept the lead.

    A context's module is the one that led when it was last left. If that also serves the context
    before, nothing was recognised, and the whole stay counts.
    """
    modules: dict[Any, int] = {}
    worst, before = 0, None
    for led, context in zip(leaders, contexts, strict=True):
        if context != before and context in modules:
            shared = modules[context] == modules[before]
            worst = max(worst, len(led) if shared else settling(np.equal(led, modules[context])))
        modules[context], before = led[-1], context
    return worst


def film(points: Callable[[int], Array], last: int, dt: float) -> dict[str, Array]:
    """The mechanism's `points` at evenly spaced rows up to `last`."""
    rows = np.linspace(0, last, FRAMES).round().astype(int)
    return {"film": np.array([points(row) for row in rows]), "film_times": rows * dt}
