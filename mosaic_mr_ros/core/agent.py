"""The agent as programs use it."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mosaic_mr_ros.core.checkpoint import Checkpoint, named_arrays
from mosaic_mr_ros.core.errors import CheckpointError, InputError
from mosaic_mr_ros.core.family import family_of
from mosaic_mr_ros.core.handle import hold
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.responsibility import forget_evidence, normalise
from mosaic_mr_ros.core.samples import MAX_REWARD
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array, Banks

_log = logging.getLogger("mosaic_mr_ros")

# Nothing that was learnt depends on these, so a checkpoint may be opened with others.
_FREE_SETTINGS = ("seed", "partnered")


class Agent:
    """MOSAIC-MR for one pendulum. Takes the fields of `AgentSettings`; angle 0 is upright."""

    def __init__(self, **settings: Any) -> None:
        self.settings = AgentSettings.parse(settings)
        self.origin: str | None = None
        self.joint: str | None = None
        self.family = family_of(self.settings.method)
        self.state = self.family.allocate(self.settings)
        self._handle = hold(self.state)
        self._insight = self.family.insight(self.state)
        self._period = self.settings.period
        self._torque = 0.0
        self._has_prior = False

    @classmethod
    def from_yaml(cls, path: str | Path) -> "Agent":
        return cls(**AgentSettings.parse(read_yaml(path), path).model_dump())

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle cannot be copied or sent to a worker, but a snapshot can.
        return self._from_checkpoint, (self.snapshot(),)

    def act(
        self,
        angle: float,
        velocity: float,
        reward: float | None = None,
        *,
        dt: float | None = None,
        applied_torque: float | None = None,
        external_torque: float | None = None,
        reward_angle: float | None = None,
        reward_prior: Sequence[float] | Array | None = None,
    ) -> float:
        """The torque for this tick, Nm; zero for a state that cannot be true.

        `reward` is the state's part of the reward, judged at `reward_angle` if that is given.
        `dt`, `applied_torque` and `external_torque` describe the time since the last call.
        `reward_prior` weights the reward modules for a tick; with no reward, its peak is the goal.
        """
        if reward_prior is not None or self._has_prior:
            self._set_reward_prior(reward_prior, alone=reward is None)
        self._torque = self.family.tick_held(
            self._handle,
            (
                float(angle),
                float(velocity),
                math.nan if reward is None else float(reward),
                self._period if dt is None else float(dt),
                self._torque if applied_torque is None else float(applied_torque),
                0.0 if external_torque is None else float(external_torque),
                float(angle if reward_angle is None else reward_angle),
            ),
        )
        return self._torque

    def learn(self) -> None:
        """A bounded slice of learning, for after the torque is sent. Leave it out to freeze."""
        if self.family.learn_held(self._handle):
            _log.warning(
                "A bank is full (%s): the agent carries on with the modules that it has.",
                ", ".join(self.full_banks),
            )

    def reset(self) -> None:
        """The trajectory broke: forget the last sample and the recent evidence."""
        self._torque = 0.0
        self.family.reset(self.state)

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no tick has to."""
        spare = Agent(**self.settings.model_dump())
        spare.act(math.pi, 0.0, 0.0)
        spare.learn()
        spare.reset()
        forget_evidence(spare.state.reward)
        normalise(spare.state.reward)
        spare.discard_young()
        _ = spare.delay

    def _set_reward_prior(self, prior: Sequence[float] | Array | None, alone: bool) -> None:
        modules = self.state.reward
        if prior is None:
            modules["log_prior"] = 0.0
        else:
            shares = np.asarray(prior, float)
            if shares.shape != modules.shape or not (np.isfinite(shares) & (shares >= 0)).all():
                raise InputError(f"reward_prior needs {len(modules)} finite shares, none negative")
            if alone:
                # No RL module serves a blend of goals: theirs would fight over the rod.
                shares = np.arange(len(shares)) == np.where(modules["active"], shares, -1).argmax()
            modules["log_prior"] = np.log(shares + 1e-300)
            if alone:
                forget_evidence(modules)
                normalise(modules)
        self._has_prior = prior is not None

    @property
    def responsibilities(self) -> Banks:
        """Copies of λ for `.reward`, `.forward` and `.control`, each as long as its bank's cap."""
        return Banks(*(bank["responsibility"].copy() for bank in self._banks))

    @property
    def td_errors(self) -> Array:
        return self.state.control["td_error"].copy()

    @property
    def module_counts(self) -> Banks:
        return Banks(*(int(np.count_nonzero(bank["active"])) for bank in self._banks))

    @property
    def _banks(self) -> Banks:
        return Banks(self.state.reward, self.state.forward, self.state.control)

    @property
    def full_banks(self) -> tuple[str, ...]:
        """The banks that needed a module and had no room for it."""
        return self._insight.full_banks()

    @property
    def stalled(self) -> bool:
        """The rod does not answer torque: the agent gives none for a second and learns nothing."""
        return self.family.stalled(self.state)

    @property
    def largest_reward(self) -> float:
        """A reward of this size or more is taken for a fault of the signal."""
        return MAX_REWARD * max(1.0, 0.5 * self.settings.cost * self.settings.torque_limit**2)

    @property
    def delay(self) -> float:
        """The loop's delay as learnt, s."""
        return self._insight.delay()

    @property
    def forward_models(self) -> list[Physical]:
        """The active forward modules, in the order of their slots; none for local models."""
        return self._insight.forward_models(young=True)

    @property
    def trusted_models(self) -> list[Physical]:
        """`forward_models` without those on probation."""
        return self._insight.forward_models(young=False)

    def discard_young(self) -> None:
        """Drop the forward modules on probation: the rod was held, or the motor dead."""
        self._insight.discard_young()

    def add_forward_model(self, model: Physical) -> None:
        """Start a forward module from a model known to about 5%, which it then refines."""
        self._insight.add_forward_model(model)

    def snapshot(self) -> Checkpoint:
        """A copy of the whole state, which another thread may write."""
        arrays = {name: array.copy() for name, array in named_arrays(self.state)}
        arrays["torque"] = np.array(self._torque)
        return Checkpoint(self.settings.model_dump(mode="json"), self.origin, self.joint, arrays)

    def save(self, path: str | Path) -> None:
        self.snapshot().write(path)

    @classmethod
    def load(cls, path: str | Path, **settings: Any) -> "Agent":
        """The agent as it was saved. `settings` must fit what it has learnt."""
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
        agent = cls(**checkpoint.settings)
        agent._restore(checkpoint.arrays)
        agent.origin, agent.joint = checkpoint.origin, checkpoint.joint
        return agent

    def _restore(self, arrays: dict[str, Array]) -> None:
        torque = np.zeros(())
        for name, view in (*named_arrays(self.state), ("torque", torque)):
            if name.startswith("limits."):
                continue
            array = arrays.get(name)
            if array is None or array.shape != view.shape or array.dtype != view.dtype:
                raise InputError(f"{name} is missing or has the wrong shape")
            if not np.isfinite(array).all():
                raise InputError(f"{name} is not finite")
            view[...] = array
        self._torque = float(torque)
        self._has_prior = True

    def with_settings(self, **settings: Any) -> "Agent":
        """A copy with some settings changed. They must fit what it has learnt."""
        agent = Agent(**{**self.settings.model_dump(), **settings})
        agent.origin, agent.joint = self.origin, self.joint
        had, wants = (
            {**each.model_dump(), "torque_cost": each.cost}
            for each in (self.settings, agent.settings)
        )
        misfits = [key for key in had if key not in _FREE_SETTINGS and had[key] != wants[key]]
        if not misfits:
            agent._restore(self.snapshot().arrays)
        elif had["method"] == wants["method"] == "default" and not self.module_counts.reward:
            # Forward modules alone, as `fit` writes them, hold under any limits.
            for model in self.forward_models:
                agent.add_forward_model(model)
        else:
            causes = ", ".join(f"{key} {had[key]}, not {wants[key]}" for key in misfits)
            raise CheckpointError(f"it does not fit these settings: it was learnt with {causes}")
        return agent
