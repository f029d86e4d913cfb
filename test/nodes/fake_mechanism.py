"""A driver for one of `other_mechanisms`, which shares no code with the product either.

The two joints come from two publishers, with encoders that woke up anywhere. Like ros2_control,
it keeps the last torque.
"""

import time

from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

OFFSETS = (0.4, 2.0)
_STEP = 0.01  # s
_OVERDUE = 3  # steps without a command, at 50 Hz
_LONGEST_WAIT = 0.2  # s of real time, so that no node takes the driver for dead


class FakeDriver:
    """It leads /clock, and while `waits` is set, time waits for a controller that is late."""

    def __init__(self, node, mechanism):
        self.mechanism, self.torque, self.waits = mechanism, 0.0, False
        self._uncommanded, self._stepped_at = 0, 0.0
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._outputs = [node.create_publisher(JointState, "joint_states", 10) for _ in OFFSETS]
        node.create_subscription(Float64MultiArray, "effort_controller/commands", self._hold, 1)
        node.create_subscription(Float64MultiArray, "torque_command", self._note_tick, 1)
        node.create_timer(_STEP, self._step)

    def _hold(self, message):
        [self.torque] = message.data

    def _note_tick(self, _):
        self._uncommanded = 0

    def _step(self):
        now, mechanism = time.monotonic(), self.mechanism
        if self.waits and self._uncommanded >= _OVERDUE and now - self._stepped_at < _LONGEST_WAIT:
            return
        self._uncommanded, self._stepped_at = self._uncommanded + 1, now
        mechanism.advance(self.torque, _STEP)
        stamp = Time(seconds=mechanism.time).to_msg()
        self._clock.publish(Clock(clock=stamp))
        for i, name in enumerate(mechanism.joints):
            state = JointState(name=[name], velocity=[mechanism.velocities[i]])
            state.position, state.header.stamp = [mechanism.positions[i] + OFFSETS[i]], stamp
            self._outputs[i].publish(state)
