"""A driver for one of `other_mechanisms`, which shares no code with the product either.

The two joints come from two publishers, with encoders that woke up anywhere. Like ros2_control,
it keeps the last torque.
"""

import time

from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

OFFSETS = (0.4, 2.0)


class FakeDriver:
    def __init__(self, node, mechanism):
        self.mechanism, self.torque, self._time = mechanism, 0.0, time.time_ns()
        self._outputs = [node.create_publisher(JointState, "joint_states", 10) for _ in OFFSETS]
        node.create_subscription(Float64MultiArray, "effort_controller/commands", self._hold, 1)
        node.create_timer(0.005, self._publish)

    def _hold(self, message):
        self._advance()
        [self.torque] = message.data

    def _advance(self):
        before, self._time = self._time, time.time_ns()
        self.mechanism.advance(self.torque, (self._time - before) * 1e-9)

    def _publish(self):
        self._advance()
        mechanism = self.mechanism
        for i, name in enumerate(mechanism.joints):
            state = JointState(name=[name], velocity=[mechanism.velocities[i]])
            state.position = [mechanism.positions[i] + OFFSETS[i]]
            state.header.stamp = Time(nanoseconds=self._time).to_msg()
            self._outputs[i].publish(state)
