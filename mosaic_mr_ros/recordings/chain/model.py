"""One forward module from recorded runs, by the agent's own windows and regression."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mosaic_mr_ros.core.chain import learning, tick
from mosaic_mr_ros.core.chain.dynamics import DRIVE, DRIVE_TERMS
from mosaic_mr_ros.core.chain.fitting import EXAMPLES, unit
from mosaic_mr_ros.core.chain.momentum import OVERLAP, stride
from mosaic_mr_ros.core.chain.state import hold
from mosaic_mr_ros.core.chain_agent import ChainAgent
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.recordings.chain.runs import Run
from mosaic_mr_ros.recordings.chain.trials import Trials
from mosaic_mr_ros.recordings.recording import Floats, Ints

_STEPS = 30  # of the regression's fixed-point iterations, which have settled after about ten
_CHOICES = 2  # times that examples are chosen anew by the fit to the last choice
_MOST_TRIALS = 1200  # four minutes of motion: more would only take longer
_REFINEMENTS = 5  # steps of Gauss and Newton's method, from a start that is already near
_TIE = 0.3  # usual errors that a deviation from the regression costs; under 1, since it is biased
# Of `max_speed`. Dry friction changes sign over a fixed share of it, and a recording is long enough
# to show a sharper change than a new agent could learn.
_SPEED_UNIT = 0.2
_LOST = 1e3  # rad or rad/s: the error of a prediction that ran away
_SINCE = 1.0  # s from the last example to the agent's start, so that it takes none of them back


class Examples(NamedTuple):
    """Windows of motion, on a timeline with the runs end to end."""

    features: Floats  # [example, row, term]
    start: Floats
    end: Floats

    def chosen(self, which: Array) -> "Examples":
        return Examples(*(field[which] for field in self))


def _new_agent(settings: ChainSettings) -> ChainAgent:
    agent = ChainAgent(**settings.model_dump())
    agent.state.forward.model["max_speed"] *= _SPEED_UNIT
    return agent


def examples(settings: ChainSettings, runs: Sequence[Run]) -> Examples:
    """What an agent would have been offered, had it watched the runs."""
    watcher, clock = _new_agent(settings), 0.0
    learner, length = watcher.state.forward.learner, OVERLAP * stride(watcher.state.chain)
    shape = watcher.state.forward.features.shape[1:3]
    features, starts, ends = [], [], []
    for run in runs:
        watcher.reset()
        torques, steps = run.torques(run.time), np.diff(run.time)
        for now, (positions, velocities) in enumerate(
            zip(run.positions, run.velocities, strict=True)
        ):
            last = max(now - 1, 0)
            watcher.act(positions, velocities, dt=steps[last], applied_torque=torques[last])
            if learner["pending"]:
                features.append(learner["latest"][: shape[0], : shape[1]].copy())
                starts.append(clock + run.time[now - length])
                ends.append(clock + run.time[now])
        clock += run.duration
    return Examples(np.reshape(features, (-1, *shape)), np.array(starts), np.array(ends))


def learn(settings: ChainSettings, offered: Examples) -> ChainAgent:
    """An agent with one forward module. Its `status.sound` says whether it would act on it.

    A module holds only so many examples. They are drawn in proportion to their leverage, so that
    a long rest does not crowd out a short swing.
    """
    shares = np.ones(len(offered.end))
    for _ in range(_CHOICES + 1):
        agent = _fitted(settings, offered.chosen(_spread(shares)))
        if len(shares) <= EXAMPLES or not agent.module_counts.forward:
            break
        rows, fit = offered.features[:, :-1], agent.state.forward.fits[0, 0]
        covariance = fit["covariance"][: rows.shape[2], : rows.shape[2]]
        doubt = np.sum(rows @ covariance * rows, axis=2)
        shares = np.sum(doubt / fit["noise"][: rows.shape[1]], axis=1)
    return agent


def _spread(shares: Floats) -> Ints:
    """As many different examples as a module holds, evenly along the shares' running sum."""
    count = min(len(shares), EXAMPLES)
    marks = (np.arange(count) + 0.5) / count * shares.sum()
    # One that is drawn twice gives way to the next.
    skipped = np.maximum.accumulate(np.searchsorted(np.cumsum(shares), marks) - np.arange(count))
    return np.minimum(skipped, len(shares) - count) + np.arange(count)


def _fitted(settings: ChainSettings, kept: Examples) -> ChainAgent:
    agent = _new_agent(settings)
    bank, count = agent.state.forward, len(kept.end)
    if not count:
        return agent
    handle = hold(agent.state)[2]
    # The first example gives birth to a module, with the agent's priors.
    rows, terms = kept.features.shape[1:]
    bank.learner["latest"][:rows, :terms], bank.learner["pending"] = kept.features[0], True
    learning.learn(handle)
    bank.features[0, ..., :count] = kept.features.transpose(1, 2, 0)
    bank.stores["count"][0], bank.stores["times"][0, :count] = count, kept.end
    bank.modules["unsettled"][0] = _STEPS
    for _ in range(_STEPS):
        learning.learn(handle)
    bank.modules["on_trial"][0] = bank.learner["initial"] = False
    bank.learner["clock"] = kept.end[-1] + _SINCE
    tick.review(agent.state.chain, bank, agent.state.reflex, agent.state.status)
    return agent


def refine(agent: ChainAgent, trials: Trials) -> None:
    """Move the weights to where they predict `trials` best, and make that the module's prior.

    The regression has seen only the examples that a module holds, and is biased by a real rig's
    vibration. As its prior, the result also outlasts those examples.
    """
    bank = agent.state.forward
    fit, model, terms = bank.fits[0, 0], bank.model, bank.features.shape[2]
    apart = np.unique(trials.time // trials.horizon, return_index=True)[1]
    trials = trials.chosen(apart[:: len(apart) // _MOST_TRIALS + 1])
    if not (agent.state.status["sound"] and len(trials.time)):
        return
    predict, first = trials.predictor(agent.state.chain, model), fit["weights"][:terms].copy()
    variances, axes = np.linalg.eigh(fit["covariance"][:terms, :terms])
    axes *= np.sqrt(np.maximum(variances, 0.0))
    gains = model["first"][DRIVE : DRIVE + agent.state.chain["inputs"]]

    def errors(deviations: Floats) -> Floats:
        model["weights"][:terms] = first + axes @ deviations
        return np.clip(np.nan_to_num(predict() - trials.end, nan=_LOST), -_LOST, _LOST)

    usual = np.mean(np.abs(errors(0 * first)), axis=0) + np.finfo(float).eps
    best = least_squares(
        lambda deviations: np.append(errors(deviations) / usual, _TIE * deviations),
        0 * first,
        loss="soft_l1",
        max_nfev=_REFINEMENTS,
    )
    weights = first + axes @ best.x
    for gain in gains:  # the delay stays
        weights[gain : gain + DRIVE_TERMS] = (
            first[gain : gain + DRIVE_TERMS] * weights[gain] / first[gain]
        )
    _anchor(agent, weights)


def _anchor(agent: ChainAgent, weights: Floats) -> None:
    """Give the module a prior about `weights`, as if it had been born from a module with them."""
    bank, handle, terms = agent.state.forward, hold(agent.state)[2], len(weights)
    fit = bank.fits[0, 0]
    units = [unit(bank.model, fit, index) for index in range(terms)]
    fit["spread"][:terms] = np.sqrt(np.diag(fit["covariance"])[:terms]) / units
    fit["spread"][bank.model["first"][DRIVE]] = 0.0  # the gain fixes the scale
    fit["origin"][:terms], fit["relevance"][:terms] = weights, 1.0
    for due in (1, 0):  # a step for the new scale and covariance, and then only the mixing
        fit["weights"][:terms], bank.modules["unsettled"][0] = weights, due
        learning.learn(handle)
