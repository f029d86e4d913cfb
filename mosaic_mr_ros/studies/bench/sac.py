"""The learning peer: Stable-Baselines3's SAC, with three ticks of history to see the context."""

import math
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TransformObservation
from stable_baselines3 import SAC

from mosaic_mr_ros.studies.bench.episodes import Curve, Player, evaluate
from mosaic_mr_ros.world.chain_environment import ChainEnvironment
from mosaic_mr_ros.world.environment import Observation, PendulumEnvironment

HISTORY = 3  # ticks: a change of speed shows the wind, and one of reward the goal
DISCOUNT = 0.98  # a horizon of 50 ticks, 2.5 s, which covers a swing-up
TEST_EVERY = 5  # trials, since a test takes twenty more


class _Features(gymnasium.Wrapper):
    """Inputs of order one, with the last torque, and a record of the trial."""

    def __init__(self) -> None:
        environment = PendulumEnvironment()
        super().__init__(environment)
        self.settings, self.period = environment.settings, environment.settings.period
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (5,))

    def reset(self, **keywords: Any) -> tuple[Any, dict[str, Any]]:
        observation, start = self.env.reset(**keywords)
        self._trial = {**start, "return": 0.0}
        return self._features(observation, 0.0), start

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, too_fast, timed_out, _ = self.env.step(action)
        self._trial["return"] += float(reward)
        features = self._features(observation, float(action[0]))
        return features, float(reward), too_fast, timed_out, {"trial": self._trial}

    def _features(self, observation: Observation, torque: float) -> Any:
        angle, velocity, reward = observation
        scaled = [4 * velocity / self.settings.max_speed, torque / self.settings.torque_limit]
        return np.array([math.cos(angle), math.sin(angle), *scaled, reward], dtype=np.float32)


def with_history() -> gymnasium.Env:
    return FlattenObservation(FrameStackObservation(_Features(), HISTORY))


def with_features(environment: ChainEnvironment) -> gymnasium.Env:
    """Inputs of order one. There is one context, so it needs no history."""
    links = environment.task.plant.links
    revolute = np.array([link.kind == "revolute" for link in links])
    speeds = np.array([link.max_speed for link in links])

    def features(observation: Observation) -> Any:
        positions, velocities, _ = environment.arguments(observation)
        angles = positions[revolute]
        parts = positions[~revolute], np.cos(angles), np.sin(angles), 4 / speeds * velocities
        return np.concatenate(parts, dtype=np.float32)

    space = gymnasium.spaces.Box(-np.inf, np.inf, (2 * len(links) + revolute.sum(),))
    return TransformObservation(environment, features, space)


def untrained(seed: int, environment: gymnasium.Env) -> SAC:
    torch.set_num_threads(1)
    period = environment.get_wrapper_attr("period")
    # SAC's first entropy weight suits rewards of order one.
    scaled = gymnasium.wrappers.TransformReward(environment, lambda reward: float(reward) / period)
    return SAC("MlpPolicy", scaled, gamma=DISCOUNT, seed=seed, device="cpu")


def player(model: SAC) -> Player:
    return lambda _: lambda observation: model.predict(observation, deterministic=True)[0]


def learning_curve(seed: int, optimum: list[float], cap: int) -> Curve:
    model = untrained(seed, with_history())
    curve = Curve()

    def carry_on(variables: dict[str, Any], _: dict[str, Any]) -> bool:
        if not variables["dones"][0]:
            return True
        due = (len(curve.trials) + 1) % TEST_EVERY == 0
        test = (lambda: evaluate(player(model), with_history())) if due else None
        curve.add(variables["infos"][0]["trial"], test)
        return not curve.finished(optimum, cap)

    model.learn(10**9, callback=carry_on)  # until `carry_on` ends it
    return curve


def learn_for(environment: ChainEnvironment, ticks: int, seed: int) -> tuple[SAC, float]:
    """The model after that many ticks, and all that it earned in them."""
    model, rates = untrained(seed, with_features(environment)), []

    def record(variables: dict[str, Any], _: dict[str, Any]) -> bool:
        rates.append(float(variables["rewards"][0]))
        return True

    model.learn(ticks, callback=record)
    return model, sum(rates) * environment.period
