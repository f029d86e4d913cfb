"""The `default` method's state in physical terms, read and written from Python."""

import numpy as np

from mosaic_mr_ros.core.default import features
from mosaic_mr_ros.core.default.features import COULOMB, DAMPING, FIRST_LAG, GAIN, LAGS, ONE, SIN
from mosaic_mr_ros.core.default.growth import let_go, retire
from mosaic_mr_ros.core.default.roster import prune
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.family import Insight
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.responsibility import free_slot, normalise
from mosaic_mr_ros.core.state import FEATURES, Array, Banks, Record, State

_TRUST = 0.1  # in a model from outside, as a share of the difference between two contexts


class DefaultInsight(Insight):
    def full_banks(self) -> tuple[str, ...]:
        own = self.state.own
        keepers = Banks(own.reward.learner, own.forward.learner, own.planner)
        return tuple(name for name, keeper in keepers._asdict().items() if keeper["full"])

    def delay(self) -> float:
        return features.delay(self.state.limits, self.state.own.forward.learner["mixture"])

    def forward_models(self, young: bool) -> list[Physical]:
        state = self.state
        chosen = state.forward["active"] & (young | ~state.own.forward.standing["young"])
        return [_physical(state.limits, weights) for weights in state.forward["weights"][chosen]]

    def discard_young(self) -> None:
        _discard_young(self.state)

    def add_forward_model(self, model: Physical) -> None:
        state = self.state
        weights = _weights(state.limits, model)
        slot = free_slot(state.forward)
        if slot < 0:
            raise InputError(
                f"the forward bank is full: max_forward_modules is {len(state.forward)}"
            )
        learner, module = state.own.forward.learner, state.forward[slot]
        spread = _TRUST * features.size(learner, weights) * learner["change_spread"]
        module["active"], module["evidence"], module["weights"] = True, 0.0, weights
        module["covariance"] = np.diag(spread**2) + (_TRUST / 2) ** 2 * np.outer(weights, weights)
        learner["founding"] = False
        let_go(learner)
        state.own.planner["idle"] = False
        normalise(state.forward)


@kernel
def _discard_young(state: State) -> None:
    for index in range(len(state.forward)):
        if state.own.forward.standing[index].young:
            retire(state.own.forward, state.forward, index)
    prune(state)


def _physical(limits: Record, weights: Array) -> Physical:
    inertia = float(limits.torque_limit / (weights[GAIN] or 1e-12))
    return Physical(
        inertia=inertia,
        gravity=float(inertia * weights[SIN]),
        damping=float(-inertia * weights[DAMPING] / limits.max_speed),
        coulomb=float(-inertia * weights[COULOMB]),
        offset=float(inertia * weights[ONE]),
        delay=features.delay(limits, weights),
    )


def _weights(limits: Record, model: Physical) -> Array:
    if not (np.isfinite(model).all() and model.inertia > 0):
        raise InputError(f"a forward model needs finite values and a positive inertia: {model}")
    if not 0 <= model.delay <= features.MAX_DELAY:
        raise InputError(f"delay must be from 0 to {features.MAX_DELAY} s, got {model.delay}")
    torques = np.zeros(FEATURES)
    torques[[SIN, ONE, COULOMB]] = model.gravity, model.offset, -model.coulomb
    torques[[DAMPING, GAIN]] = -model.damping * limits.max_speed, limits.torque_limit
    # A delay between two lags is shared by them.
    distance = np.arange(1, LAGS + 1) - model.delay / features.lag_spacing(limits.period)
    torques[FIRST_LAG:] = limits.torque_limit * np.maximum(1 - abs(distance), 0)
    return torques / model.inertia
