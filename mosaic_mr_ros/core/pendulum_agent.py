"""What `Agent(torque_limit=...)` gives: the agent of one pendulum."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mosaic_mr_ros.core import default, stall
from mosaic_mr_ros.core.agent import Agent, has_changed
from mosaic_mr_ros.core.banks.forward_learning import adopt
from mosaic_mr_ros.core.banks.responsibility import free_slot, most_responsible
from mosaic_mr_ros.core.checkpoint import fields
from mosaic_mr_ros.core.checkpoint.archive import Checkpoint
from mosaic_mr_ros.core.checkpoint.transfer import transfer
from mosaic_mr_ros.core.control.regulator import best_rest
from mosaic_mr_ros.core.encoder import ENCODER, difference
from mosaic_mr_ros.core.errors import CheckpointError, InputError
from mosaic_mr_ros.core.jit import hold, source_digest
from mosaic_mr_ros.core.models import harmonic
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.published import cmrl, paper
from mosaic_mr_ros.core.sample import largest_reward
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Array, Banks, named_arrays, record

# Each has `allocate`, and the kernels `tick`, `learn` and `reset`.
_FAMILIES = {"default": default, "paper": paper, "cmrl": cmrl}
_RELEASE = source_digest(Path(__file__))  # a resume section is for the very code that wrote it
_CAPS = tuple(f"max_{bank}_modules" for bank in Banks._fields)


class PendulumAgent(Agent):
    """Its angle 0 is upright. Takes the fields of `AgentSettings`."""

    settings: AgentSettings

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = AgentSettings.parse(settings)
        self._family = _FAMILIES[self.settings.family]
        self.state = self._family.allocate(self.settings)._replace(encoder=record(ENCODER))
        self.handle = hold(self.state)
        self._period = self.settings.period
        self._torque = 0.0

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
        if self._family.learn(self.handle):
            self._warn_full()

    def reset(self) -> None:
        self._torque, self.state.encoder["known"] = 0.0, False
        self._family.reset(self.handle)

    def warm_up(self) -> None:
        arrays = dict(named_arrays(self.state._replace(history=None)))
        for array in (*arrays.values(), self.state.history.copies):
            array[...] = array.copy()  # the system provides a page when it is first written
        spare = PendulumAgent(**self.settings.model_dump())
        spare.act(math.pi, None, 0.0)
        spare.learn()
        spare.reset()
        if self._family is default:
            reward, forward, _ = spare.modules
            best_rest(spare.state.limits, reward[0].weights, forward[0].expected, 0.0)

    @property
    def full_banks(self) -> tuple[str, ...]:
        if self._family is not default:
            return ()
        parts = self.state.reward.learner, self.state.forward.learner, self.state.planner.progress
        return tuple(bank for bank, part in zip(Banks._fields, parts, strict=True) if part.full)

    @property
    def resting_angle(self) -> float | None:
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
    def partner_torque(self) -> float:
        if self._family is not default:
            return 0.0
        return float(self.state.beam.search["torque"] * self.settings.torque_limit)

    @property
    def stalled(self) -> bool:
        return bool(self.state.stall["verdict"] != stall.ANSWERS)

    @property
    def easing(self) -> bool:
        return bool(self.state.stall["easing"])

    @property
    def held(self) -> bool:
        return bool(self.state.stall["verdict"] == stall.HELD)

    @property
    def torque_reversed(self) -> bool:
        return bool(self.state.stall["verdict"] == stall.REVERSED)

    def undo(self) -> None:
        self.state.stall["misled"] = True
        self.learn()

    @property
    def largest_reward(self) -> float:
        return float(largest_reward(self.state.limits))

    @property
    def delay(self) -> float:
        if self._family is not default:
            return 0.0
        return float(harmonic.delay(self.state.limits, self.state.forward.learner.mixture))

    def _physical(self, chosen: Array) -> list[Physical]:
        weights = self.modules.forward["expected"][chosen] if self._family is default else ()
        return [harmonic.to_physical(self.state.limits, each) for each in weights]

    def add_forward_model(self, model: Physical) -> None:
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
        arrays = fields.capture(self.state, self.settings.family, self._torque)
        settings = self.settings.model_dump(mode="json")
        return Checkpoint(settings, self.origin, self.joint, self._bases, _RELEASE, arrays)

    def has_learnt_since(self, earlier: Checkpoint) -> bool:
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

    def _restore(self, checkpoint: Checkpoint) -> None:
        # A run from format 1 goes on exactly, unless its bases have been replaced.
        migrated = checkpoint.release is None and self._family is not default
        resume = migrated or checkpoint.release == _RELEASE
        self._torque = fields.restore(self.state, self.settings.family, checkpoint.arrays, resume)
        self.origin, self.joint, self._has_prior = checkpoint.origin, checkpoint.joint, True
        if not resume:
            self.reset()

    def with_settings(self, **settings: Any) -> Agent:
        agent = PendulumAgent(**{**self.settings.model_dump(), **settings})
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
