"""The controller: a lifecycle node around the pilot and its agent."""

import gc
import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Vector3Stamped
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Banks
from mosaic_mr_ros.graph.names import CONTROLLER
from mosaic_mr_ros.nodes.support import topics
from mosaic_mr_ros.nodes.support.diagnostics import ERROR, OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.goals import goal_source
from mosaic_mr_ros.nodes.support.keeper import Keeper, saved_settings
from mosaic_mr_ros.nodes.support.loop_health import LoopHealth
from mosaic_mr_ros.nodes.support.parameters import Parameters, given_parameters
from mosaic_mr_ros.nodes.support.runner import run, survive_invalid_transitions
from mosaic_mr_ros.nodes.support.tick_log import TickLog
from mosaic_mr_ros.nodes.support.zeroing import Zeroing
from mosaic_mr_ros.safety import arming
from mosaic_mr_ros.safety.pacing import Pacer
from mosaic_mr_ros.safety.pilot import Inputs, Pilot
from mosaic_mr_ros.safety.settings import ControllerSettings

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class Controller(LifecycleNode):
    def __init__(self) -> None:
        super().__init__(CONTROLLER)
        saved = saved_settings(given_parameters(self).get("checkpoint"))
        live = ("learning", "upright_position")
        settings = Parameters(self, ControllerSettings, live, self._change, saved).settings
        self._settings = settings
        self._now = topics.ros_seconds(self)
        self._inputs = Inputs(settings)
        self._inputs.goals = self._goals = goal_source(self, settings)
        self._guard = arming.GuardView()
        self._health = LoopHealth(settings.period)
        self._pacer = Pacer(settings.period)
        self._pilot: Pilot | None = None
        self._keeper: Keeper | None = None
        self._log: TickLog | None = None
        self._active = False
        self._refusal = ""
        self._torque = Float64MultiArray(data=[0.0])
        self._connect()
        self._diagnostics = Diagnostics(self, self._report, settings.joint)
        self._timer = self.create_timer(settings.period, self._on_timer)
        self._timer.cancel()
        if (settings.autostart or settings.autoconfigure) and self.trigger_configure() != SUCCESS:
            raise InputError(self._refusal or "configuration failed")
        if settings.autostart:
            self.trigger_activate()

    def _connect(self) -> None:
        inputs, kind = self._inputs, Float64MultiArray
        self._commands = self.create_publisher(kind, topics.TORQUE_COMMAND, topics.COMMAND_QOS)
        insights = (*(f"responsibility/{bank}" for bank in Banks._fields), "td_error")
        self._insights = [self.create_publisher(kind, topic, 10) for topic in insights]
        topics.subscribe_joint(
            self,
            inputs.tracker,
            self._now,
            lambda sample, _: inputs.rewards.add_sample(sample),
            then=self._on_state,
        )
        self._rivals = topics.follow_torque(
            self, inputs.applied, self._settings.direction, self._now
        )
        self.create_subscription(Vector3Stamped, topics.REWARD, self._on_reward, topics.SENSOR_QOS)
        self.create_subscription(DiagnosticStatus, topics.GUARD_STATUS, self._on_guard, 1)
        if self._settings.partnered or self._settings.log_directory:
            self.create_subscription(
                JointState, topics.PARTNER_TORQUE, self._on_partner, topics.SENSOR_QOS
            )
        # In a group of its own, so that ticks go on while it waits for the disk.
        group = MutuallyExclusiveCallbackGroup()
        self.create_service(Trigger, "~/save", self._save, callback_group=group)
        Zeroing(self, self._measure_upright)
        survive_invalid_transitions(self)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._keeper = Keeper(self._settings)
            self.get_logger().info("warming up; the first start compiles, which can take a minute")
            self._keeper.agent.warm_up()
            if self._goals:
                self._goals.attach(self._keeper.agent)
            self._pilot = Pilot(self._settings, self._keeper.agent, self._inputs)
            self._log = TickLog(self._pilot) if self._settings.log_directory else None
        except (InputError, OSError) as error:
            self._release()
            return self._refuse(f"cannot configure: {error}")
        self._refusal = ""
        gc.freeze()  # a full collection of numba's objects takes longer than a tick
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._pilot
        if not self._settings.autostart and (obstacle := self._obstacle()):
            return self._refuse(f"cannot arm: {obstacle}")
        self._active, self._refusal = True, ""
        self._pilot.engage()
        self._health.restart()
        self._timer.reset()
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._pilot and self._keeper
        self._active = False
        self._pilot.lower()
        self._keeper.save_changes()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        if error := self._release():
            self._refuse(error)
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def close(self) -> None:
        error = self._release()
        self._commands.wait_for_all_acked(Duration(seconds=0.5))
        if error:
            raise InputError(error)

    def _on_timer(self) -> None:
        if self._pacer.on_timer(time.monotonic()):
            self._tick()

    def _on_state(self, queued: float) -> None:
        now = time.monotonic()
        if self._pacer.on_state(now - queued, now) and self._pilot and self._pilot.commanding:
            self._tick()

    def _tick(self) -> None:
        pilot, keeper = self._pilot, self._keeper
        assert pilot and keeper
        cause, now = pilot.cause, self._now()
        self._send(pilot.tick(now, self._fault()))
        # The torque is out; nothing below delays it.
        sent = self._now()
        until_next = (self._timer.time_until_next_call() or 0) * 1e-9
        self._health.add(sent + until_next - self._settings.period, sent)
        topics.publish_arrays(
            self._insights, (*pilot.agent.responsibilities, pilot.agent.td_errors)
        )
        if pilot.learn():
            keeper.note_learning()
        self._settle(cause)

    def _send(self, torque: float) -> None:
        self._torque.data[0] = self._settings.direction * torque
        self._commands.publish(self._torque)

    def _settle(self, previous_cause: str) -> None:
        """Record a tick or a trip, and follow the pilot if it has stopped."""
        assert self._pilot
        if self._log:
            self._log.add()
        if not self._pilot.commanding:
            self._timer.cancel()
            if self._active:
                self.trigger_deactivate()
        if self._pilot.cause != previous_cause:
            self._diagnostics.publish()

    def _fault(self) -> str:
        now = time.monotonic()
        if self._rivals.present(now):
            return f"a second publisher is sending on {topics.EFFORT_COMMANDS}"
        return self._guard.fault(now)

    def _obstacle(self) -> str:
        tracker = self._inputs.tracker
        fault = tracker.fault(self._now())
        if fault or tracker.latest is None:
            return fault
        disagreement = self._guard.disagreement(self._settings)
        return disagreement or self._fault() or arming.not_hanging(tracker.latest)

    def _refuse(self, cause: str) -> TransitionCallbackReturn:
        self._refusal = cause
        self._diagnostics.publish()
        return FAILURE

    def _release(self) -> str:
        """Zero torque first, then the files; returns the error of the last save, if any."""
        self._timer.cancel()
        if self._pilot and self._pilot.commanding:
            self._send(0.0)
        keeper, log = self._keeper, self._log
        self._pilot, self._keeper, self._log, self._active = None, None, None, False
        if log:
            log.close()
        return keeper.close() if keeper else ""

    def _on_reward(self, message: Vector3Stamped) -> None:
        stamp = topics.nanoseconds(message.header.stamp)
        self._inputs.rewards.add_reward(message.vector.x, stamp, self._now())

    def _on_partner(self, message: JointState) -> None:
        if message.effort and math.isfinite(message.effort[0]):
            self._inputs.partner.set(self._settings.direction * message.effort[0], self._now())

    def _on_guard(self, status: DiagnosticStatus) -> None:
        values = {pair.key: pair.value for pair in status.values}
        tripped = self._guard.hear(status.message, values, time.monotonic())
        if tripped and self._pilot and self._pilot.commanding:
            self._pilot.trip(self._fault() or "guard: it tripped")
            self._send(0.0)
            self._settle("")

    def _change(self, settings: ControllerSettings) -> None:
        if settings.upright_position != self._settings.upright_position:
            if self._pilot and self._pilot.commanding:
                raise InputError("upright_position cannot change while the controller is active")
            self._inputs.tracker.rezero(settings)
        self._settings = settings
        if self._pilot:
            self._pilot.settings = settings

    def _measure_upright(self) -> float:
        tracker = self._inputs.tracker
        if fault := tracker.fault(self._now()):
            raise InputError(fault)
        return arming.upright_position(self._inputs.rewards.samples, self._settings, tracker.turns)

    async def _save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        error = "the controller is not configured"
        if self._keeper:
            written: Any = Future(executor=self.executor)
            self._keeper.save().add_done_callback(lambda save: written.set_result(save.result()))
            error = await written
        response.success, response.message = not error, error or self._settings.checkpoint
        return response

    def _report(self) -> Report:
        pilot, settings, tracker = self._pilot, self._settings, self._inputs.tracker
        values: dict[str, object] = {**arming.describe_limits(settings), **self._health.values()}
        values |= {"learning": settings.learning, "glitches": tracker.glitches}
        if not (pilot and self._keeper):
            return ERROR if self._refusal else OK, self._refusal or "unconfigured", values
        values |= {f"{bank}_modules": n for bank, n in pilot.agent.module_counts._asdict().items()}
        values |= {"delay": pilot.agent.delay, "saves": self._keeper.saves}
        notes = [self._refusal, pilot.cause]
        if pilot.engaged:
            notes += pilot.warnings(self._now())
            notes.append(self._guard.disagreement(settings))
        elif (fault := tracker.fault(self._now())) not in self._refusal + pilot.cause:
            notes.append(fault)
        if pilot.commanding and self._health.stopped:
            notes.append("the clock is paused: with use_sim_time it needs /clock")
        notes += [self._keeper.problem, self._log.problem if self._log else ""]
        notes = [note for note in notes if note]
        level = ERROR if pilot.cause and not pilot.commanding else WARN if notes else OK
        return level, "; ".join(["active" if self._active else "inactive", *notes]), values


def main() -> int:
    return run(Controller, slow_start=True)
