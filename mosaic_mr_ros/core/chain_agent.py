"""What `Agent(joints=...)` gives: the same agent, with arrays for positions and commands."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.agent import Agent, has_changed
from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.chain import dynamics, learning, planner, reward, tick
from mosaic_mr_ros.core.chain.state import allocate, hold, set_limits
from mosaic_mr_ros.core.checkpoint import chain as fields
from mosaic_mr_ros.core.checkpoint.archive import Checkpoint
from mosaic_mr_ros.core.errors import CheckpointError, InputError
from mosaic_mr_ros.core.jit import source_digest
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.core.state import Array, Banks, named_arrays

_RELEASE = source_digest(Path(__file__))
_UNDONE = 2.0  # s of learning


class ChainAgent(Agent):
    """Takes the fields of `ChainSettings`."""

    settings: ChainSettings

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = ChainSettings.parse(settings)
        self.state = state = allocate(self.settings)
        self.handle, *self._banks = hold(state)
        self._period = self.settings.period
        joints, inputs = state.chain["joints"], state.chain["inputs"]
        self._positions, self._velocities, self._reward_positions = (
            state.reading[name][:joints] for name in ("positions", "velocities", "reward_positions")
        )
        self._applied, self._command = (
            state.reading["applied"][:inputs],
            state.status["command"][:inputs],
        )

    def act(
        self,
        positions: ArrayLike,
        velocities: ArrayLike | None,
        reward: float | None = None,
        *,
        dt: float | None = None,
        applied_torque: ArrayLike | None = None,
        reward_angle: ArrayLike | None = None,
        reward_prior: Sequence[float] | Array | None = None,
    ) -> Array:
        """The command of each driven joint; zeros for a state that cannot be true.

        The keywords are as for one joint, with an array for each number that is a joint's own.
        After a reset or a gap, or if `learn` has not followed the last call, this one plans too.
        """
        _put(self._positions, positions, "positions", "joint")
        _put(
            self._reward_positions,
            self._positions if reward_angle is None else reward_angle,
            "reward_angle",
            "joint",
        )
        if velocities is not None:
            _put(self._velocities, velocities, "velocities", "joint")
        if applied_torque is not None:
            _put(self._applied, applied_torque, "applied_torque", "driven joint")
        if reward_prior is not None or self._has_prior:
            self._set_reward_prior(reward_prior, alone=reward is None)
        paid, dt = (
            math.nan if reward is None else float(reward),
            self._period if dt is None else float(dt),
        )
        if tick.perceive(self.handle, paid, dt, velocities is None):
            planner.plan(self.handle, False)
        tick.command(self.handle)
        return self._command.copy()

    def learn(self) -> None:
        full = self.state.policy["full"]
        if self.state.status["misled"]:
            self.state.status["misled"] = False
            for bank in self._banks:
                learning.undo(bank, min(_UNDONE, float(self.state.status["unbroken"])))
        filled = [learning.learn(bank) for bank in self._banks]
        if tick.prepare(self.handle):
            planner.plan(self.handle, True)
        if any(filled) or self.state.policy["full"] > full:
            self._warn_full()

    def reset(self) -> None:
        tick.reset(self.handle)

    def undo(self) -> None:
        self.state.status["misled"] = True
        self.learn()

    def warm_up(self) -> None:
        for _, array in named_arrays(self.state):
            array[...] = array.copy()  # the system provides a page when it is first written
        spare = ChainAgent(**self.settings.model_dump())
        spare.act(self._positions, None, 0.0)
        spare.undo()
        spare.reset()
        planner.plan(spare.handle, False)

    @property
    def full_banks(self) -> tuple[str, ...]:
        parts = self.state.reward.learner, self.state.forward.learner, self.state.policy
        return tuple(bank for bank, part in zip(Banks._fields, parts, strict=True) if part["full"])

    @property
    def resting_positions(self) -> Array | None:
        leader, chain = most_responsible(self.modules.control), self.state.chain
        if leader < 0 or not self.state.rests["found"][leader]:
            return None
        rest = self.state.rests["state"][leader][: len(chain["unit"])]
        return (chain["centre"] + chain["unit"] * rest)[: chain["joints"]]

    @property
    def stalled(self) -> bool:
        return bool(self.state.status["pause"])

    @property
    def torque_reversed(self) -> bool:
        return bool(self.state.status["trusted"] and self.state.reflex["reversed"].any())

    @property
    def largest_reward(self) -> float:
        return tick.LARGEST_REWARD

    @property
    def delay(self) -> float:
        return float(self.state.forward.model["delay"])

    def snapshot(self) -> Checkpoint:
        settings = self.settings.model_dump(mode="json")
        return Checkpoint(
            settings, self.origin, None, self._bases, _RELEASE, fields.capture(self.state)
        )

    def has_learnt_since(self, earlier: Checkpoint) -> bool:
        for name in fields.BANKS:
            bank, then = getattr(self.state, name), earlier.arrays[f"{name}.mean"][:, 0]
            now = bank.fits["weights"][: len(then), 0, : then.shape[1]]
            if has_changed(bank.modules, now, then, earlier.arrays[f"{name}.active"]):
                return True
        return False

    @property
    def _bases(self) -> dict[str, str]:
        return {"reward": reward.NAME, "forward": dynamics.NAME}

    def _restore(self, checkpoint: Checkpoint) -> None:
        self._fill(checkpoint.arrays, resume=checkpoint.release == _RELEASE)
        self.origin = checkpoint.origin

    def _fill(self, arrays: dict[str, Array], resume: bool) -> None:
        fields.restore(self.state, arrays, resume)
        set_limits(self.state, self.mechanism)
        self._has_prior = True
        if not resume:
            self.reset()

    def with_settings(self, **settings: Any) -> Agent:
        """A copy that keeps its models under other limits, costs or caps."""
        agent = ChainAgent(**{**self.settings.model_dump(), **settings})
        agent.origin = self.origin
        if (
            agent.settings.model_dump(exclude={"seed"})
            == self.settings.model_dump(exclude={"seed"})
            and agent.mechanism == self.mechanism
        ):
            agent._restore(self.snapshot())
            return agent
        had, wants = (
            [
                f"{j.name} ({j.kind}, {'driven' if j.driven else 'passive'})"
                for j in each.mechanism.joints
            ]
            for each in (self, agent)
        )
        if had != wants:
            cause = f"the joints {', '.join(had)}, not {', '.join(wants)}"
        elif agent._period != self._period:
            cause = f"period {self._period}, not {agent._period}"
        elif (agent.state.chain["periodic"] > self.state.chain["periodic"]).any():
            cause = "a travel for a joint that now turns without end"
        else:
            agent._fill(fields.transferred(self.state, agent.state), resume=False)
            return agent
        raise CheckpointError(f"it does not fit these settings: it was learnt with {cause}")


def _put(target: Array, values: ArrayLike, name: str, each: str) -> None:
    try:
        array = np.asarray(values, float)
    except (TypeError, ValueError):
        array = None
    if array is None or array.shape != target.shape:
        raise InputError(
            f"{name} needs {len(target)} numbers, one for each {each}, got {values!r:.60}"
        )
    target[:] = array
