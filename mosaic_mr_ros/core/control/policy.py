"""What a tick asks of the planner: each RL module's TD error, and their weighted torque."""

import math

import numpy as np

from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.control.lattice import centre, nearest, value
from mosaic_mr_ros.core.control.lookahead import (
    HORIZON,
    SHORTEST_LOOK,
    backup,
    greedy,
    pose,
    transition,
)
from mosaic_mr_ros.core.control.regulator import best_rest, probe, regulate
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.spline import RATE, highest_reward
from mosaic_mr_ros.core.state import State

_LEAST_WEIGHT = 0.0025  # responsibility whose torque is not worth a search
_RESTLESS = 0.1  # sizes of the reward by which motion must beat rest, to be left to the lattice
_HANGING = -0.9  # cosine of the angle: within 26°
_RESOLVE = 0.2  # responsibility past a half that reverses the torque there, or a tie would chatter


@inner
def take_td_errors(state: State, angle: float, velocity: float) -> None:
    """Equation B.5, at the nearest centre.

    There a module that suits the predicted reward and motion has no error; between centres its
    error would be that of the interpolation.
    """
    planner, reward, modules = state.planner, state.reward.learner, state.control.modules
    forward = state.forward.learner.mixture
    problem = pose(state.limits, planner.lattice, planner.progress.step, reward.magnitude, forward)
    row, column = nearest(planner.lattice, angle, velocity)
    angle, velocity = centre(planner.lattice, row, column)
    move = transition(problem, reward.mixture, forward, angle, velocity, 0.0)
    for k in range(len(modules)):
        if modules[k].active:
            target = backup(problem, planner.values, k, move, float(planner.policy[k, row, column]))
            modules[k].td_error = (target - planner.values[k, row, column]) / problem.step


@inner
def choose(state: State, angle: float, velocity: float, push: float, learning: bool) -> float:
    """The share of the limit: the regulator's near rest, the RL modules' elsewhere."""
    limits, planner, reward = state.limits, state.planner, state.reward.learner
    forward, k = state.forward.learner.mixture, most_responsible(state.control.modules)
    rest = best_rest(limits, reward.mixture, forward, angle)
    # A frozen agent's goal stands still, whatever rate it last had.
    offset, rate = probe(limits, planner.regulator, reward.pace * learning)
    rate += reward.mixture[RATE] * learning
    given = angle, velocity, offset, rate, planner.regulator.disturbance
    share, authority = regulate(limits, reward.mixture, forward, rest, given)
    # A weak motor may earn more by swinging through a goal than by resting short of it.
    promised = value(planner.lattice, planner.values, max(k, 0), rest.angle, 0.0) / HORIZON
    promised = min(promised, highest_reward(limits, reward.mixture))  # a stale plan promises more
    if k < 0 or promised > rest.worth + _RESTLESS * reward.magnitude:
        authority = 0.0
    planner.regulator.authority = authority
    if authority == 1:
        return share
    return authority * share + (1 - authority) * weighted_greedy(state, angle, velocity, push)


@inner
def weighted_greedy(state: State, angle: float, velocity: float, push: float) -> float:
    """Equation 2.13, as a share of the limit.

    Hanging, all winds and mirrored goals look alike. If their modules pulled opposite ways, the rod
    would never move enough to tell them apart, so only the likelier way counts there.
    """
    limits, planner, reward = state.limits, state.planner, state.reward.learner
    forward, step = state.forward.learner.mixture, max(limits.period, SHORTEST_LOOK)
    problem = pose(limits, planner.lattice, step, reward.magnitude, forward)
    move = transition(problem, reward.mixture, forward, angle, velocity, push)
    share = total = positive_share = positive = 0.0
    for k in range(len(state.control.modules)):
        weight = state.control.modules[k].responsibility
        if weight > _LEAST_WEIGHT:
            part = weight * greedy(problem, planner.values, k, move, 0.0, 2)
            share, total = share + part, total + weight
            if part > 0:
                positive_share, positive = positive_share + part, positive + weight
    if math.cos(angle) < _HANGING:
        last = state.intake.torques[state.intake.newest]
        if positive > total * (0.5 - _RESOLVE * np.sign(last)):
            return positive_share / positive
        share, total = share - positive_share, total - positive
    return share / total if total else 0.0
