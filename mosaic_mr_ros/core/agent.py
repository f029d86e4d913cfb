"""The agent as programs use it."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mosaic_mr_ros.core import default, stall
from mosaic_mr_ros.core.banks.forward_learning import adopt
from mosaic_mr_ros.core.banks.responsibility import free_slot, most_responsible
from mosaic_mr_ros.core.checkpoint import fields
from mosaic_mr_ros.core.checkpoint.archive import Checkpoint
from mosaic_mr_ros.core.checkpoint.transfer import transfer
from mosaic_mr_ros.core.control.regulator import best_rest
from mosaic_mr_ros.core.encoder import ENCODER, difference
from mosaic_mr_ros.core.errors import CheckpointError, InputError
from mosaic_mr_ros.core.jit import hold, source_digest
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.models import harmonic
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.published import cmrl, paper
from mosaic_mr_ros.core.sample import largest_reward
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.core.settings import AgentSettings, parse_settings
from mosaic_mr_ros.core.state import Array, Banks, named_arrays, record

_log = logging.getLogger("mosaic_mr_ros")

# Each has `allocate`, and the kernels `tick`, `learn` and `reset`.
_FAMILIES = {"default": default, "paper": paper, "cmrl": cmrl}
_RELEASE = source_digest(Path(__file__))  # a resume section is for the very code that wrote it
_REFINEMENT = 0.05  # share of a model's weights: about what tells two contexts apart
_CAPS = tuple(f"max_{bank}_modules" for bank in Banks._fields)


def has_changed(modules: Array, now: Array, then: Array, was_active: Array) -> bool:
    """Whether a module past its trial is new or gone, or its weights are more than refined."""
    changed = np.linalg.norm(now - then, axis=1) > _REFINEMENT * np.linalg.norm(then, axis=1)
    changed |= modules["active"] != was_active
    return bool((changed & (modules["active"] | was_active) & ~modules["on_trial"]).any())


class Agent:
    """MOSAIC-MR for one pendulum, whose angle 0 is upright. Takes the fields of `AgentSettings`.

    With `joints` it takes those of `ChainSettings`, and is a `ChainAgent`.
    """

    def __new__(cls, **settings: Any) -> "Agent":
        if cls is Agent and "joints" in settings:
            from mosaic_mr_ros.core.chain_agent import ChainAgent  # one joint starts without it

            return super().__new__(ChainAgent)
        return super().__new__(cls)

    def __init__(self, **settings: Any) -> None:
        self.settings = AgentSettings.parse(settings)
        self.origin: str | None = None
        self.joint: str | None = None
        self._family = _FAMILIES[self.settings.family]
        self.state = self._family.allocate(self.settings)._replace(encoder=record(ENCODER))
        self.handle = hold(self.state)
        self._period = self.settings.period
        self._torque = 0.0
        self._has_prior = False

    @classmethod
    def from_yaml(cls, path: str | Path) -> "Agent":
        return cls(**parse_settings(read_yaml(path), path).model_dump())

    def __reduce__(self) -> tuple[Any, ...]:
        # A handle cannot be copied or sent to a worker, but a snapshot can.
        return self._from_checkpoint, (self.snapshot(),)

    def act(
        self,
        angle: float,
        velocity: float | None,
        reward: float | None = None,
        *,
        dt: float | None = None,
        applied_torque: float | None = None,
        external_torque: float | None = None,
        reward_angle: float | None = None,
        reward_prior: Sequence[float] | Array | None = None,
    ) -> float:
        """The torque for this tick, Nm; zero for a state that cannot be true.

        `velocity` is None for a sensor that gives positions only; a first angle gets no torque.
        `reward` is the state's part of the reward, judged at `reward_angle` if that is given.
        `dt`, `applied_torque` and `external_torque` describe the time since the last call.
        `reward_prior` weights the reward modules for a tick; with no reward, its peak is the goal.
        """
        if reward_prior is not None or self._has_prior:
            self._set_reward_prior(reward_prior, alone=reward is None)
        dt = self._period if dt is None else float(dt)
        reward_angle = angle if reward_angle is None else reward_angle
        if velocity is None:
            angle, velocity = difference(self.state.limits, self.state.encoder, float(angle), dt)
        # A `Sample` as a plain tuple, which crosses into a kernel much faster.
        sample = (
            float(angle),
            float(velocity),
            math.nan if reward is None else float(reward),
            dt,
            self._torque if applied_torque is None else float(applied_torque),
            0.0 if external_torque is None else float(external_torque),
            float(reward_angle),
        )
        self._torque = self._family.tick(self.handle, sample)
        return self._torque

    def learn(self) -> None:
        """A bounded slice of learning, for after the torque is sent. Leave it out to freeze."""
        if self._family.learn(self.handle):
            self._warn_full()

    def _warn_full(self) -> None:
        _log.warning(
            "A bank is full (%s): a new context takes the place of the least used module.",
            ", ".join(self.full_banks),
        )

    def reset(self) -> None:
        """The trajectory broke: forget the last sample and the recent evidence."""
        self._torque, self.state.encoder["known"] = 0.0, False
        self._family.reset(self.handle)

    def warm_up(self) -> None:
        """Compile or load every kernel now, and claim all memory, so that no tick has to."""
        arrays = dict(named_arrays(self.state._replace(history=None)))
        for array in (*arrays.values(), self.state.history.copies):
            array[...] = array.copy()  # the system provides a page when it is first written
        spare = Agent(**self.settings.model_dump())
        spare.act(math.pi, None, 0.0)
        spare.learn()
        spare.reset()
        if self._family is default:
            reward, forward, _ = spare.modules
            best_rest(spare.state.limits, reward[0].weights, forward[0].expected, 0.0)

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
        if self._family is not default:
            return ()
        parts = self.state.reward.learner, self.state.forward.learner, self.state.planner.progress
        return tuple(bank for bank, part in zip(Banks._fields, parts, strict=True) if part.full)

    @property
    def resting_angle(self) -> float | None:
        """Where the leading models say that the rod earns most at rest, rad; None without them.

        It is short of the goal when torque costs, or when the motor cannot hold the goal.
        """
        if self._family is not default:
            return None
        reward, forward, _ = self.modules
        i, j = most_responsible(reward), most_responsible(forward)
        if i < 0 or j < 0 or forward[j].expected[harmonic.GAIN] <= 0:
            return None
        near = sum(self.settings.travel or (0.0, 0.0)) / 2
        rest = best_rest(self.state.limits, reward[i].weights, forward[j].expected, near)
        return rest.angle if math.isfinite(rest.worth) else None

    @property
    def stalled(self) -> bool:
        """The rod does not answer torque as it should: the agent gives none, and learns nothing."""
        return bool(self.state.stall["verdict"] != stall.ANSWERS)

    @property
    def easing(self) -> bool:
        """One rod resists, so its torque fades to show whether it is held or only heavier."""
        return bool(self.state.stall["easing"])

    @property
    def held(self) -> bool:
        """It has stalled because somebody holds the rod, and goes on when they let go."""
        return bool(self.state.stall["verdict"] == stall.HELD)

    @property
    def torque_reversed(self) -> bool:
        """It has stalled because the torque moves the rod the opposite way."""
        return bool(self.state.stall["verdict"] == stall.REVERSED)

    def undo(self) -> None:
        """Take back the last 2 s or so of the models' learning, as a stall does by itself."""
        self.state.stall["misled"] = True
        self.learn()

    @property
    def largest_reward(self) -> float:
        """A reward of this size or more is taken for a fault of the signal."""
        return float(largest_reward(self.state.limits))

    @property
    def delay(self) -> float:
        """The loop's delay as learnt, s."""
        if self._family is not default:
            return 0.0
        return float(harmonic.delay(self.state.limits, self.state.forward.learner.mixture))

    @property
    def forward_models(self) -> list[Physical]:
        """The active forward modules, in the order of their slots; none for local models."""
        return self._physical(self.modules.forward["active"])

    @property
    def trusted_models(self) -> list[Physical]:
        """`forward_models` without those on trial."""
        return self._physical(self.modules.forward["active"] & ~self.modules.forward["on_trial"])

    def _physical(self, chosen: Array) -> list[Physical]:
        weights = self.modules.forward["expected"][chosen] if self._family is default else ()
        return [harmonic.to_physical(self.state.limits, each) for each in weights]

    def add_forward_model(self, model: Physical) -> None:
        """Start a forward module from a model known to about 5%, which it then refines."""
        if self._family is not default:
            raise InputError(
                "only method default takes physical models: the others have local ones"
            )
        weights, bank = harmonic.from_physical(self.state.limits, model), self.state.forward
        if (slot := free_slot(bank.modules)) < 0:
            raise InputError(
                f"the forward bank is full: max_forward_modules is {len(bank.modules)}"
            )
        adopt(bank, slot, weights)
        self.state.planner.progress.idle = False

    def snapshot(self) -> Checkpoint:
        """A copy of all that a checkpoint holds, which another thread may write."""
        arrays = fields.capture(self.state, self.settings.family, self._torque)
        settings = self.settings.model_dump(mode="json")
        return Checkpoint(settings, self.origin, self.joint, self._bases, _RELEASE, arrays)

    def has_learnt_since(self, earlier: Checkpoint) -> bool:
        """Whether a model that has passed its trial is new, gone, or more than refined."""
        if self._family is not default:
            return True  # their values never rest
        for bank in ("reward", "forward"):
            modules, then = getattr(self.modules, bank), earlier.arrays[f"{bank}.mean"]
            now = modules["weights"][:, : then.shape[1]]
            if has_changed(modules, now, then, earlier.arrays[f"{bank}.active"]):
                return True
        return False

    @property
    def _bases(self) -> dict[str, str]:
        return {bank: basis.name for bank, basis in fields.bases_of(self.settings.family).items()}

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
        agent = cls(**checkpoint.settings)
        if checkpoint.bases != agent._bases:
            raise InputError(
                f"its bases are {checkpoint.bases}, and this release has {agent._bases}"
            )
        agent._restore(checkpoint)
        return agent

    def _restore(self, checkpoint: Checkpoint) -> None:
        # A run from format 1 goes on exactly, unless its bases have been replaced.
        migrated = checkpoint.release is None and self._family is not default
        resume = migrated or checkpoint.release == _RELEASE
        self._torque = fields.restore(self.state, self.settings.family, checkpoint.arrays, resume)
        self.origin, self.joint, self._has_prior = checkpoint.origin, checkpoint.joint, True
        if not resume:
            self.reset()

    def with_settings(self, **settings: Any) -> "Agent":
        """A copy with some settings changed.

        Under other limits, costs or caps, method `default` keeps its models and plans again.
        """
        agent = Agent(**{**self.settings.model_dump(), **settings})
        agent.origin, agent.joint = self.origin, self.joint
        had, wants = (
            {**each.model_dump(), "torque_cost": each.cost}
            for each in (self.settings, agent.settings)
        )
        plans = self._family is agent._family is default
        # Nothing that was learnt depends on these, and the published methods have no caps.
        free = ("seed", "partnered", *(() if plans else _CAPS))
        changed = [key for key in had if key not in free and had[key] != wants[key]]
        if not changed:
            agent._restore(self.snapshot())
        elif plans and "period" not in changed:
            transfer(self.state, agent.state)
            agent._has_prior = True
            default.plan_fully(agent.state, agent.handle)
        elif plans and not self.module_counts.reward:
            # Forward modules alone, as `fit` writes them, hold at any period.
            for model in self.forward_models:
                agent.add_forward_model(model)
        else:
            misfits = ["period"] if plans else changed
            causes = ", ".join(f"{key} {had[key]}, not {wants[key]}" for key in misfits)
            raise CheckpointError(f"it does not fit these settings: it was learnt with {causes}")
        return agent
