"""Reads the goal of a partner who shares the rod from the way it pushes."""

import math

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.social.repertoire import known_goals, prior_for

_THRESHOLD = 0.05  # of the torque limit
_RESTING = 0.4  # rad/s
_INSISTENCE = 0.22  # s: longer than the observer takes to notice a new load


class Steering:
    """Tᴬ of section 3.1: a steady push asks for the next known goal in its direction.

    A push counts only if it begins with the rod at rest, since a hand on a moving rod mostly
    brakes it, whichever way it wants to go. Until the first push the agent's last goal stands.
    """

    def __init__(self, agent: Agent, threshold: float | None = None) -> None:
        """`threshold` is the smallest torque that counts as a push, Nm."""
        self._agent = agent
        self._slots = list(known_goals(agent))
        self._threshold = threshold or _THRESHOLD * agent.settings.torque_limit
        self._place = int(agent.responsibilities.reward[self._slots].argmax())
        self._pushed = 0.0  # s, with the push's sign

    @property
    def goal(self) -> Array:
        """Shares of the reward modules, for `reward_prior`."""
        return prior_for(self._agent, self._slots[self._place])

    def feel(self, velocity: float, push: float, dt: float) -> None:
        """Take a tick's speed and the observer's estimate of the partner's torque, Nm."""
        goes_on = push * self._pushed > 0
        if (
            self._threshold < abs(push) < math.inf
            and dt > 0
            and (goes_on or abs(velocity) < _RESTING)
        ):
            # One late tick must not pass for a long push.
            self._pushed = goes_on * self._pushed + math.copysign(min(dt, _INSISTENCE / 2), push)
        else:
            self._pushed = 0.0
        if abs(self._pushed) >= _INSISTENCE:
            self._place = min(max(self._place + (1 if push > 0 else -1), 0), len(self._slots) - 1)
            self._pushed = 0.0
