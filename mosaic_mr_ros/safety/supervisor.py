"""The controller's decisions: when the agent may drive, and what it may learn from."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Protocol, cast

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.stall import has_fallen, may_retry
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.safety.damping import ChainDamping, Damping, NoDamping, RodDamping
from mosaic_mr_ros.safety.freeze import FROZEN, FreezeWatch
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.modes import ARMED, TRANSITIONS, Event, Mode
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.limits import JointLimits
from mosaic_mr_ros.signals.mechanism import MechanismSample, MechanismTracker
from mosaic_mr_ros.signals.timeline import HeldSignal, RewardPairing

if TYPE_CHECKING:  # one joint starts without it
    from mosaic_mr_ros.core.chain.statics import Statics
    from mosaic_mr_ros.core.chain_agent import ChainAgent

STALLED = "stalled: the joint does not answer torque; it is held, or the motor is off"
REVERSED = "wrong sign: the torque moves the joint the opposite way. Mend the wiring or the driver"
HELD = "stalled by a hand: giving way until the rod is let go"
_NO_REWARD = "no reward yet, so no goal: commanding zero"

_OVERDUE = 1.0  # s after which a reward or a partner estimate counts as missing


class GoalSource(Protocol):
    """Stands in for the reward topic by choosing among the goals that the agent knows."""

    def prior(self, sample: JointSample, push: float, dt: float) -> Array | None: ...

    def problem(self) -> str: ...


class Inputs:
    """What has arrived between ticks, in the agent's frame."""

    def __init__(self, settings: SupervisorSettings) -> None:
        self.tracker = MechanismTracker(settings, settings.state_timeout)
        self.rewards = RewardPairing()
        self.applied = [HeldSignal() for _ in settings.driven]
        self.partner = HeldSignal()
        self.goals: GoalSource | None = None


class Supervisor:
    """Call `tick`, send its torques, then call `learn`. Its modes are in `modes.py`."""

    def __init__(self, settings: SupervisorSettings, agent: Agent, inputs: Inputs) -> None:
        self.settings, self.agent, self.inputs = settings, agent, inputs
        self.mode = Mode.IDLE
        self.cause = ""  # why the agent is not driving
        self.trips = 0  # times that a fault has stopped it
        self._limits = [joint.torque_limit for joint in settings.driven.values()]
        self._zero = (0.0,) * len(self._limits)
        self.torques = self._zero
        self.applied, self.partner = self._zero, 0.0  # means over the last tick
        self.reward: float | None = None
        self._lowering: Lowering | None = None
        self._last: MechanismSample | None = None  # of the last tick that drove, until a break
        self._seen: MechanismSample | None = None  # when it last looked for a jump
        self._ramp = 0.0  # s
        self._watches = {name: FreezeWatch(each) for name, each in inputs.tracker.joints.items()}
        if settings.joints:
            self._statics().compile()  # now, since it would take many ticks
        # What tests each joint: its own motor, else the last before it, else the first.
        counts = accumulate(bool(joint.torque_limit) for joint in settings.chain.values())
        self._motors = [max(count - 1, 0) for count in counts]
        inputs.rewards.largest = agent.largest_reward
        self._has_goal = self._may_learn = self._undone = False
        self._stall: MechanismSample | None = None
        self._free = False  # the driven joints have fallen since that

    @property
    def commanding(self) -> bool:
        return self.mode in ARMED or self.mode is Mode.LOWERING

    def arm(self) -> None:
        if self._take(Event.ARM):
            self._seen, self._ramp = self.inputs.tracker.latest, 0.0

    def lower(self) -> None:
        """Stop in the ordinary way: the following ticks damp the fall."""
        if self._take(Event.DEACTIVATE, "lowering"):
            self._lowering = Lowering(self.settings, self._damping())

    def trip(self, cause: str) -> None:
        """Stop at once, until `arm` is called again."""
        self._take(Event.TRIP, cause)

    def tick(self, now: float, fault: str = "") -> tuple[float, ...]:
        """A torque for each driven joint. `fault` is one that the owner knows of."""
        inputs, last = self.inputs, self._last
        self.reward, self._may_learn = None, False
        sample, fault = inputs.tracker.latest, inputs.tracker.fault(now) or fault
        if sample and last and sample.time - last.time < self.settings.period / 4 and not fault:
            return self.torques  # nothing new since the last tick, but not stale yet
        self.applied = tuple(
            signal.take_mean(now) if signal.heard else torque
            for signal, torque in zip(inputs.applied, self.torques, strict=True)
        )
        jump, self._seen = inputs.tracker.jump(self._seen), sample
        if jump:
            self._break()
            fault = fault or ("" if self.settings.autostart else jump)
        if fault or sample is None:
            self._fail(Event.WAIT, fault)
        elif self.mode is Mode.LOWERING and self._lowering:
            self._lower(self._lowering, sample)
        elif self.mode is Mode.STALLED:
            self._await_release(sample)
        elif self.mode in ARMED:
            self._drive(sample, now)
        return self.torques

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

    @property
    def _chain_agent(self) -> "ChainAgent":
        return cast("ChainAgent", self.agent)

    def _statics(self) -> "Statics":
        from mosaic_mr_ros.core.chain.statics import Statics  # one joint starts without it

        return Statics(self._chain_agent.state)

    def _damping(self) -> Damping:
        if not self.settings.joints:
            return RodDamping(self.settings, self.agent.trusted_models)
        statics = self._statics()
        return ChainDamping(self.settings, statics) if statics.trusted else NoDamping(self.settings)

    def _goal_problem(self) -> str:
        return self.inputs.goals.problem() if self.inputs.goals else self.inputs.rewards.problem

    def _take(self, event: Event, cause: str = "") -> bool:
        """Follow the table. Each transition but DRIVE zeroes the torques."""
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
        if not self.inputs.tracker.velocities_confirmed:
            self._undo()  # the velocity may have been in any unit, and no undo reaches past a reset
        if self._last:
            self.agent.reset()
        self._last, self._may_learn, self.torques = None, False, self._zero

    def _drive(self, sample: MechanismSample, now: float) -> None:
        settings, inputs = self.settings, self.inputs
        # A gap is the agent's to judge: a reset would wipe its evidence of a stall, and its undo.
        dt = sample.time - self._last.time if self._last else settings.period
        if settings.partnered:
            mean = inputs.partner.take_mean(now)
            self.partner = mean if now - inputs.partner.set_at <= settings.state_timeout else 0.0
        prior, judged = None, sample
        if inputs.goals:
            push = self.partner if settings.partnered else self.agent.partner_torque
            prior = inputs.goals.prior(sample.joints[0], push, dt)
            self._has_goal = prior is not None
        elif paired := inputs.rewards.take():
            (self.reward, judged), self._has_goal = paired, True
        if not self._has_goal:
            self._take(Event.WAIT, self._goal_problem() or _NO_REWARD)
            return
        if self._take(Event.DRIVE):
            for watch, state in zip(self._watches.values(), sample.joints, strict=True):
                watch.since = state.time
        torques = self._act(sample, dt, judged, prior)
        if self._gives_way(sample):
            return
        if self._ramp < settings.ramp_time:
            torques = self._clamped(torques, self._ramp / settings.ramp_time)
            self._ramp += settings.period
        # An agent with `joints` could drive a reversed motor, but damping and the brake cannot.
        verdict = REVERSED if self.agent.torque_reversed else STALLED if self.agent.stalled else ""
        self._command(torques, sample, verdict)

    def _gives_way(self, sample: MechanismSample) -> bool:
        """Wait for a hand to let go, with no test torque. A silent sensor is no proof of a hand."""
        [watch, *_] = self._watches.values()
        if not self.agent.held or (self.cause != HELD and watch.silent):
            self.cause = ""
            return False
        self.cause, self.torques, self._ramp = HELD, self._zero, 0.0
        self._last, self._may_learn, watch.since = sample, True, sample.time
        return True

    def _act(
        self, sample: MechanismSample, dt: float, judged: MechanismSample, prior: Array | None
    ) -> Sequence[float]:
        if self.settings.joints:
            return self._chain_agent.act(
                sample.positions,
                sample.velocities,
                self.reward,
                dt=dt,
                applied_torque=self.applied,
                reward_angle=judged.positions,
            ).tolist()
        [rod], [applied] = sample.joints, self.applied
        torque = self.agent.act(
            rod.angle,
            rod.velocity,
            self.reward,
            dt=dt,
            applied_torque=applied,
            external_torque=self.partner,
            reward_angle=judged.joints[0].angle,
            reward_prior=prior,
        )
        return [torque]

    def _lower(self, lowering: Lowering, sample: MechanismSample) -> None:
        torques = lowering.torques(sample)
        if torques is None:
            self._take(Event.SETTLE)
            return
        for i, watch in enumerate(self._watches.values()):
            if lowering.resting[i]:  # which is what it should do, while the others still swing
                watch.since = sample.joints[i].time
        self._command(torques, sample, REVERSED if lowering.gains_energy else "")

    def _command(self, torques: Sequence[float], sample: MechanismSample, verdict: str) -> None:
        """Let torques out, unless a joint does not answer. A silent sensor gets a test torque."""
        self._last, probes = sample, list(self._zero)
        joints = zip(self._watches.items(), sample.joints, self._motors, strict=True)
        for (name, watch), state, motor in joints:
            share = watch.probe(state.time, torques[motor])
            probes[motor] = max(probes[motor], share * self._limits[motor], key=abs)
            if watch.motionless:  # clamped just where the agent wants it
                verdict = verdict or self.settings.about(name, STALLED)
            if watch.frozen or (verdict and watch.silent):
                verdict = self.settings.about(name, FROZEN)
                break
        if not verdict:
            if self.agent.easing:
                probes = list(self._zero)  # the fading torque is a test already
            self.torques = self._clamped([sum(pair) for pair in zip(torques, probes, strict=True)])
            self._may_learn = self.mode is Mode.RUNNING and not any(probes)
            return
        self._undo()
        self._stall, self._free = sample, False
        if verdict is REVERSED:
            self.trip(verdict)  # trying again cannot mend it
        else:
            self._fail(Event.STALL, verdict)

    def _clamped(self, torques: Sequence[float], share: float = 1.0) -> tuple[float, ...]:
        pairs = zip(torques, self._limits, strict=True)
        return tuple(min(max(torque, -share * limit), share * limit) for torque, limit in pairs)

    def _await_release(self, sample: MechanismSample) -> None:
        stall, trackers = self._stall or sample, self.inputs.tracker.joints.values()
        joints = zip(self.settings.chain.values(), stall.joints, sample.joints, strict=True)
        self._free |= all(_has_fallen(*each) for each in joints if each[0].torque_limit)
        pairs = zip(trackers, stall.joints, strict=True)
        alive = all(tracker.changed_at > then.time for tracker, then in pairs)
        if alive and may_retry(self._free, sample.time - stall.time):
            self._ramp = 0.0
            self._take(Event.RELEASE, self.cause)

    def _undo(self) -> None:
        if self.mode is Mode.RUNNING and self.settings.learning:
            self.agent.undo()
            self._undone = True


def _has_fallen(joint: JointLimits, then: JointSample, now: JointSample) -> bool:
    """A joint that hangs nowhere cannot show that it is free."""
    if joint.hanging_position is None:
        return False
    upright = joint.hanging_position - math.pi
    return bool(has_fallen(then.angle - upright, now.angle - upright))
