"""The controller's decisions: when the agent may drive, and what it may learn from."""

from typing import Protocol

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.safety import freeze
from mosaic_mr_ros.safety.arming import not_hanging
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.modes import ARMED, TRANSITIONS, Event, Mode
from mosaic_mr_ros.safety.rewind import Rewind
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.safety.stall import REVERSED, STALLED, StallWatch
from mosaic_mr_ros.signals.joint import JUMPED, JointTracker, Sample
from mosaic_mr_ros.signals.timeline import HeldSignal, RewardPairing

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

    def __init__(self, settings: SupervisorSettings) -> None:
        self.tracker = JointTracker(settings, settings.state_timeout, settings.travel)
        self.rewards = RewardPairing()
        self.applied = HeldSignal()
        self.partner = HeldSignal()
        self.goals: GoalSource | None = None


class Supervisor:
    """Call `tick`, send its torque, then call `learn`. Its modes are in `modes.py`."""

    def __init__(self, settings: SupervisorSettings, agent: Agent, inputs: Inputs) -> None:
        self.settings, self.agent, self.inputs = settings, agent, inputs
        self.mode = Mode.IDLE
        self.cause = ""  # why the agent is not driving
        self.torque = 0.0
        self.applied = self.partner = 0.0  # means over the last tick
        self.reward: float | None = None
        self._lowering = Lowering(settings, [])
        self._last: Sample | None = None  # of the last tick that drove, while the trajectory holds
        self._lesson: Sample | None = None  # what `learn` is still to learn from
        self._epoch = 0
        self._ramp = 0.0  # s
        self._driving_since = 0.0  # on the samples' clock
        self._watch = StallWatch(settings.torque_limit)
        self._rewind = Rewind(agent)
        inputs.rewards.largest = agent.largest_reward
        self._has_goal = self._misled = False
        self._verdict = ""
        self._stall: Sample | None = None

    @property
    def commanding(self) -> bool:
        return self.mode in ARMED or self.mode is Mode.LOWERING

    def arm(self) -> None:
        latest = self.inputs.tracker.latest
        if self._take(Event.ARM):
            self._epoch, self._ramp = latest.epoch if latest else 0, 0.0

    def lower(self) -> None:
        """Stop in the ordinary way: the following ticks damp the rod's fall."""
        if self._take(Event.DEACTIVATE, "lowering the rod"):
            self._lowering = Lowering(self.settings, self.agent.trusted_models)

    def trip(self, cause: str) -> None:
        """Stop at once, until `arm` is called again."""
        self._take(Event.TRIP, cause)

    def tick(self, now: float, fault: str = "") -> float:
        """The torque to command. `fault` is one that the owner knows of."""
        inputs, last = self.inputs, self._last
        self.reward = self._lesson = None
        sample, fault = inputs.tracker.latest, inputs.tracker.fault(now) or fault
        if sample and last and sample.time - last.time < self.settings.period / 4 and not fault:
            return self.torque  # nothing new since the last tick, but not stale yet
        self.applied = inputs.applied.take_mean(now) if inputs.applied.heard else self.torque
        if sample and sample.epoch != self._epoch:
            self._epoch = sample.epoch
            self._break()
            fault = fault or (
                "" if self.settings.autostart else JUMPED + inputs.tracker.velocity.caveat
            )
        if fault or sample is None:
            self._fail(Event.WAIT, fault)
        elif self.mode is Mode.LOWERING:
            self._lower(sample)
        elif self.mode is Mode.STALLED:
            self._await_release(sample)
        elif self.mode in ARMED:
            self._drive(sample, now)
        return self.torque

    def learn(self) -> bool:
        """Judge the last tick and learn from it, if it may; True if the agent changed."""
        settings, sample, self._lesson = self.settings, self._lesson, None
        if self._misled:
            self._misled = False
            self._rewind.rewind()
            self.agent.reset()
            return True
        if sample is None:
            return False
        adapts = settings.learning and not settings.partnered
        self._verdict = self._watch.verdict(sample, self.applied, self.agent.trusted_models, adapts)
        learns = settings.learning and not self._verdict
        if learns:
            self.agent.learn()
            self._rewind.note_learning()
        return learns

    def warnings(self, now: float) -> list[str]:
        """What is amiss without stopping the agent."""
        inputs, found = self.inputs, []
        problem = self._goal_problem()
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

    def _goal_problem(self) -> str:
        return self.inputs.goals.problem() if self.inputs.goals else self.inputs.rewards.problem

    def _take(self, event: Event, cause: str = "") -> bool:
        """Follow the table. Each transition but DRIVE zeroes the torque."""
        sources, target = TRANSITIONS[event]
        if self.mode not in sources:
            return False
        if self.mode is Mode.RUNNING and not self.inputs.tracker.velocity.confirmed:
            self._misled |= self.settings.learning  # the velocity may have been in any unit
        self.mode, self.cause = target, cause
        if event is not Event.DRIVE:
            self._break()
        return True

    def _fail(self, event: Event, cause: str) -> None:
        """With `autostart` an armed supervisor recovers by itself; otherwise it trips."""
        self._take(event if self.settings.autostart and self.mode in ARMED else Event.TRIP, cause)

    def _break(self) -> None:
        """Command zero, and keep the agent from joining what came before to what comes after."""
        if self._last:
            self.agent.reset()
        self._watch.reset()
        self._last = self._lesson = None
        self.torque, self._verdict = 0.0, ""

    def _drive(self, sample: Sample, now: float) -> None:
        settings, inputs = self.settings, self.inputs
        if self._last and sample.time - self._last.time > _LONGEST_STEP * settings.period:
            self._break()
        dt = sample.time - self._last.time if self._last else settings.period
        if settings.partnered:
            mean = inputs.partner.take_mean(now)
            self.partner = mean if now - inputs.partner.set_at <= settings.state_timeout else 0.0
        prior = reward_angle = None
        if inputs.goals:
            prior = inputs.goals.prior(sample, self.partner, dt)
            self._has_goal = prior is not None
        elif judged := inputs.rewards.take():
            (self.reward, reward_angle), self._has_goal = judged, True
        if not self._has_goal:
            self._take(Event.WAIT, self._goal_problem() or _NO_REWARD)
            return
        if self._take(Event.DRIVE):
            self._driving_since = sample.time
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
        if self._ramp < settings.ramp_time:
            limit = settings.torque_limit * self._ramp / settings.ramp_time
            torque = min(max(torque, -limit), limit)
            self._ramp += settings.period
        self._lesson = sample
        self._command(torque, sample, self._verdict or (STALLED if self.agent.stalled else ""))

    def _lower(self, sample: Sample) -> None:
        torque = self._lowering.torque(sample)
        if torque is None:
            self._take(Event.SETTLE)
        else:
            self._command(torque, sample, REVERSED if self._lowering.gains_energy else "")

    def _command(self, torque: float, sample: Sample, verdict: str) -> None:
        """Let a torque out, unless the rod does not answer. A silent sensor gets a test torque."""
        tracker, limit = self.inputs.tracker, self.settings.torque_limit
        silence = sample.time - max(tracker.changed_at, self._driving_since)
        patience = freeze.patience(
            max(tracker.longest_rest, self._driving_since - tracker.changed_at)
        )
        probe = freeze.probing_share(silence, patience, torque)
        self._last = sample
        if silence > patience or (verdict and probe):
            verdict = freeze.FROZEN
        if not verdict:
            self.torque = min(max(torque + probe * limit, -limit), limit)
            self._lesson = None if probe else self._lesson
            return
        self._misled |= self.settings.learning and self.mode is Mode.RUNNING
        self._stall = sample
        if verdict is REVERSED:
            self.trip(verdict)  # trying again cannot mend it
        else:
            self._fail(Event.STALL, verdict)

    def _await_release(self, sample: Sample) -> None:
        stall = self._stall or sample
        wait = _RETRY_HELD if not_hanging(stall) else _RETRY_HANGING
        alive = self.inputs.tracker.changed_at > stall.time
        moved = abs(sample.angle - stall.angle) > _RELEASED_ANGLE
        if alive and (moved or sample.time - stall.time > wait):
            self._ramp = 0.0
            self._take(Event.RELEASE, self.cause)
