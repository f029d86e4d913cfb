"""Our agent and the optimum, as players of the Gymnasium environment."""

import copy
from functools import partial

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.studies.bench.episodes import Curve, Player, Policy, evaluate, play
from mosaic_mr_ros.studies.optimum import solve
from mosaic_mr_ros.world.environment import Observation, PendulumEnvironment
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind
from mosaic_mr_ros.world.rollout import Context
from mosaic_mr_ros.world.task import PAPER_LIMITS


def optimal(start: dict[str, float]) -> Policy:
    plant = in_wind(Pendulum(), start["wind"])
    best = solve(Context(plant, start["goal"]), AgentSettings.parse(PAPER_LIMITS).mechanism())
    return lambda observation: best(observation[0], observation[1])


def player(agent: Agent, learn: bool) -> Player:
    def policy(observation: Observation) -> float:
        torque = agent.act(*observation.tolist())
        if learn:
            agent.learn()
        return torque

    def begin(_: dict[str, float]) -> Policy:
        agent.reset()
        return policy

    return begin


def frozen_returns(agent: Agent) -> list[float]:
    """Of a copy, so that the test teaches it nothing."""
    return evaluate(player(copy.deepcopy(agent), learn=False))


def learning_curve(seed: int, optimum: list[float], cap: int) -> Curve:
    agent = Agent(**PAPER_LIMITS, seed=seed)
    agent.warm_up()
    environment = PendulumEnvironment()
    curve = Curve()
    while not curve.finished(optimum, cap):
        trial = play(environment, player(agent, learn=True), seed=None if curve.trials else seed)
        curve.add(trial, None if curve.first_good(optimum) else partial(frozen_returns, agent))
    return curve
