"""The agent as programs use it: all that holds for one pendulum and for a chain alike."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mosaic_mr_ros.core.checkpoint.archive import Checkpoint
from mosaic_mr_ros.core.errors import CheckpointError, InputError
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.core.settings import parse_settings
from mosaic_mr_ros.core.state import Array, Banks

_log = logging.getLogger("mosaic_mr_ros")

_REFINEMENT = 0.05  # share of a model's weights: about what tells two contexts apart


def has_changed(modules: Array, now: Array, then: Array, was_active: Array) -> bool:
    """Whether a module past its trial is new or gone, or its weights are more than refined."""
    changed = np.linalg.norm(now - then, axis=1) > _REFINEMENT * np.linalg.norm(then, axis=1)
    changed |= modules["active"] != was_active
    return bool((changed & (modules["active"] | was_active) & ~modules["on_trial"]).any())


class Agent:
    """MOSAIC-MR. It is a `ChainAgent` if it is given `joints`, and a `PendulumAgent` otherwise.

    Nothing here reads a part of the state that only one of the two has.
    """

    settings: Any
    state: Any
    handle: Any
    act: Callable[..., Any]  # of numbers for a pendulum, and of arrays for a chain

    def __new__(cls, **settings: Any) -> "Agent":
        # Each is imported on demand, so that it starts without the other's kernels.
        if cls is not Agent:
            return super().__new__(cls)
        if "joints" in settings:
            from mosaic_mr_ros.core.chain_agent import ChainAgent

            return super().__new__(ChainAgent)
        from mosaic_mr_ros.core.pendulum_agent import PendulumAgent

        return super().__new__(PendulumAgent)

    def __init__(self, **settings: Any) -> None:
        self.origin: str | None = None
        self.joint: str | None = None
        self._has_prior = False

    @classmethod
    def from_yaml(cls, path: str | Path) -> "Agent":
        return Agent(**parse_settings(read_yaml(path), path).model_dump())

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle cannot be copied or sent to a worker, but a snapshot can.
        return self._from_checkpoint, (self.snapshot(),)

    def learn(self) -> None:
        """A bounded slice of learning, for after the torque is sent. Leave it out to freeze."""
        raise NotImplementedError

    def _warn_full(self) -> None:
        _log.warning(
            "A bank is full (%s): a new context takes the place of the least used module.",
            ", ".join(self.full_banks),
        )

    def reset(self) -> None:
        """The trajectory broke: forget the last sample and the recent evidence."""
        raise NotImplementedError

    def undo(self) -> None:
        """Take back the last 2 s or so of the models' learning, as a stall does by itself."""
        raise NotImplementedError

    def warm_up(self) -> None:
        """Compile or load every kernel now, and claim all memory, so that no tick has to."""
        raise NotImplementedError

    def _set_reward_prior(self, prior: Sequence[float] | Array | None, alone: bool) -> None:
        modules = self.state.reward.modules
        if prior is None:
            modules["log_prior"] = 0.0
        else:
            shares = np.asarray(prior, float)
            if shares.shape != modules.shape or not (np.isfinite(shares) & (shares >= 0)).all():
                raise InputError(f"reward_prior needs {len(modules)} finite shares, none negative")
            if alone:
                # No RL module serves a blend of goals: theirs would fight over the rod.
                shares = np.arange(len(shares)) == np.where(modules["active"], shares, -1).argmax()
                modules["evidence"], modules["responsibility"] = 0.0, shares & modules["active"]
            modules["log_prior"] = np.log(shares + 1e-300)
        self._has_prior = prior is not None

    @property
    def mechanism(self) -> Mechanism:
        return self.settings.mechanism(self.joint)

    @property
    def modules(self) -> Banks:
        """Each bank's records, one for each slot. They are the agent's own, and not copies."""
        state = self.state
        return Banks(state.reward.modules, state.forward.modules, state.control.modules)

    @property
    def responsibilities(self) -> Banks:
        """Copies of λ for `.reward`, `.forward` and `.control`, each as long as its bank's cap."""
        return Banks(*(bank["responsibility"].copy() for bank in self.modules))

    @property
    def td_errors(self) -> Array:
        return self.state.control.modules["td_error"].copy()

    @property
    def module_counts(self) -> Banks:
        return Banks(*(int(np.count_nonzero(bank["active"])) for bank in self.modules))

    @property
    def full_banks(self) -> tuple[str, ...]:
        """The banks that have had to recycle a module."""
        raise NotImplementedError

    @property
    def stalled(self) -> bool:
        """A joint does not answer torque as it should: the agent gives none, and learns nothing."""
        raise NotImplementedError

    @property
    def torque_reversed(self) -> bool:
        """Torque moves a joint the opposite way. A pendulum then stalls; a chain allows for it."""
        raise NotImplementedError

    @property
    def largest_reward(self) -> float:
        """A reward of this size or more is taken for a fault of the signal."""
        raise NotImplementedError

    @property
    def delay(self) -> float:
        """The loop's delay as learnt, s."""
        raise NotImplementedError

    @property
    def resting_positions(self) -> Array | None:
        """Where the leading models earn most at rest, in rad or m; None without them."""
        return None if (angle := self.resting_angle) is None else np.array([angle])

    # A chain does not give way, and has no model of one pendulum.

    @property
    def easing(self) -> bool:
        """One rod resists, so its torque fades to show whether it is held or only heavier."""
        return False

    @property
    def held(self) -> bool:
        """It has stalled because somebody holds the rod, and goes on when they let go."""
        return False

    @property
    def partner_torque(self) -> float:
        """What somebody else put on one rod over the last tick, beyond `external_torque`, Nm."""
        return 0.0

    @property
    def resting_angle(self) -> float | None:
        """Where the leading models say that the rod earns most at rest, rad; None without them.

        It is short of the goal when torque costs, or when the motor cannot hold the goal.
        """
        return None

    @property
    def forward_models(self) -> list[Physical]:
        """The active forward modules, in the order of their slots; none for local models."""
        return self._physical(self.modules.forward["active"])

    @property
    def trusted_models(self) -> list[Physical]:
        """`forward_models` without those on trial."""
        return self._physical(self.modules.forward["active"] & ~self.modules.forward["on_trial"])

    def _physical(self, chosen: Array) -> list[Physical]:
        return []

    def add_forward_model(self, model: Physical) -> None:
        """Start a forward module from a model known to about 5%, which it then refines."""
        raise InputError("a physical model is that of one pendulum, and this agent has joints")

    def snapshot(self) -> Checkpoint:
        """A copy of all that a checkpoint holds, which another thread may write."""
        raise NotImplementedError

    def has_learnt_since(self, earlier: Checkpoint) -> bool:
        """Whether a model that has passed its trial is new, gone, or more than refined."""
        raise NotImplementedError

    @property
    def _bases(self) -> dict[str, str]:
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        self.snapshot().write(path)

    @classmethod
    def load(cls, path: str | Path, **settings: Any) -> "Agent":
        """The agent as it was saved. `settings` are as for `with_settings`."""
        checkpoint = Checkpoint.read(path)
        try:
            saved = cls._from_checkpoint(checkpoint)
        except InputError as error:
            raise CheckpointError(f"{path} is damaged: {error}") from None
        try:
            return saved.with_settings(**settings) if settings else saved
        except CheckpointError as error:
            raise CheckpointError(f"{path}: {error}") from None

    @classmethod
    def _from_checkpoint(cls, checkpoint: Checkpoint) -> "Agent":
        agent = Agent(**checkpoint.settings)
        if checkpoint.bases != agent._bases:
            raise InputError(
                f"its bases are {checkpoint.bases}, and this release has {agent._bases}"
            )
        agent._restore(checkpoint)
        return agent

    def _restore(self, checkpoint: Checkpoint) -> None:
        raise NotImplementedError

    def with_settings(self, **settings: Any) -> "Agent":
        """A copy with some settings changed.

        Under other limits, costs or caps, method `default` keeps its models and plans again.
        """
        raise NotImplementedError
