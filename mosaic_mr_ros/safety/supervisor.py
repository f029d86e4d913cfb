"""The controller's decisions: when the agent may drive, and what it may learn from."""

from typing import Protocol

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.stall import has_fallen, may_retry
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.safety import freeze
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.modes import ARMED, TRANSITIONS, Event, Mode
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JUMPED, JointSample, JointTracker
from mosaic_mr_ros.signals.timeline import HeldSignal, RewardPairing

STALLED = "stalled: the rod does not answer torque; it is held, or the motor is off"
REVERSED = "wrong sign: the torque moves the rod the opposite way. Mend the wiring or the driver"
_NO_REWARD = "no reward yet, so no goal: commanding zero"

_LONGEST_STEP = 3.0  # periods between two samples that still make one transition
_OVERDUE = 1.0  # s after which a reward or a partner estimate counts as missing


class GoalSource(Protocol):
    """Stands in for the reward topic by choosing among the goals that the agent knows."""

    def prior(self, sample: JointSample, push: float, dt: float) -> Array | None: ...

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
        self.trips = 0  # times that a fault has stopped it
        self.torque = 0.0
        self.applied = self.partner = 0.0  # means over the last tick
        self.reward: float | None = None
        self._lowering = Lowering(settings, [])
        self._last: JointSample | None = None  # of the last tick that drove, until a gap
        self._epoch = 0
        self._ramp = 0.0  # s
        self._driving_since = 0.0  # on the samples' clock
        inputs.rewards.largest = agent.largest_reward
        self._has_goal = self._may_learn = self._undone = False
        self._stall: JointSample | None = None
        self._free = False  # the rod has fallen since that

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
        self.reward, self._may_learn = None, False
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
        """Learn from the last tick, if it may; True if the agent has changed."""
        learns = self._may_learn and self.settings.learning
        if learns:
            self.agent.learn()
        changed, self._may_learn, self._undone = learns or self._undone, False, False
        return changed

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
        if event is not Event.DRIVE:
            self._break()
        self.trips += self.mode is Mode.RUNNING and event is not Event.DEACTIVATE
        self.mode, self.cause = target, cause
        return True

    def _fail(self, event: Event, cause: str) -> None:
        """With `autostart` an armed supervisor recovers by itself; otherwise it trips."""
        self._take(event if self.settings.autostart and self.mode in ARMED else Event.TRIP, cause)

    def _break(self) -> None:
        """Command zero, and keep the agent from joining what came before to what comes after."""
        if not self.inputs.tracker.velocity.confirmed:
            self._undo()  # the velocity may have been in any unit, and no undo reaches past a reset
        if self._last:
            self.agent.reset()
        self._last, self._may_learn, self.torque = None, False, 0.0

    def _drive(self, sample: JointSample, now: float) -> None:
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
        verdict = REVERSED if self.agent.torque_reversed else STALLED
        self._command(torque, sample, verdict if self.agent.stalled else "")

    def _lower(self, sample: JointSample) -> None:
        torque = self._lowering.torque(sample)
        if torque is None:
            self._take(Event.SETTLE)
        else:
            self._command(torque, sample, REVERSED if self._lowering.gains_energy else "")

    def _command(self, torque: float, sample: JointSample, verdict: str) -> None:
        """Let a torque out, unless the rod does not answer. A silent sensor gets a test torque."""
        tracker, limit = self.inputs.tracker, self.settings.torque_limit
        since = self._driving_since
        silence, rest = (
            sample.time - max(at, since) for at in (tracker.changed_at, tracker.moved_at)
        )
        patience = freeze.patience(max(tracker.longest_rest, since - tracker.changed_at))
        probe = freeze.probing_share(silence, patience, torque)
        if rest > freeze.MOST_PATIENCE:
            verdict = verdict or STALLED  # clamped just where the agent wants it
        if silence > patience or (verdict and probe):
            verdict = freeze.FROZEN
        probe = probe or freeze.probing_share(rest, freeze.MOST_PATIENCE, torque)
        self._last = sample
        if not verdict:
            self.torque = min(max(torque + probe * limit, -limit), limit)
            self._may_learn = self.mode is Mode.RUNNING and not probe
            return
        self._undo()
        self._stall, self._free = sample, False
        if verdict is REVERSED:
            self.trip(verdict)  # trying again cannot mend it
        else:
            self._fail(Event.STALL, verdict)

    def _await_release(self, sample: JointSample) -> None:
        stall = self._stall or sample
        self._free |= has_fallen(stall.angle, sample.angle)
        alive = self.inputs.tracker.changed_at > stall.time
        if alive and may_retry(self._free, sample.time - stall.time):
            self._ramp = 0.0
            self._take(Event.RELEASE, self.cause)

    def _undo(self) -> None:
        if self.mode is Mode.RUNNING and self.settings.learning:
            self.agent.undo()
            self._undone = True
