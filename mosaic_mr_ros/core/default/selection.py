"""Chooses among the RL modules by TD error, and takes their torque."""

import math

import numpy as np

from mosaic_mr_ros.core.default.stepping import pose, transition
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lookahead import backup, greedy
from mosaic_mr_ros.core.ngnet import centre, nearest
from mosaic_mr_ros.core.responsibility import heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.state import State
from mosaic_mr_ros.core.usage import NEGLIGIBLE, set_usage_prior

_TD_DEVIATION = 0.03  # σ of equation 2.8, in sizes of the reward
_BLEND_DEVIATION = 0.35
_TD_DECAY = 0.6  # a tick
_TD_FLOOR = 16.0  # nats: enough to overrule the usage prior
_LEAST_SHARE = 1e-3
_HANGING = -0.9  # cosine of the angle
_RESOLVE = 0.2  # responsibility past a half that reverses the torque there, or a tie would chatter
_SHORTEST_LOOK = 0.02  # s: over less, the search would follow the ripple of the bases


@kernel
def select(state: State, angle: float, velocity: float) -> None:
    """Equations B.5 and 2.7.

    The TD error is taken at the nearest centre. There a module that suits the predicted reward
    and motion has none; between centres its error would be that of the interpolation.
    """
    own, lattice, values = state.own, state.lattice, state.values
    reward, policy, plans = own.reward.learner, own.policy, own.plans
    problem = pose(state.limits, lattice, own.planner.step, reward.size)
    row, column = nearest(lattice, angle, velocity)
    angle, velocity = centre(lattice, row, column)
    move = transition(problem, reward.mixture, own.forward.learner.mixture, angle, velocity, 0.0)
    # No module plans on a blend of plants, so while the plant is in doubt the errors say less.
    doubt = 1.0
    for module in state.forward:
        doubt -= module.responsibility**2
    spread = reward.size**2 * (_TD_DEVIATION**2 + _BLEND_DEVIATION**2 * doubt) + 1e-18
    for k in range(len(state.control)):
        module = state.control[k]
        if module.active:
            target = backup(problem, values, k, move, float(policy[k, row, column]))
            module.td_error = (target - values[k, row, column]) / problem.step
            variance = spread + plans[k].residual ** 2
            module.log_likelihood = heavy_tailed(module.td_error, variance)
    set_usage_prior(state.usage, state.reward, state.forward, state.control, _LEAST_SHARE)
    update_responsibilities(state.control, _TD_DECAY, _TD_FLOOR)


@kernel
def weighted_greedy(state: State, angle: float, velocity: float, push: float) -> float:
    """Equation 2.13, as a share of the limit.

    Hanging, all winds and mirrored goals look alike. If their modules pulled opposite ways, the rod
    would never move enough to tell them apart, so only the likelier way counts there.
    """
    reward, forward = state.own.reward.learner, state.own.forward.learner
    problem = pose(
        state.limits, state.lattice, max(state.limits.period, _SHORTEST_LOOK), reward.size
    )
    move = transition(problem, reward.mixture, forward.mixture, angle, velocity, push)
    share = total = positive_share = positive = 0.0
    for k in range(len(state.control)):
        weight = state.control[k].responsibility
        if weight > NEGLIGIBLE / 4:
            part = weight * greedy(problem, state.values, k, move, 0.0, 2)
            share, total = share + part, total + weight
            if part > 0:
                positive_share, positive = positive_share + part, positive + weight
    if math.cos(angle) < _HANGING:
        motion = state.own.motion
        if positive > total * (0.5 - _RESOLVE * np.sign(motion.torques[motion.newest])):
            return positive_share / positive
        share, total = share - positive_share, total - positive
    return share / total if total else 0.0
