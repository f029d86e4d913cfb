"""The observer: estimates a partner's torque from forward modules learnt solo."""

import math
from array import array
from pathlib import Path

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.nodes import topics
from mosaic_mr_ros.nodes.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.keeper import load_for_joint
from mosaic_mr_ros.nodes.parameters import Parameters
from mosaic_mr_ros.nodes.runner import run, steady_timer
from mosaic_mr_ros.safety.joint import JointTracker, Sample
from mosaic_mr_ros.safety.settings import ObserverSettings
from mosaic_mr_ros.safety.timeline import HeldSignal

_LONGEST_EFFORT_STEP = 0.02  # s over which one effort reading stands for the mean torque
_RESPONSIBILITY_PERIOD = 0.05  # s


class Observer(Node):
    def __init__(self) -> None:
        super().__init__("mosaic_observer")
        settings = Parameters(self, ObserverSettings, ["upright_position"], self._rezero).settings
        self._path = Path(settings.checkpoint).expanduser()
        self._joint = settings.joint if "joint" in settings.model_fields_set else None
        self._now = topics.ros_seconds(self)
        self._tracker = JointTracker(settings)
        self._commands = HeldSignal()
        self._estimator: PartnerEstimator | None = None
        self._models: list[Physical] = []
        self._version, self._problem = 0, ""
        self._last: Sample | None = None
        self._has_effort, self._shared_at = False, -math.inf
        self._load()
        self._estimates = self.create_publisher(JointState, topics.PARTNER_TORQUE, 10)
        self._shares = self.create_publisher(Float64MultiArray, "~/responsibility/forward", 10)
        topics.subscribe_joint(self, self._tracker, self._now, self._estimate)
        topics.follow_torque(self, self._commands, settings.direction, self._now)
        steady_timer(self, 1.0, self._load)
        Diagnostics(self, self._report, settings.joint)

    def _load(self) -> None:
        """Take up the checkpoint's forward modules whenever they change."""
        try:
            version = self._path.stat().st_mtime_ns
            if version == self._version:
                return
            self._version = version
            agent = load_for_joint(self._path, self._joint)
            estimator = PartnerEstimator(agent)
        except (InputError, OSError) as error:
            self._problem = str(error)
            return
        self._problem = "" if estimator.ready else f"{self._path} has none yet"
        if estimator.ready and (not self._estimator or agent.forward_models != self._models):
            self._estimator, self._models, self._last = estimator, agent.forward_models, None
            joint = agent.joint or self._tracker.settings.joint
            self._tracker.settings = self._tracker.settings.model_copy(update={"joint": joint})

    def _rezero(self, settings: ObserverSettings) -> None:
        self._tracker.rezero(settings.model_copy(update={"joint": self._tracker.settings.joint}))

    def _estimate(self, sample: Sample, message: JointState) -> None:
        estimator, last = self._estimator, self._last
        if estimator is None or (last and sample.time == last.time):
            return
        self._last = sample
        continues = last is not None and last.epoch == sample.epoch
        if not continues:
            estimator.reset()
        dt = sample.time - last.time if last and continues else _LONGEST_EFFORT_STEP
        torque, measured = self._own_torque(sample, dt)
        estimate = estimator.update(sample.angle, sample.velocity, torque, dt, measured=measured)
        settings = self._tracker.settings
        effort = [settings.direction * estimate]
        self._estimates.publish(
            JointState(header=message.header, name=[settings.joint], effort=effort)
        )
        if sample.time - self._shared_at >= _RESPONSIBILITY_PERIOD:
            self._shared_at = sample.time
            self._shares.publish(Float64MultiArray(data=array("d", estimator.responsibility)))

    def _own_torque(self, sample: Sample, dt: float) -> tuple[float, bool]:
        """The motor's mean torque since the last sample, and whether it was measured."""
        commanded = self._commands.take_mean(sample.arrival)
        # Some drivers fill an effort that they do not measure with zeros.
        self._has_effort |= abs(sample.effort) > 0
        representative = dt <= _LONGEST_EFFORT_STEP or not self._commands.heard
        if self._has_effort and representative and not math.isnan(sample.effort):
            return sample.effort, True
        return commanded, False

    def _report(self) -> Report:
        values = {
            "forward_modules": len(self._models),
            "own_torque": "measured effort" if self._has_effort else "commands",
        }
        if not self._estimator:
            return WARN, f"waiting for forward modules learnt solo: {self._problem}", values
        problem = self._tracker.fault(self._now()) or self._problem
        return WARN if problem else OK, problem or "estimating", values


def main() -> int:
    return run(Observer)
