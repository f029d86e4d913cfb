"""Follows all the joints of a mechanism, whichever messages they come in."""

from collections.abc import Sequence
from typing import NamedTuple

from mosaic_mr_ros.signals.joint import JUMPED, STATE_TIMEOUT, Columns, JointSample, JointTracker
from mosaic_mr_ros.signals.limits import MechanismSettings


class MechanismSample(NamedTuple):
    """A new sample of each joint, in chain order."""

    joints: tuple[JointSample, ...]
    time: float  # the first joint's
    arrival: float  # of the message that completed it
    epoch: int  # changes with any joint's

    @property
    def positions(self) -> list[float]:
        return [each.angle for each in self.joints]

    @property
    def velocities(self) -> list[float]:
        return [each.velocity for each in self.joints]


class MechanismTracker:
    """A `JointTracker` for each joint. A fault of one is a fault of the mechanism."""

    def __init__(
        self, limits: MechanismSettings, timeout: float = STATE_TIMEOUT, drop_frozen: bool = True
    ) -> None:
        self.joints = {
            name: JointTracker(joint.frame(name), timeout, joint.travel, drop_frozen, joint.scale)
            for name, joint in limits.chain.items()
        }
        self.latest: MechanismSample | None = None
        self._about = limits.about
        self._awaited = set(self.joints)

    @property
    def glitches(self) -> int:
        return sum(joint.glitches for joint in self.joints.values())

    @property
    def velocities_confirmed(self) -> bool:
        return all(joint.velocity.confirmed for joint in self.joints.values())

    @property
    def stamps_usable(self) -> bool:
        return all(joint.stamps_usable for joint in self.joints.values())

    def rezero(self, limits: MechanismSettings) -> None:
        for name, joint in limits.chain.items():
            self.joints[name].rezero(joint.frame(name))
        if self.latest:
            self._gather(self.latest.arrival)

    def update(
        self, names: Sequence[str], columns: Columns, stamp: int, now: float
    ) -> MechanismSample | None:
        """None until every joint has a new sample, so that none lags behind the others."""
        for name, joint in self.joints.items():
            if joint.update(names, columns, stamp, now):
                self._awaited.discard(name)
        if self._awaited:
            return None
        self._awaited.update(self.joints)
        return self._gather(now)

    def fault(self, now: float) -> str:
        """Why `latest` must not be acted on; empty if it may."""
        for name, joint in self.joints.items():
            if fault := joint.fault(now):
                return self._about(name, fault)
        return ""

    def jump(self, before: MechanismSample | None) -> str:
        """Which trajectory has broken since `before`; empty if none has."""
        if before and self.latest and before.epoch != self.latest.epoch:
            for (name, joint), then in zip(self.joints.items(), before.joints, strict=True):
                if joint.latest and joint.latest.epoch != then.epoch:
                    return self._about(name, JUMPED + joint.velocity.caveat)
        return ""

    def _gather(self, now: float) -> MechanismSample:
        samples = tuple(joint.latest for joint in self.joints.values() if joint.latest)
        epoch = sum(sample.epoch for sample in samples)
        self.latest = MechanismSample(samples, samples[0].time, now, epoch)
        return self.latest
