"""The time of one step, beside SAC's `predict` and MPPI."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.studies.bench import players
from mosaic_mr_ros.studies.bench.episodes import TRIALS, Player, evaluate, play
from mosaic_mr_ros.studies.bench.rows import Options, Row
from mosaic_mr_ros.world.environment import Observation, PendulumEnvironment
from mosaic_mr_ros.world.task import PAPER_LIMITS


class Timer:
    """Seconds of each call: by the wall clock, which is precise, and of this thread's CPU."""

    def __init__(self) -> None:
        self.wall: list[float] = []
        self.cpu: list[float] = []

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        cpu, wall = time.thread_time(), time.perf_counter()
        result = function(*arguments)
        self.wall.append(time.perf_counter() - wall)
        self.cpu.append(time.thread_time() - cpu)
        return result

    def around(self, player: Player) -> Player:
        def begin(start: dict[str, float]) -> Any:
            policy = player(start)
            return lambda observation: self(policy, observation)

        return begin


class Timing(NamedTuple):
    """Of an agent's trials from scratch, in seconds."""

    agent: Agent
    act: float  # median
    step: float  # mean CPU time of act and learn together
    learn: Array  # CPU time of each call

    def worst_learn(self, measure: str) -> Row:
        """It may take a fifth of the period."""
        return Row(measure, "ms", 1e3 * self.learn.max(), at_most=200 * self.agent.settings.period)


def time_learning(trials: int, seed: int = 0, **task: Any) -> Timing:
    """A seed repeats its work exactly, so a `learn` that is slow only once was interrupted."""
    first, second = (_time_once(trials, seed, task) for _ in range(2))
    return first._replace(learn=np.minimum(first.learn, second.learn))


def _time_once(trials: int, seed: int, task: dict[str, Any]) -> Timing:
    environment = PendulumEnvironment(**task)
    agent = Agent(**PAPER_LIMITS, period=environment.settings.period, seed=seed)
    agent.warm_up()
    acts, learns = Timer(), Timer()

    def policy(observation: Observation) -> float:
        torque: float = acts(agent.act, *observation.tolist())
        learns(agent.learn)
        return torque

    for trial in range(trials):
        agent.reset()
        play(environment, lambda _: policy, seed=None if trial else seed)
    step = float(np.mean(acts.cpu) + np.mean(learns.cpu))
    return Timing(agent, float(np.median(acts.wall)), step, np.array(learns.cpu))


def step(options: Options) -> list[Row]:
    runs = [time_learning(TRIALS, seed) for seed in range(options.seeds)]
    act, whole = 1e6 * np.mean([(run.act, run.step) for run in runs], axis=0)
    earned = float(np.mean([players.frozen_returns(run.agent) for run in runs]))
    predict, planned, plan = _peers() if options.peers else (None, None, None)
    slowest = max(runs, key=lambda run: run.learn.max())
    return [
        Row("`Agent.act`, median", "µs", act, predict, "SAC's `predict`", times_less=10),
        Row("final return, mean of the contexts", "", earned, planned, "MPPI", at_least=planned),
        Row("the optimum's return", "", float(np.mean(evaluate(players.optimal)))),
        Row("CPU time a step, learning counted", "µs", whole, plan, "MPPI", times_less=20),
        slowest.worst_learn("one `learn()`, worst CPU time"),
    ]


def _peers() -> tuple[float, float, float]:
    """SAC's median µs; MPPI's return and mean µs."""
    from mosaic_mr_ros.studies.bench import mppi, sac

    predictions, plans = Timer(), Timer()
    # A network takes as long whatever its weights.
    model = sac.untrained(0, sac.with_history())
    evaluate(predictions.around(sac.player(model)), sac.with_history())
    earned = np.mean(evaluate(plans.around(mppi.player())))
    return 1e6 * float(np.median(predictions.wall)), float(earned), 1e6 * float(np.mean(plans.cpu))
