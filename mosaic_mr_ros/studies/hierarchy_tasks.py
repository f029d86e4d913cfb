"""The four tasks of the upper level. Doya et al. (2003) name them and leave their design open.

In each, `told` is given the right goal, and `blind` lacks the one input that the task is about.
The lower level is a `default` agent that has learnt its winds and goals alone, and is then frozen.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.social.cooperation import Cooperation
from mosaic_mr_ros.social.hierarchy import UpperLevel
from mosaic_mr_ros.social.imitation import Imitator
from mosaic_mr_ros.social.repertoire import known_goals, prior_for
from mosaic_mr_ros.social.settings import TRIAL_TIME
from mosaic_mr_ros.studies.command import MAX_SEEDS
from mosaic_mr_ros.studies.train import trained
from mosaic_mr_ros.world.laws import GOAL, WIND, state_reward
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind
from mosaic_mr_ros.world.rollout import (
    Context,
    Trial,
    hanging_starts,
    roll_out,
    roll_out_in,
)
from mosaic_mr_ros.world.world import World

WINDS = (0.0, WIND)
GOALS = (-GOAL, 0.0, GOAL)  # more goals than winds, so that one is never right
REACHED = math.radians(15)  # a quarter of the way to the next goal
_SMALL = Pendulum(inertia=0.3, gravity=3.0, damping=0.05)  # B's: another body than A's
_SMALL_MOTOR = {"torque_limit": 5.0, "torque_cost": 0.02}  # B's, with a third of A's torque
_PUSH = 0.15  # Nm; the paper's partner is gentle


def _told(agent: Agent) -> dict[float, Array]:
    """The prior for each true goal: for the teacher and the yardstick, never for the learner."""
    peaks = known_goals(agent)
    return {g: prior_for(agent, min(peaks, key=lambda slot: abs(peaks[slot] - g))) for g in GOALS}


def _trial(agent: Agent, context: Context, prior: Callable[[], Array | None], key: int) -> Trial:
    """From near hanging, with no reward during the trial. `key` fixes the start and the noise."""
    random = np.random.default_rng(key)
    agent.reset()
    return roll_out(
        lambda angle, velocity: agent.act(angle, velocity, reward_prior=prior()),
        context,
        agent.mechanism,
        (hanging_starts(random, 1)[0], 0.0),
        random,
    )


def _rule(random: np.random.Generator, trials: int) -> list[tuple[Context, int]]:
    """Trials in which each wind has a goal of its own, and the winds come in shuffled rounds."""
    contexts = [
        Context(in_wind(Pendulum(), wind), goal)
        for wind, goal in zip(WINDS, random.permutation(GOALS).tolist(), strict=False)
    ]
    order = random.permuted(np.tile(np.arange(len(WINDS)), (trials, 1)), axis=1).ravel()[:trials]
    return [(contexts[index], int(random.integers(2**31))) for index in order]


def _views(agent: Agent) -> dict[str, Callable[[], Array]]:
    nothing = np.eye(len(agent.modules.forward))[0]
    return {"hierarchy": lambda: agent.responsibilities.forward, "blind": lambda: nothing}


def _yardstick(agent: Agent, trials: list[tuple[Context, int]]) -> list[float]:
    told = _told(agent)
    return [_trial(agent, c, told[c.goal].view, key).earned for c, key in trials]


def control(trials: int, seed: int) -> dict[str, Any]:
    """Which goal pays in which hidden wind, from each trial's return alone."""
    agent = trained(seed, winds=WINDS, goals=GOALS)
    schedule = _rule(np.random.default_rng(seed), trials)

    def learn(view: Callable[[], Array]) -> list[float]:
        upper, returns = UpperLevel(agent, seed=seed), []
        for context, key in schedule:
            returns.append(_trial(agent, context, lambda: upper.choose(view()), key).earned)
            upper.pay(returns[-1])
        return returns

    learners = {name: learn(view) for name, view in _views(agent).items()}
    return {**learners, "told": _yardstick(agent, schedule)}


def imitation(trials: int, seed: int) -> dict[str, Any]:
    """Watch a peer's angles for `trials` trials, then act alone for as many. Nothing is paid."""
    agent, teacher = (trained(s, winds=WINDS, goals=GOALS) for s in (seed, seed + MAX_SEEDS))
    schedule = _rule(np.random.default_rng(seed), 2 * trials)
    views, told, imitator = _views(agent), _told(teacher), Imitator(agent)
    uppers = {name: UpperLevel(agent) for name in views}
    slots = np.flatnonzero(agent.modules.forward["active"])
    gravity = np.array([model.gravity for model in agent.forward_models])
    named = []
    for context, key in schedule[:trials]:
        imitator.reset()
        for angle in _trial(teacher, context, told[context.goal].view, key).angles:
            if imitator.watch(angle, agent.settings.period):
                seen = imitator.responsibilities
                uppers["hierarchy"].copy(seen.forward, seen.reward)
                uppers["blind"].copy(views["blind"](), seen.reward)
        true = slots[abs(gravity - context.pendulum.gravity).argmin()]
        named.append(imitator.responsibilities.forward.argmax() == true)

    def apply(upper: UpperLevel, view: Callable[[], Array]) -> list[float]:
        return [
            _trial(agent, context, lambda: upper.choose(view(), explore=False), key).earned
            for context, key in schedule[trials:]
        ]

    alone = {name: apply(uppers[name], view) for name, view in views.items()}
    return {**alone, "told": _yardstick(agent, schedule[trials:]), "context_named": np.mean(named)}


def cooperation(counter: bool, trials: int, seed: int) -> dict[str, Any]:
    """One unbroken run with the paper's partner; wind and its goal are drawn anew each trial.

    The team is paid for the partner's goal, or with `counter` for the opposite side in wind. The
    upper level is the controller node's. `mimic` takes the partner's goal as its own.
    """
    solo = trained(seed)
    random = np.random.default_rng(seed)
    draws = random.choice((0.0, WIND), trials), random.choice((-GOAL, GOAL), trials)
    schedule = [(w, g, -g if counter and w else g) for w, g in np.transpose(draws).tolist()]
    names = ("hierarchy", "mimic", "blind", "told")
    return {name: _cooperate(name, solo, schedule, seed) for name in names}


def _cooperate(
    method: str, solo: Agent, schedule: list[tuple[float, float, float]], seed: int
) -> list[float]:
    agent = solo.with_settings(partnered=True)  # as collaborate.launch.py has it
    observer, team = PartnerEstimator(solo), Cooperation(agent, _PUSH, TRIAL_TIME)
    steering, unknown, told = team.steering, team.steering.goal, _told(agent)
    world = World(plugins=["wind", "partner"], rate=40, seed=seed)
    period, torque, returns = agent.settings.period, 0.0, []

    def policy(angle: float, velocity: float) -> float:
        nonlocal torque
        push = observer.update(angle, velocity, torque, period)
        steering.feel(angle, velocity, push, period)
        if method in ("told", "mimic"):
            prior = told[paying] if method == "told" else steering.goal
        else:
            prior = team.choose(unknown if method == "blind" else steering.goal, period)
            team.earn(state_reward(angle, paying))
        torque = agent.act(angle, velocity, external_torque=push, reward_prior=prior)
        return torque

    for wind, wanted, paying in schedule:
        world.set("wind", force=wind)
        world.set("partner", goal=wanted)
        returns.append(roll_out_in(world, policy, agent.mechanism, paying, None).earned)
    return returns


def communication(trials: int, seed: int) -> dict[str, Any]:
    """A goes to a target that only it knows. B, on a smaller rod, sees A's angle or nothing."""
    sender = trained(seed, winds=(0.0,), goals=GOALS)
    receiver = trained(seed, _SMALL_MOTOR, pendulum=_SMALL, winds=(0.0,), goals=GOALS)
    told, imitator, random = _told(sender), Imitator(receiver), np.random.default_rng(seed)
    targets = random.permutation(np.resize(GOALS, trials)).tolist()
    guesses = list(_told(receiver).values())

    def receive(shown: Array, target: float, key: int) -> float:
        imitator.reset()
        upcoming, guess = iter(shown), guesses[random.integers(len(guesses))]

        def prior() -> Array:
            imitator.watch(next(upcoming, math.nan), receiver.settings.period)
            return guess if imitator.goal is None else imitator.goal

        return wrap(_trial(receiver, Context(_SMALL, target), prior, key + 1).angles[-1])

    ends: dict[str, list[float]] = {"hierarchy": [], "blind": []}
    for target in targets:
        key = int(random.integers(2**31))
        shown = _trial(sender, Context(Pendulum(), target), told[target].view, key).angles
        ends["hierarchy"].append(receive(shown, target, key))
        ends["blind"].append(receive(shown[:0], target, key))
    return {**ends, "targets": targets}
