"""Infers a demonstrator's modules from its angles alone (Doya et al., 2003, section 3.2)."""

import math
from collections import deque

import numpy as np

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.banks.responsibility import BELIEF, heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.control.lattice import value
from mosaic_mr_ros.core.control.lookahead import greedy, pose, transition
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.models.harmonic import STRAIGHT
from mosaic_mr_ros.core.models.spline import predicted_reward, size
from mosaic_mr_ros.core.sample import state_is_credible
from mosaic_mr_ros.core.state import Array, Banks, State
from mosaic_mr_ros.social.repertoire import known_goals

Point = tuple[float, float]  # angle, velocity

_STEP = 0.04  # s between the angles that are differenced; closer ones give mostly noise
_GAP = 0.3  # s without an angle that break the trajectory
_TORQUE_DEVIATION = 0.1  # σ_f, as a share of the limit
_TD_DEVIATION = 0.1  # σ_c, in sizes of the reward
# Nats a second, per nat of likelihood. Another body's torques say less than its progress does.
_MOTION_RATE, _TD_RATE = 3.0, 8.0
_AIMLESS = 0.5  # TD error, in sizes of the reward, below which no known goal explains a step
_FLOOR = 8.0  # nats by which a pair may trail: bounded, so that a new goal shows soon
_CLEAR = 0.9  # responsibility from which a goal is acted on


@inner
def torque_error(state: State, i: int, j: int, before: Point, after: Point, dt: float) -> float:
    """ẋᴬ − fⱼ(xᴬ, cₖ(xᴬ)) for the RL module k of pair (i, j), as a share of the limit."""
    reward, forward = state.reward.modules[i].weights, state.forward.modules[j].expected
    problem = pose(state.limits, state.planner.lattice, dt, size(state.limits, reward), forward)
    move = transition(problem, reward, forward, before[0], before[1], 0.0)
    needed = (after[1] - move.velocity) / move.velocity_slope
    return needed - greedy(
        problem, state.planner.values, state.control.assigned[i, j], move, 0.0, 2
    )


@inner
def watched_td_error(state: State, i: int, k: int, before: Point, after: Point, dt: float) -> float:
    """δᴬ of reward module i and RL module k along the observed step, in sizes of the reward."""
    limits, lattice, reward = state.limits, state.planner.lattice, state.reward.modules[i].weights
    problem = pose(limits, lattice, dt, size(limits, reward), STRAIGHT)
    earned = predicted_reward(limits, reward, (before[0] + after[0]) / 2, 0.0)
    later = problem.discount * value(lattice, state.planner.values, k, after[0], after[1])
    gained = later - value(lattice, state.planner.values, k, before[0], before[1])
    return (earned + gained / dt) / problem.reward_size


@kernel
def _weigh(handle: Handle, beliefs: Array, before: Point, after: Point, dt: float) -> None:
    """Bayes' rule over each (reward, forward) pair with the RL module that serves it."""
    state = handle.state
    for point in (before, after):
        if not state_is_credible(state.limits, point[0], point[1]):
            return
    purposeful = False
    for index in range(len(beliefs)):
        i, j = divmod(index, len(state.forward.modules))
        belief, k = beliefs[index], state.control.assigned[i, j]
        belief.active = k >= 0
        if belief.active:
            # A stronger demonstrator does better than the values promise: only a shortfall counts.
            shortfall = min(watched_td_error(state, i, k, before, after, dt), 0.0)
            error = torque_error(state, i, j, before, after, dt)
            belief.log_likelihood = dt * (
                _TD_RATE * heavy_tailed(shortfall, _TD_DEVIATION**2)
                + _MOTION_RATE * heavy_tailed(error, _TORQUE_DEVIATION**2)
            )
            purposeful |= shortfall > -_AIMLESS
    if purposeful:
        update_responsibilities(beliefs, 1.0, _FLOOR)


class Imitator:
    """Watches with an agent's modules, and changes none of them.

    `goal` is the `reward_prior` to act on: the last clear reading, or None before there is one.
    """

    def __init__(self, agent: Agent) -> None:
        known_goals(agent)
        self.goal: Array | None = None
        self._state, self._handle = agent.state, agent.handle
        self._centre = sum(agent.settings.travel or (0.0, 0.0)) / 2
        self._beliefs = np.zeros(agent.state.control.assigned.size, BELIEF)
        self._angles: deque[tuple[float, float]] = deque(maxlen=4)  # (time, unwrapped angle)
        self._time = 0.0
        _weigh(self._handle, self._beliefs, (math.nan, 0.0), (0.0, 0.0), 1.0)  # compiles

    def watch(self, angle: float, dt: float) -> bool:
        """Take the demonstrator's angle, `dt` after the last. True if it made a step to weigh."""
        seen = self._angles
        if not (math.isfinite(angle) and 0 <= dt < _GAP):
            seen.clear()
            return False
        self._time += dt
        if seen and self._time - seen[-1][0] < _STEP:
            return False
        last = seen[-1][1] if seen else 0.0
        seen.append((self._time, last + math.remainder(angle - last, math.tau)))
        if len(seen) < 4:
            return False
        before, after = self._state_at(1), self._state_at(2)
        _weigh(self._handle, self._beliefs, before, after, seen[2][0] - seen[1][0])
        shares = self._pairs.sum(axis=1)
        if shares.max() > _CLEAR:
            self.goal = shares
        return True

    def reset(self) -> None:
        """A new demonstration: forget the trajectory, the evidence and the goal."""
        self._angles.clear()
        self._beliefs["evidence"] = self._beliefs["responsibility"] = 0.0
        self.goal = None

    @property
    def responsibilities(self) -> Banks:
        """λᴬ of the three banks; all zero until a known goal explains a step."""
        pairs, assigned = self._pairs, self._state.control.assigned
        modules = len(self._state.control.modules)
        control = np.bincount(assigned[assigned >= 0], pairs[assigned >= 0], modules)
        return Banks(pairs.sum(axis=1), pairs.sum(axis=0), control)

    @property
    def _pairs(self) -> Array:
        return self._beliefs["responsibility"].reshape(self._state.control.assigned.shape)

    def _state_at(self, index: int) -> Point:
        """One of the kept angles, with the slope of the parabola through it and its neighbours."""
        (t0, a0), (t1, a1), (t2, a2) = (self._angles[index + near] for near in (-1, 0, 1))
        rise, next_rise = (a1 - a0) / (t1 - t0), (a2 - a1) / (t2 - t1)
        velocity = (rise * (t2 - t1) + next_rise * (t1 - t0)) / (t2 - t0)
        return self._centre + math.remainder(a1 - self._centre, math.tau), velocity
