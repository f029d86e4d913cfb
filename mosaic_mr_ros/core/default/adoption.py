"""Takes a forward model from outside, such as a fit to a recording, into the bank."""

import numpy as np

from mosaic_mr_ros.core.default.features import size
from mosaic_mr_ros.core.default.growth import let_go
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.responsibility import free_slot, normalise
from mosaic_mr_ros.core.state import Array, State

_TRUST = 0.1  # of the difference between two contexts


def adopt_forward_model(state: State, weights: Array) -> None:
    slot = free_slot(state.forward)
    if slot < 0:
        raise InputError(f"the forward bank is full: max_forward_modules is {len(state.forward)}")
    learner, module = state.own.forward.learner, state.forward[slot]
    spread = _TRUST * size(learner, weights) * learner["change_spread"]
    module["active"], module["evidence"], module["weights"] = True, 0.0, weights
    module["covariance"] = np.diag(spread**2) + (_TRUST / 2) ** 2 * np.outer(weights, weights)
    learner["founding"] = False
    let_go(learner)
    state.own.planner["idle"] = False
    normalise(state.forward)
