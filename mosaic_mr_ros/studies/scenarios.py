"""Random plants, rewards and changes, and how near the best resting angle an agent stays."""

import math
from typing import Any, NamedTuple, get_args

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.objective import Objective, Shape
from mosaic_mr_ros.world.plugin import Scene
from mosaic_mr_ros.world.rollout import DURATION, roll_out_in
from mosaic_mr_ros.world.world import World

SHAPES = (*get_args(Shape)[1:], "speed-term")
FLAWS = ("saturation", "drag", "dead-band", "magnet")
# The error that each case may have, in degrees. A goal that swings has only to keep the rod up.
TARGETS = {
    **dict.fromkeys(SHAPES + FLAWS, 2.0),
    "endless": 1.5,
    "drifting-goal": 3.0,
    "drifting-load": 3.0,
    "swinging-goal": None,
    "free-torque": 0.5,
    "positions-only": 1.5,
    "volts": 1.5,
}
# The most that the manual allows.
_NOISE = {"delay": {"state": 0.05}, "encoder": {"step": 0.003}, "velocity_noise": {"sd": 0.1}}
_STRETCHES, _ENDLESS_STRETCHES = 6, 60
_LEARNING = 3  # stretches that are not judged, where the context stays or moves smoothly
_SETTLED = 40  # ticks that end a stretch, 2 s
_STRIDE = 10  # ticks between those that are judged


class Scenario(NamedTuple):
    plant: dict[str, Any]  # the settings of a `World` without plugins
    plugins: dict[str, dict[str, Any]]
    objective: Objective
    agent: dict[str, Any]
    stretches: int  # of 10 s, with no reset between them
    has_velocity: bool


def draw(case: str, random: np.random.Generator) -> Scenario:
    """A random pendulum, motor and goal, with what `case` adds to them."""
    uniform, side = random.uniform, random.choice([-1, 1])
    inertia = 0.05 * 80 ** random.random()
    gravity = inertia * uniform(5, 22)
    plant = {"inertia": inertia, "gravity": gravity, "damping": inertia * uniform(0.02, 0.3)}
    agent = {"torque_limit": gravity * uniform(1.5, 2.5)}
    objective: dict[str, Any] = {"goal": uniform(-1.2, 1.2), "width": uniform(0.15, 0.4)}
    plugins: dict[str, dict[str, Any]] = {}
    match case:
        case "speed-term":
            objective |= {"shape": "square", "speed_cost": 0.02}
        case _ if case in SHAPES:
            objective["shape"] = case
        case "saturation":
            plugins["motor"] = {"saturation": gravity * uniform(1.2, 1.6)}
        case "dead-band":
            plugins["motor"] = {"dead_band": gravity * uniform(0.05, 0.2)}
        case "drag":
            plugins["drag"] = {"coefficient": inertia * uniform(0.1, 0.4)}
        case "magnet":
            near = objective["goal"] + uniform(-0.5, 0.5)
            plugins["magnet"] = {"angle": near, "torque": gravity * uniform(0.1, 0.3)}
        case "endless":
            objective["goal"] = uniform(-math.pi, math.pi, _ENDLESS_STRETCHES).tolist()
            plugins["wind"] = {"force": (gravity * uniform(-0.3, 0.4, _ENDLESS_STRETCHES)).tolist()}
        case "drifting-goal":
            objective["drift"] = side * uniform(0.02, 0.1)
        case "drifting-load":
            objective["goal"] = side * uniform(0.6, 1.2)  # where a weight shows
            plugins["wind"] = {"swing": gravity * uniform(0.2, 0.4)}
        case "swinging-goal":
            objective |= {"goal": uniform(-0.3, 0.3), "swing": uniform(0.4, 0.9)}
        case "free-torque":
            agent["torque_cost"] = Agent(**agent).settings.cost / 100
        case "volts":
            # The plant as a drive of 12 V sees it, with the damping of its back-EMF.
            plant["damping"] += inertia * uniform(1, 3)
            plant = {name: value * 12 / agent["torque_limit"] for name, value in plant.items()}
            agent["torque_limit"] = 12.0
    has_velocity = case not in ("positions-only", "volts")
    if not has_velocity:
        plugins["encoder"] = {"step": math.tau / 1024}
    stretches = _ENDLESS_STRETCHES if case == "endless" else _STRETCHES
    return Scenario(plant, plugins, Objective.parse(objective), agent, stretches, has_velocity)


def play(scenario: Scenario, agent: Agent, noisy: bool, seed: int) -> tuple[Array, Array]:
    """From hanging: the true angle and the time of each tick, a row for each stretch."""
    plugins = (_NOISE if noisy else {}) | scenario.plugins
    world = World(**scenario.plant, **plugins, plugins=list(plugins), rate=100, seed=seed)
    objective, log = scenario.objective, []

    def policy(angle: float, velocity: float) -> float:
        log.append((world.angle, world.time))
        reward = objective.reward(angle - objective.goal_at(world.time), velocity)
        torque = agent.act(angle, velocity if scenario.has_velocity else None, reward)
        agent.learn()
        return torque

    ticks = round(DURATION / agent.settings.period)
    while len(log) < scenario.stretches * ticks:  # a trial ends early if the rod is too fast
        roll_out_in(world, policy, agent.mechanism, 0.0, None)
    angles, times = np.array(log[: scenario.stretches * ticks]).T
    return angles.reshape(-1, ticks), times.reshape(-1, ticks)


class Statics:
    """The best resting angle, by a search over the true plant and reward."""

    def __init__(self, scenario: Scenario, agent: Agent) -> None:
        self._world = World(**scenario.plant, **scenario.plugins, plugins=list(scenario.plugins))
        self._objective, self._cost = scenario.objective, agent.settings.cost
        self._commands = np.linspace(-1, 1, 2001) * agent.settings.torque_limit
        self._torques = np.array([self._scene(0.0, 0.0, each).torque for each in self._commands])

    def best_angle(self, time: float) -> float:
        best = 0.0
        for span in (math.pi, math.radians(3)):
            angles = best + np.linspace(-span, span, 181)
            best = angles[np.argmax([self._worth(angle, time) for angle in angles])]
        return float(best)

    def _worth(self, angle: float, time: float) -> float:
        scene = self._scene(angle, time, 0.0)
        needed = -scene.pendulum.gravity * math.sin(angle) - scene.load
        command = np.interp(needed, self._torques, self._commands, math.inf, math.inf)
        reward = self._objective.reward(angle - self._objective.goal_at(time), 0.0)
        return float(reward - self._cost / 2 * command**2)

    def _scene(self, angle: float, time: float, command: float) -> Scene:
        return self._world.stage(time, 0.0, angle, 0.0, command)


def judge(case: str, noisy: bool, seed: int, **settings: Any) -> dict[str, Any]:
    """The mean and the worst error of the settled stretches in degrees, and the module counts."""
    scenario = draw(case, np.random.default_rng([seed, *case.encode()]))
    agent = Agent(**scenario.agent, **settings, seed=seed)
    angles, times = play(scenario, agent, noisy, seed)
    moves = case.startswith(("drifting", "swinging"))
    judged = np.s_[0 if case == "endless" else _LEARNING :, 0 if moves else -_SETTLED :: _STRIDE]
    best = np.vectorize(Statics(scenario, agent).best_angle)(times[judged])
    errors = np.degrees(np.abs(wrapped(angles[judged] - best)))
    objective = scenario.objective
    misses = angles[judged] - np.vectorize(objective.goal_at)(times[judged])
    return {
        "error": errors.mean(),
        "worst": errors.max() if moves else errors.mean(axis=1).max(),
        "reward": np.mean([objective.reward(each, 0.0) for each in misses.ravel()]),
        "modules": agent.module_counts,
    }
