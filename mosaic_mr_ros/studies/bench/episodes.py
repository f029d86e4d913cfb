"""Trials on the Gymnasium environment, the same for every controller."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np

from mosaic_mr_ros.world.environment import Observation, PendulumEnvironment

Policy = Callable[[Observation], Any]
# Called at each reset with the trial's wind, goal and angle. Learners ignore them.
Player = Callable[[dict[str, float]], Policy]

TRIALS = 100  # over which lost reward is summed; SAC needs most of them to get good
GOOD_ENOUGH = 0.95  # of the optimum's return: a level that both learners reach
_TEST_STARTS = math.pi + math.pi / 4 * np.linspace(-0.8, 0.8, 5)  # midpoints of five equal parts


def play(
    environment: gymnasium.Env,
    player: Player,
    start: dict[str, float] | None = None,
    seed: int | None = None,
) -> dict[str, float]:
    """One trial's wind, goal, starting angle and return."""
    observation, start = environment.reset(seed=seed, options=start)
    policy = player(start)
    total, over = 0.0, False
    while not over:
        observation, reward, too_fast, timed_out, _ = environment.step(policy(observation))
        total += float(reward)
        over = too_fast or timed_out
    return {**start, "return": total}


def evaluate(player: Player, environment: gymnasium.Env | None = None) -> list[float]:
    """The mean return in each context, over fixed starts."""
    environment = environment or PendulumEnvironment()
    environment.reset(seed=0)
    returns = [
        [
            play(environment, player, {"wind": wind, "goal": goal, "angle": angle})["return"]
            for angle in _TEST_STARTS
        ]
        for wind, goal in environment.get_wrapper_attr("contexts")
    ]
    return np.mean(returns, axis=1).tolist()


@dataclass
class Curve:
    """A learner's trials, and the tests of its frozen copy between them."""

    trials: list[dict[str, float]] = field(default_factory=list)
    tests: list[dict[str, Any]] = field(default_factory=list)
    cpu: float = 0.0  # s spent on the trials; tests are not charged

    def __post_init__(self) -> None:
        self._clock = time.process_time()

    def add(self, trial: dict[str, float], test: Callable[[], list[float]] | None) -> None:
        self.cpu += time.process_time() - self._clock
        self.trials.append(trial)
        if test:
            self.tests.append({"trials": len(self.trials), "cpu": self.cpu, "returns": test()})
        self._clock = time.process_time()

    def first_good(self, optimum: list[float]) -> dict[str, Any] | None:
        """The first test at 95% of the optimum in every context."""
        needed = GOOD_ENOUGH * np.array(optimum)
        return next((test for test in self.tests if np.all(test["returns"] >= needed)), None)

    def finished(self, optimum: list[float], cap: int) -> bool:
        count = len(self.trials)
        return count >= cap or (count >= TRIALS and self.first_good(optimum) is not None)
