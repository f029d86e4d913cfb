"""A driver and a task on the probe node, whose messages a test can spoil."""

import math
import time

from geometry_msgs.msg import Vector3Stamped
from harness import ANY_PUBLISHER
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.graph.names import EFFORT_COMMANDS
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.world import World

# Timeouts that a busy test machine does not trip. Tests of the timeouts leave them out.
PATIENT = {"state_timeout": 1.0}
PATIENT_GUARD = {**PATIENT, "command_timeout": 1.0}
CALM_REST = math.radians(46)  # the best resting angle for a goal of 60°


class Commander:
    def __init__(self, graph, data, topic="torque_command"):
        self.data = data
        self._publisher = graph.node.create_publisher(Float64MultiArray, topic, 1)
        graph.node.create_timer(0.05, self._send)

    @property
    def connected(self):
        return self._publisher.get_subscription_count() > 0

    def _send(self):
        if self.data is not None:
            self._publisher.publish(Float64MultiArray(data=self.data))


class FakeRig:
    """Best effort, and it keeps the last torque, as the worst of real drivers do.

    Like hardware it does not wait for pytest: a torque acts from when it was sent.
    `spoil` maps each true message to the list of messages to publish.
    """

    def __init__(self, graph, upright=0.0, direction=1, **world):
        self.graph, self.upright, self.direction = graph, upright, direction
        self.world = World(**{"plugins": ["wind", "grab"], **world})
        self.world.step(0.0, 0.01)
        self.goal, self.powered, self.reward_scale = GOAL, True, 1
        self.spoil = lambda state: [state]
        self.torque, self.torques, self.path = 0.0, [], []
        self.sent = []  # each torque, after the time at which it was sent
        self.truth = {}  # by stamp
        self._time = time.time_ns()
        node = graph.node
        self._states = node.create_publisher(JointState, "joint_states", ANY_PUBLISHER)
        self._rewards = node.create_publisher(Vector3Stamped, "reward", 10)
        self._commands = node.create_subscription(
            Float64MultiArray, EFFORT_COMMANDS, self._hold, ANY_PUBLISHER
        )
        self.timer = node.create_timer(0.005, self._step)

    def set_rate(self, rate):
        self.timer.timer_period_ns = round(1e9 / rate)

    def put_back(self, **state):
        self.graph.between_callbacks(lambda: self.world.reset(**state))

    def wait_for_torque(self):
        self.graph.wait(lambda: self.torque != 0, "some torque")

    def wait_for_zero(self):
        self.graph.wait(lambda: self.torque == 0, "zero torque", 15)

    def zero_sent(self, since):
        """When the first zero after a time was sent."""

        def first():
            return next((at for at, torque in self.sent[:] if at >= since and not torque), None)

        return self.graph.wait(first, "zero torque", 15)

    def run_for(self, seconds):
        """The torques sent from now on, until there is one that is so much later.

        Older ones may still arrive after the probe was held up, behind newer news on other topics.
        """
        start = time.time_ns()
        self.graph.wait(lambda: self.sent and self.sent[-1][0] >= start + seconds * 1e9)
        return [torque for at, torque in self.sent[:] if at >= start]

    def wait_until_held(self, angle=CALM_REST, seconds=0.5):
        since = self.world.time

        def held():
            nonlocal since
            if abs(math.remainder(self.world.angle - angle, math.tau)) > 0.15 or not self.torque:
                since = self.world.time
            return self.world.time - since > seconds

        self.graph.wait(held, f"the rod to be held at {angle:.2f} rad")

    def _advance(self, until):
        if until > self._time:
            seconds, self._time = (until - self._time) * 1e-9, until
            self.world.advance(self.powered * self.direction * self.torque, seconds)

    def _hold(self, message, info):
        self.sent.append((info["source_timestamp"], message.data[0]))
        if message.data[0] != self.torque:
            self._advance(info["source_timestamp"])
        self.torque = message.data[0]
        self.torques.append(self.torque)

    def _step(self):
        now = time.time_ns()
        while queued := self._commands.handle.take_message(Float64MultiArray, False):
            self._hold(*queued)
        self._advance(now)
        reading = self.world.read()
        self.path.append((self.world.angle, self.world.velocity))
        self.truth[self._time] = self.world.truth
        state = JointState(
            name=["pendulum"],
            position=[self.upright + self.direction * reading.angle],
            velocity=[self.direction * reading.velocity],
            effort=[self.direction * reading.effort],
        )
        state.header.stamp = Time(nanoseconds=self._time).to_msg()
        for message in self.spoil(state):
            self._states.publish(message)
            if self.goal is not None and "pendulum" in message.name:
                position = message.position[message.name.index("pendulum")]
                reward = Vector3Stamped(header=message.header)
                angle = self.direction * (position - self.upright)
                reward.vector.x = self.reward_scale * math.cos(angle - self.goal)
                self._rewards.publish(reward)
