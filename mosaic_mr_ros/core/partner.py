"""Estimates a partner's torque through the inverse forward models (equations 3.6 to 3.8)."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.default.features import FIRST_LAG, GAIN
from mosaic_mr_ros.core.default.layout import MOTION
from mosaic_mr_ros.core.default.motion import extend, forget, restart
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.responsibility import heavy_tailed, normalise, update_responsibilities
from mosaic_mr_ros.core.samples import Sample, state_is_credible
from mosaic_mr_ros.core.state import BELIEF, FEATURES, VECTOR, Array, Record, layout, record

# A partner's torque is usually small and usually changes slowly; both as shares of the limit.
_TYPICAL = 0.05
_TYPICAL_CHANGE = 0.02
_SWITCH = 5.0  # nats against a change of dynamics in any one window
_FLOOR = 30.0

_INVERSE = layout(BELIEF, weights=VECTOR, share=float, next_share=float)
_TRACK = layout(torque=float, noise=float, continuous=bool)


class Observer(NamedTuple):
    limits: Record
    modules: Array
    motion: Record
    track: Record


@kernel
def observe(observer: Observer, sample: Sample, measured: bool) -> float:
    """The partner's mean torque over the last whole period, Nm."""
    limits, modules, motion, track = observer
    if not state_is_credible(limits, sample.angle, sample.velocity):
        forget(motion)
    elif extend(limits, motion, sample):
        if motion.duration > 0.9 * limits.period:
            _invert(modules, motion, FIRST_LAG if measured else FEATURES)
            _weigh(modules, track, motion.duration)
            restart(motion)
            track.torque = 0.0
            for module in modules:
                track.torque += module.responsibility * module.share * limits.torque_limit  # 3.8
        return track.torque
    track.torque, track.continuous = 0.0, False
    return 0.0


@kernel
def _invert(modules: Array, motion: Record, features: int) -> None:
    """Equation 3.7: the torque that each model needs to explain the motion."""
    for module in modules:
        if module.active:
            unexplained = motion.change
            for i in range(features):
                unexplained -= module.weights[i] * motion.integral[i]
            module.next_share = unexplained / (module.weights[GAIN] * motion.duration)


@kernel
def _weigh(modules: Array, track: Record, duration: float) -> None:
    """Favour the model under which the partner's torque is small and follows on from the last.

    When the wind changes, the torque jumps under the old model but runs on smoothly from the old
    model's estimate to the new one's, so each module is scored by its best predecessor.
    """
    for module in modules:
        if module.active:
            noise = track.noise / (module.weights[GAIN] * duration) ** 2
            best = -math.inf if track.continuous else module.evidence
            for earlier in modules:
                if earlier.active and track.continuous:
                    change = module.next_share - earlier.share
                    score = earlier.evidence + heavy_tailed(change, _TYPICAL_CHANGE**2 + 3 * noise)
                    best = max(best, score if earlier.share == module.share else score - _SWITCH)
            module.log_likelihood = best + heavy_tailed(module.next_share, _TYPICAL**2 + noise)
    for module in modules:
        module.share = module.next_share
    update_responsibilities(modules, 0.0, _FLOOR)
    track.continuous = True


class PartnerEstimator:
    """Works on a frozen copy of an agent's forward modules, which must have been learnt solo."""

    def __init__(self, agent: Agent) -> None:
        if agent.settings.method != "default":
            raise InputError(f"the observer needs method default, not {agent.settings.method}")
        state = agent.state
        modules = np.zeros(len(state.forward), _INVERSE)
        modules["active"] = state.forward["active"] & ~state.own.forward.standing["young"]
        modules["weights"] = state.forward["weights"]
        track = record(_TRACK, noise=state.own.forward.learner["noise"])
        self.observer = Observer(state.limits, modules, record(MOTION), track)
        self.ready = bool(modules["active"].any())
        self.update(math.nan, 0.0, 0.0, 0.0)  # compiles
        self.reset()

    def update(
        self, angle: float, velocity: float, torque: float, dt: float, measured: bool = True
    ) -> float:
        """Take a joint state and the mean own torque since the last; return the estimate, Nm.

        `measured` says that the torque is the joint's effort, which needs no allowance for delay.
        """
        sample = Sample(float(angle), float(velocity), 0.0, float(dt), float(torque), 0.0, 0.0)
        return observe(self.observer, sample, bool(measured))

    def reset(self) -> None:
        """The trajectory broke."""
        _, modules, motion, track = self.observer
        forget(motion)
        track["torque"], track["continuous"], modules["evidence"] = 0.0, False, 0.0
        normalise(modules)

    @property
    def responsibility(self) -> Array:
        return self.observer.modules["responsibility"].copy()
