"""mosaic_simulator: the world behind the same topics as a ros2_control rig."""

import math

from pydantic import Field, model_validator
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from mosaic_mr_ros.graph.claim import claim_simulator
from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES, SIMULATOR
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.overrides import given_parameters
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run, steady_timer
from mosaic_mr_ros.nodes.support.topics import COMMAND_QOS, DEPTH
from mosaic_mr_ros.nodes.support.truth import TruthPublisher
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.world.world import World, WorldSettings

_LONGEST_CATCH_UP = 1.0  # s; a longer gap is a suspended process or a clock that was set
_ABSURD_TORQUE = 1e6  # Nm, a hundred times the largest torque_limit
_FIXED = ("plugins", "rate", "seed")


class SimulatorSettings(JointSettings, WorldSettings):
    """The plant's and the plugins' settings can be set while it runs."""

    clock: bool = Field(False, description="Keep simulated time and publish it on /clock.")
    real_time_factor: float = Field(
        1.0, ge=0.05, le=20, description="Simulated seconds in a real one, at most. Needs `clock`."
    )

    @model_validator(mode="after")
    def _factor_needs_clock(self) -> "SimulatorSettings":
        if self.real_time_factor != 1 and not self.clock:
            raise ValueError("real_time_factor needs clock: true")
        return self


class Simulator(Node):
    """Like forward_command_controller, it keeps the last torque until another comes."""

    def __init__(self) -> None:
        super().__init__(SIMULATOR)
        self._claim = claim_simulator(self.get_namespace(), self.get_name())
        given = given_parameters(self)
        schema = SimulatorSettings.for_plugins(given)
        settings = Parameters(self, schema, _live_names(schema), self._reconfigure, given).settings
        World(settings).step(0.0, 0.01)  # compile before time starts
        self._settings, self._world = settings, World(settings)
        self._torque, self._refused, self._refused_before = 0.0, 0, 0
        self._states = self.create_publisher(JointState, JOINT_STATES, DEPTH)
        self._truth = TruthPublisher(self)
        self.create_subscription(Float64MultiArray, EFFORT_COMMANDS, self._command, COMMAND_QOS)
        self.create_service(Trigger, "~/reset", self._reset)
        Diagnostics(self, self._report, settings.joint)
        if settings.clock:
            self._stamp = 0
            self._ticks = self.create_publisher(Clock, "/clock", DEPTH)
            steady_timer(self, 1 / (settings.rate * settings.real_time_factor), self._lead_clock)
        else:
            self._stamp = self.get_clock().now().nanoseconds
            self.create_timer(1 / settings.rate, self._follow_clock)

    def _reconfigure(self, settings: SimulatorSettings) -> None:
        self._world.configure(settings)

    def _command(self, message: Float64MultiArray) -> None:
        if len(message.data) != 1 or not abs(message.data[0]) < _ABSURD_TORQUE:
            self._refused += 1
            return
        if not self._settings.clock:
            self._catch_up()  # a torque must not act before it arrived
        self._torque = self._settings.direction * message.data[0]

    def _lead_clock(self) -> None:
        step = round(1e9 / self._settings.rate)
        self._stamp += step
        self._world.advance(self._torque, step * 1e-9)
        self._ticks.publish(Clock(clock=Time(nanoseconds=self._stamp).to_msg()))
        self._publish()

    def _follow_clock(self) -> None:
        self._catch_up()
        self._publish()

    def _catch_up(self) -> None:
        """Step by the time that really passed, so that stamps and motion agree on any load."""
        before, self._stamp = self._stamp, self.get_clock().now().nanoseconds
        if self._stamp > before:
            self._world.advance(self._torque, min((self._stamp - before) * 1e-9, _LONGEST_CATCH_UP))

    def _publish(self) -> None:
        if reading := self._world.read():
            sign = self._settings.direction
            state = JointState(
                name=[self._settings.joint],
                position=[self._settings.upright_position + sign * reading.angle],
                velocity=[sign * reading.velocity],
                effort=[sign * reading.effort],
            )
            state.header.stamp.sec, state.header.stamp.nanosec = divmod(self._stamp, 10**9)
            self._states.publish(state)
        self._truth.publish(self._world.truth, self._world.time)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._world.reset()
        response.success = True
        response.message = f"at rest, {math.degrees(self._world.angle):.0f}° from upright"
        return response

    def _report(self) -> Report:
        values = {"time": self._world.time, "refused_commands": self._refused}
        news, self._refused_before = self._refused > self._refused_before, self._refused
        if news:
            return WARN, "ignoring commands that are not one finite torque", values
        return OK, "simulating", values


def _live_names(schema: type[SimulatorSettings]) -> set[str]:
    names = set(WorldSettings.model_fields).difference(_FIXED)
    for plugin, field in schema.model_fields.items():
        names.update(f"{plugin}.{key}" for key in getattr(field.annotation, "model_fields", ()))
    return names


def main() -> int:
    return run(Simulator, Spinner)
