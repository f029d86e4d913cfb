"""Estimates a partner's torque through the inverse forward models (equations 3.6 to 3.8)."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.banks.responsibility import (
    BELIEF,
    heavy_tailed,
    normalise,
    update_responsibilities,
)
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.models.harmonic import FIRST_LAG, GAIN, TERMS, VECTOR
from mosaic_mr_ros.core.models.window import MOTION, extend, forget, restart
from mosaic_mr_ros.core.sample import Sample, state_is_credible
from mosaic_mr_ros.core.state import Array, Record, layout

# A partner's torque is usually small and usually changes slowly; both as shares of the limit.
_TYPICAL = 0.035
_TYPICAL_CHANGE = 0.005
_PUSH = 0.04  # above which a torque is clearly not zero, and lasts as likely at any size
_SIZE_WEIGHT = 3.0  # of the torque's size beside its change; settles a change of wind in a window
_SWITCH = 10.0  # nats against a change of dynamics in any one window
_FLOOR = 30.0  # nats by which a module may trail: bounded, so that it can take over again
_WINDOWS = 5  # odd, for a median that outvotes those which a change of wind spoils

_INVERSE = layout(BELIEF, weights=VECTOR, share=float, next_share=float)
_TRACK = layout(torque=float, noise=float, lead=float, continuous=bool)


class Observer(NamedTuple):
    """Windows of one period each, which begin at different moments."""

    limits: Record
    modules: Array  # [window, module]
    motions: Array
    tracks: Array


@kernel
def observe(observer: Observer, sample: Sample, measured: bool) -> float:
    """The partner's mean torque over about the last period, Nm.

    No model fits a window in whose middle the wind changed, so the windows' median is taken.
    """
    limits, modules, motions, tracks = observer
    for window in range(_WINDOWS):
        motion, track = motions[window], tracks[window]
        if not state_is_credible(limits, sample.angle, sample.velocity):
            forget(motion)
        elif extend(limits, motion, sample):
            if motion.duration > 0.9 * limits.period - track.lead:  # a period, less jitter
                _estimate(limits, modules[window], motion, track, measured)
            continue
        track.torque, track.continuous = 0.0, False
        track.lead = limits.period * window / _WINDOWS
    for track in tracks:
        below = above = 0
        for other in tracks:
            below += other.torque < track.torque
            above += other.torque > track.torque
        if max(below, above) <= _WINDOWS // 2:
            return track.torque
    return 0.0


@kernel
def _estimate(
    limits: Record, modules: Array, motion: Record, track: Record, measured: bool
) -> None:
    """Equation 3.8, at the end of a window."""
    _invert(modules, motion, FIRST_LAG if measured else TERMS)
    _weigh(modules, track, motion.duration)
    restart(motion)
    track.torque = track.lead = 0.0
    for module in modules:
        track.torque += module.responsibility * module.share * limits.torque_limit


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

    A push's size counts once, as the prior. Added up over the windows, it would hand a lasting push
    to any model that makes it smaller. Only a torque that stays near zero gathers evidence.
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
            size, variance = abs(module.next_share), _TYPICAL**2 + noise
            module.log_prior = _SIZE_WEIGHT * heavy_tailed(size, variance)
            size = min(size, _PUSH + 2 * math.sqrt(noise))
            module.log_likelihood = best + _SIZE_WEIGHT * heavy_tailed(size, variance)
    for module in modules:
        module.share = module.next_share
    update_responsibilities(modules, 0.0, _FLOOR)
    track.continuous = True


class PartnerEstimator:
    """Works on a frozen copy of an agent's forward modules, which must have been learnt solo."""

    def __init__(self, agent: Agent) -> None:
        if agent.settings.method != "default":
            raise InputError(f"the observer needs method default, not {agent.settings.method}")
        state, forward = agent.state, agent.modules.forward
        modules = np.zeros((_WINDOWS, len(forward)), _INVERSE)
        modules["active"] = forward["active"] & ~forward["on_trial"]
        modules["weights"] = forward["expected"]
        tracks = np.zeros(_WINDOWS, _TRACK)
        tracks["noise"] = state.forward.learner["noise"]
        self.observer = Observer(state.limits, modules, np.zeros(_WINDOWS, MOTION), tracks)
        self.ready = bool(modules["active"].any())
        self.reset()

    def update(
        self, angle: float, velocity: float, torque: float, dt: float, measured: bool = True
    ) -> float:
        """Take a joint state and the motor's mean torque since the last; return the estimate, Nm.

        `measured` says that the torque is the joint's effort, which needs no allowance for delay.
        """
        sample = Sample(float(angle), float(velocity), 0.0, float(dt), float(torque), 0.0, 0.0)
        return observe(self.observer, sample, bool(measured))

    def reset(self) -> None:
        """The trajectory broke."""
        self.update(math.nan, 0.0, 0.0, 0.0)
        self.observer.modules["evidence"] = self.observer.modules["log_prior"] = 0.0
        for modules in self.observer.modules:
            normalise(modules)

    @property
    def responsibility(self) -> Array:
        return self.observer.modules["responsibility"].mean(axis=0)
