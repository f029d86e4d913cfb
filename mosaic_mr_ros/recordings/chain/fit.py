"""The whole fit of a chain, and how well it predicts motion that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.chain.physical import parameters
from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.recordings.chain import model
from mosaic_mr_ros.recordings.chain.runs import File, Run
from mosaic_mr_ros.recordings.chain.trials import Trials, trials
from mosaic_mr_ros.recordings.recording import Floats

HORIZONS = (0.05, 0.2)  # s: a usual tick, and enough for a wrong model to outgrow sensor noise
BLOCKS = 5
_SHORTEST = 2.0  # s, so that each block is longer than a prediction
_MAX_DURATION = 3600.0  # s, since every window's features are held in memory
_LEAST_MOTION = 0.005  # share of `max_speed` that a joint's RMS speed must reach
_USEFUL = 0.8  # share of a constant velocity's error that a model must stay under


class Predictions(NamedTuple):
    """Each state is [start, position or velocity, joint]."""

    time: Floats  # with the runs end to end
    start: Floats
    predicted: Floats
    recorded: Floats

    def errors(self) -> dict[str, Floats]:
        """RMS, for each joint. A prediction that ran away makes it infinite."""
        missed = {
            "position": self.predicted[:, 0] - self.recorded[:, 0],
            "velocity": self.predicted[:, 1] - self.recorded[:, 1],
            "constant_velocity": self.start[:, 1] - self.recorded[:, 1],
        }
        with np.errstate(over="ignore"):
            squares = {name: np.where(np.isnan(e), np.inf, e**2) for name, e in missed.items()}
            return {name: np.sqrt(each.mean(axis=0)) for name, each in squares.items()}


@dataclass(frozen=True)
class ChainFit:
    files: Sequence[File]
    held_out: Sequence[File]
    agent: ChainAgent
    estimates: dict[str, tuple[Floats, Floats]]  # each joint's value and standard error
    predictions: dict[float, Predictions]  # by horizon
    problem: str  # why there is no model to start from; empty if there is


def fit(settings: ChainSettings, files: Sequence[File], held_out: Sequence[File] = ()) -> ChainFit:
    """Without `held_out` files, each block of the recording is predicted from the others."""
    runs, unseen = ([run for file in each for run in file.runs] for each in (files, held_out))
    duration = sum(run.duration for run in runs)
    if duration > _MAX_DURATION:
        raise InputError(f"the recordings last longer than the limit of {_MAX_DURATION / 3600:g} h")
    if duration < _SHORTEST:
        raise InputError(f"the recordings last {duration:.1f} s, and a fit needs {_SHORTEST:g} s")
    offered = model.examples(settings, runs)
    agent = model.learn(settings, offered)
    agent.origin = "simulation" if any(file.simulated for file in files) else "rig"
    if problem := _unfit(agent, runs):
        return ChainFit(files, held_out, agent, {}, {}, problem)

    seen = trials(runs, max(HORIZONS))
    model.refine(agent, seen)
    blocks, partial = list(pairwise(np.linspace(0, duration, BLOCKS + 1))), []
    for first, last in blocks:
        outside = (offered.end <= first) | (offered.start >= last)
        partial.append(other := model.learn(settings, offered.chosen(outside)))
        model.refine(other, seen.chosen((seen.time + seen.horizon <= first) | (seen.time >= last)))
    judges = [(agent, (0.0, np.inf))] if unseen else list(zip(partial, blocks, strict=True))
    predictions = {each: _predict(judges, trials(unseen or runs, each)) for each in HORIZONS}

    values, *others = (_parameters(each) for each in (agent, *partial))
    estimates = {  # the jackknife
        name: (value, np.sqrt(BLOCKS - 1) * np.std([other[name] for other in others], axis=0))
        for name, value in values.items()
    }
    errors = predictions[max(HORIZONS)].errors()
    useless = errors["velocity"] >= _USEFUL * errors["constant_velocity"]
    if names := [name for name, bad in zip(settings.joints, useless, strict=True) if bad]:
        problem = f"the model predicts {' and '.join(names)} hardly better than a constant velocity"
    return ChainFit(files, held_out, agent, estimates, predictions, problem)


def _unfit(agent: ChainAgent, runs: Sequence[Run]) -> str:
    speeds = np.sqrt(np.mean(np.vstack([run.velocities for run in runs]) ** 2, axis=0))
    for joint, speed in zip(agent.mechanism.joints, speeds, strict=True):
        if speed < _LEAST_MOTION * joint.max_speed:
            return f"{joint.name} barely moves"
    if not agent.state.status["sound"]:
        driven = " and ".join(str(joint.name) for joint in agent.mechanism.joints if joint.driven)
        return f"the motion does not show what the torque of {driven} does"
    return ""


def _parameters(agent: ChainAgent) -> dict[str, Floats]:
    bank = agent.state.forward
    with np.errstate(divide="ignore", invalid="ignore"):  # the other blocks may have no torque
        return parameters(agent.state.chain, bank.model, bank.fits[0, 0])


def _predict(
    judges: Sequence[tuple[ChainAgent, tuple[float, float]]], unseen: Trials
) -> Predictions:
    """Each judge predicts the trials in its span of time."""
    parts = []
    for agent, (first, last) in judges:
        own = unseen.chosen((unseen.time >= first) & (unseen.time + unseen.horizon <= last))
        predicted = own.predictor(agent.state.chain, agent.state.forward.model)()
        parts.append((own.time, own.start, predicted, own.end))
    return Predictions(*map(np.concatenate, zip(*parts, strict=True)))
