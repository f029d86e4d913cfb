"""The observer: estimates a partner's torque from forward modules learnt solo."""

import math
from pathlib import Path

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.graph.names import OBSERVER, PARTNER_TORQUE
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.checkpoint_writer import load_for_joint
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import in_background, run, steady_timer
from mosaic_mr_ros.nodes.support.settings import ObserverSettings
from mosaic_mr_ros.nodes.support.topics import DEPTH
from mosaic_mr_ros.signals.joint import JointSample, JointTracker
from mosaic_mr_ros.signals.partner_watch import PartnerWatch
from mosaic_mr_ros.signals.timeline import HeldSignal

# A late state is still worth having here, unlike in the nodes that command torque.
_STATE_QOS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_RESPONSIBILITY_PERIOD = 0.05  # s, as often as the controller publishes its own


class Observer(Node):
    def __init__(self) -> None:
        super().__init__(OBSERVER)
        settings = Parameters(self, ObserverSettings, ["upright_position"], self._rezero).settings
        self._path = Path(settings.checkpoint).expanduser()
        self._joint = settings.joint if "joint" in settings.model_fields_set else None
        self._now = topics.ros_seconds(self)
        self._tracker = JointTracker(settings)
        self._commands = HeldSignal()
        self._watch: PartnerWatch | None = None
        self._models: list[Physical] = []
        self._version, self._problem = 0, "loading"
        self._shared_at = -math.inf
        self._loading = in_background(self._load)
        self._estimates = self.create_publisher(JointState, PARTNER_TORQUE, DEPTH)
        self._shares = self.create_publisher(Float64MultiArray, "~/responsibility/forward", DEPTH)
        topics.subscribe_joint(self, self._tracker, self._now, self._estimate, qos=_STATE_QOS)
        topics.follow_torques(self, [self._commands], [settings.direction], self._now)
        steady_timer(self, 1.0, self._reload)
        Diagnostics(self, self._report, settings.joint)

    def _reload(self) -> None:
        if self._loading.done():
            self._loading.result()  # raises what it raised
            self._loading = in_background(self._load)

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
            unsaved = isinstance(error, FileNotFoundError)
            self._problem = f"{self._path} has not been saved yet" if unsaved else str(error)
            return
        self._problem = "" if estimator.ready else f"{self._path} has none yet"
        if estimator.ready and agent.trusted_models != self._models:
            self._watch = PartnerWatch(estimator, agent.settings)
            self._models = agent.trusted_models
            joint = agent.joint or self._tracker.settings.joint
            self._tracker.settings = self._tracker.settings.model_copy(update={"joint": joint})

    def _rezero(self, settings: ObserverSettings) -> None:
        self._tracker.rezero(settings.model_copy(update={"joint": self._tracker.settings.joint}))

    def _estimate(self, sample: JointSample, message: JointState) -> None:
        if self._watch is None:
            return
        estimate = self._watch.update(sample, self._commands)
        settings = self._tracker.settings
        effort = [settings.direction * estimate]
        self._estimates.publish(
            JointState(header=message.header, name=[settings.joint], effort=effort)
        )
        if sample.time - self._shared_at >= _RESPONSIBILITY_PERIOD:
            self._shared_at = sample.time
            topics.publish_arrays([self._shares], [self._watch.estimator.responsibility])

    def _report(self) -> Report:
        if not self._watch:
            return WARN, f"waiting for forward modules learnt solo: {self._problem}", {}
        values = {
            "forward_modules": len(self._models),
            "own_torque": "measured effort" if self._watch.measured else "commands",
        }
        problem = self._tracker.fault(self._now()) or self._problem
        return WARN if problem else OK, problem or "estimating", values


def main() -> int:
    return run(Observer, Spinner)
