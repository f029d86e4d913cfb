"""Reads the goal of a partner who shares the rod from the way it pushes."""

import math

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.default.features import GAIN, passive_acceleration
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.samples import state_is_credible, torque_is_credible
from mosaic_mr_ros.core.state import Array, Record, layout, record
from mosaic_mr_ros.social.repertoire import known_goals, prior_for

_THRESHOLD = 0.05  # of the torque limit
_RESTING = 0.4  # rad/s
_INSISTENCE = 0.22  # s: longer than the observer takes to notice a new load
_RECOGNITION = 0.09  # s
_BETTER = 3.0  # times closer that another goal must explain a push
_RATE = 4.0  # per second, at which the spring is learnt

_READING = layout(
    threshold=float,
    place=int,  # of the partner's goal among the known ones
    pushed=float,  # s of a steady push, with its sign
    doubted=float,  # s for which the spring has pointed to another goal
    stiffness=float,  # of the partner, Nm/rad
    damping=float,
)


@kernel
def _insisted(reading: Record, velocity: float, push: float, dt: float) -> int:
    """The direction of a push that began at rest and has lasted, or 0."""
    goes_on = push * reading.pushed > 0
    if abs(push) > reading.threshold and (goes_on or abs(velocity) < _RESTING):
        reading.pushed = goes_on * reading.pushed + math.copysign(dt, push)
    else:
        reading.pushed = 0.0
    return int(np.sign(push)) if abs(reading.pushed) >= _INSISTENCE else 0


@kernel
def _misfit(limits: Record, forward: Array, angle: float, velocity: float, excess: float) -> float:
    """What is left of an unexpected torque once the load may be any known one, Nm."""
    believed = 0.0
    loads = np.full(len(forward), math.inf)
    for index, module in enumerate(forward):
        if module.active:
            passive = passive_acceleration(limits, module.weights, angle, velocity)
            loads[index] = limits.torque_limit * passive / module.weights[GAIN]
            believed += module.responsibility * loads[index]
    return np.abs(excess + believed - loads).min()


@kernel
def _feel(
    reading: Record, limits: Record, forward: Array, peaks: Array, felt: tuple[float, ...]
) -> None:
    angle, velocity, push, dt = felt
    if not (state_is_credible(limits, angle, velocity) and torque_is_credible(limits, push)):
        reading.pushed = reading.doubted = 0.0
        return
    stretch = peaks - angle
    if limits.upper == math.inf:
        stretch = (stretch + math.pi) % math.tau - math.pi
    excess = push - (reading.stiffness * stretch - reading.damping * velocity)
    misfits = np.array([_misfit(limits, forward, angle, velocity, each) for each in excess])
    place, rival = reading.place, misfits.argmin()
    contested = misfits[place] > max(_BETTER * misfits[rival], reading.threshold)
    reading.doubted = reading.doubted + dt if contested and abs(push) > reading.threshold else 0.0
    step = _insisted(reading, velocity, push, dt)
    if reading.doubted >= _RECOGNITION or step:
        asked = min(max(place + step, 0), len(peaks) - 1)
        reading.place = rival if reading.doubted >= _RECOGNITION else asked
        reading.pushed = reading.doubted = 0.0
    elif math.cos(angle - peaks.mean()) > 0:
        # Normalised least mean squares, clipped: a push for another goal must not bend the spring.
        error = min(max(excess[place], -reading.threshold), reading.threshold)
        gain = _RATE * dt * error / (stretch[place] ** 2 + velocity**2 + 0.1)
        reading.stiffness = max(reading.stiffness + gain * stretch[place], 0.0)
        reading.damping -= gain * velocity


class Steering:
    """Tᴬ of section 3.1. Until the first push, the agent's last goal stands.

    A steady push asks for the next known goal in its direction. It must begin with the rod at
    rest, since a hand on a moving rod mostly brakes it, whichever way it wants to go.

    A partner that never lets go is also learnt as a spring towards its goal. That tells a new goal
    from a new load where the observer, which favours the smaller push, takes one for the other.
    """

    def __init__(self, agent: Agent, threshold: float | None = None) -> None:
        """`threshold` is the smallest torque that counts as a push, Nm."""
        goals = known_goals(agent)
        self._agent, self._slots = agent, list(goals)
        self._peaks = np.array(list(goals.values()))
        self._reading = record(
            _READING,
            threshold=threshold or _THRESHOLD * agent.settings.torque_limit,
            place=agent.responsibilities.reward[self._slots].argmax(),
        )
        self.feel(math.nan, 0.0, 0.0, 0.0)  # compiles

    @property
    def goal(self) -> Array:
        """Shares of the reward modules, for `reward_prior`."""
        return prior_for(self._agent, self._slots[self._reading["place"]])

    def feel(self, angle: float, velocity: float, push: float, dt: float) -> None:
        """Take a tick's state and the observer's estimate of the partner's torque, Nm."""
        state = self._agent.state
        # One late tick must not pass for a long push.
        dt = min(dt, 0.06) if dt > 0 else 0.0
        felt = (float(angle), float(velocity), float(push), float(dt))
        _feel(self._reading, state.limits, state.forward, self._peaks, felt)
