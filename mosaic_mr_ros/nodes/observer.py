"""The observer: estimates a partner's torque from forward modules learnt solo."""

import math
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.graph.names import OBSERVER, PARTNER_TORQUE
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.checkpoint_writer import load_for_joint
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import in_background, run, steady_timer
from mosaic_mr_ros.nodes.support.settings import ObserverSettings
from mosaic_mr_ros.nodes.support.topics import DEPTH
from mosaic_mr_ros.signals.limits import ZEROS
from mosaic_mr_ros.signals.mechanism import MechanismSample, MechanismTracker
from mosaic_mr_ros.signals.partner_watch import MechanismWatch, PartnerWatch
from mosaic_mr_ros.signals.timeline import HeldSignal

# A late state is still worth having here, unlike in the nodes that command torque.
_STATE_QOS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
_RESPONSIBILITY_PERIOD = 0.05  # s, as often as the controller publishes its own


class Observer(Node):
    def __init__(self) -> None:
        super().__init__(OBSERVER)
        self._settings = settings = Parameters(self, ObserverSettings, ZEROS, self._rezero).settings
        self._path = Path(settings.checkpoint).expanduser()
        self._joint = settings.joint if "joint" in settings.model_fields_set else None
        self._now = topics.ros_seconds(self)
        self._tracker = MechanismTracker(settings)
        self._commands = [HeldSignal() for _ in settings.driven]
        self._watch: MechanismWatch | None = None
        self._models: list[Any] = []
        self._version, self._problem = 0, "loading"
        self._shared_at = -math.inf
        self._loading = in_background(self._load)
        self._estimates = self.create_publisher(JointState, PARTNER_TORQUE, DEPTH)
        self._shares = self.create_publisher(Float64MultiArray, "~/responsibility/forward", DEPTH)
        topics.subscribe_joint(self, self._tracker, self._now, self._estimate, qos=_STATE_QOS)
        directions = [joint.direction for joint in settings.driven.values()]
        topics.follow_torques(self, self._commands, directions, self._now)
        steady_timer(self, 1.0, self._reload)
        Diagnostics(self, self._report, ", ".join(settings.chain))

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
            watch, models = self._watch_for(agent)
        except (InputError, OSError) as error:
            unsaved = isinstance(error, FileNotFoundError)
            self._problem = f"{self._path} has not been saved yet" if unsaved else str(error)
            return
        self._problem = "" if models else f"{self._path} has none yet"
        if models and models != self._models:
            self._watch, self._models = watch, models
            if agent.joint:  # a rod's checkpoint names it
                [rod] = self._tracker.joints.values()
                rod.settings = rod.settings.model_copy(update={"joint": agent.joint})

    def _watch_for(self, agent: Agent) -> tuple[MechanismWatch, list[Any]]:
        """With the models that it would use."""
        settings = self._settings
        if not settings.joints and agent.settings.family != "chain":
            return PartnerWatch(PartnerEstimator(agent), agent.settings), agent.trusted_models
        from mosaic_mr_ros.signals.chain_partner import ChainPartnerEstimator  # slow for a rod

        estimator = ChainPartnerEstimator(agent)
        learnt = [(joint.name, joint.kind, joint.driven) for joint in agent.mechanism.joints]
        given = [(name, j.kind, name in settings.driven) for name, j in settings.mechanism.items()]
        if learnt != given:
            joints = (f"{n} ({kind}, {'driven' if d else 'passive'})" for n, kind, d in learnt)
            raise InputError(f"{self._path} needs `joints` to be {', '.join(joints)}")
        return MechanismWatch(estimator, agent.mechanism), estimator.models.weights.tolist()

    def _rezero(self, settings: ObserverSettings) -> None:
        for name, tracker in self._tracker.joints.items():
            tracker.rezero(settings.chain[name].frame(tracker.settings.joint))

    def _estimate(self, sample: MechanismSample, message: JointState) -> None:
        if self._watch is None:
            return
        torques = self._watch.estimate(sample, self._commands).tolist()
        frames = [tracker.settings for tracker in self._tracker.joints.values()]
        effort = [frame.direction * torque for frame, torque in zip(frames, torques, strict=True)]
        names = [frame.joint for frame in frames]
        self._estimates.publish(JointState(header=message.header, name=names, effort=effort))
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
