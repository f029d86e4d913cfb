"""mosaic_simulator: the world behind the same topics as a ros2_control rig."""

from typing import Any

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from mosaic_mr_ros.graph.claim import claim_simulator
from mosaic_mr_ros.graph.names import EFFORT_COMMANDS, JOINT_STATES, ROBOT_DESCRIPTION, SIMULATOR
from mosaic_mr_ros.graph.spinner import Spinner
from mosaic_mr_ros.nodes.support.diagnostics import OK, WARN, Diagnostics, Report
from mosaic_mr_ros.nodes.support.overrides import given_parameters
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run, steady_timer
from mosaic_mr_ros.nodes.support.topics import COMMAND_QOS, DEPTH, LATCHED_QOS
from mosaic_mr_ros.nodes.support.truth import TruthPublisher
from mosaic_mr_ros.signals.simulated import ModelledSettings, RodSettings, simulator_schema
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.description import describe
from mosaic_mr_ros.world.world import WorldSettings

_LONGEST_CATCH_UP = 1.0  # s; a longer gap is a suspended process or a clock that was set
_FIXED = ("plugins", "rate", "seed")


class Simulator(Node):
    def __init__(self) -> None:
        super().__init__(SIMULATOR)
        self._claim = claim_simulator(self.get_namespace(), self.get_name())
        given = given_parameters(self)
        schema = simulator_schema(given)
        live = _live_names(schema)
        settings: Any = Parameters[Any](self, schema, live, self._reconfigure, given).settings
        settings.driver().advance(0.01)  # compile before time starts
        self._settings, self._driver = settings, settings.driver()
        self._world = self._driver.world
        self._refused = self._refused_before = 0
        if isinstance(self._world, ChainWorld):
            self._description = self.create_publisher(String, ROBOT_DESCRIPTION, LATCHED_QOS)
            self._description.publish(String(data=describe(self._world.plant)))
        self._states = self.create_publisher(JointState, JOINT_STATES, DEPTH)
        self._truth = TruthPublisher(self)
        self.create_subscription(Float64MultiArray, EFFORT_COMMANDS, self._command, COMMAND_QOS)
        self.create_service(Trigger, "~/reset", self._reset)
        Diagnostics(self, self._report, ", ".join(self._driver.names))
        if settings.clock:
            self._stamp = 0
            self._ticks = self.create_publisher(Clock, "/clock", DEPTH)
            steady_timer(self, 1 / (settings.rate * settings.real_time_factor), self._lead_clock)
        else:
            self._stamp = self.get_clock().now().nanoseconds
            self.create_timer(1 / settings.rate, self._follow_clock)

    def _reconfigure(self, settings: RodSettings | ModelledSettings) -> None:
        self._world.configure(settings)

    def _command(self, message: Float64MultiArray) -> None:
        if not self._driver.accepts(message.data):
            self._refused += 1
            return
        if not self._settings.clock:
            self._catch_up()  # a torque must not act before it arrived
        self._driver.hold(message.data)

    def _lead_clock(self) -> None:
        step = round(1e9 / self._settings.rate)
        self._stamp += step
        self._driver.advance(step * 1e-9)
        self._ticks.publish(Clock(clock=Time(nanoseconds=self._stamp).to_msg()))
        self._publish()

    def _follow_clock(self) -> None:
        self._catch_up()
        self._publish()

    def _catch_up(self) -> None:
        """Step by the time that really passed, so that stamps and motion agree on any load."""
        before, self._stamp = self._stamp, self.get_clock().now().nanoseconds
        if self._stamp > before:
            self._driver.advance(min((self._stamp - before) * 1e-9, _LONGEST_CATCH_UP))

    def _publish(self) -> None:
        if columns := self._driver.read():
            position, velocity, effort = columns
            names = self._driver.names
            state = JointState(name=names, position=position, velocity=velocity, effort=effort)
            state.header.stamp.sec, state.header.stamp.nanosec = divmod(self._stamp, 10**9)
            self._states.publish(state)
        self._truth.publish(self._world.truth, self._world.time)

    def _reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = True, self._driver.reset()
        return response

    def _report(self) -> Report:
        values = {"time": self._world.time, "refused_commands": self._refused}
        news, self._refused_before = self._refused > self._refused_before, self._refused
        if news:
            return WARN, "ignoring commands that are not one finite torque for each motor", values
        return OK, "simulating", values


def _live_names(schema: type[RodSettings] | type[ModelledSettings]) -> set[str]:
    names = set(WorldSettings.model_fields).difference(_FIXED)
    for plugin, field in schema.model_fields.items():
        names.update(f"{plugin}.{key}" for key in getattr(field.annotation, "model_fields", ()))
    return names


def main() -> int:
    return run(Simulator, Spinner)
