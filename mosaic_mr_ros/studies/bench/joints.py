"""Several joints: a cart-pole beside SAC and MPPI, and the time of a tick for one to three."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.studies.bench.episodes import Player, play
from mosaic_mr_ros.studies.bench.rows import Options, Row
from mosaic_mr_ros.studies.bench.step import Timer
from mosaic_mr_ros.world.chain_environment import ChainEnvironment
from mosaic_mr_ros.world.chain_task import Task, preset_task

_TESTS = 5  # trials of a controller that no longer learns, each from its own start
_TIMED = 3  # trials from scratch in which ticks are timed: the swing-up is the hard part
_ACT_WITHIN, _TICK_WITHIN = 100.0, 10.0  # µs and ms, so that two joints hold 50 Hz


def cart_pole() -> ChainEnvironment:
    task = preset_task("cart_pole")
    return ChainEnvironment(replace(task, goals=task.goals[:1]))


def _pendulum() -> Task:
    """The pendubot's first link alone, with a drive too weak to lift it at once."""
    task = preset_task("pendubot")
    link = task.plant.links[0].changed(torque_limit=0.5)
    return replace(task, plant=replace(task.plant, links=(link,)), goals=((math.pi,),))


class Run(NamedTuple):
    """An agent's ticks from scratch."""

    agent: ChainAgent
    earned: float
    acts: Any  # CPU time of each `act`, s
    ticks: Any  # and of each with its `learn`


def _learn_for(environment: ChainEnvironment, ticks: int, seed: int) -> Run:
    agent = ChainAgent(joints=environment.joints, period=environment.period, seed=seed)
    agent.warm_up()
    acts, learns, earned = Timer(), Timer(), 0.0
    observation, _ = environment.reset(seed=seed)
    for _tick in range(ticks):
        command = acts(agent.act, *environment.arguments(observation))
        learns(agent.learn)
        observation, reward, outside, timed_out, _ = environment.step(command)
        earned += reward
        if outside or timed_out:
            observation, _ = environment.reset()
            agent.reset()
    return Run(agent, earned, np.array(acts.cpu), np.add(acts.cpu, learns.cpu))


def _frozen(agent: ChainAgent, environment: ChainEnvironment) -> Player:
    def begin(_: dict[str, float]) -> Any:
        agent.reset()
        return lambda observation: agent.act(*environment.arguments(observation))

    return begin


def mean_return(environment: gymnasium.Env, player: Player, trials: int = _TESTS) -> float:
    return float(np.mean([play(environment, player, seed=n)["return"] for n in range(trials)]))


def _ticks(environment: ChainEnvironment, trials: int) -> int:
    return trials * round(environment.settings.duration / environment.period)


def joints(options: Options) -> list[Row]:
    rows = _beside_peers(options)
    tasks = {"pendulum": _pendulum()}
    tasks |= {name: preset_task(name) for name in ("cart_pole", "acrobot", "three_link_arm")}
    for name, task in tasks.items():
        rows += _times(name, ChainEnvironment(task), options)
    return rows


def _beside_peers(options: Options) -> list[Row]:
    """Both learners get the same number of ticks, so a trial that ends early costs only time."""
    environment, seeds = cart_pole(), range(options.seeds)
    ticks, tests = _ticks(environment, options.trials), min(_TESTS, options.trials)
    runs = [_learn_for(environment, ticks, seed) for seed in seeds]
    finals = [mean_return(environment, _frozen(run.agent, environment), tests) for run in runs]
    final, cpu = float(np.mean(finals)), 1e3 * float(np.mean([run.ticks for run in runs]))
    planned = planning = learnt = peer_earned = None
    if options.peers:
        from mosaic_mr_ros.studies.bench import mppi, sac

        plans = Timer()
        planner = plans.around(mppi.cart_pole_player(environment.task))
        planned, planning = (
            mean_return(environment, planner, tests),
            1e3 * float(np.mean(plans.cpu)),
        )
        print("Training SAC, for about 3 s a trial.", flush=True)
        models, earnings = zip(*(sac.learn_for(cart_pole(), ticks, n) for n in seeds), strict=True)
        seen = sac.with_features(environment)
        learnt = float(np.mean([mean_return(seen, sac.player(model), tests) for model in models]))
        peer_earned = float(np.mean(earnings))
    # No optimum is known, so the best of the three stands for it.
    best = options.trials * max(each for each in (final, planned, learnt) if each is not None)
    lost = best - float(np.mean([run.earned for run in runs]))
    peer_lost = None if peer_earned is None else best - peer_earned
    seconds = f"{ticks * environment.period:g} s"
    return [
        Row(f"reward lost in the first {seconds}", "", lost, peer_lost, "SAC", times_less=100),
        Row("return after them", "", final, learnt, "SAC"),
        Row("the same return", "", final, planned, "MPPI", at_least=planned),
        Row("CPU time a step, learning counted", "ms", cpu, planning, "MPPI", times_less=2),
    ]


def _times(name: str, environment: ChainEnvironment, options: Options) -> list[Row]:
    ticks, count = _ticks(environment, min(_TIMED, options.trials)), len(environment.joints)
    runs = [_learn_for(environment, ticks, seed) for seed in range(options.seeds)]
    rows = []
    for call, times, unit, factor, limit in (
        ("`act`", [run.acts for run in runs], "µs", 1e6, _ACT_WITHIN),
        ("`act` and `learn`", [run.ticks for run in runs], "ms", 1e3, _TICK_WITHIN),
    ):
        median, slow = factor * np.percentile(times, [50, 99])
        measure = f"{name}, {count} joint{'s' * (count > 1)}: {call}"
        rows.append(Row(f"{measure}, median", unit, median))
        rows.append(Row(f"{measure}, p99", unit, slow, at_most=limit if count == 2 else None))
    return rows
