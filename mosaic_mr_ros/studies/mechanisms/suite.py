"""Two tasks of the DeepMind Control Suite, on its own plants and rewards."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.mechanisms.learner import Learner, film
from mosaic_mr_ros.studies.outside import load_suite
from mosaic_mr_ros.world.chain_rollout import Trace

_REPEAT = 2  # steps of 10 ms for which an action is held, as in TD-MPC2


class Domain(NamedTuple):
    joints: dict[str, dict[str, Any]]
    positions: Callable[[Any], list[float]]  # from an observation, with angles in any turn
    action_share: float  # the reward is the state's part times 1 − action_share·u²
    episodes: int
    learning: int  # episodes that are not judged
    filmed: float  # s of the last episode, which hold its swing-up


def _cartpole_positions(observation: Any) -> list[float]:
    cart, cosine, sine = observation["position"]
    return [cart, math.atan2(sine, cosine)]


def _acrobot_positions(observation: Any) -> list[float]:
    upper, lower = np.arctan2(*observation["orientations"].reshape(2, 2))
    return [upper, lower - upper]


# The suite has no speed limits; these are beyond what a swing-up needs. Where the state's part is
# 1, the cart-pole's factor is the cost ½·0.4·u².
_CART = {"kind": "prismatic", "torque_limit": 1, "torque_cost": 0.4, "travel": (-1.8, 1.8)}
_ELBOW = {"torque_limit": 1, "torque_cost": 0, "max_speed": 30}
DOMAINS = {
    "cartpole": Domain(
        {"cart": {**_CART, "max_speed": 8}, "pole": {"max_speed": 20}},
        _cartpole_positions,
        action_share=0.2,
        episodes=10,
        learning=2,
        filmed=3.0,
    ),
    "acrobot": Domain(
        {"shoulder": {"max_speed": 20}, "elbow": _ELBOW},
        _acrobot_positions,
        action_share=0.0,
        episodes=20,
        learning=10,
        filmed=10.0,
    ),
}


def swingup(name: str, seed: int) -> dict[str, Any]:
    """The mean of the suite's own return, over the episodes that are judged."""
    domain, environment = DOMAINS[name], load_suite(name, seed)
    period = _REPEAT * environment.control_timestep()
    learner, returns = Learner(domain.joints, period, seed), np.zeros(domain.episodes)
    for episode in range(domain.episodes):
        learner.agent.reset()
        step, reward, commands = environment.reset(), None, []
        positions = [np.array(domain.positions(step.observation))]
        velocities, points = [step.observation["velocity"]], [_points(environment.physics)]
        while not step.last():
            commands.append(learner.act(positions[-1], velocities[-1], reward).clip(-1, 1))
            for _ in range(_REPEAT):
                step = environment.step(commands[-1])
                returns[episode] += step.reward
            reward = step.reward / (1 - domain.action_share * commands[-1].item() ** 2)
            # No joint moves by π in a tick, so this unwraps the angles and leaves the cart alone.
            moved = wrapped(domain.positions(step.observation) - positions[-1])
            positions.append(positions[-1] + moved)
            velocities.append(step.observation["velocity"])
            points.append(_points(environment.physics))
        learner.traces.append(Trace(period, *map(np.array, (positions, velocities, commands))))
    result = {"return": returns[domain.learning :].mean(), "curve": returns}
    filmed = film(points.__getitem__, round(domain.filmed / period), period)
    return {**result, **filmed, **learner.summary()}


def _points(physics: Any) -> Array:
    """The joints and the tip from the base, for drawing. The last link is 1 m along its z."""
    data = physics.data
    tip = data.xpos[-1] + data.xmat[-1].reshape(3, 3)[:, 2]
    return np.vstack([data.xpos[1:], tip]) - physics.model.body_pos[1]
