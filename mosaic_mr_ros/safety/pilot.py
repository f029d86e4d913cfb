"""The controller's decisions: when the agent may drive, and what it may learn from."""

from typing import Protocol

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.safety.arming import not_hanging
from mosaic_mr_ros.safety.joint import JointTracker, Sample
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.rewind import Rewind
from mosaic_mr_ros.safety.settings import ControllerSettings
from mosaic_mr_ros.safety.stall import StallWatch
from mosaic_mr_ros.safety.timeline import HeldSignal, RewardPairing

STALLED = "stalled: the rod does not answer torque; it is held, or the motor is off"
_JUMPED = "the position or the clock jumped: an encoder fault, or the driver restarted"
_NO_REWARD = "no reward yet, so no goal: commanding zero"

_LONGEST_STEP = 3.0  # periods between two samples that still make one transition
_OVERDUE = 1.0  # s after which a reward or a partner estimate counts as missing
_RELEASED_ANGLE = 0.2  # rad that a stalled rod must move to count as free
_RETRY_HANGING, _RETRY_HELD = 2.0, 10.0  # s until a stalled rod that stays put is tried again


class GoalSource(Protocol):
    """Stands in for the reward topic by choosing among the goals that the agent knows."""

    def prior(self, sample: Sample, push: float, dt: float) -> Array | None: ...

    def problem(self) -> str: ...


class Inputs:
    """What has arrived between ticks, in the agent's frame."""

    def __init__(self, settings: ControllerSettings) -> None:
        self.tracker = JointTracker(settings, settings.state_timeout, settings.travel)
        self.rewards = RewardPairing()
        self.applied = HeldSignal()
        self.partner = HeldSignal()
        self.goals: GoalSource | None = None


class Pilot:
    """Call `tick`, send its torque, then call `learn`.

    A fault gives zero torque. With `autostart` the pilot resumes when the fault is over;
    without, it trips: it stops until `engage` is called again.
    """

    def __init__(self, settings: ControllerSettings, agent: Agent, inputs: Inputs) -> None:
        self.settings, self.agent, self.inputs = settings, agent, inputs
        self.engaged = False
        self.cause = ""  # why the agent is not driving
        self.torque = 0.0
        self.applied = self.partner = 0.0  # means over the last tick
        self.reward: float | None = None
        self._lowering: Lowering | None = None
        self._last: Sample | None = None  # the agent's last sample, while the trajectory holds
        self._epoch = 0
        self._driven = 0.0  # s since it was engaged, for the ramp
        self._stall: Sample | None = None
        self._watch = StallWatch(settings.torque_limit)
        self._rewind = Rewind(agent)
        self._has_goal = self._acted = self._unanswered = self._misled = False

    @property
    def commanding(self) -> bool:
        return self.engaged or self._lowering is not None

    def engage(self) -> None:
        self._let_go("")
        latest = self.inputs.tracker.latest
        self._epoch = latest.epoch if latest else 0
        self.engaged, self._lowering, self._stall, self._driven = True, None, None, 0.0

    def lower(self) -> None:
        """Stop in the ordinary way: the following ticks damp the rod's fall."""
        if self.engaged:
            self._lowering = Lowering(self.settings, self.agent.trusted_models)
            self.engaged, self.cause = False, "lowering the rod"

    def trip(self, cause: str) -> None:
        """Stop at once."""
        self._let_go(cause)
        self.engaged, self._lowering = False, None

    def tick(self, now: float, fault: str = "") -> float:
        """The torque to command. `fault` is one that the owner knows of."""
        inputs = self.inputs
        self.reward, self._acted = None, False
        sample, last = inputs.tracker.latest, self._last
        fault = inputs.tracker.fault(now) or fault
        repeat = sample and last and sample.time - last.time < self.settings.period / 4
        if repeat and self.engaged and not fault:
            return self.torque  # nothing new since the last tick, but not stale yet
        self.applied = inputs.applied.take_mean(now) if inputs.applied.heard else self.torque
        if sample and sample.epoch != self._epoch:
            self._epoch = sample.epoch
            self._let_go("")
            fault = fault or ("" if self.settings.autostart else _JUMPED)
        if fault or sample is None:
            self._fail(fault)
        elif self._lowering:
            torque = self._lowering.torque(sample)
            if torque is None:
                self.trip("")
            self.torque = torque or 0.0
        elif self.engaged and not self._still_stalled(sample):
            self._drive(sample, now)
        return self.torque

    def learn(self) -> bool:
        """Judge the last tick and learn from it, if it may; True if the agent changed."""
        if self._misled:
            self._misled = False
            self._rewind.rewind()
            self.agent.reset()
            return True
        if not (self._acted and self._last):
            return False
        settings = self.settings
        adapts = settings.learning and not settings.partnered
        self._unanswered = self._watch.stalled(
            self._last, self.applied, self.agent.trusted_models, adapts
        )
        learns = settings.learning and not self._unanswered
        if learns:
            self.agent.learn()
            self._rewind.note_learning()
        return learns

    def warnings(self, now: float) -> list[str]:
        """What is amiss without stopping the agent."""
        inputs, found = self.inputs, []
        problem = inputs.goals.problem() if inputs.goals else inputs.rewards.problem
        if problem and problem != self.cause:
            found.append(problem)
        if not inputs.goals and self._has_goal and now - inputs.rewards.paired_at > _OVERDUE:
            found.append("the reward is missing: keeping the last goal")
        if self.settings.partnered and now - inputs.partner.set_at > _OVERDUE:
            found.append("no partner_torque: is the observer running?")
        if self.settings.partnered and not self.agent.module_counts.forward:
            found.append("partnered mode needs a checkpoint with forward modules learnt solo")
        if not inputs.tracker.stamps_usable:
            found.append("joint stamps are zero, repeated or backward: timing by arrival")
        found += [f"the {bank} bank is full" for bank in self.agent.full_banks]
        return found

    def _drive(self, sample: Sample, now: float) -> None:
        settings, last = self.settings, self._last
        if last and sample.time - last.time > _LONGEST_STEP * settings.period:
            self._let_go("")
            last = None
        dt = sample.time - last.time if last else settings.period
        if settings.partnered:
            partner = self.inputs.partner
            mean = partner.take_mean(now)
            self.partner = mean if now - partner.set_at <= settings.state_timeout else 0.0
        goals, prior, reward_angle = self.inputs.goals, None, None
        if goals:
            prior = goals.prior(sample, self.partner, dt)
            self._has_goal = prior is not None
        elif judged := self.inputs.rewards.take():
            (self.reward, reward_angle), self._has_goal = judged, True
        if not self._has_goal:
            self._let_go(goals.problem() if goals else _NO_REWARD)
            return
        torque = self.agent.act(
            sample.angle,
            sample.velocity,
            self.reward,
            dt=dt,
            applied_torque=self.applied,
            external_torque=self.partner,
            reward_angle=reward_angle,
            reward_prior=prior,
        )
        self._last = sample
        if self.agent.stalled or self._unanswered:
            self._stall, self._misled = sample, settings.learning
            self._fail(STALLED)
            return
        if self._driven < settings.ramp_time:
            limit = settings.torque_limit * self._driven / settings.ramp_time
            torque = min(max(torque, -limit), limit)
            self._driven += settings.period
        self.torque, self.cause, self._acted = torque, "", True

    def _still_stalled(self, sample: Sample) -> bool:
        stall = self._stall
        if stall is None:
            return False
        wait = _RETRY_HELD if not_hanging(stall) else _RETRY_HANGING
        if abs(sample.angle - stall.angle) < _RELEASED_ANGLE and sample.time - stall.time < wait:
            self.cause = STALLED
            return True
        self._stall, self._driven = None, 0.0
        return False

    def _fail(self, cause: str) -> None:
        if self.settings.autostart and self.engaged:
            self._let_go(cause)
        else:
            self.trip(cause)

    def _let_go(self, cause: str) -> None:
        """Command zero, and keep the agent from joining what came before to what comes after."""
        if self._last:
            self.agent.reset()
        self._watch.reset()
        self._unanswered = False
        self._last, self.torque, self.cause = None, 0.0, cause
