"""What a tick asks of the planner: each RL module's TD error, and their weighted torque."""

import math

import numpy as np

from mosaic_mr_ros.core.control.lattice import centre, nearest
from mosaic_mr_ros.core.control.lookahead import SHORTEST_LOOK, backup, greedy, pose, transition
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import State

_LEAST_WEIGHT = 0.0025  # responsibility whose torque is not worth a search
_HANGING = -0.9  # cosine of the angle: within 26°
_RESOLVE = 0.2  # responsibility past a half that reverses the torque there, or a tie would chatter


@inner
def take_td_errors(state: State, angle: float, velocity: float) -> None:
    """Equation B.5, at the nearest centre.

    There a module that suits the predicted reward and motion has no error; between centres its
    error would be that of the interpolation.
    """
    planner, reward, modules = state.planner, state.reward.learner, state.control.modules
    problem = pose(state.limits, planner.lattice, planner.progress.step, reward.magnitude)
    row, column = nearest(planner.lattice, angle, velocity)
    angle, velocity = centre(planner.lattice, row, column)
    move = transition(problem, reward.mixture, state.forward.learner.mixture, angle, velocity, 0.0)
    for k in range(len(modules)):
        if modules[k].active:
            target = backup(problem, planner.values, k, move, float(planner.policy[k, row, column]))
            modules[k].td_error = (target - planner.values[k, row, column]) / problem.step


@inner
def weighted_greedy(state: State, angle: float, velocity: float, push: float) -> float:
    """Equation 2.13, as a share of the limit.

    Hanging, all winds and mirrored goals look alike. If their modules pulled opposite ways, the rod
    would never move enough to tell them apart, so only the likelier way counts there.
    """
    limits, planner, reward = state.limits, state.planner, state.reward.learner
    problem = pose(limits, planner.lattice, max(limits.period, SHORTEST_LOOK), reward.magnitude)
    move = transition(problem, reward.mixture, state.forward.learner.mixture, angle, velocity, push)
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
