"""Reads the goal of a partner who shares the rod from the way it pushes."""

import math

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import Handle, kernel
from mosaic_mr_ros.core.models.harmonic import GAIN
from mosaic_mr_ros.core.models.regression import FEATURES, REGRESSION, absorb, predict, uncertainty
from mosaic_mr_ros.core.sample import state_is_credible, torque_is_credible
from mosaic_mr_ros.core.state import Array, Record, layout, record
from mosaic_mr_ros.social.repertoire import known_goals, prior_for

_THRESHOLD = 0.05  # of the torque limit: far above the observer's error with nobody there
_RESTING = 0.4  # rad/s, four times a noisy sensor's deviation
_INSISTENCE = 0.22  # s: longer than the observer takes to notice a new load
_RECOGNITION = 0.09  # s: two ticks at 20 Hz, so that one bad estimate changes no goal
_AGREEMENT = 1.5  # s before the spring is first learnt: under a wrong goal it would be mirrored
_BETTER = 3.0  # times closer that another goal must explain a push
_DRIFT = 0.1  # of the spring, in thresholds per radian and root second
_PRIOR = 0.1  # deviation of the spring at first, in torque limits: a partner is the weaker one
_PROOF, _MOST_PROOF = 0.5, 20.0  # thresholds of change in the push that the spring has foreseen

_READING = layout(
    REGRESSION,  # the partner as a spring: its stiffness and damping
    threshold=float,
    place=int,  # of the partner's goal among the known ones
    angle=float,  # these five are of the last tick
    velocity=float,
    change=float,  # of velocity
    push=float,
    given=float,  # the push, if the agent was told it
    load=int,  # the forward module under which the spring fits best, or -1
    pushed=float,  # s of a steady push, with its sign
    agreed=float,  # s at rest with no push against the goal, counted up to _AGREEMENT
    doubted=float,  # s for which the spring has pointed to another goal
    proof=float,  # Nm by which the spring has foreseen the push better than a steady one would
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
def _misfit(limits: Record, forward: Array, window: float, excess: float) -> tuple[float, int]:
    """What is left of an unexpected push under the known load that leaves least: Nm, and slot."""
    least, load = excess, -1
    for slot in range(len(forward)):
        module = forward[slot]
        if module.active and window > 0:
            left = excess + limits.torque_limit * module.error / (module.weights[GAIN] * window)
            if load < 0 or abs(left) < abs(least):
                least, load = left, slot
    return least, load


@kernel
def _feel(handle: Handle, reading: Record, peaks: Array, felt: tuple[float, ...]) -> None:
    angle, velocity, push, dt = felt
    limits, forward = handle.state.limits, handle.state.forward.modules
    if not (state_is_credible(limits, angle, velocity) and torque_is_credible(limits, push)):
        reading.pushed = reading.doubted = reading.given = 0.0
        return
    # The spring is judged on the last tick, of which the agent holds its forward modules' errors.
    window = handle.state.forward.learner.duration
    features, misfits = np.zeros((len(peaks), FEATURES)), np.empty(len(peaks))
    loads = np.empty(len(peaks), np.int64)
    for goal in range(len(peaks)):
        stretch = peaks[goal] - (reading.angle - reading.velocity * dt / 2)
        features[goal, 0] = wrap(stretch) if limits.upper == math.inf else stretch
        features[goal, 1] = reading.change / 2 - reading.velocity
        excess = reading.given - predict(reading.weights, features[goal])
        misfits[goal], loads[goal] = _misfit(limits, forward, window, excess)
    _test_spring(reading, velocity, push, dt)
    goal = _reconsider(reading, features, np.abs(misfits), felt)
    if goal != reading.place:
        reading.place, reading.pushed, reading.doubted = goal, 0.0, 0.0
    elif reading.agreed < _AGREEMENT:
        content = abs(velocity) < _RESTING and reading.pushed * features[goal, 0] >= 0
        reading.agreed = reading.agreed + dt if content else 0.0
    elif math.cos(angle - peaks.mean()) > 0 and not reading.doubted:
        _learn_spring(reading, features[goal], misfits[goal], dt)
    reading.load, reading.given = loads[goal], push * limits.partnered
    reading.change = velocity - reading.velocity
    reading.angle, reading.velocity, reading.push = angle, velocity, push


@kernel
def _noise(reading: Record) -> float:
    """The estimate's variance. It is a little late, which matters in proportion to speed."""
    return (reading.threshold / 2) ** 2 * (1 + reading.velocity**2)


@kernel
def _test_spring(reading: Record, velocity: float, push: float, dt: float) -> None:
    """At rest any steady push fits some spring. Only a real one changes as the rod moves."""
    if abs(velocity) > _RESTING:
        change = push - reading.push
        foreseen = -reading.weights[0] * reading.velocity * dt - reading.weights[1] * reading.change
        proof = reading.proof + abs(change) - abs(change - foreseen)
        reading.proof = min(max(proof, 0.0), _MOST_PROOF * reading.threshold)


@kernel
def _reconsider(reading: Record, features: Array, misfits: Array, felt: tuple[float, ...]) -> int:
    """The goal that the spring points to, or else the one that a steady push asks for."""
    _, velocity, push, dt = felt
    place, best = reading.place, int(misfits.argmin())
    usual = math.sqrt(_noise(reading) + uncertainty(reading.covariance, features[place]))
    proven = reading.proof > _PROOF * reading.threshold
    contested = proven and misfits[place] > max(_BETTER * misfits[best], 2 * usual)
    # An observer that finds no push has taken none for a load.
    reading.doubted = reading.doubted + dt if contested and abs(push) > reading.threshold else 0.0
    if reading.doubted >= _RECOGNITION:
        return best
    asked = min(max(place + _insisted(reading, velocity, push, dt), 0), len(misfits) - 1)
    return place if proven and misfits[asked] > _BETTER * misfits[place] else asked


@kernel
def _learn_spring(reading: Record, features: Array, misfit: float, dt: float) -> None:
    for i in range(2):
        reading.covariance[i, i] += dt * (_DRIFT * reading.threshold) ** 2
    # An outlier counts for little: a push for another goal must not bend the spring.
    target = predict(reading.weights, features) + misfit
    absorb(reading, features, target, _noise(reading) + 4 * misfit**2)
    reading.weights[0] = max(reading.weights[0], 0.0)


class Steering:
    """Tᴬ of section 3.1. Until the first push, the agent's last goal stands.

    A steady push asks for the next known goal in its direction. It must begin with the rod at
    rest, since a hand on a moving rod mostly brakes it, whichever way it wants to go.

    A partner that never lets go is also learnt as a spring towards its goal. That tells a new goal
    from a new load where the estimate, which favours the smoother push, takes one for the other.
    """

    def __init__(self, agent: Agent, threshold: float | None = None) -> None:
        """`threshold` is the smallest torque that counts as a push, Nm."""
        goals = known_goals(agent)
        self._agent, self._handle, self._slots = agent, agent.handle, list(goals)
        self._peaks = np.array(list(goals.values()))
        self._reading = record(
            _READING,
            threshold=threshold or _THRESHOLD * agent.settings.torque_limit,
            load=-1,
            place=agent.responsibilities.reward[self._slots].argmax(),
        )
        self._reading["covariance"][:2, :2] = (_PRIOR * agent.settings.torque_limit) ** 2 * np.eye(
            2
        )
        self.feel(math.nan, 0.0, 0.0, 0.0)  # compiles

    @property
    def goal(self) -> Array:
        """Shares of the reward modules, for `reward_prior`."""
        return prior_for(self._agent, self._slots[self._reading["place"]])

    @property
    def context(self) -> Array:
        """Cᴬ: shares of the forward modules, for the load under which the push makes most sense."""
        shares = np.zeros(len(self._agent.modules.forward))
        shares[max(self._reading["load"], 0)] = 1.0
        return shares

    def feel(self, angle: float, velocity: float, push: float, dt: float) -> None:
        """Take a tick's state and the newest estimate of the partner's torque, before `act`."""
        # One late tick must not pass for a long push.
        dt = min(dt, 0.06) if dt > 0 else 0.0
        felt = (float(angle), float(velocity), float(push), float(dt))
        _feel(self._handle, self._reading, self._peaks, felt)
