"""Turns a driver's raw joint readings into samples that can be trusted, or says why not."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import Field

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.signals.scale import REVOLUTE, Scale
from mosaic_mr_ros.signals.velocity_check import VelocityCheck

Columns = tuple[Sequence[float], Sequence[float], Sequence[float]]  # position, velocity, effort

JUMPED = "the position or the clock jumped: an encoder fault, or the driver restarted"
STATE_TIMEOUT = 0.15  # s: three states at 20 Hz, the slowest rate that the controller needs

_GLITCH_ANGLE = 0.1  # rad that a position may miss its prediction by: many encoder steps
_GLITCH_SPEED = 3.0  # rad/s by which a velocity may step, beyond the fastest acceleration
_FASTEST_ACCELERATION = 500.0  # rad/s², far above a pendulum's under gravity and its motor
_TIMING_SLACK = 0.02  # s by which a state may be timed wrongly, as when arrivals bunch up
_ABSURD = 1e9  # no reading is so large; NaN and infinity fail the same comparison
_FINEST = 1e-7  # a smaller step is the rounding of a float, not a count
_FROZEN_COUNTS = 10  # that a repeated velocity claims within the timeout, beyond any rounding
_STAMP_PROBATION = 10  # good stamps in a row before stamps are trusted again
_RESTART = 1.0  # s without a state, after which the driver may be another
_MAX_NAMES, _MAX_NAME = 12, 40  # other joints, and characters of each, that fit in a diagnostic


class JointSettings(Schema):
    """The parameters of every node that reads the joint."""

    joint: str = Field("pendulum", min_length=1, description="Name of the joint in joint_states.")
    upright_position: float = Field(0.0, description="The joint's reading when upright, rad.")
    direction: Literal[1, -1] = Field(
        1, description="-1 mirrors the joint: its position, velocity and torque alike."
    )

    def angle(self, position: float) -> float:
        """The angle from upright, not wrapped, of a joint reading."""
        return self.direction * (position - self.upright_position)


class JointSample(NamedTuple):
    """One state, in the agent's frame."""

    angle: float  # unwrapped; in m if the joint is prismatic
    velocity: float
    effort: float  # NaN if the driver reports none
    time: float  # s; only differences within one epoch mean anything
    arrival: float  # s on the reader's clock
    stamp: int  # ns, as the driver wrote it
    epoch: int  # changes when the trajectory breaks: a gap, a jump, a restart


def entries(joint: str, names: Sequence[str], columns: Columns) -> list[float]:
    """One joint's entry in each column; NaN where a column has not one for every name."""
    index = names.index(joint)
    return [column[index] if len(column) == len(names) else math.nan for column in columns]


class JointTracker:
    """Picks the joint by name, unwraps it, times it, and drops glitches and frozen values.

    Age is judged by arrival, never by stamp, so the driver's clock need not be synchronised.
    """

    def __init__(
        self,
        settings: JointSettings,
        timeout: float = STATE_TIMEOUT,
        travel: tuple[float, float] | None = None,
        drop_frozen: bool = True,
        scale: Scale = REVOLUTE,
    ) -> None:
        self.settings, self.timeout, self.travel, self.scale = settings, timeout, travel, scale
        self.latest: JointSample | None = None
        self.glitches = 0
        self.heard_at = math.nan  # when the last message with this joint came
        self.conflict = False  # a second publisher sends this joint; set by the owner
        self.velocity = VelocityCheck(scale)
        self.changed_at = self.moved_at = 0.0  # `time` of the last change: any, and of position
        self.longest_rest = 0.0  # s for which it has stayed the same, on a rod that may have rested
        self._drop_frozen = drop_frozen
        self._others: set[str] = set()
        self._rejection, self._rejected_at, self._invalid_run = "", -math.inf, 0
        self._suspects: tuple[JointSample, JointSample] | None = None  # ends of an agreeing run
        self.turns = 0.0  # rad added to a reading to unwrap it
        self._reading = (math.nan, math.nan)
        # The smallest steps seen in position and velocity.
        self._resolution = [0.005 * scale.size, 0.1 * scale.size]
        self._time, self._stamp, self._probation = 0.0, 0, 0

    @property
    def stamps_usable(self) -> bool:
        """False while stamps are zero, repeated or out of order, and arrival times stand in."""
        return not self._probation

    def rezero(self, settings: JointSettings) -> None:
        """Take a new upright position; the trajectory breaks."""
        former, self.settings, self._suspects = self.settings, settings, None
        if self.latest:
            reading = former.upright_position + former.direction * (self.latest.angle - self.turns)
            self.latest = self._begin(self.latest._replace(angle=settings.angle(reading)))
            self.turns = self.scale.turns(self.latest.angle - settings.angle(reading))

    def update(
        self, names: Sequence[str], columns: Columns, stamp: int, now: float
    ) -> JointSample | None:
        """Take a message's positions, velocities and efforts; None if it yields no sample."""
        settings = self.settings
        if not names:
            self._reject("no state: joint_states has no names, so no joint can be found", now)
        if settings.joint not in names:
            if len(self._others) < _MAX_NAMES:
                self._others.update(name[:_MAX_NAME] for name in names[:_MAX_NAMES])
            return None
        position, velocity, effort = entries(settings.joint, names, columns)
        self._advance_time(stamp, now)
        if not (abs(position) < _ABSURD and abs(velocity) < _ABSURD):
            self._invalid_run += 1
            field = "velocity" if abs(position) < _ABSURD else "position"
            self._reject(f"invalid state: the {field} is empty, NaN or infinite", now)
            return None
        self._invalid_run = 0
        if (position, velocity) != self._reading:
            self._note_change(position, velocity)
        elif self._drop_frozen and self._claimed_counts(self.timeout) > _FROZEN_COUNTS:
            self._reject("frozen state: position and velocity repeat while it moves", now)
            return None
        sample = self._follow(
            JointSample(
                settings.angle(position) + self.turns,
                settings.direction * velocity,
                settings.direction * effort if abs(effort) < _ABSURD else math.nan,
                self._time,
                now,
                stamp,
                self.latest.epoch if self.latest else 0,
            )
        )
        if sample is None:
            self.glitches += 1
            self._reject(
                f"encoder glitch: position and velocity disagree{self.velocity.caveat}", now
            )
            return None
        self.turns = self.scale.turns(sample.angle - settings.angle(position))
        self.latest, self._suspects, self._rejection = sample, None, ""
        return sample

    def fault(self, now: float) -> str:
        """Why `latest` must not be acted on; empty if it may."""
        fresh = self.latest is not None and 0 <= now - self.latest.arrival <= self.timeout
        conflict = self.conflict and "a second publisher is sending this joint on joint_states"
        if (cause := conflict or self.velocity.fault) and abs(now - self.heard_at) <= self.timeout:
            return cause
        if fresh and self._invalid_run < 2:
            return ""
        if self._rejection and now - self._rejected_at <= self.timeout:
            return self._rejection
        joint = self.settings.joint
        if self.latest:
            return f"stale state: joint {joint!r} is no longer in joint_states, or comes too rarely"
        if self._others:
            return f"no state: joint {joint!r} is missing; joint_states has {sorted(self._others)}"
        return (
            "no state: nothing on joint_states. Check the namespace and ROS_DOMAIN_ID; a driver on "
            "another computer needs ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET on both"
        )

    def _reject(self, cause: str, now: float) -> None:
        self._rejection, self._rejected_at = cause, now

    def _advance_time(self, stamp: int, now: float) -> None:
        if not math.isnan(self.heard_at):
            by_stamp, by_arrival = (stamp - self._stamp) * 1e-9, max(now - self.heard_at, 0.0)
            # The factor leaves room for a simulation that runs faster than this clock.
            if 0 < by_stamp <= self.timeout + 20 * by_arrival:
                self._probation = max(self._probation - 1, 0)
            else:
                self._probation = _STAMP_PROBATION
            self._time += by_arrival if self._probation else by_stamp
            if by_arrival > _RESTART:
                self.velocity = VelocityCheck(self.scale)
        self._stamp, self.heard_at = stamp, now

    def _note_change(self, position: float, velocity: float) -> None:
        steps = abs(position - self._reading[0]), abs(velocity - self._reading[1])
        silence = self.latest.time - self.changed_at if self.latest else 0.0
        if steps[0] < _GLITCH_ANGLE * self.scale.size and self._claimed_counts(silence) < 1:
            self.longest_rest = max(self.longest_rest, silence)
        for i, step in enumerate(steps):
            if 0 < step < self._resolution[i]:
                self._resolution[i] = max(step, _FINEST)
        if position != self._reading[0]:
            self.moved_at = self._time
        self._reading, self.changed_at = (position, velocity), self._time
        self.velocity.add(
            self._time, self.settings.angle(position), self.settings.direction * velocity
        )

    def _claimed_counts(self, duration: float) -> float:
        """By how many counts the last velocity, beyond its rounding, would move the encoder."""
        return (abs(self._reading[1]) - self._resolution[1]) * duration / self._resolution[0]

    def _follow(self, sample: JointSample) -> JointSample | None:
        """Continue the trajectory, begin a new one, or hold the sample back as a suspect."""
        last, scale = self.latest, self.scale
        if last is None or sample.time - last.time > self.timeout or sample.arrival < last.arrival:
            return self._begin(sample)
        continued = _continuation(last, sample, scale)
        if continued and not _speed_steps(last, sample, scale):
            return continued
        first = sample
        if self._suspects and _continuation(self._suspects[1], sample, scale):
            first = self._suspects[0]
            if continued and not _speed_steps(self._suspects[1], sample, scale):
                return continued  # an impact
            if sample.time - first.time >= _TIMING_SLACK:
                return self._begin(sample)
        self._suspects = (first, sample)
        return None

    def _begin(self, sample: JointSample) -> JointSample:
        """Start an epoch, on the turn that the travel allows."""
        lower, upper = self.travel or (0.0, 0.0)
        centre, span = (lower + upper) / 2, upper - lower
        angle = sample.angle
        # With more than a turn of travel only the reading knows the turn, unless it is far out.
        if span <= math.tau or abs(angle - centre) > span / 2 + math.tau:
            angle = centre + self.scale.wrap(angle - centre)
        return sample._replace(angle=angle, epoch=sample.epoch + 1)


def _continuation(last: JointSample, sample: JointSample, scale: Scale) -> JointSample | None:
    """`sample` on the turn that continues `last`, or None if the rod cannot have got there."""
    dt = sample.time - last.time
    predicted = last.angle + (last.velocity + sample.velocity) / 2 * dt
    miss = scale.wrap(sample.angle - predicted)
    speed = min(abs(last.velocity), abs(sample.velocity))
    at_rest = scale.size * (_GLITCH_ANGLE + _FASTEST_ACCELERATION / 20 * dt**2)
    if abs(miss) > at_rest + speed * (dt + _TIMING_SLACK):
        return None
    turns = scale.turns(predicted - sample.angle)
    return sample._replace(angle=sample.angle + turns) if turns else sample


def _speed_steps(last: JointSample, sample: JointSample, scale: Scale) -> bool:
    allowed = _GLITCH_SPEED + _FASTEST_ACCELERATION * (sample.time - last.time)
    return abs(sample.velocity - last.velocity) > allowed * scale.size
