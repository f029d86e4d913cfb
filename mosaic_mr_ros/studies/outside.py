"""Two pendulum tasks of other packages, each with its own plant and reward."""

import itertools
import math
import os
from functools import cache
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array

# Pendulum-v1 pays −(θ² + 0.1·ω² + 0.001·u²), for the state before each step.
_GYMNASIUM = {"torque_limit": 2.0, "torque_cost": 0.002, "max_speed": 8.0}
_GYMNASIUM_EPISODES, _GYMNASIUM_LEARNING = 23, 3
_ANGLES, _SPEEDS, _TORQUES, _SWEEPS = 240, 161, 21, 100  # 5 s of steps: no swing-up takes longer
# pendulum-swingup pays 1 within 8° of upright, for the state after each step. Torque is free.
_SUITE = {"torque_limit": 1.0, "torque_cost": 0.0, "period": 0.02}
_SUITE_EPISODES, _SUITE_LEARNING = 22, 2


def gymnasium_pendulum(seed: int) -> dict[str, Any]:
    """The mean return of episodes 4 to 23, and the optimum's from the same starts."""
    import gymnasium

    environment, agent = gymnasium.make("Pendulum-v1"), Agent(**_GYMNASIUM, seed=seed)

    def learner(angle: float, velocity: float, paid: dict[str, Any]) -> float:
        torque = agent.act(angle, velocity, **paid)
        agent.learn()
        return torque

    def episode(number: int, policy: Any) -> float:
        agent.reset()
        (cosine, sine, velocity), _ = environment.reset(seed=1000 * seed + number)
        earned, over, paid = 0.0, False, dict[str, float]()
        while not over:
            angle = math.atan2(sine, cosine)
            torque = policy(angle, velocity, paid)
            seen, reward, _, over, _ = environment.step(np.array([torque]))
            earned += float(reward)
            for_state = float(reward) + agent.settings.cost / 2 * torque**2
            paid = {"reward": for_state, "reward_angle": angle}
            cosine, sine, velocity = seen
        return earned

    numbers = range(_GYMNASIUM_EPISODES)
    returns = [episode(number, learner) for number in numbers]
    best = [episode(number, _optimal_torque) for number in numbers[_GYMNASIUM_LEARNING:]]
    return {
        "return": np.mean(returns[_GYMNASIUM_LEARNING:]),
        "optimum": np.mean(best),
        "modules": agent.module_counts,
    }


def _steps(angle: Any, velocity: Any, torque: Any) -> tuple[Array, Array, Array]:
    """Steps of Pendulum-v1: the four cells around the end of each, their weights, and its cost."""
    speed = np.clip(velocity + (15 * np.sin(angle) + 3 * torque) * 0.05, -8, 8)
    row, down = np.divmod((angle + 0.05 * speed) / math.tau * _ANGLES, 1)
    column, right = np.divmod((speed / 16 + 0.5) * (_SPEEDS - 1), 1)
    corners = list(itertools.product((0, 1), repeat=2))
    cells = [(row + i) % _ANGLES * _SPEEDS + (column + j) % _SPEEDS for i, j in corners]
    weights = [(down if i else 1 - down) * (right if j else 1 - right) for i, j in corners]
    cost = wrapped(angle) ** 2 + 0.1 * velocity**2 + 0.001 * torque**2
    return np.array(cells, np.intp), np.array(weights), cost


def _worths(values: Array, cells: Array, weights: Array, cost: Array) -> Array:
    return np.einsum("i...,i...->...", values.take(cells), weights) - cost


@cache
def _optimal_values() -> Array:
    angles = np.arange(_ANGLES) * math.tau / _ANGLES
    grid = np.ix_(angles, np.linspace(-8, 8, _SPEEDS), np.linspace(-2, 2, _TORQUES))
    values, steps = np.zeros((_ANGLES, _SPEEDS)), _steps(*grid)
    for _ in range(_SWEEPS):
        values = _worths(values, *steps).max(axis=2)
    return values


def _optimal_torque(angle: float, velocity: float, _: object) -> float:
    torques = np.linspace(-2, 2, 10 * _TORQUES + 1)
    return float(torques[_worths(_optimal_values(), *_steps(angle, velocity, torques)).argmax()])


def load_suite(domain: str, seed: int) -> Any:
    """DeepMind Control's swingup task of that domain."""
    os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is drawn
    from dm_control import suite

    return suite.load(domain, "swingup", task_kwargs={"random": seed})


def suite_pendulum(seed: int) -> dict[str, Any]:
    """The mean return of episodes 3 to 22 of DeepMind Control's pendulum-swingup."""
    environment = load_suite("pendulum", seed)
    agent, returns = Agent(**_SUITE, seed=seed), np.zeros(_SUITE_EPISODES)
    for number in range(_SUITE_EPISODES):
        agent.reset()
        step = environment.reset()
        while not step.last():
            (cosine, sine), (velocity,) = (step.observation[k] for k in ("orientation", "velocity"))
            torque = agent.act(math.atan2(sine, cosine), velocity, step.reward)
            agent.learn()
            step = environment.step([torque])
            returns[number] += step.reward
    return {"return": returns[_SUITE_LEARNING:].mean(), "modules": agent.module_counts}
