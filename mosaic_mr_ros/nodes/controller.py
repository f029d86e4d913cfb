"""The controller: a lifecycle node around the supervisor and its agent."""

import gc
import json
import math
import operator
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from geometry_msgs.msg import Vector3Stamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Banks
from mosaic_mr_ros.graph.names import (
    CONTROLLER,
    KEEP_ALIVE,
    PARTNER_TORQUE,
    RESTING_ANGLE,
    REWARD,
    TICKS,
)
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.checkpoint_writer import CheckpointWriter, saved_settings
from mosaic_mr_ros.nodes.support.diagnostics import ERROR, OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.goals import goal_source
from mosaic_mr_ros.nodes.support.guard_link import GuardLink
from mosaic_mr_ros.nodes.support.loop_health import LoopHealth
from mosaic_mr_ros.nodes.support.overrides import given_parameters
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import finished, in_background, run, steady_timer
from mosaic_mr_ros.nodes.support.settings import ControllerSettings
from mosaic_mr_ros.nodes.support.tick_log import TickLog, stamped_tick
from mosaic_mr_ros.nodes.support.zeroing import Zeroing
from mosaic_mr_ros.safety import arming, keep_alive
from mosaic_mr_ros.safety.interlock import describe_limits
from mosaic_mr_ros.safety.modes import ARMED, Mode
from mosaic_mr_ros.safety.supervisor import Inputs, Supervisor
from mosaic_mr_ros.signals.limits import ZEROS
from mosaic_mr_ros.signals.pacing import Pacer

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
_LOADING = "unconfigured: loading the agent; the first start compiles, which can take a minute"
_LOADING_POLL = 0.02  # s


class _Session(NamedTuple):
    """What a configured controller has."""

    supervisor: Supervisor
    writer: CheckpointWriter
    log: TickLog | None


class Controller(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(CONTROLLER)
        given = given_parameters(self)
        given = saved_settings(given.get("checkpoint"), given) | given
        live = ("learning", *ZEROS)
        settings = Parameters(self, ControllerSettings, live, self._change, given).settings
        self._settings = settings
        self._directions = [joint.direction for joint in settings.driven.values()]
        self._now = topics.ros_seconds(self)
        self._inputs = Inputs(settings)
        self._inputs.goals = self._goals = goal_source(self, settings)
        self._health = LoopHealth(settings.period)
        self._pacer = Pacer(settings.period)
        self._loading: Future[_Session] | None = None
        self._session: _Session | None = None
        self._active = False
        self._refusal = ""
        self._connect()
        self._diagnostics = Diagnostics(self, self._report, ", ".join(settings.chain))
        self._timer = self.create_timer(settings.period, self._on_timer)
        self._timer.cancel()
        if settings.autostart or settings.autoconfigure:
            self._loading = in_background(self._load)
            self._starter = steady_timer(self, _LOADING_POLL, self._start_when_loaded)

    def _connect(self) -> None:
        inputs = self._inputs
        self._guard = GuardLink(self, self._on_guard_trip)
        names = (*(f"responsibility/{bank}" for bank in Banks._fields), "td_error")
        self._shares = [self.create_publisher(Float64MultiArray, name, 10) for name in names]
        self._resting = self.create_publisher(Float64, RESTING_ANGLE, topics.DEPTH)
        topics.subscribe_joint(
            self,
            inputs.tracker,
            self._now,
            lambda sample, _: inputs.rewards.add_sample(sample),
            then=self._on_state,
        )
        topics.follow_torques(self, inputs.applied, self._directions, self._now)
        self.create_subscription(Vector3Stamped, REWARD, self._on_reward, topics.SENSOR_QOS)
        if self._settings.partnered:
            self.create_subscription(
                JointState, PARTNER_TORQUE, self._on_partner, topics.SENSOR_QOS
            )
        self._ticks = self.create_publisher(String, TICKS, topics.TICKS_DEPTH)
        self._keep_alive = keep_alive.KeepAlive()
        self.create_subscription(Empty, KEEP_ALIVE, lambda _: self._keep_alive.hear(), 1)
        steady_timer(self, keep_alive.BEAT, self._check_keep_alive)
        Zeroing(self, self._measure_zeros)
        # Services that wait for another thread, while everything else goes on.
        group = ReentrantCallbackGroup()
        self.create_service(Trigger, "~/save", self._save, callback_group=group)
        service = next(each for each in self.services if each.srv_type is ChangeState)
        self._change_state, service.callback = service.callback, self._on_change_state
        service.callback_group = group
        group.add_entity(service)

    def _load(self) -> _Session:
        writer = CheckpointWriter(self._settings)
        try:
            writer.agent.warm_up()
            if self._goals:
                self._goals.attach(writer.agent)
            supervisor = Supervisor(self._settings, writer.agent, self._inputs)
            directory = self._settings.log_directory
            log = TickLog(supervisor, directory) if directory else None
        except BaseException:
            writer.close()
            raise
        return _Session(supervisor, writer, log)

    def _start_when_loaded(self) -> None:
        if self._loading and not self._loading.done():
            return
        self._starter.cancel()
        if self._loading and self.trigger_configure() != SUCCESS:
            raise InputError(self._refusal)
        if self._session and self._settings.autostart and not self._active:
            self.trigger_activate()

    async def _on_change_state(self, request: Any, response: Any) -> Any:
        asked = request.transition
        configure = asked.label == "configure" or asked.id == Transition.TRANSITION_CONFIGURE
        if configure and not self._session:
            self._loading = self._loading or in_background(self._load)
            await finished(self, self._loading)
        try:
            return self._change_state(request, response)
        except RuntimeError:  # Jazzy's answer to a transition that the state does not allow
            return response

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        loading, self._loading = self._loading, None
        try:
            self._session = loading.result() if loading else self._load()
        except (InputError, OSError) as error:
            return self._refuse(f"cannot configure: {error}")
        self._session.supervisor.settings = self._settings
        self.get_logger().info(self._session.writer.provenance)
        self._refusal = ""
        gc.freeze()  # a full collection of numba's objects takes longer than a tick
        self._diagnostics.publish()
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._session
        if not self._settings.autostart and (obstacle := self._obstacle()):
            return self._refuse(f"cannot arm: {obstacle}")
        self._active, self._refusal = True, ""
        self._session.supervisor.arm()
        self._health.restart()
        self._timer.reset()
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._session
        self._active = False
        self._session.supervisor.lower()
        self._learn(self._session)
        self._session.writer.save_changes()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if error := self._release():
            self._refuse(error)
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def close(self) -> None:
        error = self._release()
        self._guard.flush()
        if error:
            raise InputError(error)

    @property
    def _commanding(self) -> _Session | None:
        return self._session if self._session and self._session.supervisor.commanding else None

    def _on_timer(self) -> None:
        if self._pacer.on_timer(time.monotonic()) and self._session:
            self._tick(self._session)

    def _on_state(self, plant_time: float, queued: float) -> None:
        now, session = time.monotonic(), self._commanding
        repeats = self._pacer.repeats(plant_time, now)
        if self._pacer.on_state(now - queued, now) and session:
            self._tick(session)
        elif repeats and session:
            self._send(session.supervisor.torques)

    def _tick(self, session: _Session) -> None:
        supervisor = session.supervisor
        cause = supervisor.cause
        self._send(supervisor.tick(self._now(), self._guard.fault))
        # The torque is out; nothing below delays it.
        sent = self._now()
        until_next = (self._timer.time_until_next_call() or 0) * 1e-9
        self._health.add(sent + until_next - self._settings.period, sent)
        agent = supervisor.agent
        topics.publish_arrays(self._shares, (*agent.responsibilities, agent.td_errors))
        if (resting := agent.resting_angle) is not None:
            self._resting.publish(Float64(data=resting))
        self._settle(session, cause)

    def _send(self, torques: Sequence[float]) -> None:
        self._guard.send(list(map(operator.mul, self._directions, torques)))

    def _learn(self, session: _Session) -> None:
        if session.supervisor.learn():
            session.writer.note_learning()

    def _settle(self, session: _Session, previous_cause: str) -> None:
        """Learn from a tick or a trip, record it, and follow the supervisor if it has stopped."""
        self._learn(session)
        if session.log:
            session.log.add()
        if self._ticks.get_subscription_count() and (tick := stamped_tick(session.supervisor)):
            self._ticks.publish(String(data=json.dumps(tick)))
        if not session.supervisor.commanding:
            self._timer.cancel()
            if self._active:
                self.trigger_deactivate()
        if session.supervisor.cause != previous_cause:
            self._diagnostics.publish()

    def _check_keep_alive(self) -> None:
        if self._keep_alive.beat() and self._active:
            self.get_logger().warning(f"deactivating: the program on {KEEP_ALIVE} has gone silent")
            self.trigger_deactivate()

    def _obstacle(self) -> str:
        tracker, guard = self._inputs.tracker, self._guard
        fault = tracker.fault(self._now())
        if fault or tracker.latest is None:
            return fault
        obstacle = guard.disagreement(self._settings) or guard.fault
        return obstacle or arming.not_hanging(tracker.latest, self._settings)

    def _refuse(self, cause: str) -> TransitionCallbackReturn:
        self._refusal = cause
        self._diagnostics.publish()
        return FAILURE

    def _release(self) -> str:
        """Zero torque first, then the files; returns the error of the last save, if any."""
        self._timer.cancel()
        if session := self._commanding:
            self._send([0.0] * len(self._directions))
            session.supervisor.trip("")
            self._learn(session)
        session, self._session, self._loading, self._active = self._session, None, None, False
        if session and session.log:
            session.log.close()
        return session.writer.close() if session else ""

    def _on_reward(self, message: Vector3Stamped) -> None:
        stamp = topics.nanoseconds(message.header.stamp)
        self._inputs.rewards.add_reward(message.vector.x, stamp, self._now())

    def _on_partner(self, message: JointState) -> None:
        if message.effort and math.isfinite(message.effort[0]):
            self._inputs.partner.set(self._settings.direction * message.effort[0], self._now())

    def _on_guard_trip(self) -> None:
        if session := self._commanding:
            session.supervisor.trip(self._guard.fault or "guard: it tripped")
            self._send(session.supervisor.torques)
            self._settle(session, "")

    def _change(self, settings: ControllerSettings) -> None:
        if settings.zeros != self._settings.zeros:
            if self._commanding:
                raise InputError("a joint's zero cannot change while the controller is active")
            self._inputs.tracker.rezero(settings)
        self._settings = settings
        if self._session:
            self._session.supervisor.settings = settings

    def _measure_zeros(self) -> dict[str, float]:
        tracker = self._inputs.tracker
        if fault := tracker.fault(self._now()):
            raise InputError(fault)
        turns = [joint.turns for joint in tracker.joints.values()]
        return arming.zeros(self._inputs.rewards.samples, self._settings, turns)

    async def _save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        error = "the controller is not configured"
        if self._session:
            saving = self._session.writer.save()
            await finished(self, saving)
            error = saving.result()
        response.success, response.message = not error, error or self._settings.checkpoint
        return response

    def _report(self) -> Report:
        settings, tracker = self._settings, self._inputs.tracker
        values = describe_limits(settings) | self._health.values()
        values |= {"learning": settings.learning, "glitches": tracker.glitches}
        values["keep_alive"] = self._keep_alive.expected
        if not self._session:
            state = _LOADING if self._loading else "unconfigured"
            return ERROR if self._refusal else OK, self._refusal or state, values
        supervisor, writer, log = self._session
        agent = supervisor.agent
        values |= {f"{bank}_modules": n for bank, n in agent.module_counts._asdict().items()}
        values |= {"delay": agent.delay, "saves": writer.saves, "checkpoint": writer.provenance}
        values |= {"mode": supervisor.mode.name.lower(), "trips": supervisor.trips}
        notes = [self._refusal, supervisor.cause]
        if supervisor.mode in ARMED:
            notes += [*supervisor.warnings(self._now()), self._guard.disagreement(settings)]
        elif (fault := tracker.fault(self._now())) not in self._refusal + supervisor.cause:
            notes.append(fault)
        if supervisor.commanding and self._health.stopped:
            notes.append("the clock is paused: with use_sim_time it needs /clock")
        notes = [note for note in (*notes, writer.problem, log and log.problem) if note]
        level = ERROR if supervisor.mode is Mode.TRIPPED else WARN if notes else OK
        return level, "; ".join(["active" if self._active else "inactive", *notes]), values


def main() -> int:
    return run(Controller, Spinner)
